"""`dshw fork`."""

from pathlib import Path

import click

from dshw.base.files import read_text
from dshw.base.limits import PROMPT_BYTES
from dshw.base.paths import expand_user
from dshw.fork.forks import MOST_TIMES, Fork, write_forks
from dshw.fork.plan import Edits, Plan, call_numbered
from dshw.fork.point import Point
from dshw.fork.site import read_site
from dshw_tui.console.common import Command, Invocation, json_option, print_json, tell
from dshw_tui.console.completion import session_ids
from dshw_tui.console.garbage import without_collecting_garbage
from dshw_tui.console.resume import resume_lines
from dshw_tui.console.stopping import stoppable
from dshw_tui.fork.lineage import forked_line
from dshw_tui.text.i18n import explain, later, t


@click.command(cls=Command, help=later("Go back to a turn or a step, change something, and run it from there."))
@click.argument("reference", metavar="ID", shell_complete=session_ids)
@click.option(
    "--at", required=True, metavar="TURN[.STEP]", help=later("Keep what came before this turn or step, such as 2.3.")
)
@click.option("--prompt", metavar="TEXT", help=later("Send this in place of the prompt there, or else in addition."))
@click.option("--model", metavar="NAME", help=later("Go on with this model."))
@click.option("--provider", metavar="NAME", help=later("Go on with this provider."))
@click.option("--system", type=expand_user, metavar="FILE", help=later("Take the system prompt from this file."))
@click.option("--arguments", metavar="JSON", help=later("Run the step's call with these arguments. Needs --run."))
@click.option("--result", metavar="TEXT", help=later("Keep the step, with this as the result of its call."))
@click.option(
    "--call", "number", type=click.IntRange(1), metavar="N", help=later("Which call, if the step made several.")
)
@click.option(
    "--run", is_flag=True, help=later("Run the fork in your harness, in a copy of the files. This costs money.")
)
@click.option(
    "--times",
    type=click.IntRange(1, MOST_TIMES),
    default=1,
    metavar="N",
    help=later("Make N forks, each with a folder."),
)
@click.option(
    "--dir",
    "folder",
    type=expand_user,
    metavar="DIR",
    help=later("Work in this folder. A new or empty one gets a copy of the files; any other is used as it is."),
)
@click.option("--profile", metavar="NAME", help=later("Run with this profile. Default: one that fits the session."))
@click.option("--yes", "-y", is_flag=True, help=later("Run without asking first."))
@json_option
@click.pass_obj
def fork(
    call: Invocation,
    reference: str,
    *,
    at: str,
    prompt: str | None,
    model: str | None,
    provider: str | None,
    system: Path | None,
    arguments: str | None,
    result: str | None,
    number: int | None,
    run: bool,
    times: int,
    folder: Path | None,
    profile: str | None,
    yes: bool,
    as_json: bool,
) -> None:
    if profile and not run:
        raise click.UsageError(t("--profile needs --run."))
    if number and arguments is None and result is None:
        raise click.UsageError(t("--call needs --arguments or --result."))
    with without_collecting_garbage():
        site = read_site(call.home, reference, Point.parse(at))
    edits = Edits(
        prompt=prompt,
        provider=provider,
        model=model,
        system=None if system is None else read_text(system, PROMPT_BYTES).rstrip(),
        arguments={} if arguments is None else {call_numbered(site, number).id: arguments},
        results={} if result is None else {call_numbered(site, number).id: result},
    )
    plan = Plan(site, edits)
    with stoppable():
        if run:
            from dshw_tui.fork.run_cli import run_forks  # noqa: PLC0415 (slow to import)

            run_forks(call, plan, times=times, folder=folder, profile=profile, ask=not yes, as_json=as_json)
        else:
            _print_forks(call, write_forks(call.home, plan, times=times, folder=folder), as_json)


def _print_forks(call: Invocation, forks: list[Fork], as_json: bool) -> None:
    for note in dict.fromkeys(explain(note) for each in forks for note in each.notes):
        tell(note)
    if as_json:
        print_json({"sessions": [each.to_json() for each in forks]})
    else:
        call.print_lines(
            line for each in forks for line in (forked_line(each.id, each.cwd), *resume_lines(each.resume))
        )
