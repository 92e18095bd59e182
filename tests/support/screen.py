"""Drives the app and reads its screen. Tests wait for what they expect to see, never for the clock."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from contextvars import ContextVar

from textual.events import Key

from dshw.base.paths import data_dir
from dshw.settings.loading import load_config
from dshw_tui.app import Workbench
from dshw_tui.capabilities.pane import CapabilitiesPane
from dshw_tui.capture.pane import CapturePane
from dshw_tui.demo.stores import fill_stores
from dshw_tui.judge.pane import JudgePane
from dshw_tui.ui.keymap import Keymap
from tests.support.logs import NOW_MS

PATIENCE_S = 30

_shared_threads = ContextVar("threads")


def workbench(home, **options):
    """With `demo=True` the demo's stores are filled too, unless they are already."""
    if options.get("demo") and not (data_dir() / "kobold.sqlite").exists():
        fill_stores(home, NOW_MS)
    config = load_config()
    options.setdefault("clock", lambda: NOW_MS / 1000)
    return Workbench(home, config, Keymap(config), **options)


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def capture(self):
        return self.app.pane(CapturePane)

    @property
    def judge(self):
        return self.app.pane(JudgePane)

    @property
    def capabilities(self):
        return self.app.pane(CapabilitiesPane)

    @property
    def row(self):
        """The span under the waterfall's cursor."""
        return self.app.trace.waterfall.row.span

    @property
    def toasts(self):
        return [notification.message for notification in self.app._notifications]

    @property
    def _is_unpainted(self):
        """`lines` then has a layout that no user would see."""
        on_top = self.app.screen_stack[-1:] if self.app.return_code is None else []
        return any(screen._layout_required or getattr(screen, "owes_a_paint", False) for screen in on_top)

    async def until(self, condition, what=None):
        deadline, pause_s = time.monotonic() + PATIENCE_S, 0.01
        while self._is_unpainted or not condition():
            assert time.monotonic() < deadline, f"gave up waiting for {what or condition}; the screen:\n{self.text}"
            await asyncio.sleep(pause_s)
            pause_s = min(1.5 * pause_s, 0.05)  # reading the screen takes time from the app that is to change it

    async def sees(self, *texts):
        def shows_all():
            screen = self.text
            return all(text in screen for text in texts)

        await self.until(shows_all, texts)

    async def sees_wrapped(self, text):
        """For a text beside a temporary path, whose length decides where the line is wrapped."""
        unbroken = text.replace(" ", "")
        await self.until(lambda: unbroken in "".join(line.strip("│ ") for line in self.lines).replace(" ", ""), text)

    async def loses(self, text):
        await self.until(lambda: text not in self.text, f"{text!r} to go")

    async def press(self, *keys):
        """Press each key once the widgets have handled the one before."""
        for key in keys:
            await self.pilot.press(key)

    def burst(self, *keys):
        """Send the keys all at once, as a slow link does."""
        for key in keys:
            self.app.post_message(Key(key, key if len(key) == 1 else None))

    async def type(self, text):
        await self.press(*("space" if key == " " else key for key in text))

    async def settled(self):
        """The trace has loaded, and the inspector has caught up with its cursor."""
        trace = self.app.trace
        await self.until(lambda: trace.waterfall.outline, "the trace")
        await self.pilot.pause()
        await self.until(lambda: trace.waterfall.matches.is_whole, "the search")
        await self.until(lambda: not trace.display or trace.inspector.is_current, "the inspector")
        await self.pilot.pause()


@asynccontextmanager
async def running(home, size=(140, 42), **options):
    """As at the end of a real run, the app's threads have finished by the time that the block is left."""
    app, loop = workbench(home, **options), asyncio.get_running_loop()
    app.threads = _shared_threads.get(app.threads)  # a loop has one pool, however many apps run on it
    token = _shared_threads.set(app.threads)
    try:
        async with app.run_test(size=size, notifications=True) as pilot:
            yield Driver(pilot)
    finally:
        _shared_threads.reset(token)
    if _shared_threads.get(None) is None:
        loop.set_default_executor(ThreadPoolExecutor())
        await asyncio.wait_for(asyncio.to_thread(app.threads.shutdown), PATIENCE_S)
