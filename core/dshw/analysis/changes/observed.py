"""Changes that were seen on disk and not in a log. Snapshots supply them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from msgspec import Struct

from dshw.sessions.session import Session

Effect = Literal["created", "modified", "deleted"]


class ObservedFile(Struct, frozen=True):
    path: str  # from the workspace, with forward slashes
    effect: Effect
    old: str | None  # None if it is binary or too large to compare
    new: str | None
    digest: str = ""  # of the new content


class Interval(Struct, frozen=True):
    """A stretch of a turn at both ends of which the whole workspace is known. Those of a workspace never overlap."""

    sessions: frozenset[str]  # that work there
    start_ms: int
    end_ms: int
    files: list[ObservedFile]


FileHistory = Callable[[Sequence[Session]], Iterable[Interval]]
