"""Styled text with no markup: a line is a list of (text, role) pairs, so data can never be taken for a tag."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

from rich.cells import cell_len, chop_cells, set_cell_size

from dshw.base.text import clean
from dshw_tui.text import glyphs

Role = Literal[
    "plain",
    "dim",
    "faint",
    "label",  # the rest of its line wraps beside it
    "strong",
    "emphasis",
    "struck",
    "link",
    "accent",
    "key",
    "good",
    "warn",
    "bad",
    "match",
    "model",
    "tool",
    "approval",
    "retry",
    "compaction",
    "keyword",
    "string",
    "number",
]
Piece = tuple[str, Role]
Line = list[Piece]

_MARGIN = re.compile(rf" *(?:[{glyphs.WARNING}{glyphs.FAILED}{glyphs.STATUS['done']}] )?")
_LONGEST_WORD = 24  # that wrapping moves down whole
_FIRST_WIDE, _OPENING, _CLOSING = "\u2e80", "（“《", " ，。、；：？！）”》"


def safe(line: Iterable[Piece]) -> Line:
    """Clean each piece for the terminal. Everything drawn goes through here."""
    return [(clean(text).replace("\n", " "), role) for text, role in line]


def text_of(line: Line) -> str:
    return "".join([text for text, _ in line])


def width_of(line: Line) -> int:
    return sum([cell_len(text) for text, _ in line])


def fit(line: Line, width: int) -> Line:
    """Pad a line, or cut it with an ellipsis, to exactly `width` cells."""
    line = safe([(text[: 4 * width], role) for text, role in line])
    if (spare := width - width_of(line)) >= 0:
        return [*line, (" " * spare, "plain")]
    fitted: Line = []
    for text, role in line:
        if cell_len(text) >= width:
            return [*fitted, (set_cell_size(text, width - 1) + glyphs.ELLIPSIS, role)] if width > 0 else fitted
        fitted.append((text, role))
        width -= cell_len(text)
    return fitted


def spread(left: Line, right: Line, width: int) -> Line:
    """Put `right` against the right edge, with as much of `left` as fits before it."""
    right = safe(right)
    room = width - width_of(right)
    return fit(left, room) + right if room > 0 else fit(right, width)


def flush_left(text: str, width: int) -> str:
    return text + " " * (width - cell_len(text))


def flush_right(text: str, width: int) -> str:
    return " " * (width - cell_len(text)) + text


def joined(pieces: Iterable[Piece]) -> Line:
    """Join the pieces that are not empty, with dots between them."""
    line: Line = []
    for piece in pieces:
        if piece[0]:
            line += [(f" {glyphs.DOT} ", "faint"), piece] if line else [piece]
    return line


def marked(line: Line, sought: str) -> Line:
    """Highlight the first occurrence of `sought` in a line."""
    if not sought or (start := text_of(line).find(sought)) < 0:
        return line
    pieces: Line = []
    for text, role in line:
        first, last = max(0, start), max(0, start + len(sought))
        pieces += [(text[:first], role), (text[first:last], "match"), (text[last:], role)]
        start -= len(text)
    return [piece for piece in pieces if piece[0]]


def paragraphs(text: str, role: Role = "plain") -> list[Line]:
    return [[(line, role)] for line in clean(text).split("\n")]


def wrap(line: Line, width: int) -> Iterator[Line]:
    """Break between words where one ends near the edge, and anywhere otherwise."""
    line = safe(line)
    text = text_of(line)
    if len(text) * 2 <= width or cell_len(text) <= width:
        yield line
        return
    lead = line[: next((index for index, (_, role) in enumerate(line, 1) if role == "label"), 0)]
    if lead and width_of(lead) < width // 2:
        yield from _beside(lead, line[len(lead) :], width)
        return
    start, piece, piece_start = 0, 0, 0
    while start < len(text):
        end = _break_after(text, start, width)
        row: Line = []
        while piece < len(line) and piece_start < end:
            part, role = line[piece]
            row.append((part[max(0, start - piece_start) : end - piece_start], role))
            if piece_start + len(part) > end:
                break
            piece, piece_start = piece + 1, piece_start + len(part)
        yield row
        start = end


def wrap_hanging(line: Line, width: int) -> Iterator[Line]:
    """Wrap an item of a report beside its indent and its mark, or beside its first piece if that is indented."""
    (text, role), *rest = line or [("", "plain")]
    margin = text if rest and text.startswith("  ") else _MARGIN.findall(text)[0]
    if not 0 < cell_len(margin) < width // 2:
        return wrap(line, width)
    return _beside([(margin, role)], [(text[len(margin) :], role), *rest], width)


def _beside(lead: Line, line: Line, width: int) -> Iterator[Line]:
    indent = width_of(lead)
    for number, row in enumerate(wrap(line, width - indent)):
        yield [(" " * indent, "plain"), *row] if number else [*lead, *row]


def _break_after(text: str, start: int, width: int) -> int:
    stretch = text[start : start + width]
    rows = [] if stretch.isascii() else chop_cells(stretch, max(2, width))  # none, if nothing in it has a width
    end = start + max(1, len(rows[0] if rows else stretch))
    if end >= len(text):
        return end
    near = range(end, max(start + 1, end - _LONGEST_WORD), -1)
    return next((at for at in near if _may_break(text[at - 1], text[at])), end)


def _may_break(before: str, after: str) -> bool:
    """Whether a line may break here. Chinese breaks beside any character, but punctuation stays with its words."""
    if before == " ":
        return True
    return max(before, after) >= _FIRST_WIDE and after not in _CLOSING and before not in _OPENING
