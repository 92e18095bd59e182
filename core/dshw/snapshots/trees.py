"""Compares stored trees, and reads their files."""

import io
import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dshw.analysis.changes.observed import Effect
from dshw.base.files import decode_text
from dshw.base.limits import MIB
from dshw.snapshots.git import Git
from dshw.snapshots.scan import WITHOUT_MARKERS

_ABSENT = "0" * 40
_TEXT_BYTES, _ALL_TEXT_BYTES = MIB, 64 * MIB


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

    @property
    def effect(self) -> Effect:
        return "created" if self.old == _ABSENT else "deleted" if self.new == _ABSENT else "modified"


def differences(git: Git, old: str, new: str) -> list[Difference]:
    return differences_of_each(git, [(old, new)])[0]


def differences_of_each(git: Git, pairs: Sequence[tuple[str, str]]) -> list[list[Difference]]:
    """Compare any number of pairs of trees in one process."""
    found: dict[str, list[Difference]] = {f"{old} {new}": [] for old, new in pairs if old != new}
    if found:
        asked = "".join(f"{pair}\n" for pair in found).encode()
        output = git.run("diff-tree", "-z", "-r", "--stdin", "--", WITHOUT_MARKERS, stdin=asked)
        fields = os.fsdecode(output).split("\0")
        files: list[Difference] = []
        for field, path in zip(fields[::2], fields[1::2], strict=False):
            *headings, facts = field.split("\n")  # git repeats each pair on a line before its files
            files = found[headings[-1]] if headings else files
            files.append(Difference(path, *facts[1:].split()[:4]))
    return [found.get(f"{old} {new}", []) for old, new in pairs]


def texts_of(git: Git, objects: Iterable[str]) -> dict[str, str]:
    """Return the text of each object that is not binary or too large. That of an absent file is empty."""
    texts, wanted, room = {_ABSENT: ""}, [], _ALL_TEXT_BYTES
    if not (names := [name for name in dict.fromkeys(objects) if name != _ABSENT]):
        return texts
    sizes = git.text("cat-file", "--batch-check=%(objectname) %(objectsize)", stdin="\n".join(names).encode())
    for name, size in map(str.split, sizes.splitlines()):
        if size.isdigit() and int(size) <= min(_TEXT_BYTES, room):
            wanted.append(name)
            room -= int(size)
    output = io.BytesIO(git.run("cat-file", "--batch=%(objectsize)", stdin="\n".join(wanted).encode()))
    for name in wanted:
        if (length := output.readline().strip()).isdigit():  # or else it has just been pruned
            data = output.read(int(length) + 1)[:-1]
            is_binary = b"\0" in data and not data.startswith((b"\xff\xfe", b"\xfe\xff"))
            if not is_binary:
                texts[name] = decode_text(data, "replace")
    return texts
