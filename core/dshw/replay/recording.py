"""Loads a session and its subagents as one recording."""

import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from dshw.analysis.family import traces_with_subagents
from dshw.base.errors import DshwError, Problem, problem
from dshw.base.long_paths import resolved
from dshw.fork.paths import Relocation
from dshw.replay.reading import read_log
from dshw.replay.steps import RecordedCall, RecordedStep, SessionSteps
from dshw.sessions import problems as faults
from dshw.sessions.dsh import tools
from dshw.sessions.logs import LogHome, Reference
from dshw.sessions.session import Session
from dshw.sessions.trace import Trace

_DAMAGE = (
    (faults.GAPS | faults.HARNESS_REFUSES | {"bad_field", "torn_tail"}) - faults.BLOCKS_LISTING - {"mixed_compression"}
)
_SUBAGENT_TOOLS = {name for name, tool in tools.TOOLS.items() if tool.kind == "subagent"}


class CallKey(NamedTuple):
    """Names a call. Its id alone does not, since some providers number the calls of each reply from the start."""

    session: str
    turn: int
    step: int | None
    call: str


class Recording(Struct):
    session: Session
    family: list[SessionSteps]  # the session, and then its subagents
    children: dict[CallKey, str]  # the subagent that each call started
    is_imported: bool  # it is not one of the home's own sessions, so anybody may have written it
    problem: Problem | None = None  # why it cannot pass, however its replay goes
    whole_until: float = math.inf  # when the first of the family's logs breaks off

    @property
    def root(self) -> SessionSteps:
        return self.family[0]

    @property
    def step_count(self) -> int:
        return sum(step.number is not None for session in self.family for step in session.steps)

    @property
    def called_tools(self) -> set[str]:
        return {call.name for _, call in self.calls()}

    def moved_to(self, folder: Path | None) -> Relocation:
        """Return what puts `folder` in place of the session's own. With None, nothing is moved."""
        cwd = self.root.cwd or ""
        return Relocation(cwd, str(folder) if folder else cwd, is_local=not self.is_imported)

    def moved_back_from(self, folder: Path) -> Relocation:
        # Where paths have no backslashes, one could not tell how often to escape those of a Windows recording.
        cwd = self.root.cwd or str(folder)
        return Relocation(str(folder), cwd if os.sep == "\\" else cwd.replace("\\", "/"))

    def calls(self) -> Iterator[tuple[CallKey, RecordedCall]]:
        for session in self.family:
            yield from ((key_of(session, step, call), call) for step, call in session.calls())


def key_of(session: SessionSteps, step: RecordedStep, call: RecordedCall) -> CallKey:
    return CallKey(session.id, step.turn, step.number, call.id)


def load_recording(home: LogHome, reference: Reference) -> Recording:
    """Read a recording as far as it is whole. Raise `not_replayable` for one that a replay does not cover."""
    traces = traces_with_subagents(home, reference)
    read = [read_log(Path(trace.session.log)) for trace in traces]
    family, session = [steps for steps, _ in read], traces[0].session
    faults_of = [_damage(trace.session, fault) for trace, (_, fault) in zip(traces, read, strict=True)]
    damage = [fault for each in faults_of for fault in each]
    if why := _why_not_replayable(session, family, damage):
        raise DshwError("not_replayable", "It cannot be replayed. {why}", why=why)
    started = {key: child for trace in traces for key, child in _subagent_calls(trace)}
    known = {steps.id for steps in family if steps.steps}
    # Such a call really runs, so it must be to one of the harness's own subagent tools, whatever the log claims.
    names = {key_of(steps, step, call): call.name for steps in family for step, call in steps.calls()}
    children = {key: child for key, child in started.items() if child in known and names.get(key) in _SUBAGENT_TOOLS}
    is_imported = not resolved(session.log).is_relative_to(home.path.resolve() / "sessions")
    flaws = _flaws(family[0], damage, [child for child in started.values() if child not in known])
    broken = [steps for steps, found in zip(family, faults_of, strict=True) if found]
    broken += [steps for steps in family if steps.unfinished and family[0].unfinished]
    whole_until = min((steps.steps[-1].time for steps in broken if steps.steps), default=math.inf)
    return Recording(session, family, children, is_imported, next(flaws, None), whole_until)


def _damage(session: Session, fault: Problem | None) -> list[Problem]:
    return [each for each in session.problems if each.code in _DAMAGE] + ([fault] if fault else [])


def _subagent_calls(trace: Trace) -> Iterator[tuple[CallKey, str]]:
    calls = {span.id: span for span in trace.spans if span.kind == "tool"}
    for span in trace.spans:
        if span.kind == "subagent" and span.session and (call := calls.get(span.parent or 0)):
            yield CallKey(trace.session.id, call.turn or 0, call.step, call.call_id or ""), span.session


def _why_not_replayable(session: Session, family: list[SessionSteps], damage: list[Problem]) -> Problem | None:
    if session.kind == "subagent":
        said = "It is a subagent. Replay its parent, {parent}."
        return problem("is_subagent", said, parent=session.parent or "?")
    if not any(step.request.config for step in family[0].steps):
        return damage[0] if damage else problem("no_requests", "It never asked the model anything.")
    for steps in family:
        for _, call in steps.calls():
            if tools.kind_of(call.name, {}) == "orchestrate":
                return problem("not_covered", "It calls {tool}, which starts agents of its own.", tool=call.name)
        if any(message.kind == "goal" for step in steps.steps for message in step.messages):
            return problem("not_covered", "It works towards a goal, whose rounds the harness starts by itself.")
    return None


def _flaws(root: SessionSteps, damage: list[Problem], missing: list[str]) -> Iterator[Problem]:
    for fault in damage:
        yield problem(
            "damaged_recording", "The log is damaged, and was replayed as far as it is whole. {why}", why=fault
        )
    for child in missing:
        yield problem("damaged_recording", "The log of the subagent {id} is missing.", id=child)
    if root.unfinished:
        said = "The recording runs out in turn {turn}: the run was killed, or is still going."
        yield problem("unfinished_recording", said, turn=root.steps[-1].turn)
