"""Two texts in two columns, with the lines and words in which they differ marked."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest

from dshw.base.text import clean
from dshw_tui.present import glyphs
from dshw_tui.present.i18n import t
from dshw_tui.present.lines import Line, Role, fit, width_of, wrap

_CONTEXT = 4  # equal lines kept on each side of a difference
_LONGEST_COMPARED = 1_000  # of two lines that are compared word by word
_LEAST_ALIKE = 0.5
_WORD = re.compile(r"[A-Za-z0-9_]+|\s+|.")


def columns(left: Line, right: Line, width: int) -> Iterator[Line]:
    """The first piece of each side is its gutter, which is repeated where it wraps."""
    half = max(8, (width - 3) // 2)

    def rows(side: Line) -> list[Line]:
        return [[side[0], *row] for row in wrap(side[1:], half - width_of(side[:1]))] if side else []

    for one, other in zip_longest(rows(left), rows(right)):
        yield [*fit(one or [], half), (f" {glyphs.TRUNK} ", "faint"), *(other or [])]


def differences(left: str, right: str, width: int) -> Iterator[Line]:
    """A line that the other side lacks has a mark before it, so colour is not the only sign."""
    ours, theirs = (clean(text).rstrip().split("\n") if text else [] for text in (left, right))
    blocks = SequenceMatcher(None, ours, theirs).get_opcodes()
    for kind, start, end, their_start, their_end in blocks:
        if kind == "equal":
            yield from _shared(ours[start:end], width, fold=len(blocks) > 1)
            continue
        for one, other in zip_longest(ours[start:end], theirs[their_start:their_end]):
            yield from columns(_changed(one, other, "accent"), _changed(other, one, "retry"), width)


def _shared(lines: Sequence[str], width: int, fold: bool) -> Iterator[Line]:
    if fold and (hidden := len(lines) - 2 * _CONTEXT) > _CONTEXT:
        yield from _shared(lines[:_CONTEXT], width, fold=False)
        note: Line = [(f"{glyphs.ELLIPSIS} ", "faint"), (t("{count} equal lines", count=hidden), "faint")]
        yield from columns(note, note, width)
        lines = lines[-_CONTEXT:]
    for line in lines:
        same: Line = [("  ", "dim"), (line, "dim")]
        yield from columns(same, same, width)


def _changed(line: str | None, other: str | None, role: Role) -> Line:
    if line is None:
        return []
    marked: Line = [(f"{glyphs.CURSOR} ", role)]
    if other is None or max(len(line), len(other)) > _LONGEST_COMPARED:
        return [*marked, (line, "plain")]
    words = _WORD.findall(line)
    matcher = SequenceMatcher(None, words, _WORD.findall(other))
    if matcher.ratio() < _LEAST_ALIKE:
        return [*marked, (line, "plain")]
    for kind, start, end, _, _ in matcher.get_opcodes():
        marked.append(("".join(words[start:end]), "plain" if kind == "equal" else role))
    return marked
