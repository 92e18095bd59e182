"""Adds forks to a home without running them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import asdict

from dshw.base.errors import DshwError, Problem, UsageError
from dshw.fork.folders import assign, chosen_folders, discard, make_workplace, original_workplace
from dshw.fork.plan import Plan
from dshw.fork.profiles import likely_profile
from dshw.fork.site import Site
from dshw.fork.writing import ForkWriter
from dshw.launcher.resume import ResumeCommand, resume_commands
from dshw.sessions.dsh.exports import is_export
from dshw.sessions.logs import LogHome, require_home
from dshw.sessions.session import Session

MOST_TIMES = 20


class Fork(Struct, frozen=True):
    """A session of `dshw fork --json`. Scripts depend on these names."""

    id: str
    cwd: str | None
    log: str
    resume: list[ResumeCommand]
    notes: Sequence[Problem]  # about its files

    @classmethod
    def of(cls, home: LogHome, session: Session, notes: Sequence[Problem]) -> Self:
        return cls(session.id, session.cwd, session.log, resume_commands(session, home.config.plugins.harness), notes)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"notes": [note.to_json() for note in self.notes]}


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
            assign(place, writer.id)
            session = writer.write(target, resend=False, number=number if times > 1 else None)
        except BaseException:
            discard(place)
            raise
        forks.append(Fork.of(home, session, place.notes))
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
