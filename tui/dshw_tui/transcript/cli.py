"""`dshw transcript`."""

import sys

import click

from dshw.analysis.transcript.messages import transcript_records
from dshw_tui.console.common import Command, Invocation, json_option, print_json, width_up_to
from dshw_tui.console.completion import session_ids
from dshw_tui.text.i18n import later


@click.command(cls=Command, help=later("Print a session as a conversation."))
@click.argument("session", metavar="ID", shell_complete=session_ids)
@click.option("--full", is_flag=True, help=later("Also print the reasoning, and each call's arguments and output."))
@click.option("--subagents", is_flag=True, help=later("Set each subagent's conversation in at its place."))
@json_option
@click.pass_obj
def transcript(call: Invocation, session: str, full: bool, subagents: bool, as_json: bool) -> None:
    found = call.home.transcript(session, subagents=subagents)
    if as_json:
        print_json(list(transcript_records(found)))
    else:
        from dshw_tui.transcript.text.printout import transcript_lines  # noqa: PLC0415 - --json needs no Markdown

        call.print_lines(transcript_lines(call.home, found, width_up_to(120), full=full, piped=not sys.stdout.isatty()))
