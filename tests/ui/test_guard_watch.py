"""The workbench tells of a lapse of the guard without the Capture pane being open."""

import msgspec
import pytest

from dshw.base import clock
from dshw.harness.lapses import guard_outages
from dshw.harness.status import BridgeStatus, status_folder
from tests.support.attached import attach
from tests.support.cli import dshw_json
from tests.support.screen import running


def write_status(home, **changes):
    counts = {"restarts": 0, "calls": 1, "lost": 0, "unconfirmed": 0}
    status = BridgeStatus(str(home), 4242, 1, clock.now_ms(), False, 7, **counts, fault="", lost_to="", build="b")
    status_folder().mkdir(parents=True, exist_ok=True)
    status.file("json").write_bytes(msgspec.json.encode(msgspec.structs.replace(status, **changes)))


@pytest.mark.parametrize(
    ("changes", "lapses"),
    [
        ({}, 0),
        ({"worker": None}, 0),  # it is starting
        ({"fault": "The disk is full."}, 0),
        ({"unguarded": 1}, 1),
        ({"build": None}, 1),
        ({"build": None, "stopped": True}, 0),
        ({"worker": None, "fault": "The worker cannot start."}, 1),
        ({"worker": None, "fault": "The worker cannot start.", "beat_ms": 5}, 0),
    ],
)
def test_what_counts_as_a_lapse(home, changes, lapses):
    write_status(home, **changes)
    assert len(list(guard_outages(home, since_ms=10))) == lapses


@pytest.mark.anyio
async def test_a_worker_that_is_gone_and_the_first_releases_bridge_are_told_of(home, monkeypatch):
    monkeypatch.setattr("dshw_tui.guard.watch._POLL_S", 0.02)
    attach(home)
    async with running(home) as screen:
        write_status(home, worker=None, fault="The worker cannot start.", beat_ms=clock.now_ms() + 60_000)
        await screen.until(lambda: any("harness 4242 has not been working" in toast for toast in screen.toasts))
        (home / "dshw" / "checksum").unlink()
        await screen.until(lambda: any("from dshw 0.1.0" in toast for toast in screen.toasts))
        assert len(screen.toasts) <= 2, "each is told once"
    assert dshw_json("--home", home, "guard", "drill", code=1)["error"]["code"] == "bridge_outdated"
