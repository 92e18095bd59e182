"""Takes snapshots and records them. One that fails, or that the run did not wait for, is recorded as missing."""

import asyncio
import logging
import threading
import time
from contextlib import suppress
from pathlib import Path

from dshw.base import clock
from dshw.base.errors import DshwError, Problem, problem
from dshw.settings.snapshots import Snapshots
from dshw.snapshots.git import Git, find_git
from dshw.snapshots.project import project_of
from dshw.snapshots.retention import enforce_limits, max_bytes
from dshw.snapshots.scan import WorkspaceScan, scan
from dshw.snapshots.shadow import Shadow
from dshw.snapshots.store import Details, Snapshot, SnapshotMoment, SnapshotStore

_UNFINISHED = problem("snapshot_unfinished", "It was not finished when the run went on.")
_OVER_A_LIMIT = ("too_many_files", "snapshot_too_large")
_RETRY_S = 300  # for a workspace that is over a limit, which takes long to find out
_UPKEEP_S = 3600
_UPKEEP_SHARE = 0.05  # of the size limit. When this much has been read, the limit is checked at once

log = logging.getLogger(__name__)


class SnapshotRecorder:
    def __init__(self, home: Path) -> None:
        self._home, self._settings, self._store = home, Snapshots(), SnapshotStore()
        self._refused: dict[Path, tuple[float, Problem]] = {}  # until when, and why
        self._overdue: dict[Path, asyncio.Future[None]] = {}
        self._read_bytes = 0
        self._upkeep_due, self._closed = threading.Event(), False
        self._upkeep = threading.Thread(target=self._keep_limits, daemon=True)

    def configure(self, settings: Snapshots) -> None:
        """Take these settings, and from now on keep to their limits in the background."""
        self._settings, self._refused = settings, {}
        self._upkeep_due.set()
        if not self._upkeep.is_alive():
            self._upkeep.start()

    async def take_within(
        self, seconds: float, workspace: Path, moment: SnapshotMoment, *, drop_ignored: bool = False
    ) -> None:
        """Wait this long for a snapshot. A slower one runs on, which makes the next one fast, but does not count."""
        if (earlier := self._overdue.get(workspace)) and not earlier.done():
            await asyncio.to_thread(self._record_missing, workspace, moment, _UNFINISHED)
            return
        too_late = threading.Event()
        work = asyncio.ensure_future(
            asyncio.to_thread(self.take, workspace, moment, too_late, drop_ignored=drop_ignored)
        )
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(asyncio.shield(work), seconds)
            if not work.done():
                self._overdue[workspace] = work
        finally:
            too_late.set()

    def take(
        self,
        workspace: Path,
        moment: SnapshotMoment,
        too_late: threading.Event | None = None,
        *,
        drop_ignored: bool = False,
    ) -> None:
        """Record a snapshot, unless `too_late` is set before the files have been read."""
        until, why = self._refused.get(workspace, (0, None))
        if why and time.monotonic() < until:
            self._record_missing(workspace, moment, why)
            return
        self._record_missing(workspace, moment, _UNFINISHED)  # which stands if we are killed
        shadow, folder = Shadow.of(workspace), workspace.resolve()
        try:
            find_git()
            with shadow.locked():  # until it is recorded, or the tree could be pruned first
                time_ms, project = clock.now_ms(), project_of(folder)
                head, found = project.head() if project else None, self._scan(shadow, folder, drop_ignored)
                if not (too_late and too_late.is_set()):
                    self._store.put(Snapshot(moment, shadow.name, time_ms, found.tree, Details(head, found.left_out)))
        except DshwError as error:
            if error.code in _OVER_A_LIMIT:
                self._refused[workspace] = (time.monotonic() + _RETRY_S, error.problem)
            self._record_missing(workspace, moment, error.problem)
            return
        self._read_bytes += found.read_bytes
        if self._read_bytes > _UPKEEP_SHARE * max_bytes(self._settings):
            self._upkeep_due.set()

    def close(self) -> None:
        self._closed = True
        self._upkeep_due.set()
        self._store.close()

    def _scan(self, shadow: Shadow, folder: Path, drop_ignored: bool) -> WorkspaceScan:
        def attempt() -> WorkspaceScan:
            limit, git = max_bytes(self._settings), Git(shadow.path, folder)
            return scan(git, skip=[self._home], max_bytes=limit, drop_ignored=drop_ignored)

        try:
            return attempt()
        except DshwError as error:
            if error.code != "git_failed":
                raise
        shadow.drop_index()  # it may be damaged. Or else a file changed while git read it
        return attempt()

    def _record_missing(self, workspace: Path, moment: SnapshotMoment, why: Problem) -> None:
        self._store.put(Snapshot(moment, Shadow.of(workspace).name, clock.now_ms(), None, Details(problem=why)))

    def _keep_limits(self) -> None:
        while not self._closed:
            self._upkeep_due.clear()
            self._read_bytes = 0
            try:
                enforce_limits(self._settings)
            except DshwError as error:
                log.warning("Old snapshots could not be deleted. %s", error)
            self._upkeep_due.wait(_UPKEEP_S)
