"""How near each budget is, in words."""

from collections.abc import Sequence

from dshw.analysis.usage.budgets import ASSUMED_YUAN_PER_DOLLAR, BudgetStatus, Period
from dshw.sessions.dsh.layout import abbreviated
from dshw_tui.text import figures, glyphs
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import Line, Piece, Role, joined

_NAMES: dict[Period, str] = {"session": later("session"), "day": later("day"), "month": later("month")}
_ROLES: dict[str, Role] = {"within": "dim", "near": "warn", "reached": "bad"}


def gauges(statuses: Sequence[BudgetStatus]) -> Line:
    """Return the share of each budget that is spent, short enough for the footer."""
    return [(t("budget") + " ", "dim"), *joined(list(map(_gauge, statuses)))] if statuses else []


def _gauge(status: BudgetStatus) -> Piece:
    mark = "" if status.level == "within" else glyphs.WARNING
    doubt = "≥" if status.unpriced else "~" if status.assumes_rate else ""
    share = f"{doubt}{int(100 * status.share)}%"  # rounded down, so that 100% means that it is reached
    return f"{mark}{t(_NAMES[status.period])} {share}", _ROLES[status.level]


def sentence(status: BudgetStatus) -> str:
    code = status.currency.code
    mark = "≥" if status.currency.is_floor(status.spend) else "~" if status.spend.estimated else ""
    spent = mark + figures.money(status.spent, code)
    templates = {
        "within": later("Budget for {what}: {spent} of {limit}."),
        "near": later("Budget for {what} is nearly reached: {spent} of {limit}."),
        "reached": later("Budget for {what} is reached: {spent} of {limit}."),
    }
    what = status.key
    if status.period == "session":
        what = t("the session {id}", id=abbreviated(status.key)) if status.key else t("a session")
    text = t(templates[status.level], what=what, spent=spent, limit=figures.money(status.limit, code))
    if status.assumes_rate:
        text += " " + t("It assumes {rate} yuan to the dollar. Set yuan_per_dollar.", rate=ASSUMED_YUAN_PER_DOLLAR)
    if status.unpriced:
        text += " " + t("It cannot count requests with no price: {count}.", count=status.unpriced)
    return text


def line(status: BudgetStatus) -> Line:
    if status.level == "within" and not status.unpriced:
        return [(sentence(status), "dim")]
    return [(f"{glyphs.WARNING} {sentence(status)}", "bad" if status.level == "reached" else "warn")]
