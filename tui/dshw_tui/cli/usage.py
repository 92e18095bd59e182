"""`dshw usage`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from dshw.base import clock
from dshw_tui.cli.common import (
    Command,
    Invocation,
    json_option,
    print_json,
    print_text,
    refuse_options,
    tell,
    width_up_to,
)
from dshw_tui.cli.completion import filter_terms
from dshw_tui.present.i18n import later, t

if TYPE_CHECKING:
    from dshw.insight.scope import By
    from dshw.insight.usage import Report
    from dshw_tui.present.lines import Line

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
@click.option("--by", type=click.Choice(["day", "model", "workspace", "session"]), default="day", help=later("Rows."))
@click.option("--since", metavar="DAY", help=later("The first day that counts."))
@click.option("--until", metavar="DAY", help=later("The last day that counts."))
@click.option("--tz", metavar="ZONE", help=later("The time zone of the days, if not this machine's."))
@click.option("--csv", "as_csv", is_flag=True, help=later("Print CSV, for spreadsheets."))
@json_option
@click.pass_obj
def usage(
    call: Invocation,
    words: tuple[str, ...],
    by: "By",
    since: str | None,
    until: str | None,
    tz: str | None,
    as_csv: bool,
    as_json: bool,
) -> None:
    from dshw.insight.scope import scope_of, zone_named
    from dshw.insight.usage import row_record, usage_csv, usage_of
    from dshw.steering.spending import with_judge_spend

    refuse_options(words)
    if as_csv and as_json:
        raise click.UsageError(t("Choose either --csv or --json."))
    scope = scope_of(since, until, None if tz is None else zone_named(tz), clock.now_ms())
    report = usage_of(with_judge_spend(call.home.path, call.home.sessions(" ".join(words))), by, scope)
    if as_json:
        print_json(list(map(row_record, report.rows)))
    elif as_csv:
        print_text(usage_csv(report, call.config).rstrip("\r\n"))
    elif report.rows:
        call.print_lines(_table(report))
    else:
        tell(
            t("No usage matches.")
            if words or since or until
            else t("There is no usage in {home}.", home=call.home.path)
        )
    if not as_json or report.unreadable:
        from dshw_tui.present.lines import text_of
        from dshw_tui.present.usage_rows import caveats

        for line in caveats(report):
            tell(text_of(line))


def _table(report: "Report") -> Iterator["Line"]:
    from dshw_tui.present.lines import fit
    from dshw_tui.present.session_rows import short_id
    from dshw_tui.present.usage_rows import UsageTable

    ids = [short_id(next(iter(row.sessions.values()))) if report.by == "session" else "" for row in report.rows]
    cells = max(map(len, ids)) + 2 * any(ids)
    table = UsageTable(report, width_up_to(_WIDEST_TABLE) - cells)
    yield fit([], cells) + table.head()
    yield from (fit([(id, "dim")], cells) + table.line(row) for id, row in zip(ids, report.rows, strict=True))
    yield fit([], cells) + table.total()
