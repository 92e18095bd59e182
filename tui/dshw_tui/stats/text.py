"""The lines of the stats, for the command and the screen."""

from collections.abc import Callable, Mapping, Sequence

from rich.cells import cell_len

from dshw.analysis.stats.figures import LossFigures, Periods
from dshw.analysis.stats.report import Stats
from dshw.analysis.stats.tally import CountedCall, CountedFailure, Loss, Occurrence
from dshw.analysis.stats.words import ErrorWords
from dshw.base.errors import Problem
from dshw_tui.findings.text.marks import kind_name
from dshw_tui.stats.topics import ERRORS, FINDINGS, TOOLS, UNUSED, AnyRow, Column, StatsTopic, charted, cost
from dshw_tui.text import charts, figures, glyphs
from dshw_tui.text.i18n import explain, later, t, tn
from dshw_tui.text.lines import Line, Piece, fit, flush_left, flush_right, joined, spread, width_of, wrap

_GAP: Piece = ("  ", "plain")
_LEAST_NAME, _KEPT_NAME = 12, 26  # cells of a name that the trend gives way to
_LEAST_TREND, _WIDEST_PERIOD, _DATE = 5, 8, 5
_OUTCOMES: dict[str, tuple[str, Piece]] = {
    "ok": ("", (" ", "plain")),
    "failed": (later("failed"), (glyphs.FAILED, "bad")),
    "unknown": (later("unknown"), ("?", "warn")),
}


class Table:
    """Rows in columns: a name, the figures, the sessions, and the trend of the figure that they are sorted by."""

    def __init__(
        self,
        topic: StatsTopic,
        rows: Sequence[AnyRow],
        name: Callable[[AnyRow], str],
        order: Column,
        *,
        of_sessions: bool = False,
    ) -> None:
        self.rows, self._topic, self._name, self._order, self._of_sessions = rows, topic, name, order, of_sessions
        self._titles = [t(column.title) + "↓" * (column is order) for column in topic.columns]
        self._titles.append(t("Last active") if of_sessions else t("Sessions"))
        self._cells = [self._cells_of(row) for row in rows]
        self._widths = [
            max([cell_len(title), *(cell_len(cells[index][0]) for cells in self._cells)])
            for index, title in enumerate(self._titles)
        ]
        self._subject = t("Session") if of_sessions else t(topic.subject)
        self._names = max([cell_len(self._subject), *(cell_len(name(row)) for row in rows)])
        self._trend = 0 if of_sessions or not rows else max(cell_len(t("Trend")), len(rows[0].periods.starts))

    def _cells_of(self, row: AnyRow) -> Line:
        cells: Line = [
            (column.text(row.total), column.role if column.amount(row.total) else "dim")
            for column in self._topic.columns
        ]
        last = figures.clock(row.sessions[0][0].updated_ms)[:10] if self._of_sessions else f"{len(row.sessions):,}"
        return [*cells, (last, "dim")]

    def head(self, width: int) -> Line:
        titles: Line = [(title, "strong" if title.endswith("↓") else "dim") for title in self._titles]
        return self._laid_out((self._subject, "dim"), titles, [(t("Trend"), "dim")], width)

    def line(self, index: int, width: int) -> Line:
        row = self.rows[index]
        amounts: list[float | None] = []
        if cells := self._trend_cells(width):
            amounts = list(map(charted(self._topic, self._order, row).amount, row.trend[-cells:]))
        return self._laid_out(
            (self._name(row), "plain"), self._cells[index], charts.sparkline(amounts, "accent"), width
        )

    def _trend_cells(self, width: int) -> int:
        """Return the room for the trend, which on a narrow screen shows only its latest periods."""
        room = width - sum(self._widths) - 2 * len(self._widths) - 2
        cells = min(self._trend, max(_LEAST_TREND, room - min(self._names, _KEPT_NAME)))
        return cells if room - cells >= _LEAST_NAME else 0

    def _laid_out(self, name: Piece, cells: Line, trend: Line, width: int) -> Line:
        right: Line = []
        for (text, role), cells_wide in zip(cells, self._widths, strict=True):
            right += [_GAP, (flush_right(text, cells_wide), role)]
        room = width - sum(self._widths) - 2 * len(cells)
        if trend_cells := self._trend_cells(width):
            right, room = [*right, _GAP, *fit(trend, trend_cells)], room - trend_cells - 2
        return [*fit([name], max(6, min(room, self._names))), *right]


def namer(topic: StatsTopic, words: Mapping[str, ErrorWords]) -> Callable[[AnyRow], str]:
    """Return the function that gives a row its name for people. `words` are by the id of an error."""
    if topic is ERRORS:
        return lambda row: words[row.name].message if row.name in words else glyphs.ELLIPSIS
    return lambda row: kind_name(row.name) if topic is FINDINGS else row.name


def session_name(row: AnyRow) -> str:
    return row.sessions[0][0].name


