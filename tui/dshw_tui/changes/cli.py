"""`dshw changes`."""

from collections.abc import Iterator

import click

from dshw.analysis.changes.activity import Changes, changes_record
from dshw_tui.changes import text
from dshw_tui.console.common import Command, Invocation, json_option, print_json
from dshw_tui.console.completion import session_ids
from dshw_tui.text.i18n import later
from dshw_tui.text.lines import Line


@click.command(cls=Command, help=later("List the files that a session and its subagents changed, and what they ran."))
@click.argument("session", metavar="ID", shell_complete=session_ids)
@click.option("--diff", "with_diffs", is_flag=True, help=later("Show each file's diffs."))
@json_option
@click.pass_obj
def changes(call: Invocation, session: str, with_diffs: bool, as_json: bool) -> None:
    activity = call.home.changes(session)
    if as_json:
        print_json(changes_record(activity))
    else:
        call.print_lines(_activity_lines(activity, with_diffs))


def _activity_lines(activity: Changes, with_diffs: bool) -> Iterator[Line]:
    yield text.files_heading(activity)
    for file in activity.files:
        if with_diffs:
            yield from text.file_of(file, activity).lines
        else:
            yield text.file_line(file)
    yield text.commands_heading(activity)
    for command in activity.commands:
        yield text.command_line(command, activity)
    yield from text.caveats(activity)
