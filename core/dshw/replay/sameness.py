"""Decides whether a recorded text and a replayed one say the same."""

import re
from collections.abc import Mapping

from dshw.analysis.compare.noise import without_noise
from dshw.fork.paths import Relocation
from dshw.guard.shaped_output import kept_parts
from dshw.redaction import MASK

# The harness keeps long output in files with random names, and gives its jobs random ids.
_RANDOM_NAMES = re.compile(r"(?<![^\s\"'(])[^\s\"'(]*dsh-(?:spill|subprocess)-[^\s\"')]*|\b[a-z]+-[0-9a-f]{16}\b")
_CUT, _OMITTED = "\n\n[...]\n\n", re.compile(r"\(Omitted \d+ bytes")


class Sameness:
    """Takes clocks, ids and temporary paths for no difference, and lets a redacted secret stand for any text."""

    def __init__(self, aliases: Mapping[str, str], relocation: Relocation) -> None:
        """`aliases` has the replay's id for each recorded one. `relocation` knows each spelling of the workspace."""
        self._moved = relocation.value
        self._recorded_ids = {new: old for old, new in aliases.items()}
        self._new_ids = re.compile(rf"\b(?:{'|'.join(map(re.escape, self._recorded_ids))})\b")

    def __call__(self, recorded: str | None, replayed: str | None, *, exactly: bool = False) -> bool:
        """`exactly` is for a text that the replay was served, in which only the workspace may have changed."""
        if recorded == replayed or recorded is None or replayed is None:
            return recorded == replayed
        recorded = self._moved(recorded)
        replayed = self._moved(self._new_ids.sub(lambda found: self._recorded_ids.get(found[0], ""), replayed))
        if exactly:
            return recorded == replayed
        recorded = MASK.join(kept_parts(recorded))  # a replay has no shaper, which would ask a model
        if _CUT in recorded and _CUT in replayed:
            recorded, replayed = _cut_alike(recorded, replayed)
        return _fits(_plain(recorded).split(MASK), _plain(replayed))


def _cut_alike(recorded: str, replayed: str) -> tuple[str, str]:
    """Keep the whole lines that both have. The harness's cut leaves room for a path, and so moves with its length."""
    sides = [[part.split("\n") for part in text.split(_CUT, 1)] for text in (recorded, replayed)]
    first, last = (min(len(side[part]) for side in sides) - 1 for part in (0, 1))
    ours, theirs = (_OMITTED.sub("", "\n".join([*head[:first], *tail[len(tail) - last :]])) for head, tail in sides)
    return ours, theirs


def _plain(text: str) -> str:
    return without_noise(_RANDOM_NAMES.sub("#", text))


def _fits(pieces: list[str], text: str) -> bool:
    """Whether `text` is the pieces in order, with anything between them."""
    if len(pieces) == 1:
        return pieces[0] == text
    first, *middle, last = pieces
    at = len(first)
    for piece in middle:
        if (found := text.find(piece, at)) < 0:
            return False
        at = found + len(piece)
    return text.startswith(first) and text.endswith(last) and at <= len(text) - len(last)