def headline(stats: Stats) -> Line:
    calls, failures = sum(row.total.calls for row in stats.tools), sum(row.total.failures for row in stats.tools)
    # A kind of finding that never has a cost, such as an error, does not make the sum a floor.
    priced = [row for row in stats.findings if row.total.usd is not None or row.total.cny is not None]
    lost = LossFigures.of([loss for row in priced for loss in row.occurrences])
    return joined(
        [
            (tn("1 session", "{count} sessions", stats.sessions, count=f"{stats.sessions:,}"), "plain"),
            (t("{failures:,} of {calls:,} calls failed", failures=failures, calls=calls) if calls else "", "plain"),
            (t("{cost} lost", cost=cost(lost)) if priced else "", "warn"),
        ]
    )


def caveat(stats: Stats) -> str:
    count = len(stats.partial)
    return t("Logs that could not be read in full: {count:,}", count=count) if count else ""


def period_name(periods: Periods) -> str:
    return t("by day") if periods.days == 1 else t("per {days} days", days=periods.days)


def detail(
    topic: StatsTopic, order: Column, row: AnyRow, words: Mapping[str, ErrorWords], width: int, height: int
) -> list[Line]:
    """Draw a ruled heading, a note on the row and the chart of its trend."""
    column, name = charted(topic, order, row), namer(topic, words)(row)
    heading = joined([(t(column.title), "strong"), (period_name(row.periods), "plain"), (name, "accent")])
    rule: Line = [(glyphs.RULE + " ", "faint"), *heading, (" ", "plain")]
    rule.append((glyphs.RULE * (width - width_of(rule)), "faint"))
    note = [line for line in wrap(_about(topic, row, words), max(10, width - 2)) if line][: max(1, height - 5)]
    chart = _trend_chart(row, column, max(1, width - 2), height - 1 - len(note))
    return [fit(rule, width), *([(" ", "plain"), *line] for line in (*note, *chart))]


def _about(topic: StatsTopic, row: AnyRow, words: Mapping[str, ErrorWords]) -> Line:
    """Return what the columns do not say about a row."""
    if topic is ERRORS and row.name in words:
        sources = dict.fromkeys(failure.tool or t("model") for failure in row.occurrences)
        return [(", ".join(sources) + "  ", "tool"), (words[row.name].example, "plain")]
    if topic is TOOLS and (count := row.total.unknown):
        return [(t("Cancelled or unfinished, and so not in the rate: {count:,}", count=count), "dim")]
    if topic is UNUSED:
        return [(t("Its definition is sent with every request, whether it is called or not."), "dim")]
    if topic is FINDINGS and row.total.usd is None and row.total.cny is None:
        return [(t("No cost is known for these."), "dim")]
    return []


def _trend_chart(row: AnyRow, column: Column, width: int, height: int) -> list[Line]:
    """Draw a row's trend as columns, with each figure above its column and the dates below, where they fit."""
    amounts, starts = list(map(column.amount, row.trend)), row.periods.starts
    cells = max(1, min(_WIDEST_PERIOD + 1, width // len(starts)))
    full = max(filter(None, amounts), default=0)
    bars = charts.smooth_columns([(amount or 0, "accent") for amount in amounts], full, max(1, height - 2))
    texts = [
        column.text(each) if amount else "" if amount is None else "0"
        for each, amount in zip(row.trend, amounts, strict=True)
    ]
    if max(map(cell_len, texts)) < cells:
        above: Line = [(flush_left(text, cells), "plain") for text in texts]
    else:
        above = [(t("highest {figure}", figure=texts[amounts.index(full)]), "plain")]
    every = _DATE // cells + 1
    dates: Line = [(flush_left(f"{day:%m-%d}", cells * every), "dim") for day in starts[::every]]
    fitting = dates[: (width - _DATE) // (cells * every) + 1]
    return [above, *(charts.widened(line, cells) for line in bars), fitting]


def steps_head(width: int) -> Line:
    return fit([("  " + flush_left(t("Step"), 8) + flush_left(t("Time"), 13), "dim")], width)


def step_line(occurrence: Occurrence, words: str | Problem | None, width: int) -> Line:
    """Draw one call, failure or loss."""
    mark: Piece = (" ", "plain")
    figure: Line = []
    match occurrence:
        case CountedCall():
            outcome, mark = _OUTCOMES[occurrence.outcome]
            took = figures.UNKNOWN if occurrence.ms is None else figures.duration(occurrence.ms)
            figure = [(t(outcome) if outcome else "", mark[1]), (flush_right(took, 8), "plain")]
        case CountedFailure():
            mark, figure = (glyphs.FAILED, "bad"), [(occurrence.tool or t("model"), "tool")]
        case Loss():
            tokens = t("{count} tokens", count=figures.count(occurrence.tokens)) if occurrence.tokens else ""
            figure = [(tokens, "dim"), (flush_right(cost(LossFigures.of([occurrence])), 10), "warn")]
    where = flush_left(figures.step(occurrence.turn, occurrence.step), 7)
    said = explain(words) if isinstance(words, Problem) else words or ""
    left: Line = [
        mark,
        (f" {where} ", "accent"),
        (figures.clock(occurrence.time_ms)[5:16] + "  ", "dim"),
        (said, "plain"),
    ]
    return spread(left, [_GAP, *figure], width)
