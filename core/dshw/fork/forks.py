"""Adds forks to a home without running them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec import Struct

from dshw.base.errors import DshwError, Problem, UsageError
from dshw.fork.folders import chosen_folders, discard, make_workplace, original_workplace
from dshw.fork.plan import Plan
from dshw.fork.profiles import likely_profile
from dshw.fork.site import Site
from dshw.fork.writing import ForkWriter
from dshw.launcher.resume import ResumeCommand
from dshw.sessions.dsh.exports import is_export
from dshw.sessions.dsh.layout import look_at
from dshw.sessions.follower import summarise
from dshw.sessions.logs import LogHome, require_home
from dshw.sessions.session import Session

MOST_TIMES = 20


class Fork(Struct, frozen=True):
    session: Session
    notes: list[Problem]  # about its files


def write_forks(
    home: LogHome,
    plan: Plan,
    *,
    times: int = 1,
    folder: Path | None = None,
    check_cancelled: Callable[[], None] = lambda: None,
) -> list[Fork]:
    """Write forks to go on with by hand. One alone shares the original's workspace, unless a `folder` is named."""
    if plan.edits.arguments:
        raise UsageError("bad_edit", "New arguments take effect only if the fork is run. Add --run.")
    target = home_for(home, plan.site)
    profile, forks = likely_profile(target, plan.site.session), []
    for number, chosen in enumerate(chosen_folders(folder, times), 1):
        place = make_workplace(plan, chosen, check_cancelled) if chosen or times > 1 else original_workplace(plan)
        try:
            writer = ForkWriter(plan, place.path, profile, check_cancelled)
            log = writer.write(target, resend=False, number=number if times > 1 else None)
        except BaseException:
            discard(place)
            raise
        forks.append(Fork(summarise(look_at(str(log)), home.prices), place.notes))
    return forks


def home_for(home: LogHome, site: Site) -> Path:
    """Return the home in which a fork belongs: the original's, or the user's if the original lies in none."""
    if site.home:
        return site.home
    if is_export(home.path):
        said = "An export cannot hold a fork. Name the export as the session, and your harness home with --home."
        raise DshwError("no_home", said)
    require_home(home.path)
    return home.path


def fork_record(session: Session, commands: list[ResumeCommand], notes: list[Problem]) -> dict[str, Any]:
    """Return a session of `dshw fork --json`. Scripts depend on these names."""
    return {"id": session.id, "cwd": session.cwd, "resume": commands, "notes": [note.to_json() for note in notes]}
