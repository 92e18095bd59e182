"""What a repair did, or would do."""

from typing import Literal

from msgspec import Struct

from dshw.base.errors import Problem
from dshw.sessions.dsh.blockers import Stray
from dshw.sessions.dsh.rebuild.draft import Kept
from dshw.sessions.dsh.rebuild.fixes import Fix
from dshw.sessions.session import Session

State = Literal[
    "sound",  # it needs no copy
    "planned",  # a copy can be written
    "written",
    "exists",  # an earlier repair wrote the copy
    "failed",
]


class Repair(Struct, kw_only=True):
    source: Session
    faults: list[Problem]
    state: State = "sound"
    strays: list[Stray] = []  # its files that block the home
    copy_id: str | None = None
    copy_log: str | None = None  # once it is written
    cwd: str | None = None  # of the copy
    kept: Kept | None = None
    fixes: list[Fix] = []
    checked: bool = False  # the installed harness has loaded the copy, or the original if that is sound
    why_unchecked: Problem | None = None
    error: Problem | None = None

    def fail(self, error: Problem) -> None:
        self.state, self.error = "failed", error

    @property
    def has_nothing_to_save(self) -> bool:
        return self.error is not None and self.error.code == "nothing_to_save"

    @property
    def movable(self) -> list[Stray]:
        """The strays that can go. One whose conversation could not be copied stays, so that it is not overlooked."""
        return self.strays if self.state != "failed" or self.has_nothing_to_save else []
