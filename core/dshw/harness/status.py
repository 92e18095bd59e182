"""Reads the bridges' status files. A bridge writes its own, so it can report even if the worker or store fails."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from dshw.base.paths import data_dir
from dshw.base.pids import is_running

_BEAT_MISSED_MS = 15_000
_KEPT = 50


class BridgeStatus(msgspec.Struct, frozen=True):
    home: str
    pid: int  # of the harness
    started_ms: int
    beat_ms: int
    stopped: bool
    worker: int | None  # its process id, while it answers
    restarts: int
    calls: int
    lost: int
    unconfirmed: int  # ended, but not yet known to be stored
    fault: str  # why the worker or the store does not work now
    lost_to: str  # the fault that last cost a call
    unguarded: int = 0  # tool calls that ran unchecked, because the worker gave no answer
    unrecorded: int = 0  # those of them that no worker has been told of
    refused: tuple[str, ...] = ()  # tools of ours that the harness would not register
    build: str | None = None  # of the bridge. Release 0.1.0 gave none

    def is_alive(self, now_ms: int) -> bool:
        return not self.stopped and now_ms - self.beat_ms < _BEAT_MISSED_MS and is_running(self.pid)

    def file(self, suffix: str) -> Path:
        """Return the path of this harness's status file, or of another file beside it."""
        return status_folder() / f"{self.started_ms}-{self.pid}.{suffix}"

    def lost_by(self, now_ms: int) -> int:
        """Count the lost calls, including those that were waiting for a failing store when the harness ended."""
        return self.lost + (self.unconfirmed if self.fault and not self.is_alive(now_ms) else 0)


def status_folder(state: Path | None = None) -> Path:
    return (state or data_dir()) / "bridges"


def bridge_statuses(home: Path, state: Path | None = None) -> list[BridgeStatus]:
    """Return the statuses of the home's running and recent harnesses, newest first."""
    found = []
    for path in status_folder(state).glob("*.json"):
        with suppress(OSError, msgspec.DecodeError):
            found.append(msgspec.json.decode(path.read_bytes(), type=BridgeStatus))
    here = [status for status in found if os.path.realpath(status.home) == os.path.realpath(home)]
    return sorted(here, key=lambda status: -status.started_ms)


def forget_old_statuses() -> None:
    with suppress(OSError):
        for path in sorted(status_folder().glob("*.json"), key=lambda path: path.stat().st_mtime)[:-_KEPT]:
            path.unlink()
