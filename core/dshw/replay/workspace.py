"""The folders in which a replay runs, and the calls that live tools would make there."""

import asyncio
import threading
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from dshw.base.errors import DshwError, Problem, problem, unwritable
from dshw.base.paths import cache_dir
from dshw.launcher.temporary_home import TemporaryHome, temporary_home
from dshw.replay import roles
from dshw.replay.recording import Recording
from dshw.replay.setup import Setup
from dshw.replay.steps import RecordedCall
from dshw.sessions.logs import LogHome

if TYPE_CHECKING:
    from dshw.snapshots.folders import SnapshotMoment


def throwaway_home(setup: Setup) -> AbstractContextManager[TemporaryHome]:
    """Create a home for one start of the harness, and delete it afterwards.

    The sandbox lets tools write in the system's temporary folder. Live ones could then change the harness's own files.
    """
    if setup.tools == "recorded":
        return temporary_home()
    try:
        cache_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise unwritable(cache_dir(), error) from error
    return temporary_home(cache_dir())


def live_calls(recording: Recording) -> list[RecordedCall]:
    """Return the calls that live tools would run. Raise `not_replayable` if they could leave the replay's folder."""
    calls = [call for session in recording.family for step, call in session.calls() if step.agrees_on(call)]
    if moves := next((call for call in calls if call.name in roles.MOVES_THE_SANDBOX), None):
        said = "It calls {tool}, which would take live tools out of the replay's folder."
        raise DshwError(
            "not_replayable", "It cannot be replayed. {why}", why=problem("not_covered", said, tool=moves.name)
        )
    return [call for call in calls if roles.runs_live(call)]


async def fill_workspace(home: LogHome, folder: Path, recording: Recording, setup: Setup) -> list[Problem]:
    """Create the folder, and return what the user should know of its files. Recorded tools need none."""
    session = recording.session
    if setup.workspace:
        return await _copy(setup.workspace, folder, None)
    if setup.tools == "live" and session.cwd and not recording.is_imported:
        return await _copy(Path(session.cwd), folder, await asyncio.to_thread(first_moment, home, recording))
    folder.mkdir()
    if setup.tools == "recorded":
        return []
    # The folder that a file names is its author's choice, and could be any on this machine.
    return [problem("empty_workspace", "The tools ran in an empty folder. --workspace names one to copy.")]


def first_moment(home: LogHome, recording: Recording) -> "SnapshotMoment | None":
    """Return the recording's first step, in the session that ran it. A fork or a repair has only a copy of that."""
    from dshw.fork.point import Point  # noqa: PLC0415 (only live tools need it)
    from dshw.fork.site import read_site  # noqa: PLC0415 (as above)
    from dshw.snapshots.folders import SnapshotMoment  # noqa: PLC0415 (as above)

    turn, step = next(((step.turn, step.number) for step in recording.root.steps if step.number), (1, 1))
    try:
        ran_by = read_site(home, recording.session.log, Point(turn, step)).ran_by
    except DshwError:  # it could not be forked, but may have snapshots all the same
        ran_by = recording.root.id
    return SnapshotMoment(ran_by, turn, step) if ran_by else None


async def _copy(workspace: Path, folder: Path, before: "SnapshotMoment | None") -> list[Problem]:
    """Copy a workspace as it was `before` a step, if a snapshot has that, and otherwise as it is."""
    from dshw.snapshots.folders import make_folder  # noqa: PLC0415 (only live tools need it)

    cancelled = threading.Event()

    def check_cancelled() -> None:
        if cancelled.is_set():
            raise asyncio.CancelledError

    try:
        copy = await asyncio.to_thread(
            make_folder, workspace, folder, before=before, patchable=False, check_cancelled=check_cancelled
        )
    finally:
        cancelled.set()
    return copy.notes
