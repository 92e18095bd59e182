"""The four tables of the stats, and their columns."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from dshw.analysis.stats.figures import CallFigures, LossFigures
from dshw.analysis.stats.report import Stats, StatsRow
from dshw.analysis.stats.tally import CountedCall, Loss, Occurrence
from dshw_tui.text import figures
from dshw_tui.text.i18n import later
from dshw_tui.text.lines import Role

AnyRow = StatsRow[Any, Any]


class Column(NamedTuple):
    """One figure of a row. Both functions take the figures of a whole row, or of one of its periods."""

    title: str
    amount: Callable[[Any], float | None]  # to sort and to chart by; None if it is not known
    text: Callable[[Any], str]
    role: Role = "plain"  # of an amount above zero


class StatsTopic(NamedTuple):
    title: str
    subject: str  # the heading of the names
    rows: Callable[[Stats], Sequence[AnyRow]]
    columns: tuple[Column, ...]  # the rows come sorted by the first
    empty: str


def _column(title: str, name: str, format: Callable[[Any], str], role: Role = "plain") -> Column:
    amount = attrgetter(name)
    return Column(title, amount, lambda each: figures.UNKNOWN if amount(each) is None else format(amount(each)), role)


def _in_yuan(loss: LossFigures) -> bool:
    """Whether to use the yuan prices: if they leave out less, or are as complete and are the user's."""
    is_chosen = figures.currency().code == "CNY"
    if loss.cny is None or loss.usd is None:
        return loss.cny is not None
    return is_chosen and loss.without_cny <= loss.without_usd


def cost(loss: LossFigures) -> str:
    """Format a loss. `≥` marks a figure that leaves something out, and `~` an estimate."""
    if _in_yuan(loss):
        known, left_out = figures.money(loss.cny or 0, "CNY"), loss.without_cny
    elif loss.usd is not None:
        known, left_out = figures.amount(loss.usd), loss.without_usd
    else:
        return figures.UNKNOWN
    return known if known.startswith("<") else "≥" + known if left_out else "~" + known if loss.estimated else known


def _cost_amount(loss: LossFigures) -> float | None:
    return loss.cny if loss.usd is None else loss.usd


_whole = "{:,}".format
_COST = Column(later("Cost"), _cost_amount, cost, "warn")

TOOLS = StatsTopic(
    later("Tools"),
    later("Tool"),
    attrgetter("tools"),
    (
        _column(later("Failures"), "failures", _whole, "bad"),
        _column(later("Rate"), "failure_rate", figures.share, "bad"),
        _column(later("Calls"), "calls", _whole),
        _column(later("Median"), "median_ms", lambda ms: figures.duration(round(ms))),
        _column(later("p95"), "p95_ms", figures.duration),
    ),
    later("These sessions called no tool."),
)
ERRORS = StatsTopic(
    later("Errors"),
    later("Error"),
    attrgetter("errors"),
    (Column(later("Count"), float, _whole, "bad"),),
    later("No call or request failed in these sessions."),
)
FINDINGS = StatsTopic(
    later("Findings"),
    later("Finding"),
    attrgetter("findings"),
    (_COST, _column(later("Count"), "count", _whole)),
    later("These sessions have no findings."),
)
UNUSED = StatsTopic(
    later("Unused tools"),
    later("Never called"),
    attrgetter("unused_tools"),
    (_column(later("Tokens"), "tokens", lambda tokens: "~" + figures.count(tokens)), _COST),
    later("Every tool that was offered has been called."),
)
TOPICS = (TOOLS, ERRORS, FINDINGS, UNUSED)


def sorted_by(column: Column, rows: Sequence[AnyRow]) -> list[AnyRow]:
    """Put the largest first and the unknown last. Equal rows keep their order."""
    return sorted(rows, key=lambda row: 1 if (amount := column.amount(row.total)) is None else -amount)


def worst_steps_first(column: Column, steps: Sequence[Occurrence]) -> list[Occurrence]:
    """Put first the steps that add most to the column: failed calls, slow calls or dear losses."""

    def weight(step: Occurrence) -> float:
        if isinstance(step, CountedCall):
            return column.amount(CallFigures.of([step])) or 0
        return (column.amount(LossFigures.of([step])) or 0) if isinstance(step, Loss) else 0

    return sorted(steps, key=weight, reverse=True)


def charted(topic: StatsTopic, order: Column, row: AnyRow) -> Column:
    """Return the column whose trend to show: the one sorted by, unless the row has no such figure."""
    return next((each for each in (order, *topic.columns) if each.amount(row.total) is not None), order)
