"""The doctor's check of snapshots, whose failures stop no run and so are easily missed."""

from collections.abc import Iterator
from contextlib import closing

from dshw.base.errors import DshwError, Problem, problem
from dshw.extension.doctor import DoctorContext
from dshw.snapshots.git import find_git
from dshw.snapshots.store import SnapshotStore


def snapshot_problems(context: DoctorContext) -> Iterator[Problem]:
    if not (context.attached and context.config and context.config.snapshots.enabled):
        return
    workspaces = {session.id: session.cwd or session.id for session in context.sessions}
    try:
        find_git()
        with closing(SnapshotStore()) as store:
            failures = store.latest_failures(workspaces, context.since_ms)
    except DshwError as error:
        yield problem("snapshots_failing", "No snapshots can be taken. {why}", why=error.problem)
        return
    for snapshot in failures:
        path, why = workspaces[snapshot.moment.session], snapshot.details.problem or ""
        yield problem("snapshots_failing", "The latest snapshot of {path} is missing. {why}", path=path, why=why)
