"""`dshw explain`."""

import click

from dshw.analysis.findings.explain import explanation_record
from dshw_tui.console.common import Command, Invocation, json_option, print_json
from dshw_tui.console.completion import session_ids
from dshw_tui.findings.text.details import explanation_lines
from dshw_tui.text.i18n import later


@click.command(
    cls=Command,
    help=later(
        "Say what went wrong in a session, and what it cost.\n\n"
        "Errors, loops, unproven claims, the judge's rejections, stopped and unguarded calls, cache misses, "
        "retry storms, cut-off answers, hung calls and large output, the weightiest first."
    ),
)
@click.argument("session", metavar="ID", shell_complete=session_ids)
@json_option
@click.pass_obj
def explain(call: Invocation, session: str, as_json: bool) -> None:
    explanation = call.home.explain(session)
    if as_json:
        print_json(explanation_record(explanation))
    else:
        call.print_lines(explanation_lines(explanation))
