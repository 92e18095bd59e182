"""The doctor's checks of live control."""

from collections.abc import Iterator
from contextlib import closing, suppress

from dshw.base.errors import DshwError, Problem, problem
from dshw.extension.feature import DoctorContext
from dshw.live.store import ControlStore


def control_problems(context: DoctorContext) -> Iterator[Problem]:
    try:
        with closing(ControlStore(context.home)) as store:
            store.breakpoints()
    except DshwError as error:
        yield problem("no_control", "Runs cannot be controlled, and no breakpoint applies. {why}", why=error.problem)


def standing_breakpoints(context: DoctorContext) -> Iterator[Problem]:
    """Name each breakpoint and each held run, since either can look like a harness that hangs."""
    with suppress(DshwError), closing(ControlStore(context.home)) as store:  # `control_problems` reports it
        for each in store.breakpoints():
            said = "Breakpoint {id} holds runs at {filter}. Remove it with: dshw break remove {id}"
            yield problem("breakpoint_set", said, id=each.id, filter=each.filter)
        for run in (run for harness in store.harnesses() for run in harness.runs if run.state == "paused"):
            yield problem("run_paused", "A run is paused. Release it with: dshw live continue {id}", id=run.session)
