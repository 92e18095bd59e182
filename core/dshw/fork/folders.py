"""Decides where each fork works, and makes the folders that are new."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from dshw.base.errors import DshwError, Problem, UsageError, problem, unwritable
from dshw.fork.plan import Plan
from dshw.snapshots.folders import SnapshotMoment, assign_folder, make_folder, remove_folder, why_no_snapshot


class Workplace(Struct, frozen=True):
    path: Path
    is_copy: bool  # dshw has made it, from the original's files
    notes: list[Problem] = []


def make_workplace(plan: Plan, chosen: Path | None, check_cancelled: Callable[[], None]) -> Workplace:
    """Copy the original's files to `chosen`, or to a new folder. A folder that has files in it is used as it is."""
    if chosen and (_has_files(chosen) or not _can_be_copied(plan)):
        try:
            chosen.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise unwritable(chosen, error) from error
        note = problem("folder_as_it_is", "{path} is used as it is: nothing was copied to it.", path=str(chosen))
        return Workplace(chosen.resolve(), False, [note])
    moment = _moment(plan)
    folder = make_folder(_workspace(plan), chosen, before=moment, check_cancelled=check_cancelled)
    why_todays = None if moment else why_todays_files(plan)
    return Workplace(folder.path, True, [*filter(None, [why_todays]), *folder.notes])


def original_workplace(plan: Plan) -> Workplace:
    path = _workspace(plan)
    said = "Its workspace, {path}, is not there. Create it before you resume the fork, or fork again with --dir."
    return Workplace(path, False, [] if path.is_dir() else [problem("no_workspace", said, path=str(path))])


def chosen_folders(chosen: Path | None, times: int) -> list[Path | None]:
    """Several runs each get a folder inside the one that was chosen, or they would see each other's work."""
    if chosen is None or times == 1:
        return [chosen] * times
    if _has_files(chosen):
        raise UsageError("exists", "{path} is not empty, and each run needs a folder of its own.", path=str(chosen))
    return [chosen / str(number) for number in range(1, times + 1)]


def assign(workplace: Workplace, session: str) -> None:
    """Note that a fork is going to work in a copy."""
    if workplace.is_copy:
        assign_folder(workplace.path, session)


def discard(workplace: Workplace) -> None:
    """Delete a copy in which no fork is going to work."""
    if workplace.is_copy:
        with suppress(DshwError, OSError):
            remove_folder(workplace.path)


def why_todays_files(plan: Plan) -> Problem | None:
    """Return why a copy would hold today's files, or None if it would be as it was at the fork."""
    if moment := _moment(plan):
        return why_no_snapshot(moment)
    said = "The folder holds today's files, because a repair gave this step a number that its snapshot does not have."
    return problem("no_snapshot", said)


def _has_files(folder: Path) -> bool:
    try:
        return folder.is_dir() and any(folder.iterdir())
    except OSError as error:
        raise unwritable(folder, error) from error


def _workspace(plan: Plan) -> Path:
    if plan.site.workspace is None:
        said = "The session has no workspace on this machine. Name a folder for it with `dshw fork --dir`."
        raise DshwError("no_workspace", said)
    return plan.site.workspace


def _can_be_copied(plan: Plan) -> bool:
    workspace = plan.site.workspace
    return workspace is not None and (workspace.is_dir() or why_todays_files(plan) is None)


def _moment(plan: Plan) -> SnapshotMoment | None:
    site = plan.site
    if site.ran_by is None:
        return None
    before_step = SnapshotMoment(site.ran_by, plan.point.turn, plan.step)
    if plan.step <= max(1, site.last_step):
        return before_step
    # A copy may end in the middle of a turn that went on in its source.
    why = why_no_snapshot(before_step)
    return before_step._replace(step=None) if why and why.code == "no_snapshot" else before_step
