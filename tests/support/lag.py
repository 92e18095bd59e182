"""`--lag SEED` makes the workbench's own messages and threads late, which fails a test that does not wait for them."""

import asyncio
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from textual.message_pump import MessagePump

DELAYS_S = (0, 0.05, 0.2)


def pytest_addoption(parser):
    parser.addoption("--lag", metavar="SEED", help="delay the workbench's messages and threads at random")


@pytest.fixture(autouse=True)
def _lag(request, monkeypatch):
    if (seed := request.config.getoption("--lag")) is None:
        return
    choose = random.Random(seed + request.node.nodeid).choice
    dispatch, submit = MessagePump._dispatch_message, ThreadPoolExecutor.submit

    async def dispatch_late(pump, message):
        if type(message).__module__.startswith("dshw_tui"):
            await asyncio.sleep(choose(DELAYS_S))
        await dispatch(pump, message)

    def submit_late(pool, work, /, *arguments, **options):
        def work_late(delay_s):
            time.sleep(delay_s)
            return work(*arguments, **options)

        return submit(pool, work_late, choose(DELAYS_S))

    monkeypatch.setattr(MessagePump, "_dispatch_message", dispatch_late)
    monkeypatch.setattr(ThreadPoolExecutor, "submit", submit_late)
