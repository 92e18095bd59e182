"""The waterfall's time axis, which maps working time to terminal cells."""

import math
from collections.abc import Iterable
from itertools import groupby

from dshw.sessions.timescale import Timescale
from dshw_tui.text import figures, glyphs
from dshw_tui.text.lines import Line, Piece, Role

Window = tuple[float, float]
Stretch = tuple[int, int, Piece]  # clock times, and the glyph to fill them with

_TICK_STEPS_MS = (1, 2, 5, 10, 20, 50, 100, 200, 500, *(1000 * s for s in (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800)))
_HOUR_MS = 3_600_000
_TICK_CELLS = 8
_TICKS_FROM_ZERO = 30
_FOLDS_SHOWN_PER_CELL = 0.15  # more than that is only clutter


class Axis:
    """Draws bars and the ruler for a `window` of working time, `width` cells wide."""

    def __init__(self, scale: Timescale, window: Window, width: int, now_ms: int) -> None:
        self._scale, self._first, self.width = scale, window[0], max(1, width)
        self._ms_per_cell = max(1, window[1] - window[0]) / self.width
        folds = scale.folds(*window, now_ms)
        sparse = len(folds) <= self.width * _FOLDS_SHOWN_PER_CELL
        self._folds = {min(self.width - 1, int(self._cell(mark))): hidden for mark, hidden in folds if sparse}
        self._background: list[Piece] = [
            (glyphs.GAP if cell in self._folds else " ", "faint") for cell in range(self.width)
        ]

    def _cell(self, working_ms: float) -> float:
        return (working_ms - self._first) / self._ms_per_cell

    def bar(self, stretches: Iterable[Stretch], unended: Piece | None = None) -> Line:
        """Draw a bar. Later stretches cover earlier ones, each gets at least one cell, and `unended` ends it."""
        cells, reach = list(self._background), -1
        for start_ms, end_ms, piece in stretches:
            start, end = self._cell(self._scale.at(start_ms)), self._cell(self._scale.at(end_ms))
            if end < 0 or start > self.width + 0.01:
                edge = 0 if end < 0 else self.width - 1
                if cells[edge][1] == "faint":
                    cells[edge] = (glyphs.BEFORE if end < 0 else glyphs.AFTER, "faint")
                continue
            first = max(0, min(self.width - 1, round(start)))
            last = max(first + 1, min(self.width, round(end)))
            cells[first:last] = [piece] * (last - first)
            reach = max(reach, last)
        if unended and reach > 0:
            cells[min(self.width - 1, reach)] = unended
        return _merge_cells(cells)

    def ruler(self) -> Line:
        """Draw the tick labels, and the length of each pause that is folded out of the axis."""
        cells: list[Piece] = [(" ", "dim")] * self.width

        def write(at: int, label: str, role: Role) -> None:
            if at + len(label) <= self.width and all(c == " " for c, _ in cells[max(0, at - 1) : at + len(label) + 1]):
                cells[at : at + len(label)] = [(character, role) for character in label]

        for cell, hidden_ms in self._folds.items():
            length = figures.rough(hidden_ms)
            if cell + len(length) < self.width:
                write(cell, glyphs.GAP + length, "warn")
            else:
                write(max(0, cell - len(length)), length + glyphs.GAP, "warn")
        least = self._ms_per_cell * _TICK_CELLS
        step = next((step for step in _TICK_STEPS_MS if step >= least), math.ceil(least / _HOUR_MS) * _HOUR_MS)
        # Deep into a long run, full labels would leave no room for a second one, so they count from the first tick.
        first = math.ceil(self._first / step) * step
        origin = first if first > _TICKS_FROM_ZERO * step else 0
        for tick in range(first, int(self._first + self._ms_per_cell * self.width), step):
            if origin <= 0:
                label = _tick_label(tick, step)
            elif tick == origin:
                label = figures.duration(tick)
            else:
                label = f"+{_tick_label(tick - origin, step)}"
            write(round(self._cell(tick)), label, "dim")
        return _merge_cells(cells)


def _tick_label(ms: int, step: int) -> str:
    if step < 1000 or ms < 60_000:
        return f"{ms / 1000:.3f}".rstrip("0").removesuffix(".") + "s"
    minutes, seconds = divmod(ms // 1000, 60)
    hours, minutes = divmod(minutes, 60)
    return "".join(f"{number}{unit}" for number, unit in ((hours, "h"), (minutes, "m"), (seconds, "s")) if number)


def _merge_cells(cells: list[Piece]) -> Line:
    return [("".join([glyph for glyph, _ in run]), role) for role, run in groupby(cells, key=lambda cell: cell[1])]
