"""`dshw stats`."""

import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from dshw.analysis.stats.records import stats_record, step_record
from dshw.analysis.stats.report import Stats, StatsRow
from dshw.analysis.stats.words import ErrorWords, error_words, step_words
from dshw.base.errors import DshwError
from dshw.redaction import Redactor
from dshw_tui.console.common import Command, Invocation, json_option, print_json, refuse_options, tell, width_up_to
from dshw_tui.console.completion import filter_terms
from dshw_tui.console.garbage import without_collecting_garbage
from dshw_tui.text.i18n import later, t

if TYPE_CHECKING:
    from dshw_tui.text.lines import Line

_WIDEST = 120
_ERRORS_IN_TEXT, _ERRORS_IN_JSON = 10, 100


@click.command(
    cls=Command,
    context_settings={"ignore_unknown_options": True},  # `-is:done` is a filter
    help=later(
        "Show which tools fail, which errors recur and where money is lost.\n\n"
        "FILTER chooses the sessions, as in dshw sessions. A command that exits non-zero counts as a failure."
    ),
)
@click.argument("words", nargs=-1, metavar="[FILTER]...", shell_complete=filter_terms)
@click.option("--tool", metavar="NAME", help=later("List the steps behind this tool's figures."))
@click.option("--error", metavar="ID", help=later("List the steps that had this error."))
@click.option("--finding", metavar="KIND", help=later("List the steps that have this kind of finding."))
@click.option(
    "--top", metavar="N", type=click.IntRange(0), help=later("How many errors to show: 10, or 100 in JSON. 0 is all.")
)
@json_option
@click.pass_obj
def stats(
    call: Invocation,
    words: tuple[str, ...],
    tool: str | None,
    error: str | None,
    finding: str | None,
    top: int | None,
    as_json: bool,
) -> None:
    refuse_options(words)
    if sum(name is not None for name in (tool, error, finding)) > 1:
        raise click.UsageError(t("Give only one of --tool, --error and --finding."))
    with without_collecting_garbage():
        found = _counted(call, " ".join(words))
    if tool is not None:
        _print_steps(call, _named([*found.tools, *found.unused_tools], tool), as_json)
    elif error is not None:
        _print_steps(call, _named(found.errors, error), as_json)
    elif finding is not None:
        _print_steps(call, _named(found.findings, finding), as_json, of_findings=True)
    else:
        limit = (_ERRORS_IN_JSON if as_json else _ERRORS_IN_TEXT) if top is None else top or None
        redactor = Redactor.from_config(call.config)
        said = [error_words(row, redactor) for row in found.errors[:limit]]
        if as_json:
            print_json(stats_record(found, said))
        elif found.sessions or found.partial:
            call.print_lines(_lines(found, said, width_up_to(_WIDEST)))
        else:
            tell(t("No session matches.") if words else t("There are no sessions in {home}.", home=call.home.path))


def _counted(call: Invocation, filter: str) -> Stats:
    """Add up the sessions. On a terminal, say how far the reading of logs has come."""
    shown = ""

    def progress(done: int, total: int) -> None:
        nonlocal shown
        if sys.stderr.isatty():
            shown = t("Reading logs: {done:,} of {total:,}", done=done, total=total)
            click.echo(f"\r{shown}", err=True, nl=False)

    try:
        return call.home.stats(filter, progress)
    finally:
        if shown:
            click.echo("\r" + " " * 2 * len(shown) + "\r", err=True, nl=False)


def _named(rows: Sequence[StatsRow[Any, Any]], name: str) -> StatsRow[Any, Any]:
    if row := next((row for row in rows if row.name == name), None):
        return row
    template = "The stats of these sessions have no {name!r}. They have: {names}"
    raise DshwError("no_stats_row", template, name=name, names=", ".join(row.name for row in rows[:20]) or "-")


def _print_steps(call: Invocation, row: StatsRow[Any, Any], as_json: bool, *, of_findings: bool = False) -> None:
    from dshw_tui.stats.text import step_line  # noqa: PLC0415 (it loads Rich, which the plain JSON does not need)

    records, width = [], width_up_to(_WIDEST)
    for session, occurrences in row.sessions:
        findings = call.home.explain(session.log).occurrences if of_findings else []
        steps = list(zip(occurrences, step_words(session, occurrences, findings), strict=True))
        if as_json:
            records += [step_record(session, *step) for step in steps]
        else:
            heading: Line = [(session.id, "accent"), ("  " + session.name, "strong")]
            call.print_lines([heading, *(step_line(*step, width) for step in steps)])
    if as_json:
        print_json(records)


def _lines(found: Stats, said: Sequence[ErrorWords], width: int) -> Iterator["Line"]:
    from dshw_tui.stats import text, topics  # noqa: PLC0415 (they load Rich, which JSON does not need)

    words = {row.name: each for row, each in zip(found.errors, said, strict=False)}
    names = {
        topics.ERRORS: lambda row: f"{row.name}  {words[row.name].message}",
        topics.FINDINGS: lambda row: row.name,  # as --finding takes it
    }
    yield text.headline(found)
    for topic in topics.TOPICS:
        rows = topic.rows(found)[: len(said) if topic is topics.ERRORS else None]
        table = text.Table(topic, rows, names.get(topic) or text.namer(topic, words), topic.columns[0])
        yield []
        yield table.head(width) if rows else [(t(topic.empty), "dim")]
        yield from (table.line(index, width) for index in range(len(rows)))
        if more := len(topic.rows(found)) - len(rows):
            yield [(t("Errors not shown: {count:,}. --top 0 shows all.", count=more), "dim")]
    yield []
    if found.tools or found.findings:
        first, period = found.periods.starts[0].isoformat(), text.period_name(found.periods)
        yield [(t("Trends are {period}, from {first}.", period=period, first=first), "dim")]
        yield [(t("--tool, --error and --finding list the steps behind a row."), "dim")]
    if caveat := text.caveat(found):
        yield [(caveat, "warn")]
