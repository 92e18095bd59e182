"""`dshw fork --run`: says what it may cost, follows the runs, and sums them up."""

from contextlib import closing
from pathlib import Path

import click

from dshw.fork.forks import Fork
from dshw.fork.harness import Asked
from dshw.fork.plan import Plan
from dshw.fork.rerun import Rerun, RerunState
from dshw.fork.runs import run_record
from dshw_tui.compare import text as compare_text
from dshw_tui.console.asking import confirms, has_a_user
from dshw_tui.console.common import Invocation, print_json, tell, width_up_to
from dshw_tui.fork import text
from dshw_tui.fork.demo import DemoMachine
from dshw_tui.fork.lineage import forked_line
from dshw_tui.text.i18n import explain, t
from dshw_tui.text.lines import text_of

_WIDTH = 120


def run_forks(
    call: Invocation, plan: Plan, *, times: int, folder: Path | None, profile: str | None, ask: bool, as_json: bool
) -> None:
    machine = DemoMachine() if call.demo else None
    rerun = Rerun(call.home, plan, times=times, folder=folder, profile=profile, machine=machine)
    tell(text.cost_text(plan.estimate(call.home.prices, times), times))
    tell(t("It runs {model} with the profile {profile}.", model=plan.model, profile=rerun.profile))
    if ask and has_a_user() and not confirms(t("Run it?")):
        raise click.Abort
    commentary = _Commentary(rerun)
    try:
        with closing(rerun.run()) as states:
            for state in states:
                commentary.add(state)
    except (KeyboardInterrupt, click.Abort):  # which is what ctrl+c at a question raises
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
            tell(text_of(forked_line(run.session.id, run.session.cwd)))
            self._steps_told.append(0)
        for index, run in enumerate(state.runs):
            for step in run.steps[self._steps_told[index] :]:
                tell(text_of(compare_text.step_line(step, width_up_to(_WIDTH))).rstrip())
            self._steps_told[index] = len(run.steps)
        for question in state.questions:
            if question not in before.questions:
                self._rerun.answer(question, _allows(question))


def _allows(question: Asked) -> bool:
    tell(f"{text.question_text(question)}\n{question.arguments}")
    if has_a_user():
        return confirms(t("Allow it, once?"))
    tell(t("Rejected, since there is no terminal to ask at."))
    return False


def _print_runs(call: Invocation, rerun: Rerun, as_json: bool) -> None:
    runs, notes, width = rerun.state.runs, rerun.state.notes, width_up_to(_WIDTH)
    if as_json:
        records = [Fork.of(call.home, run.session, notes).to_json() | run_record(rerun.plan, run) for run in runs]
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
