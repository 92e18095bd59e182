"""A widget hears that it has come into view, changed its size or gone, whatever happened just before the layout."""

import pytest
from textual.app import App
from textual.widgets import Static

from dshw_tui.ui.panes_screen import PanesScreen
from tests.support.screen import Driver, running

pytestmark = pytest.mark.anyio


class Listener(Static):
    def __init__(self):
        super().__init__()
        self.heard, self.display, self.styles.height = [], False, 2

    def on_show(self):
        self.heard.append("show")

    def on_hide(self):
        self.heard.append("hide")

    def on_resize(self, event):
        self.heard.append(event.size.height)


def scroll_and_measure(widget):
    """Either makes Textual arrange the widgets ahead of the layout that should tell them."""
    widget.screen._refresh_layout(scroll=True)
    return widget.screen._compositor.full_map


async def test_each_change_is_announced():
    listener = Listener()

    class Host(App):
        def get_default_screen(self):
            return PanesScreen()

        def compose(self):
            yield listener

    async with Host().run_test() as pilot:
        for rule, value, event in ("display", "block", "show"), ("height", 3, 3), ("display", "none", "hide"):
            setattr(listener.styles, rule, value)
            listener.screen._clear_arrangement_cache()
            scroll_and_measure(listener)
            await Driver(pilot).until(lambda event=event: event in listener.heard, event)
    assert listener.heard.count("show") == 1


async def test_a_pane_that_is_opened_just_after_a_scroll_starts_to_watch(demo):
    async with running(demo, (80, 24), demo=True) as screen:
        await screen.until(lambda: len(screen.app.pane_layout.mounted) == 6)
        await screen.pilot.pause()
        screen.app.show_pane(4)
        scroll_and_measure(screen.app.pane_layout)
        await screen.sees("ready")
