"""`dshw trace`."""

import click

from dshw.base import clock
from dshw.sessions.records import trace_record
from dshw_tui.console.common import Command, Invocation, json_option, print_json, terminal_width
from dshw_tui.console.completion import session_ids
from dshw_tui.text.i18n import later


@click.command(cls=Command, help=later("Show a session's turns, model calls and tool calls on a time axis."))
@click.argument("session", metavar="ID", shell_complete=session_ids)
@click.option("--all", "everything", is_flag=True, help=later("Also show the harness's bookkeeping events."))
@json_option
@click.pass_obj
def trace(call: Invocation, session: str, everything: bool, as_json: bool) -> None:
    found = call.home.trace(session)
    found.session.require_readable()
    if as_json:
        print_json(trace_record(found))
    else:
        from dshw_tui.trace.text.printout import trace_lines  # noqa: PLC0415 - loads Rich, which --json does not need

        call.print_lines(trace_lines(call.home, found, terminal_width(120), clock.now_ms(), bookkeeping=everything))
