"""`dshw sessions` and `dshw trace`."""

import gc
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from dshw.base import clock
from dshw.sessions.filters import is_plain_problem
from dshw.sessions.session import Session
from dshw_tui.console.common import (
    Command,
    Invocation,
    json_option,
    print_json,
    refuse_options,
    tell,
    terminal_width,
    width_up_to,
)
from dshw_tui.console.completion import filter_terms, session_ids
from dshw_tui.text.i18n import explain, later, t

if TYPE_CHECKING:
    from dshw.analysis.findings.marks import Mark
    from dshw.guard.session_decisions import SessionDecisions
    from dshw.sessions.grouping import Order
    from dshw.sessions.reviews import Review
    from dshw.sessions.trace import Trace
    from dshw_tui.text.lines import Line

_WIDEST_LIST = 120


@click.command(
    cls=Command,
    context_settings={"ignore_unknown_options": True},  # `-is:done` is a filter
    help=later(
        "List sessions, newest first.\n\n"
        "FILTER takes free text, is:failed, cwd:shop, model:pro, tool:bash and since:2d. A leading - negates a term. "
        "is:problem finds those that failed, are refused by the harness, or have a serious finding."
    ),
)
@click.argument("words", nargs=-1, metavar="[FILTER]...", shell_complete=filter_terms)
@click.option("--sort", type=click.Choice(["recent", "cost", "tokens", "name"]), default="recent", help=later("Order."))
@json_option
@click.pass_obj
def sessions(call: Invocation, words: tuple[str, ...], sort: "Order", as_json: bool) -> None:
    from dshw.pricing.currency import Currency
    from dshw.sessions.grouping import sort_key
    from dshw.sessions.records import session_record
    from dshw.steering.spending import with_judge_spend

    refuse_options(words)
    key = sort_key(sort, Currency.from_config(call.config))
    found = sorted(with_judge_spend(call.home.path, call.home.sessions(" ".join(words))), key=key)
    if as_json:
        print_json(list(map(session_record, found)))
    elif found:
        _print_list(call, found, sort)
    else:
        tell(t("No session matches.") if words else t("There are no sessions in {home}.", home=call.home.path))


def _print_list(call: Invocation, found: list[Session], order: "Order") -> None:
    from dshw.analysis.findings.marks import MarkFinder

    marks = MarkFinder(call.home.prices).quick_marks(found)
    call.print_lines(_session_lines(found, order, marks))
    if count := sum(session.log not in marks and not is_plain_problem(session) for session in found):
        tell(t("Not yet examined for findings: {count:,}. dshw sessions is:problem examines them all.", count=count))


def _session_lines(found: list[Session], order: "Order", marks: "dict[str, Mark]") -> Iterator["Line"]:
    from dshw.sessions.grouping import by_workspace
    from dshw_tui.sessions.text import session_line, short_id, status_in_words, workspace_line
    from dshw_tui.text import figures
    from dshw_tui.text.lines import fit, width_of

    width, now_ms = width_up_to(_WIDEST_LIST), clock.now_ms()
    id_width = max(len(short_id(session)) for session in found) + 2
    states = {session.log: status_in_words(session, marks.get(session.log)) for session in found}
    state_width = max(17, *(width_of(state) + 2 for state in states.values()))
    for workspace in by_workspace(found, order, figures.currency()):
        yield workspace_line(workspace)
        for node in workspace.nodes:
            log = node.session.log
            state = fit([(" ", "plain"), *states[log]], state_width)
            row = session_line(node, width - id_width, now_ms, state, marks.get(log))
            yield fit([(short_id(node.session), "dim")], id_width) + row
            for problem in node.session.problems:
                yield [(" " * (id_width + 2) + explain(problem), "warn")]


@click.command(cls=Command, help=later("Show a session's turns, model calls and tool calls on a time axis."))
@click.argument("session", metavar="ID", shell_complete=session_ids)
@click.option("--all", "everything", is_flag=True, help=later("Also show the harness's bookkeeping events."))
@json_option
@click.pass_obj
def trace(call: Invocation, session: str, everything: bool, as_json: bool) -> None:
    from dshw.sessions.records import trace_record
    from dshw.steering.timeline import Timeline

    gc.disable()  # a trace is a great many small objects with no cycles, and the process is about to end
    logged, timeline = call.home.trace(session), Timeline(call.home.path)
    found = timeline.woven(logged) or logged
    found.session.require_readable()
    if as_json:
        print_json(trace_record(found))
    else:
        from dshw.guard.session_decisions import SessionDecisions

        docket = SessionDecisions().refreshed(call.home.path, found.session.id)
        call.print_lines(_trace_lines(found, everything, timeline.cycles, docket))


def _trace_lines(
    found: "Trace", everything: bool, cycles: "dict[str, Review]", docket: "SessionDecisions"
) -> Iterator["Line"]:
    from dshw.sessions.outline import Outline
    from dshw.sessions.timescale import Timescale
    from dshw.sessions.trace import time_so_far
    from dshw_tui.guard.text import labels
    from dshw_tui.trace.text import rows as span_rows
    from dshw_tui.trace.text.axis import Axis

    width, now_ms = terminal_width(120), clock.now_ms()
    outline, scale = Outline(found), Timescale(found)
    end_ms = max(row.span.reach_ms(now_ms) for row in outline.rows)
    axis = Axis(scale, (0, scale.at(end_ms)), span_rows.bar_width(width), now_ms)
    yield [(found.session.name, "strong"), (f"  {found.session.id}", "dim")]
    yield span_rows.time_strip(time_so_far(found, outline.open_spans, now_ms), width)
    yield span_rows.ruler_line(axis, width, [])
    for position in outline.visible(bookkeeping=everything):
        span = outline.rows[position].span
        cycle, decisions = cycles.get(span.cycle or ""), docket.on(span)
        marks, stopped = labels.marks(decisions), labels.stopped(decisions)
        yield span_rows.span_line(outline, position, axis, width, now_ms, marks=marks, stopped=stopped, cycle=cycle)
    for problem in found.session.problems:
        yield [(explain(problem), "warn")]
