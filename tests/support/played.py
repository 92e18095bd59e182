"""The demo with its run, held still at whatever moment a test or a screenshot asks for."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from dshw_tui.demo import sandbox
from dshw_tui.demo.cues import catch_up
from dshw_tui.demo.run import scripted_run
from tests.support.logs import NOW_MS
from tests.support.screen import running

DASHBOARD = (160, 45)


@asynccontextmanager
async def played(size, at_s=0):
    """Yields the screen, and a function that winds the run and the clock on to so many seconds after the start."""
    with sandbox(NOW_MS) as home, scripted_run(home, NOW_MS) as cues:
        now_ms = NOW_MS

        def wind_to(seconds):
            nonlocal cues, now_ms
            cues = catch_up(cues, now_ms := NOW_MS + round(1000 * seconds))

        wind_to(at_s)
        async with running(home, size, demo=True, clock=lambda: now_ms / 1000) as screen:
            await screen.settled()
            yield screen, wind_to
        await _threads_have_ended()


async def _threads_have_ended():
    """Wait as `App.run` does and the pilot does not. A thread that outlived the sandbox would write outside it."""
    loop = asyncio.get_running_loop()
    apps = loop._default_executor
    loop.set_default_executor(ThreadPoolExecutor())
    await asyncio.to_thread(apps.shutdown)
