"""Bars and columns made of characters."""

from collections.abc import Sequence
from itertools import accumulate

from dshw_tui.text import glyphs
from dshw_tui.text.lines import Line, Piece, Role

Stack = Sequence[tuple[float, Piece]]
"""The amounts that make up one bar, each with the glyph and role that it is drawn in."""


def bar(stack: Stack, full: float, width: int) -> Line:
    """Exactly `width` cells, all of which `full` would fill."""
    cells = _cells(stack, full, width)
    return [*cells, (" " * (width - len(cells)), "plain")]


def stacked_columns(stacks: Sequence[Stack], full: float, height: int) -> list[Line]:
    """One piece for each stack on each line, top line first."""
    columns = [_cells(stack, full, height) for stack in stacks]
    return [[cells[y] if y < len(cells) else (" ", "plain") for cells in columns] for y in reversed(range(height))]


def smooth_columns(amounts: Sequence[tuple[float, Role]], full: float, height: int) -> list[Line]:
    """Like `stacked_columns`, for single amounts, which can be drawn to an eighth of a cell."""
    eighths = [(_length(amount, full, 8 * height), role) for amount, role in amounts]
    return [
        [(glyphs.EIGHTHS[max(0, min(8, length - 8 * y))], role) for length, role in eighths]
        for y in reversed(range(height))
    ]


def widened(line: Line, cells: int) -> Line:
    """Each column `cells` wide, with a gap after it where there is room for one."""
    return [(glyph * (cells - 1) + " " if cells > 2 else glyph * cells, role) for glyph, role in line]


def _length(amount: float, full: float, room: int) -> int:
    """Anything above nothing shows."""
    return min(room, max(1, round(room * amount / full))) if amount > 0 and full > 0 else 0


def _cells(stack: Stack, full: float, room: int) -> Line:
    total = sum(amount for amount, _ in stack)
    length, cells = _length(total, full, room), list[Piece]()
    for reached, (_, piece) in zip(accumulate(amount for amount, _ in stack), stack, strict=True):
        cells += [piece] * (round(length * reached / (total or 1)) - len(cells))
    return cells
