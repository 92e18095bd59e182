"""Usage as a table, with a chart of its days."""

import datetime as dt
from collections.abc import Callable, Iterator, Sequence
from math import ceil

from rich.cells import cell_len, set_cell_size

from dshw.analysis.usage.report import UsageReport, UsageRow
from dshw.analysis.usage.scope import By
from dshw.base.errors import Problem
from dshw.pricing.usage import Spend
from dshw_tui.text import charts, figures, glyphs
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line, Piece, Role, fit, flush_right, joined, spread

GROUPINGS: dict[By, str] = {
    "day": later("Day"),
    "model": later("Model"),
    "provider": later("Provider"),
    "workspace": later("Workspace"),
    "session": later("Session"),
    "month": later("Month"),
}
_HEADS = (later("sessions"), later("input"), later("cached"), later("output"), later("cost"))
_CELLS = (9, 7, 7, 7, 10)
_EXTRA_CELLS = 10
_AXIS_CELLS = 10
_WIDEST_COLUMN = 6


def amount(row: UsageRow, in_tokens: bool) -> float:
    return row.spend.usage.total if in_tokens else row.cost or 0


def name_of(row: UsageRow) -> str:
    return row.name or t("(none)")


def _extra_columns(report: UsageReport) -> dict[str, Callable[[UsageRow], Piece]]:
    """Return the columns that only some reports need: for each heading, a function from a row to its cell."""

    def cost(spend: Spend | None) -> Piece:
        return figures.cost(spend) if spend and spend.requests else "", "plain"

    total = report.total
    columns: dict[str, Callable[[UsageRow], Piece]] = {}
    if report.what_if:
        columns[t("what if")] = lambda row: cost(row.what_if)
    if total.left_out.total:
        head = t("left out") if report.unconverted else t("unpriced")
        columns[head] = lambda row: (figures.count(row.left_out.total) if row.left_out.total else "", "warn")
    if total.judge.requests:
        columns[t("judge")] = lambda row: cost(row.judge)
    if total.guard.requests:
        columns[t("guard")] = lambda row: cost(row.guard)
    if total.deleted:
        columns[t("deleted")] = lambda row: (str(row.deleted or ""), "dim")
    return columns


