"""Usage as a table, with a chart of its days."""

import datetime as dt
from collections.abc import Sequence
from math import ceil

from rich.cells import cell_len, set_cell_size

from dshw.insight.scope import By
from dshw.insight.usage import Report, Row
from dshw_tui.present import charts, figures, glyphs
from dshw_tui.present.i18n import later, t
from dshw_tui.present.lines import Line, Role, fit, flush_right, joined, spread

GROUPINGS: dict[By, str] = {
    "day": later("Day"),
    "model": later("Model"),
    "workspace": later("Workspace"),
    "session": later("Session"),
}
_HEADS = (later("sessions"), later("input"), later("cached"), later("output"), later("cost"))
_CELLS = (9, 7, 7, 7, 10)
_UNPRICED_CELLS = 10
_JUDGE_CELLS = 10
_AXIS_CELLS = 10
_WIDEST_COLUMN = 6


def amount(row: Row, in_tokens: bool) -> float:
    return row.spend.usage.total if in_tokens else row.spend.priced_usd


def name_of(row: Row) -> str:
    return row.name or t("(none)")


class UsageTable:
    def __init__(self, report: Report, width: int, in_tokens: bool = False) -> None:
        self._report, self._in_tokens = report, in_tokens or report.total.cost_usd is None
        self._full = max((amount(row, self._in_tokens) for row in report.rows), default=0)
        self._skipped = int(report.by == "session")  # the count of sessions, where it is always 1
        room = width - sum(_CELLS[self._skipped :]) - _UNPRICED_CELLS * bool(report.unpriced_models) - 2
        room -= _JUDGE_CELLS * bool(report.total.judge.requests)
        longest = max((cell_len(row.name[:width]) for row in report.rows), default=0)
        self._name_cells = max(11, min(longest + 1, room * 3 // 4))
        self._bar_cells = max(0, room - self._name_cells)

    def head(self) -> Line:
        heads = "".join(
            [flush_right(t(head), cells) for head, cells in zip(_HEADS, _CELLS, strict=True)][self._skipped :]
        )
        heads += flush_right(t("unpriced"), _UNPRICED_CELLS) if self._report.unpriced_models else ""
        heads += flush_right(t("judge"), _JUDGE_CELLS) if self._report.total.judge.requests else ""
        return [*fit([(t(GROUPINGS[self._report.by]), "dim")], self._name_cells), (heads, "dim")]

    def line(self, row: Row) -> Line:
        name = name_of(row)
        if self._report.by == "workspace" and cell_len(name) >= self._name_cells:  # a path's end says the most
            name = glyphs.ELLIPSIS + set_cell_size(name[::-1], self._name_cells - 2)[::-1]
        bar = charts.bar([(amount(row, self._in_tokens), (glyphs.OUTPUT, "model"))], self._full, self._bar_cells)
        return [*self._figures(row, name, "plain"), ("  ", "plain"), *bar]

    def total(self) -> Line:
        return self._figures(self._report.total, t("Total"), "strong")

    def _figures(self, row: Row, name: str, role: Role) -> Line:
        spend, usage = row.spend, row.spend.usage
        counts = (usage.input + usage.cache_write, usage.cache_read, usage.output)
        tokens = map(figures.count, counts) if spend.requests > spend.unmetered else [figures.UNKNOWN] * 3
        texts = [str(len(row.sessions)), *tokens, figures.cost(spend, row.partial)]
        if not spend.requests:  # the row is the judge's alone, so nothing here is unknown
            texts[1:] = [""] * len(texts[1:])
        roles: list[Role] = ["dim", "dim", "dim", "dim", "warn" if row.cost_usd is None else role]
        columns = [(flush_right(text, cells), look) for text, cells, look in zip(texts, _CELLS, roles, strict=True)]
        line = fit([(name, role)], self._name_cells) + columns[self._skipped :]
        if self._report.unpriced_models:
            line.append(
                (flush_right(figures.count(row.unpriced.total) if spend.unpriced else "", _UNPRICED_CELLS), "warn")
            )
        if self._report.total.judge.requests:
            line.append((flush_right(figures.cost(row.judge) if row.judge.requests else "", _JUDGE_CELLS), role))
        return line


def headline(report: Report) -> Line:
    spend = report.total.spend
    cached = spend.usage.cached_share
    return joined(
        [
            (figures.cost(spend, report.total.partial), "strong"),
            (t("judge {cost}", cost=figures.cost(judge)) if (judge := report.total.judge).requests else "", "plain"),
            (t("{count} tokens", count=figures.tokens(spend)), "plain"),
            ("" if cached is None else t("{share} cached", share=figures.share(cached)), "plain"),
            (t("requests: {count:,}", count=spend.requests), "dim"),
        ]
    )


def caveats(report: Report) -> list[Line]:
    """Everything that stands between the total and the bill."""
    total, said = report.total, []
    if report.unpriced_models:
        template = later(
            "{tokens} tokens are in no cost: {models} has no price at its provider. Add one: dshw config edit"
        )
        said.append(t(template, tokens=figures.count(total.unpriced.total), models=", ".join(report.unpriced_models)))
    if total.spend.unmetered:
        said.append(t("Requests that reported no usage, and so are not counted: {count}", count=total.spend.unmetered))
    if total.spend.estimated:
        said.append(
            t("Requests older than their model's first price, which they got: {count}", count=total.spend.estimated)
        )
    if damaged := report.unreadable + sum(session.partial for session in total.sessions.values()):
        said.append(t("Logs that could not be read in full, so that these figures are partial: {count}", count=damaged))
    return [[(f"{glyphs.WARNING} {text}", "warn")] for text in said]


def day_chart(days: Sequence[Row], width: int, height: int, in_tokens: bool, marked: str | None = None) -> list[Line]:
    """Days with no use keep their place. Where the days are too many, a column adds up several."""
    room, by_number = max(1, width - _AXIS_CELLS), {dt.date.fromisoformat(day.key).toordinal(): day for day in days}
    first, last = min(by_number), max(by_number)
    each = ceil((last - first + 1) / room)
    amounts: list[tuple[float, Role]] = [(0, "model")] * ((last - first) // each + 1)
    for number, day in by_number.items():
        so_far, role = amounts[column := (number - first) // each]
        amounts[column] = so_far + amount(day, in_tokens), "accent" if day.key == marked else role
    full, cells = max(value for value, _ in amounts), min(_WIDEST_COLUMN, room // len(amounts))
    top = figures.count(int(full)) if in_tokens else figures.dollars(full)
    lines: list[Line] = [
        [(flush_right("" if y else top, _AXIS_CELLS - 2) + " │", "dim"), *charts.widened(row, cells)]
        for y, row in enumerate(charts.smooth_columns(amounts, full, max(1, height - 1)))
    ]
    start = days[0].key + ("  " + t("{count} days a column", count=each) if each > 1 else "")
    dates = spread([(start, "dim")], [(days[-1].key if last > first else "", "dim")], max(22, cells * len(amounts) - 1))
    return [*lines, [(" " * _AXIS_CELLS, "plain"), *dates]]
