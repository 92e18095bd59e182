"""The doctor's checks of live control."""

from collections.abc import Iterator
from contextlib import closing

from dshw.base.errors import DshwError, Problem, problem
from dshw.extension.doctor import DoctorContext, DoctorNote
from dshw.live.store import ControlStore


def control_problems(context: DoctorContext) -> Iterator[Problem | DoctorNote]:
    try:
        with closing(ControlStore(context.home)) as store:
            yield from map(DoctorNote, _holds(store))
    except DshwError as error:
        if context.attached:
            said = "Runs cannot be controlled, and no breakpoint applies. {why}"
            yield problem("no_control", said, why=error.problem)


def _holds(store: ControlStore) -> Iterator[Problem]:
    """Name each breakpoint and each held run, since either can look like a harness that hangs."""
    for each in store.breakpoints():
        said = "Breakpoint {id} holds runs at {filter}. Remove it with: dshw break remove {id}"
        yield problem("breakpoint_set", said, id=each.id, filter=each.filter)
    for run in (run for harness in store.harnesses() for run in harness.runs if run.state == "paused"):
        yield problem("run_paused", "A run is paused. Release it with: dshw live continue {id}", id=run.session)
