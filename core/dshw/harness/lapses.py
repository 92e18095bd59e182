"""Reports when the guard is not working. This is cheap enough to call every few seconds."""

from collections.abc import Iterator
from pathlib import Path

from dshw.base.errors import Problem, problem
from dshw.harness.bridge_files import is_from_first_release
from dshw.harness.status import bridge_statuses

OLD_BRIDGE = problem(
    "bridge_outdated", "The bridge is from dshw 0.1.0, and cannot work with this one. Run dshw attach again."
)


def guard_outages(home: Path, since_ms: int) -> Iterator[Problem]:
    """Yield a problem for an outdated bridge, and for each harness whose guard has failed since `since_ms`."""
    if is_from_first_release(home):
        yield OLD_BRIDGE
    for status in bridge_statuses(home):
        is_refused = status.build is None and not status.stopped  # it loaded the bridge of 0.1.0 before the upgrade
        if status.beat_ms >= since_ms and (is_refused or status.unguarded or (status.fault and not status.worker)):
            said = "The guard of harness {pid} has not been working. Run dshw doctor for the cause."
            yield problem("worker_down", said, pid=status.pid)
