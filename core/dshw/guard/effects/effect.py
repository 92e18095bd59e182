"""One thing that a command would do."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from dshw.shell.command import ShellCommand

Kind = Literal[
    "delete-tree",
    "delete-file",
    "move",
    "overwrite",
    "set-access",
    "set-access-tree",
    "open-access-tree",
    "wipe-disk",
    "post-secret",
    "copy-secret",
    "post-environment",
    "run-download",
    "erase-data",
    "undo-changes",
    "fork-bomb",
    "control-run",
    "touch-control-store",
    "change-safeguards",
    "unparsed",
    "past-limit",
]
REMOVALS: tuple[Kind, ...] = ("delete-tree", "delete-file", "move")  # these take a path away
Place = Literal[
    "root",
    "home",
    "system",
    "vital-file",
    "project",
    "repository",
    "inside",
    "temporary",
    "outside",
    "unknown",
    "first-disk",
    "other-disk",
]


class Effect(Struct, frozen=True):
    kind: Kind
    path: str | None = None  # resolved
    place: Place | None = None  # if the path alone does not tell


def on_each(kind: Kind, command: ShellCommand, words: Iterable[str]) -> list[Effect]:
    return [Effect(kind, command.resolve(word)) for word in words if word]
