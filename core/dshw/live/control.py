"""The user's end of live control. A key, a command and a script all act through `Control`."""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self, get_args

from dshw.base import clock
from dshw.base.errors import DshwError, Problem, UsageError, problem
from dshw.base.pids import is_running
from dshw.live.filters import Filter
from dshw.live.orders import REFUSALS, Action, Order
from dshw.live.runs import Pending, Run, Stage, UserAnswer
from dshw.live.store import Breakpoint, ControlStore, HarnessState
from dshw.sessions.dsh.tools import parse_arguments

_SYNC_MS = 3_000
_PATIENCE_MS = 15_000  # long enough for a worker that was killed to come back
_POLL_S = 0.01
_RECHECK_S = 2

_NO_HARNESS = problem(
    "not_attached", "No attached harness is running in this home. To control one, run dshw attach before it starts."
)
_NO_WORKER = problem("worker_down", "The harness's dshw worker is not running. Run dshw doctor for the cause.")


class Control:
    """Acts on the runs of one home. Threads may share it.

    An action blocks until the harness has carried it out, and returns the run as it then is. Otherwise it raises a
    `DshwError` that says why not. Sessions are named by their whole ids.
    """

    def __init__(self, home: Path) -> None:
        self._store = ControlStore(home)
        self._watcher: int | None = None
        self._known: tuple[object, list[Run]] = None, []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def watch(self) -> None:
        """Until `close`, have runs wait for answers that nobody else could give, and own the breakpoints added here."""
        if self._watcher is None:
            self._watcher = self._store.add_watcher()
            self._sync()

    def close(self) -> None:
        """Stop watching. What is held stays held."""
        if self._watcher is not None:
            with suppress(DshwError):  # the row counts for nothing once this process has ended
                self._store.remove_watcher(self._watcher)
                self._sync()
            self._watcher = None
        self._store.close()

    # Looking

    def runs(self) -> list[Run]:
        """Return every session that an attached harness has open. This is cheap enough to poll."""
        # A harness that is killed writes nothing, so the answer is kept only for a moment.
        stamp, (known_stamp, runs) = (self._store.revision(), time.monotonic() // _RECHECK_S), self._known
        if stamp != known_stamp:
            runs = [run for harness in self._store.harnesses() for run in harness.runs]
            self._known = stamp, runs
        return list(runs)

    def run(self, session: str) -> Run:
        """Return one run. It is `idle` if no harness has it open."""
        return next((run for run in self.runs() if run.session == session), Run(session=session, state="idle"))

    def family(self, session: str) -> list[Run]:
        """Return a run, if it is open, and then its subagents and theirs."""
        runs = self.runs()
        found = [run for run in runs if run.session == session]
        for member in found:
            found += [run for run in runs if run.parent == member.session and run not in found]
        return found

    def awaited(self, session: str, kinds: Collection[str], id: str | None = None) -> Pending:
        """Return what a command that names only a session is about: its own oldest wait, or its subagents' only one."""
        if found := self._find_pending(session, kinds, id):
            return found
        raise DshwError("not_waiting", "This run is not waiting for that. See dshw live show.")

    def hold(self, session: str, id: str | None = None) -> Pending | None:
        """Like `awaited` for a hold, which a run that is only being paused does not have yet."""
        return self._find_pending(session, get_args(Stage), id)

    def wait_for_rest(self, session: str, timeout_s: float) -> None:
        """Wait until a run or one of its subagents waits for the user, or none is working. Give up in silence."""
        deadline = time.monotonic() + timeout_s
        while time.monotonic() < deadline:
            family = self.family(session)
            if any(run.pending for run in family) or not any(run.state == "paused" for run in family):
                return
            time.sleep(_POLL_S)

    def why_not(self, session: str) -> Problem | None:
        """Return why this session cannot be controlled now, or None if it can."""
        try:
            return None if is_running(self._harness_of(session).worker) else _NO_WORKER
        except DshwError as error:
            return error.problem

    # Acting on a run and its subagents

    def stop(self, session: str) -> Run:
        """End the turn. Queued messages stay queued."""
        return self._order(Order(action="stop", session=session))

    def send(self, session: str, text: str) -> Run:
        """Give the model a message at its next step. An idle session starts a turn with it."""
        if not text.strip():
            raise UsageError("empty_message", "The message is empty.")
        return self._order(Order(action="send", session=session, text=text))

    def pause(self, session: str) -> Run:
        """Let no further model call or tool call begin."""
        return self._order(Order(action="pause", session=session))

    def step(self, session: str, shown: Pending | None = None) -> Run:
        """Release the hold `shown` for one model call or tool call. Without one, only pause."""
        return self._order(Order(action="step", session=session, pending=shown.id if shown else None))

    def resume(self, session: str, shown: Pending | None = None) -> Run:
        """End a pause, and release the hold `shown`. Any other hold at a breakpoint stays."""
        return self._order(Order(action="continue", session=session, pending=shown.id if shown else None))

    # Answering. Each is refused unless the run still waits for exactly what was shown.

    def approve(self, shown: Pending) -> Run:
        return self._answer("approve", shown, ("approval",))

    def deny(self, shown: Pending) -> Run:
        """Refuse an approval, or decline to answer questions."""
        return self._answer("deny", shown, ("approval", "question"))

    def answer(self, shown: Pending, answers: Sequence[UserAnswer]) -> Run:
        _check_answers(shown, answers)
        return self._answer("answer", shown, ("question",), answers=tuple(answers))

    # Changing a held call. The run stays held, under a new `Pending`.

    def edit(self, shown: Pending, call: str, arguments: str) -> Run:
        """Give a call other arguments, as JSON. The log and the model will have only these."""
        if parse_arguments(arguments) is None:
            raise UsageError("bad_arguments", "A call's arguments must be a JSON object.")
        return self._answer("edit", shown, ("calls",), call, arguments)

    def skip(self, shown: Pending, call: str) -> Run:
        """Have a call not run. The model is told that the user skipped it."""
        return self._answer("skip", shown, ("calls",), call)

    def replace(self, shown: Pending, call: str, result: str) -> Run:
        """Give the model this as a call's result. A call that has not run yet will not run."""
        return self._answer("replace", shown, ("calls", "result"), call, result)

    # Breakpoints

    def breakpoints(self) -> list[Breakpoint]:
        return self._store.breakpoints()

    def add_breakpoint(self, filter: str, session: str | None = None) -> Breakpoint:
        """Hold runs wherever `filter` matches. It ends with this object if that is watching, and otherwise lasts."""
        Filter(filter)
        added = self._store.add_breakpoint(filter.strip(), session, self._watcher)
        self._sync()
        return added

    def remove_breakpoint(self, id: int) -> Breakpoint:
        """Remove a breakpoint. A run that it holds stays held."""
        found = next((each for each in self.breakpoints() if each.id == id), None)
        if found is None:
            raise DshwError("no_breakpoint", "There is no breakpoint {id}.", id=id)
        self._store.remove_breakpoint(id)
        self._sync()
        return found

    def _answer(
        self,
        action: Action,
        shown: Pending,
        kinds: tuple[str, ...],
        call: str | None = None,
        text: str = "",
        answers: tuple[UserAnswer, ...] = (),
    ) -> Run:
        if shown.kind not in kinds:
            raise DshwError("wrong_answer", "That does not answer what the run is waiting for.")
        if call is not None and call not in (each.id for each in shown.calls):
            raise DshwError("no_call", "No held call has the id {call}.", call=call)
        order = Order(action=action, session=shown.session, pending=shown.id, call=call, text=text, answers=answers)
        return self._order(order)

    def _find_pending(self, session: str, kinds: Collection[str], id: str | None) -> Pending | None:
        self._harness_of(session)
        fitting = [each for run in self.family(session) for each in run.pending if each.kind in kinds]
        if id is not None:
            if found := next((each for each in fitting if each.id == id), None):
                return found
            raise _error(REFUSALS["answered"])
        if len(fitting) > 1 and fitting[0].session != session:
            names = ", ".join(dict.fromkeys(each.session for each in fitting))
            raise UsageError(
                "ambiguous_session", "Several of its subagents are waiting. Name one: {names}", names=names
            )
        return next(iter(fitting), None)

    def _harness_of(self, session: str) -> HarnessState:
        harnesses = self._store.harnesses()
        for harness in harnesses:
            if any(run.session == session for run in harness.runs):
                return harness
        raise _error(REFUSALS["not_open"] if harnesses else _NO_HARNESS)

    def _order(self, order: Order) -> Run:
        deadline_ms = clock.now_ms() + _PATIENCE_MS
        self._await(self._store.post(self._harness_of(order.session).pid, order, deadline_ms), _PATIENCE_MS)
        return self.run(order.session)

    def _sync(self) -> None:
        """Wait until the running harnesses know of a change. One that is late will read it from the store."""
        deadline_ms = clock.now_ms() + _SYNC_MS
        answering = [harness.pid for harness in self._store.harnesses() if is_running(harness.worker)]
        for id in [self._store.post(pid, Order(action="sync"), deadline_ms) for pid in answering]:
            with suppress(DshwError):
                self._await(id, deadline_ms - clock.now_ms())

    def _await(self, id: int | None, patience_ms: int) -> None:
        """Wait for an order's receipt, and raise unless it was carried out."""
        if id is None:
            raise _error(REFUSALS["not_open"])
        deadline = time.monotonic() + patience_ms / 1000
        try:
            while (receipt := self._store.receipt(id)) is None and time.monotonic() < deadline:
                time.sleep(_POLL_S)
        finally:
            untaken = self._store.withdraw(id)  # so that it cannot take effect long after the user gave it
        if receipt is None and untaken:
            raise _error(_NO_WORKER)
        if receipt is None:
            raise DshwError("no_receipt", "The harness has not confirmed that. Look at the run before you try again.")
        if receipt:
            raise _error(REFUSALS[receipt])


def _check_answers(shown: Pending, answers: Sequence[UserAnswer]) -> None:
    if [answer.id for answer in answers] != [question.id for question in shown.questions]:
        raise UsageError("bad_answer", "Give one answer for each question: {count} in all.", count=len(shown.questions))
    for question, answer in zip(shown.questions, answers, strict=True):
        labels = {option.label for option in question.options}
        if not labels.issuperset(answer.selected) or (len(answer.selected) > 1 and not question.multiple):
            raise UsageError("bad_answer", "That is not a choice offered for {question!r}.", question=question.text)


def _error(fault: Problem) -> DshwError:
    return DshwError(fault.code, fault.template, **fault.params)