class UsageTable:
    """Lays out a report's heading, rows and total for a width."""

    def __init__(self, report: UsageReport, width: int, in_tokens: bool = False) -> None:
        self._report, self._in_tokens = report, in_tokens or not report.total.cost
        self._full = max((amount(row, self._in_tokens) for row in report.rows), default=0)
        self._first_column = 1 if report.by == "session" else 0  # by session, the count of sessions is always 1
        self._extras = _extra_columns(report)
        room = width - sum(_CELLS[self._first_column :]) - _EXTRA_CELLS * len(self._extras) - 2
        longest = max((cell_len(row.name[:width]) for row in report.rows), default=0)
        self._name_cells = max(11, min(longest + 1, room * 3 // 4))
        self._bar_cells = max(0, room - self._name_cells)

    def head(self) -> Line:
        columns = [flush_right(t(head), cells) for head, cells in zip(_HEADS, _CELLS, strict=True)]
        extras = [flush_right(head, _EXTRA_CELLS) for head in self._extras]
        heads = "".join(columns[self._first_column :] + extras)
        return [*fit([(t(GROUPINGS[self._report.by]), "dim")], self._name_cells), (heads, "dim")]

    def line(self, row: UsageRow) -> Line:
        name = name_of(row)
        if self._report.by == "workspace" and cell_len(name) >= self._name_cells:  # a path's end says the most
            name = glyphs.ELLIPSIS + set_cell_size(name[::-1], self._name_cells - 2)[::-1]
        bar = charts.bar([(amount(row, self._in_tokens), (glyphs.OUTPUT, "model"))], self._full, self._bar_cells)
        return [*self._figures(row, name, "plain"), ("  ", "plain"), *bar]

    def total(self) -> Line:
        return self._figures(self._report.total, t("Total"), "strong")

    def _figures(self, row: UsageRow, name: str, role: Role) -> Line:
        spend, usage = row.spend, row.spend.usage
        counts = (usage.input + usage.cache_write, usage.cache_read, usage.output)
        tokens = map(figures.count, counts) if spend.metered else [figures.UNKNOWN] * 3
        texts = [str(len(row.sessions)), *tokens, figures.cost(spend, row.partial)]
        if not spend.requests:  # the row is the judge's or the guard's alone, so nothing here is unknown
            texts[1:] = [""] * len(texts[1:])
        roles: list[Role] = ["dim", "dim", "dim", "dim", "warn" if row.cost is None else role]
        columns = [(flush_right(text, cells), look) for text, cells, look in zip(texts, _CELLS, roles, strict=True)]
        line = fit([(name, role)], self._name_cells) + columns[self._first_column :]
        extras = (cell(row) for cell in self._extras.values())
        return line + [(flush_right(text, _EXTRA_CELLS), look) for text, look in extras]


def headline(report: UsageReport) -> Line:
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


def notes(report: UsageReport) -> list[Line]:
    """Return the month's projection and the what-if cost, where the report has them."""
    sentences = []
    if (month := report.month) and month.projected:
        sentences.append(
            t(
                "{month} is at {cost}, which at this pace makes {projected}. That is arithmetic, not a forecast.",
                month=month.key,
                cost=figures.cost(month.spend),
                projected=figures.money(month.projected, month.currency.code),
            )
        )
    if report.what_if and report.total.what_if:
        cost = figures.cost(report.total.what_if)
        if route := report.what_if.route:
            template = later("On {model}, the same tokens come to {cost}. That is arithmetic, not a forecast.")
            sentences.append(t(template, model=route[1], cost=cost))
        else:
            sentences.append(
                t("Off-peak, the same tokens come to {cost}. That is arithmetic, not a forecast.", cost=cost)
            )
    return [[(text, "dim")] for text in sentences]


def caveats(report: UsageReport, problems: Sequence[Problem] = ()) -> list[Line]:
    """Return a warning for each reason why the total may differ from the bill."""
    return [[(f"{glyphs.WARNING} {text}", "warn")] for text in (*_caveats(report), *map(explain, problems))]


def _caveats(report: UsageReport) -> Iterator[str]:
    total, unconverted = report.total, sum(report.unconverted.values(), Spend())
    if report.unpriced_models:
        template = later(
            "{tokens} tokens are in no cost: {models} has no price at its provider. Add one: dshw config edit"
        )
        tokens = figures.count(total.left_out.total - unconverted.usage.total)
        yield t(template, tokens=tokens, models=", ".join(report.unpriced_models))
    if unconverted.requests:
        other = total.currency.other
        yield t(
            "{cost} is not in the {code} total: {models} has no price in {code}. To convert it, set yuan_per_dollar.",
            cost=figures.money(other.known(unconverted), other.code),
            code=total.currency.code,
            models=", ".join(sorted(report.unconverted)),
        )
    if total.searches:
        yield t("Web searches, which are billed but log no usage: {count}", count=total.searches)
    if unmetered := total.spend.unmetered - total.searches + total.judge.unmetered + total.guard.unmetered:
        yield t("Requests that reported no usage, and so are not counted: {count}", count=unmetered)
    if total.spend.estimated:
        yield t(
            "Requests whose price is an estimate: {count}. A session's Summary says why.", count=total.spend.estimated
        )
    if damaged := report.unreadable + sum(session.partial for session in total.sessions.values()):
        yield t("Logs that could not be read in full, so that these figures are partial: {count}", count=damaged)


def day_chart(
    days: Sequence[UsageRow], width: int, height: int, in_tokens: bool, marked: str | None = None
) -> list[Line]:
    """Draw a column for each day, including days with no use. If they are too many, a column adds up several."""
    room, by_number = max(1, width - _AXIS_CELLS), {dt.date.fromisoformat(day.key).toordinal(): day for day in days}
    first, last = min(by_number), max(by_number)
    days_per_column = ceil((last - first + 1) / room)
    amounts: list[tuple[float, Role]] = [(0, "model")] * ((last - first) // days_per_column + 1)
    for number, day in by_number.items():
        column = (number - first) // days_per_column
        so_far, role = amounts[column]
        amounts[column] = so_far + amount(day, in_tokens), "accent" if day.key == marked else role
    full, cells = max(value for value, _ in amounts), min(_WIDEST_COLUMN, room // len(amounts))
    top = figures.count(int(full)) if in_tokens else figures.money(full, days[0].currency.code)
    lines: list[Line] = [
        [(flush_right("" if y else top, _AXIS_CELLS - 2) + " │", "dim"), *charts.widened(row, cells)]
        for y, row in enumerate(charts.smooth_columns(amounts, full, max(1, height - 1)))
    ]
    start = days[0].key + ("  " + t("{count} days a column", count=days_per_column) if days_per_column > 1 else "")
    dates = spread([(start, "dim")], [(days[-1].key if last > first else "", "dim")], max(22, cells * len(amounts) - 1))
    return [*lines, [(" " * _AXIS_CELLS, "plain"), *dates]]
