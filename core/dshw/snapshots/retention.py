"""Deletes snapshots: the old ones, those past the size limit, and those of a session that is to be forgotten."""

import math
from contextlib import closing

from dshw.base import clock, disk
from dshw.redaction import Redactor
from dshw.settings.snapshots import Snapshots
from dshw.snapshots.baseline import baselines_dir, drop_orphans
from dshw.snapshots.shadow import Shadow
from dshw.snapshots.store import SnapshotStore

_DAY_MS = 86_400_000
_SHARE_AT_ONCE = 4  # a snapshot's size is known only once it is gone, so a quarter of them go in each round


def max_bytes(settings: Snapshots) -> float:
    return settings.max_mb * 1e6 or math.inf


def enforce_limits(settings: Snapshots) -> None:
    drop_orphans()
    with closing(SnapshotStore()) as store:

        def prune(shadows: list[Shadow]) -> None:
            for shadow in shadows:
                with shadow.locked():
                    shadow.keep_only(store.trees(shadow.name))

        def is_too_large() -> bool:
            return sum(shadow.size() for shadow in Shadow.all()) > max_bytes(settings)

        expired = store.drop_until(clock.now_ms() - int(settings.max_days * _DAY_MS)) if settings.max_days else set()
        recorded = store.shadows()
        prune([shadow for shadow in Shadow.all() if shadow.name in expired or shadow.name not in recorded])
        if is_too_large():
            prune(Shadow.all())  # what unfinished snapshots left behind goes first
        while is_too_large() and (times := store.times()):
            prune([Shadow(name) for name in store.drop_until(times[(len(times) - 1) // _SHARE_AT_ONCE])])


def forget(session: str) -> int:
    """Erase a session's snapshots and baseline, with every file that no other session's hold. Return their number."""
    with closing(SnapshotStore()) as store:
        names = {snapshot.shadow for snapshot in store.of_session(session)}
        for shadow in map(Shadow, names):  # the files first, so that after a failure another try still finds them
            with shadow.locked():
                shadow.drop_index()
                shadow.keep_only(store.trees(shadow.name, without=session))
        for name in (baselines := store.baselines(session)):
            disk.delete(baselines_dir() / name)
        return store.forget(session) if names or baselines else 0


def redact(redactor: Redactor) -> None:
    """Mask what the records say. The files stay exact, since a rerun needs them so."""
    with closing(SnapshotStore()) as store:
        store.redact(redactor)
