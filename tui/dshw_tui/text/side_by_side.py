"""Two texts in two columns, with the lines and words in which they differ marked."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import islice, zip_longest

from dshw.base.diffs import matches
from dshw.base.text import clean
from dshw_tui.text import glyphs
from dshw_tui.text.i18n import t
from dshw_tui.text.lines import Line, Role, fit, width_of, wrap

_CONTEXT = 4  # equal lines kept on each side of a difference
_LONGEST_COMPARED = 1_000  # of two lines that are compared word by word
_LONGEST_LINE = 10_000  # a longer one is compared in pieces, so that its equal start can be folded
_MOST_ROWS = 5_000
_LEAST_ALIKE = 0.5
_WORD = re.compile(r"[A-Za-z0-9_]+|\s+|.")


def columns(left: Line, right: Line, width: int) -> Iterator[Line]:
    """Lay two lines side by side. The first piece of each is its gutter, which is repeated where it wraps."""
    half = max(8, (width - 3) // 2)

    def rows(side: Line) -> list[Line]:
        return [[side[0], *row] for row in wrap(side[1:], half - width_of(side[:1]))] if side else []

    for one, other in zip_longest(rows(left), rows(right)):
        yield [*fit(one or [], half), (f" {glyphs.TRUNK} ", "faint"), *(other or [])]


def differences(left: str, right: str, width: int) -> Iterator[Line]:
    """Yield two texts side by side. A line that differs has a mark before it, so colour is not the only sign."""
    ours, theirs = _lines(left), _lines(right)
    rows = _rows(ours, theirs, width)
    yield from islice(rows, _MOST_ROWS)
    if next(rows, None) is not None:
        if ours == theirs:
            note = t("Only the first {count:,} rows are shown. The rest is equal too.", count=_MOST_ROWS)
        else:
            note = t("Only the first {count:,} rows are shown. The rest may differ too.", count=_MOST_ROWS)
        yield from wrap([(f"{glyphs.WARNING} {note}", "warn")], width)


def _lines(text: str) -> list[str]:
    lines = []
    for line in clean(text).rstrip().split("\n") if text else []:
        if len(line) > _LONGEST_LINE:
            lines += [line[at : at + _LONGEST_COMPARED] for at in range(0, len(line), _LONGEST_COMPARED)]
        else:
            lines.append(line)
    return lines


def _rows(ours: list[str], theirs: list[str], width: int) -> Iterator[Line]:
    equal: list[str] = []  # since the last difference
    our_at = their_at = 0
    for our_next, their_next in (*matches(ours, theirs).pairs, (len(ours), len(theirs))):
        if our_next > our_at or their_next > their_at:
            yield from _shared(equal, width, fold=True)
            equal = []
            for one, other in zip_longest(ours[our_at:our_next], theirs[their_at:their_next]):
                yield from columns(_changed(one, other, "accent"), _changed(other, one, "retry"), width)
        equal += ours[our_next : our_next + 1]
        our_at, their_at = our_next + 1, their_next + 1
    yield from _shared(equal, width, fold=ours != theirs)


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
