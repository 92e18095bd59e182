"""Drives the workbench's views of live runs."""

import time

from textual.events import Paste

from dshw_tui.live import panels
from dshw_tui.live.watch import LiveWatch


def runs_of(screen):
    return screen.app.pane(LiveWatch).runs


async def toasted(screen, text):
    """Waits for a toast, and then clears them all, so that they hide nothing."""
    await screen.until(lambda: any(text in toast for toast in screen.toasts), f"a toast with {text!r}")
    screen.app.clear_notifications()


async def reads(screen, *texts):
    """Waits until the run's view shows these, and has done so for long enough to be answered."""

    def is_ready():
        screen.app.clear_notifications()
        page = screen.app.screen._panel.page
        is_armed = page.appeared_at is not None and time.monotonic() - page.appeared_at >= panels.QUIET_S
        return is_armed and page.is_current and all(text in screen.text for text in texts)

    await screen.until(is_ready, texts)


async def enters(screen, text):
    """Replaces the open prompt's text, as by pasting, and accepts it."""
    await screen.press("ctrl+u")
    screen.app.post_message(Paste(text))
    await screen.until(lambda: screen.app.focused.value == text, "the pasted text")
    await screen.press("enter")
