"""`dshw resume`."""

import click

from dshw.launcher.resume import resume_commands
from dshw.sessions.logs import locate, with_copy
from dshw_tui.console.common import Command, Invocation, json_option, print_json, tell
from dshw_tui.console.completion import session_ids
from dshw_tui.console.resume import resume_lines
from dshw_tui.text.i18n import later, t


@click.command(cls=Command, help=later("Print the commands that open a session in the harness."))
@click.argument("reference", metavar="ID", shell_complete=session_ids)
@json_option
@click.pass_obj
def resume(call: Invocation, reference: str, as_json: bool) -> None:
    session = with_copy(call.home, call.home.watch(locate(call.home, reference), spans=False).read())
    commands = resume_commands(session, call.config.plugins.harness)
    if as_json:
        print_json({"commands": commands})
    else:
        call.print_lines(resume_lines(commands))
    if session.is_live:
        tell(t("It is still running. Stop that harness first, or fork the session."))
