"""`dshw fork`."""

import sys
from contextlib import closing
from pathlib import Path

import click

from dshw.base.files import read_text
from dshw.base.limits import PROMPT_BYTES
from dshw.base.paths import expand_user
from dshw.fork.forks import MOST_TIMES, Fork, fork_record, write_forks
from dshw.fork.harness import Asked
from dshw.fork.plan import Edits, Plan, call_numbered
from dshw.fork.point import Point
from dshw.fork.rerun import Rerun, RerunState
from dshw.fork.runs import run_record
from dshw.fork.site import read_site
from dshw.launcher.resume import ResumeCommand, resume_commands
from dshw.sessions.session import Session
from dshw_tui.compare import text as compare_text
from dshw_tui.console.common import Command, Invocation, json_option, print_json, tell, width_up_to
from dshw_tui.console.completion import session_ids
from dshw_tui.console.resume import resume_lines
from dshw_tui.console.stopping import stoppable
from dshw_tui.fork import text
from dshw_tui.fork.demo import DemoMachine
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import text_of

_WIDTH = 120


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
    site = read_site(call.home, reference, Point.parse(at))
    edits = Edits(
        prompt=prompt,
        provider=provider,
        model=model,
        system=None if system is None else read_text(system, PROMPT_BYTES).removesuffix("\n"),
        arguments={} if arguments is None else {call_numbered(site, number).id: arguments},
        results={} if result is None else {call_numbered(site, number).id: result},
    )
    plan = Plan(site, edits)
    with stoppable():
        if run:
            machine = DemoMachine() if call.demo else None
            _run(
                call, Rerun(call.home, plan, times=times, folder=folder, profile=profile, machine=machine), yes, as_json
            )
        else:
            _print_forks(call, write_forks(call.home, plan, times=times, folder=folder), as_json)


def _print_forks(call: Invocation, forks: list[Fork], as_json: bool) -> None:
    for note in dict.fromkeys(explain(note) for each in forks for note in each.notes):
        tell(note)
    if as_json:
        print_json(
            {"sessions": [fork_record(each.session, _commands(call, each.session), each.notes) for each in forks]}
        )
        return
    for each in forks:
        call.print_lines([text.written_line(each.session), *resume_lines(_commands(call, each.session))])


def _run(call: Invocation, rerun: Rerun, yes: bool, as_json: bool) -> None:
    tell(text.cost_text(rerun.plan.estimate(call.home.prices, rerun.times), rerun.times))
    tell(t("It runs {model} with the profile {profile}.", model=rerun.plan.model, profile=rerun.profile))
    if not yes and _has_a_user() and not click.confirm(t("Run it?"), err=True):
        raise click.Abort
    commentary = _Commentary(rerun)
    try:
        with closing(rerun.run()) as states:
            for state in states:
                commentary.add(state)
    except KeyboardInterrupt:
        tell(t("Cancelled. The harness has been stopped."))
        _print_runs(call, rerun, as_json)
        raise click.Abort from None
    _print_runs(call, rerun, as_json)
    if any(run.session.status != "done" for run in rerun.state.runs):
        raise click.exceptions.Exit(1)


class _Commentary:
    """Tells on stderr how the runs are getting on, and puts their questions to the user."""

    def __init__(self, rerun: Rerun) -> None:
        self._rerun = rerun
        self._before = RerunState("ended")
        self._steps_told: list[int] = []  # of each run

    def add(self, state: RerunState) -> None:
        before, self._before = self._before, state
        for note in state.notes[len(before.notes) :]:
            tell(explain(note))
        if state.phase != before.phase and state.phase in ("copying", "starting"):
            tell(text.phase_text(state))
        for run in state.runs[len(self._steps_told) :]:
            tell(text_of(text.written_line(run.session)))
            self._steps_told.append(0)
        for index, run in enumerate(state.runs):
            for step in run.steps[self._steps_told[index] :]:
                tell(text_of(compare_text.step_line(step, width_up_to(_WIDTH))).rstrip())
            self._steps_told[index] = len(run.steps)
        for question in state.questions:
            if question not in before.questions:
                self._rerun.answer(question, _allows(question))


def _allows(question: Asked) -> bool:
    tell(text.question_text(question))
    if _has_a_user():
        return click.confirm(t("Allow it, once?"), err=True)
    tell(t("Rejected, since there is no terminal to ask at."))
    return False


def _print_runs(call: Invocation, rerun: Rerun, as_json: bool) -> None:
    runs, notes, width = rerun.state.runs, list(rerun.state.notes), width_up_to(_WIDTH)
    if as_json:
        records = [
            fork_record(run.session, _commands(call, run.session), notes) | run_record(rerun.plan, run) for run in runs
        ]
        print_json({"sessions": records})
        return
    if not runs:
        return
    original, last = rerun.plan.site.session, runs[-1].session
    call.print_lines([[], *(text.run_line(number, run, width) for number, run in enumerate(runs, 1)), []])
    if len(runs) > 1:
        call.print_lines(text.tally_lines(rerun.plan, runs))
    else:
        call.print_lines(compare_text.overview(call.home.compare(original.log, last.log), width))
    call.print_lines([[], text.compare_line(original, last), text.patch_line(last), text.resume_hint_line(last)])


def _commands(call: Invocation, session: Session) -> list[ResumeCommand]:
    return resume_commands(session, call.config.plugins.harness)


def _has_a_user() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()
