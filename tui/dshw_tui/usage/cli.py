"""`dshw usage`."""

from collections.abc import Iterable, Iterator

import click

from dshw.analysis.usage.budgets import BudgetStatus, budget_statuses
from dshw.analysis.usage.report import UsageReport, row_record, usage_csv
from dshw.analysis.usage.scope import By
from dshw.base import clock
from dshw.base.errors import Problem, UsageError
from dshw.pricing.checks import price_warnings, unused_prices
from dshw.settings import Config
from dshw.settings.money import CurrencyCode
from dshw_tui.console.common import (
    Command,
    Invocation,
    json_option,
    print_json,
    print_text,
    refuse_options,
    tell,
    width_up_to,
)
from dshw_tui.console.completion import filter_terms
from dshw_tui.sessions.text import short_id
from dshw_tui.text import figures
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import Line, fit, text_of
from dshw_tui.usage.text import budgets as budget_texts
from dshw_tui.usage.text.table import UsageTable, caveats, notes

_WIDEST_TABLE = 120


@click.command(
    cls=Command,
    context_settings={"ignore_unknown_options": True},  # `-is:subagent` is a filter
    help=later(
        "Add up tokens and cost.\n\n"
        "FILTER chooses sessions, as in dshw sessions. A DAY is 2026-12-01, 2026-12, today, yesterday, or 7d for the "
        "first of seven days that end today."
    ),
)
@click.argument("words", nargs=-1, metavar="[FILTER]...", shell_complete=filter_terms)
@click.option(
    "--by",
    type=click.Choice(["day", "month", "model", "provider", "workspace", "session"]),
    default="day",
    help=later("Rows."),
)
@click.option("--since", metavar="DAY", help=later("The first day that counts."))
@click.option("--until", metavar="DAY", help=later("The last day that counts."))
@click.option("--tz", metavar="ZONE", help=later("The time zone of the days, if not this machine's."))
@click.option(
    "--currency",
    "code",
    type=click.Choice(["USD", "CNY"], case_sensitive=False),
    metavar="USD|CNY",
    help=later("The currency of the costs, if not that of the settings."),
)
@click.option(
    "--what-if", metavar="off-peak|MODEL", help=later("Also price the same tokens off-peak, or on that model.")
)
@click.option("--check-budget", is_flag=True, help=later("Exit with 1 if a budget is reached."))
@click.option("--csv", "as_csv", is_flag=True, help=later("Print CSV, for spreadsheets."))
@json_option
@click.pass_obj
def usage(
    call: Invocation,
    words: tuple[str, ...],
    by: By,
    since: str | None,
    until: str | None,
    tz: str | None,
    code: CurrencyCode | None,
    what_if: str | None,
    check_budget: bool,
    as_csv: bool,
    as_json: bool,
) -> None:
    refuse_options(words)
    if as_csv and as_json:
        raise click.UsageError(t("Choose either --csv or --json."))
    config, home = call.config, call.home
    if check_budget and not config.budget.any_set:
        raise UsageError("no_budget", "No budget is set. Add one with: dshw config edit")
    report = home.usage(" ".join(words), by=by, since=since, until=until, tz=tz, currency=code, what_if=what_if)
    budgets = budget_statuses(report.spending.sessions, config, clock.now_ms(), report.zone)
    if as_json:
        print_json(list(map(row_record, report.rows)))
    elif as_csv:
        print_text(usage_csv(report, config).rstrip("\r\n"))
    elif report.rows:
        call.print_lines(_table(report))
    else:
        tell(t("No usage matches.") if words or since or until else t("There is no usage in {home}.", home=home.path))
    reached = check_budget and any(status.level == "reached" for status in budgets)
    problems = [*report.spending.faults, *_price_problems(config, report)]
    is_short = check_budget and any(status.unpriced for status in budgets)
    if not as_json or reached or is_short or report.unreadable or problems:
        _tell_notes(report, budgets, problems)
    if reached:
        raise click.exceptions.Exit(1)


def _price_problems(config: Config, report: UsageReport) -> list[Problem]:
    # A price that matches no request is mentioned only if some request has no price. `dshw doctor` names every one.
    charges = (charge for session in report.spending.sessions for charge in session.charges)
    return price_warnings(config) + (unused_prices(config, charges) if report.unpriced_models else [])


def _tell_notes(report: UsageReport, budgets: Iterable[BudgetStatus], problems: list[Problem]) -> None:
    figures.use_currency(report.total.currency)
    for line in (*notes(report), *map(budget_texts.line, budgets), *caveats(report, problems)):
        tell(text_of(line))


def _table(report: UsageReport) -> Iterator[Line]:
    figures.use_currency(report.total.currency)
    ids = [
        short_id(next(iter(row.sessions.values()))) if report.by == "session" and row.sessions else ""
        for row in report.rows
    ]
    cells = max(map(len, ids)) + 2 if any(ids) else 0
    table = UsageTable(report, width_up_to(_WIDEST_TABLE) - cells)
    yield fit([], cells) + table.head()
    yield from (fit([(id, "dim")], cells) + table.line(row) for id, row in zip(ids, report.rows, strict=True))
    yield fit([], cells) + table.total()
