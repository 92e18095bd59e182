"""Compares stored trees."""

from typing import NamedTuple

from dshw.snapshots.git import Git
from dshw.snapshots.scan import WITHOUT_MARKERS


class Difference(NamedTuple):
    """A file in two trees. Where it is absent, its mode and its object's name are all zeros."""

    path: str
    old_mode: str
    new_mode: str
    old: str
    new: str

    @property
    def is_link(self) -> bool:
        return "120000" in (self.old_mode, self.new_mode)


def differences(git: Git, old: str, new: str) -> list[Difference]:
    fields = git.names("diff-tree", "-r", old, new, "--", WITHOUT_MARKERS)
    return [Difference(path, *facts[1:].split()[:4]) for facts, path in zip(fields[::2], fields[1::2], strict=True)]
