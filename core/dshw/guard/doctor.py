"""The doctor's checks of the guard's rules, settings and store."""

from collections.abc import Iterator
from contextlib import closing

from dshw.base.errors import DshwError, Problem, problem
from dshw.extension.doctor import DoctorContext
from dshw.guard.fallback.policy import remembered_settings
from dshw.guard.rules.last_good import rules_in_force
from dshw.guard.store import DecisionStore
from dshw.guard.tool_lists import misspelt_tools


def guard_problems(context: DoctorContext) -> Iterator[Problem]:
    settings = context.config.guard if context.config else remembered_settings()
    if not (context.attached and settings.enabled):
        return
    book = rules_in_force()
    yield from (*book.problems, *book.inert, *misspelt_tools(settings))
    try:
        with closing(DecisionStore(context.home)) as store:
            store.add([])  # takes the write lock
            latest = {each.feature: each for each in store.decisions(since_ms=context.since_ms)}
    except DshwError as error:
        yield error.problem
        return
    for feature, decision in latest.items():
        if decision.fault and feature in settings.features:
            said = "guard.{feature} failed the last time that it was used. {why}"
            yield problem("guard_failing", said, feature=feature, why=decision.fault)
