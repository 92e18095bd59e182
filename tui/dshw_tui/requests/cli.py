"""`dshw request` and `dshw context`."""

import gc
from collections.abc import Iterator

import click

from dshw.analysis.findings.explain import Explanation
from dshw.analysis.requests import content
from dshw_tui.console.common import Command, Invocation, json_option, print_json, tell, terminal_width
from dshw_tui.console.completion import session_ids
from dshw_tui.findings.text.details import caveats
from dshw_tui.requests import text
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import Line

_CHART_LINES = 12


@click.command(
    cls=Command,
    help=later(
        "Show what the model saw for the answer at SEQ.\n\n"
        "SEQ is one that dshw context, explain or trace gives, or the word last."
    ),
)
@click.argument("session", metavar="ID", shell_complete=session_ids)
@click.argument("seq")
@click.option("--rebuilt", is_flag=True, help=later("Rebuild it from the log, even if it was captured."))
@json_option
@click.pass_obj
def request(call: Invocation, session: str, seq: str, rebuilt: bool, as_json: bool) -> None:
    if seq != "last" and not (seq.isascii() and seq.isdigit() and len(seq) < 20):
        raise click.BadParameter(t("{seq!r} is neither a number nor the word last.", seq=seq), param_hint="SEQ")
    gc.disable()  # a log becomes many small objects with no cycles, and the process is about to end
    explanation = call.home.explain(session)
    logged = content.request_at(explanation.requests, None if seq == "last" else int(seq))
    seen = call.home.request_content(explanation, logged, rebuilt=rebuilt)
    largest = content.largest(explanation.session, explanation.history, logged)
    if as_json:
        print_json(content.request_record(seen, logged, largest))
    else:
        call.print_lines(text.request_of(seen, logged, largest, whole=True).lines)


@click.command(cls=Command, help=later("Show how a session's context filled up, request by request."))
@click.argument("session", metavar="ID", shell_complete=session_ids)
@json_option
@click.pass_obj
def context(call: Invocation, session: str, as_json: bool) -> None:
    gc.disable()  # as in `request`
    explanation = call.home.explain(session)
    if as_json:
        records = [content.context_record(logged) for logged in explanation.own_requests]
        print_json({"requests": records, "partial": explanation.session.partial})
    elif explanation.own_requests:
        call.print_lines(_context_lines(explanation))
    else:
        tell(t("This session has made no request."))


def _context_lines(explanation: Explanation) -> Iterator[Line]:
    width, requests = terminal_width(100), explanation.own_requests
    full_scale = text.full_scale(requests)
    for logged in requests:
        yield text.request_line(logged, full_scale, width)
    yield []
    yield from text.ContextChart(requests, width, _CHART_LINES).lines()
    yield []
    yield from text.usage_lines(requests[-1])
    yield from text.largest_lines(content.largest(explanation.session, explanation.history, requests[-1]))
    yield from caveats(explanation.session)
