"""`dshw request` and `dshw context`."""

from collections.abc import Iterator

import click

from dshw.analysis.requests import content
from dshw.analysis.requests.reading import SessionRequests, read_requests, skim_requests
from dshw_tui.console.common import Command, Invocation, json_option, print_json, print_long_json, tell, terminal_width
from dshw_tui.console.completion import session_ids
from dshw_tui.console.garbage import without_collecting_garbage
from dshw_tui.requests import text
from dshw_tui.sessions.text import caveats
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
@without_collecting_garbage()
def request(call: Invocation, session: str, seq: str, rebuilt: bool, as_json: bool) -> None:
    if seq != "last" and not (seq.isascii() and seq.isdigit() and len(seq) < 20):
        raise click.BadParameter(t("{seq!r} is neither a number nor the word last.", seq=seq), param_hint="SEQ")
    read = skim_requests(call.home, session)
    logged = content.request_at(read.requests, None if seq == "last" else int(seq))
    seen = call.home.request_content(read, logged, rebuilt=rebuilt, encoded=as_json)
    largest = content.largest(read.session, read.history, logged)
    if as_json:
        print_long_json(content.request_record(seen, logged, largest))
    else:
        call.print_lines(text.request_of(seen, logged, largest, whole=True).lines)


@click.command(cls=Command, help=later("Show how a session's context filled up, request by request."))
@click.argument("session", metavar="ID", shell_complete=session_ids)
@json_option
@click.pass_obj
def context(call: Invocation, session: str, as_json: bool) -> None:
    read = read_requests(call.home, session)
    if as_json:
        records = [content.context_record(logged) for logged in read.own_requests]
        print_json({"requests": records, "partial": read.session.partial})
    elif read.own_requests:
        call.print_lines(_context_lines(read))
    else:
        tell(t("This session has made no request."))


def _context_lines(read: SessionRequests) -> Iterator[Line]:
    width, requests = terminal_width(100), read.own_requests
    full_scale = text.full_scale(requests)
    for logged in requests:
        yield text.request_line(logged, full_scale, width)
    yield []
    yield from text.ContextChart(requests, width, _CHART_LINES).lines()
    yield []
    yield from text.usage_lines(requests[-1])
    yield from text.largest_lines(content.largest(read.session, read.history, requests[-1]))
    yield from caveats(read.session)
