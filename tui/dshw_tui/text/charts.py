"""Bars and columns made of characters."""

from collections.abc import Sequence
from itertools import accumulate

from dshw_tui.text import glyphs
from dshw_tui.text.lines import Line, Piece, Role

Stack = Sequence[tuple[float, Piece]]
"""The amounts that make up one bar, each with the glyph and role that it is drawn in."""


def bar(stack: Stack, full: float, width: int) -> Line:
    """Draw a bar of exactly `width` cells, all of which the amount `full` would fill."""
    cells = _cells(stack, full, width)
    return [*cells, (" " * (width - len(cells)), "plain")]


def stacked_columns(stacks: Sequence[Stack], full: float, height: int) -> list[Line]:
    """Draw each stack as a column, and return the lines from the top down."""
    columns = [_cells(stack, full, height) for stack in stacks]
    return [[cells[y] if y < len(cells) else (" ", "plain") for cells in columns] for y in reversed(range(height))]


def smooth_columns(amounts: Sequence[tuple[float, Role]], full: float, height: int) -> list[Line]:
    """Like `stacked_columns`, for single amounts, which can be drawn to an eighth of a cell."""
    eighths = [(_length(amount, full, 8 * height), role) for amount, role in amounts]
    return [
        [(glyphs.EIGHTHS[max(0, min(8, length - 8 * y))], role) for length, role in eighths]
        for y in reversed(range(height))
    ]


def sparkline(amounts: Sequence[float | None], role: Role) -> Line:
    """Draw one cell for each amount. Zero is a dot, and an amount that is not known is a gap."""
    full = max(filter(None, amounts), default=0)
    return [
        (glyphs.EIGHTHS[_length(amount, full, 7)], role) if amount else (" " if amount is None else glyphs.DOT, "faint")
        for amount in amounts
    ]


def widened(line: Line, cells: int) -> Line:
    """Make each column `cells` wide, with a gap after it where there is room for one."""
    return [(glyph * (cells - 1) + " " if cells > 2 else glyph * cells, role) for glyph, role in line]


def _length(amount: float, full: float, room: int) -> int:
    """Return the cells that an amount takes. Any amount above zero gets at least one."""
    return min(room, max(1, round(room * amount / full))) if amount > 0 and full > 0 else 0


def _cells(stack: Stack, full: float, room: int) -> Line:
    total = sum(amount for amount, _ in stack)
    length, cells = _length(total, full, room), list[Piece]()
    for reached, (_, piece) in zip(accumulate(amount for amount, _ in stack), stack, strict=True):
        cells += [piece] * (round(length * reached / (total or 1)) - len(cells))
    return cells
