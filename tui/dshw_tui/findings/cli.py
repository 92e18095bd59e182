"""`dshw explain`, `request`, `context` and `changes`."""

import gc
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from dshw_tui.console.common import Command, Invocation, json_option, print_json, tell, terminal_width
from dshw_tui.console.completion import session_ids
from dshw_tui.text.i18n import later, t

if TYPE_CHECKING:
    from dshw.analysis.changes.activity import Activity
    from dshw.analysis.findings.explain import Explanation
    from dshw.capture.store import CaptureStore
    from dshw_tui.text.lines import Line

_MISSES_WITH_DIFFS, _CHANGES_A_MISS, _DIFF_LINES = 5, 3, 12
_CHART_LINES = 12
_session_argument = click.argument("session", metavar="ID", shell_complete=session_ids)


def _store(call: Invocation) -> "CaptureStore":
    from dshw.capture.store import CaptureStore

    return click.get_current_context().with_resource(CaptureStore(call.home.path))


def _examine(call: Invocation, session: str) -> "Explanation":
    from dshw.analysis.findings.explain import explain

    gc.disable()  # a great many small objects with no cycles, and the process is about to end
    return explain(call.home, session)


@click.command(
    cls=Command,
    help=later(
        "Say what went wrong in a session, and what it cost.\n\n"
        "Errors, loops, unproven claims, the judge's rejections, stopped and unguarded calls, cache misses, "
        "retry storms, cut-off answers, hung calls and large output, the weightiest first."
    ),
)
@_session_argument
@json_option
@click.pass_obj
def explain(call: Invocation, session: str, as_json: bool) -> None:
    from dshw.analysis.findings.explain import explanation_record

    found = _examine(call, session)
    if as_json:
        print_json(explanation_record(found))
    else:
        call.print_lines(_finding_lines(found))


def _finding_lines(found: "Explanation") -> Iterator["Line"]:
    from dshw_tui.findings.text import details
    from dshw_tui.sessions.text import status
    from dshw_tui.text import figures
    from dshw_tui.text.lines import joined

    session, diffs = found.session, 0
    cost = figures.cost(session.own, session.partial)
    yield joined([(session.name, "strong"), status(session.status, found.is_serious), (cost, "plain")])
    for finding in found.findings:
        yield details.finding_line(finding)
        yield from details.evidence_lines(finding)
        if finding.miss and finding.severity != "low" and (diffs := diffs + 1) <= _MISSES_WITH_DIFFS:
            yield from details.miss_diff(finding.miss, session, _CHANGES_A_MISS, _DIFF_LINES)
    if found.is_all_clear:
        yield [(details.all_clear(session), "dim")]
    yield from details.standing(found)


@click.command(
    cls=Command,
    help=later(
        "Show what the model saw for the answer at SEQ.\n\n"
        "SEQ is one that dshw context, explain or trace gives, or the word last."
    ),
)
@_session_argument
@click.argument("seq")
@click.option("--rebuilt", is_flag=True, help=later("Rebuild it from the log, even if it was captured."))
@json_option
@click.pass_obj
def request(call: Invocation, session: str, seq: str, rebuilt: bool, as_json: bool) -> None:
    from dshw.analysis.requests import content

    if seq != "last" and not (seq.isascii() and seq.isdigit() and len(seq) < 20):
        raise click.BadParameter(t("{seq!r} is neither a number nor the word last.", seq=seq), param_hint="SEQ")
    found = _examine(call, session)
    sent = content.request_at(found.requests, None if seq == "last" else int(seq))
    seen = content.seen_in(found.session, found.history, sent, None if rebuilt else _store(call))
    large = content.largest(found.session, found.history, sent)
    if as_json:
        print_json(content.request_record(seen, sent, large))
    else:
        from dshw_tui.requests.text import request_of

        call.print_lines(request_of(seen, sent, large, whole=True).lines)


@click.command(cls=Command, help=later("Show how a session's context filled up, request by request."))
@_session_argument
@json_option
@click.pass_obj
def context(call: Invocation, session: str, as_json: bool) -> None:
    from dshw.analysis.requests.content import context_record

    found = _examine(call, session)
    if as_json:
        print_json({"requests": list(map(context_record, found.own_requests)), "partial": found.session.partial})
    elif found.own_requests:
        call.print_lines(_context_lines(found))
    else:
        tell(t("This session has made no request."))


def _context_lines(found: "Explanation") -> Iterator["Line"]:
    from dshw.analysis.requests.content import largest
    from dshw_tui.findings.text import details
    from dshw_tui.requests import text as request_texts

    width, requests = terminal_width(100), found.own_requests
    full = request_texts.full_scale(requests)
    yield from (request_texts.request_line(sent, full, width) for sent in requests)
    yield []
    yield from request_texts.ContextChart(requests, width, _CHART_LINES).lines()
    yield []
    yield from request_texts.usage_lines(requests[-1])
    yield from request_texts.largest_lines(largest(found.session, found.history, requests[-1]))
    yield from details.caveats(found.session)


@click.command(cls=Command, help=later("List the files that a session and its subagents changed, and what they ran."))
@_session_argument
@click.option("--diff", "with_diffs", is_flag=True, help=later("Show each file's diffs."))
@json_option
@click.pass_obj
def changes(call: Invocation, session: str, with_diffs: bool, as_json: bool) -> None:
    from dshw.analysis.changes.activity import activity_record
    from dshw.guard.rulings import guarded_activity

    activity = guarded_activity(call.home, session)
    if as_json:
        print_json(activity_record(activity))
    else:
        call.print_lines(_activity_lines(activity, with_diffs))


def _activity_lines(activity: "Activity", with_diffs: bool) -> Iterator["Line"]:
    from dshw_tui.changes import text

    yield text.files_heading(activity)
    for file in activity.files:
        yield from text.file_of(file, activity).lines if with_diffs else [text.file_line(file)]
    yield text.commands_heading(activity)
    yield from (text.command_line(command, activity) for command in activity.commands)
    yield from text.caveats(activity)
