"""Stands in for an attached harness, so that the demo has a run to approve, pause and stop. No call is ever made."""

import json
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from dshw.base.errors import DshwError
from dshw.live import runs
from dshw.live.interventions import Intervention, InterventionStore, Kind
from dshw.live.orders import Order, Receipt
from dshw.live.store import ControlStore
from dshw.sessions.dsh.tools import parse_arguments
from dshw.sessions.dsh.writer import LOG_NAME, frame
from dshw.settings import Config
from dshw_tui.demo.writer import Call, SessionWriter

if TYPE_CHECKING:
    from dshw.live.matcher import Matcher

_POLL_S, _START_S = 0.05, 2
_THINKING_S = 2.0
_ANSWER_MS = 1500  # about what the writer adds to its clock for an answer
_SKIPPED = "The user skipped this call, so it did not run."
_ON_A_MESSAGE = "I have your message. This demo is scripted, so that is all that I can say."
_EDITED = "(The demo is scripted, so your edited call did not really run.)"


class _StoppedError(Exception):
    """The user has stopped the turn."""


class _OverError(Exception):
    """The demo has ended."""


class ScriptedHarness:
    """Goes on writing `log`, which has been saved in `home`, and obeys the orders in the control store meanwhile."""

    def __init__(self, home: Path, log: SessionWriter, now_ms: Callable[[], int], pace: float) -> None:
        """`pace` scales the time that the model and the tools take."""
        self.log = log
        self._messages: list[str] = []  # from the user, for the next step
        self._home, self._now_ms, self._pace = home, now_ms, pace
        self._store, self._interventions = ControlStore(home), InterventionStore(home)
        self._written = len(log.records)
        self._ids = map(str, count(1))
        self._has_begun, self._over = threading.Event(), threading.Event()
        self._pending: runs.Pending | None = None
        self._answer: Order | None = None  # that ended the wait for it
        self._left: Sequence[runs.RunCall] = ()  # its calls at that moment
        self._is_working, self._is_paused, self._is_stopping = True, False, False

    @contextmanager
    def playing(self, script: Callable[["ScriptedHarness"], None]) -> Iterator[None]:
        """Play the open turn by `script`, in a thread, for as long as the block lasts."""
        player = threading.Thread(target=self._play, args=(script,), daemon=True)
        with closing(self._store), closing(self._interventions), ExitStack() as stack:
            player.start()
            stack.callback(player.join)
            stack.callback(self._over.set)
            self._has_begun.wait(_START_S)  # so that a command on the demo finds the run
            yield

    def _play(self, script: Callable[["ScriptedHarness"], None]) -> None:
        with suppress(_OverError, DshwError, OSError):  # on a full disk the run just stands still
            while True:
                try:
                    script(self)
                except _StoppedError:
                    self.log.abort_turn()
                self._flush()
                self._is_working = self._is_paused = self._is_stopping = False
                self._wait(lambda: bool(self._messages))
                self._is_working, script = True, _reply_to_a_message
                self.log.turn(self._messages.pop(), max(1, self._now_ms() - self.log.time_ms))

    # What a script is written with

    def ask(self) -> bool:
        """Wait for the approval that the log has asked for, and finish that step. Return whether it was given."""
        call = self.log.open_call
        shown, reason = (_as_held(call),), call.arguments["justification"]
        order = self._await(
            runs.Pending(
                id="", session=self.log.id, kind="approval", since_ms=self.log.time_ms, reason=reason, calls=shown
            )
        )
        is_approved = order.action == "approve"
        self._record("approve" if is_approved else "deny", call_id=call.id)
        self._catch_up()
        self.log.decide("allowed-once" if is_approved else "rejected")
        if not is_approved:
            call.output, call.error = "The user refused this call.", ""
        self._run(call, shown[0])
        self.log.finish_step(ends_turn=False)
        return is_approved

    def step(self, text: str, call: Call | None = None) -> bool:
        """Play one step, and return whether the turn goes on. It ends without a call, or on a message."""
        self._hold("request")
        self._catch_up()
        if self._messages:
            self.log.steer("\n".join(self._messages), source="user")
            self._messages.clear()
            text, call = _ON_A_MESSAGE, None
        self.log.begin_step()
        self._take(_THINKING_S)
        if call is None:
            self._catch_up(_ANSWER_MS)
            self.log.answer(text)
        else:
            self.log.name(call)
            held = self._hold("calls", _as_held(call))[0]
            if held.edited:
                call.arguments, call.output = parse_arguments(held.arguments) or {}, _EDITED
            self._catch_up(_ANSWER_MS)
            self.log.answer(text, call)
            self.log.start(call)
            self._run(call, held)
        self.log.finish_step(ends_turn=call is None)
        return call is not None

    def _run(self, call: Call, held: runs.RunCall) -> None:
        if held.skipped:
            call.output, call.error = _SKIPPED, "DSHW_SKIPPED"
        elif held.replacement is not None:
            call.output = held.replacement
        elif held.verdict and held.verdict.decision != "allow":
            call.output, call.error = f"{held.verdict.reason} (dshw rule {held.verdict.rule})", ""
        elif call.error is None:
            self._take(call.ms / 1000)
            call.output = self._hold("result", replace(held, output=call.output))[0].replacement or call.output
        self._catch_up(call.ms)
        self.log.finish()

    # Waiting

    def _take(self, seconds: float) -> None:
        until = time.monotonic() + seconds * self._pace
        self._wait(lambda: time.monotonic() >= until)

    def _hold(self, stage: runs.Stage, *calls: runs.RunCall) -> Sequence[runs.RunCall]:
        """Wait here if the run is paused or a breakpoint matches. Return the calls as the user has left them."""
        breakpoint, judged = self._check(stage, calls)
        if not (breakpoint or (self._is_paused and stage != "result")):
            return judged
        place = self.log.place | ({"step": self.log.place["step"] + 1} if stage == "request" else {})
        pending = runs.Pending(id="", session=self.log.id, kind=stage, since_ms=self._now_ms(), **place)
        hold, outcome = self._record("breakpoint" if breakpoint else "pause", detail=breakpoint), "stop"
        try:
            outcome = self._await(
                replace(pending, breakpoint=breakpoint, calls=judged, editable=stage == "calls")
            ).action
        finally:
            self._interventions.save([replace(hold, end_ms=self._now_ms(), outcome=outcome)])
        return self._left

    def _await(self, pending: runs.Pending) -> Order:
        self._pending, self._answer = replace(pending, id=next(self._ids)), None
        self._wait(lambda: self._answer is not None)
        assert self._answer
        return self._answer

    def _wait(self, is_done: Callable[[], bool]) -> None:
        self._flush()
        self._publish({})
        while not is_done():
            if self._over.wait(_POLL_S):
                raise _OverError
            if orders := self._store.take_orders(os.getpid()):
                self._publish({id: self._obey(order) for id, order in orders.items()})
            if self._is_stopping:
                self._catch_up()
                raise _StoppedError

    # Orders

    def _obey(self, order: Order) -> Receipt:
        pending = self._pending
        if order.action == "send":
            self._messages.append(order.text)
            self._record("send", detail=order.text)
        elif order.action == "sync":
            pass
        elif not self._is_working:
            return "not_running"
        elif order.pending not in (None, pending and pending.id):
            return "answered"
        elif order.action == "stop":
            self._is_stopping, self._pending = True, None
            self._record("stop")
        elif order.action in ("edit", "skip", "replace") and pending:
            self._pending = replace(pending, id=next(self._ids), calls=(self._changed(pending.calls[0], order),))
        elif order.action == "continue" and not (self._is_paused or order.pending):
            return "not_paused"
        else:
            self._is_paused = {"pause": True, "step": True, "continue": False}.get(order.action, self._is_paused)
            ends_a_pause = order.action == "continue" and pending and pending.is_hold and not pending.breakpoint
            if pending and (order.pending or ends_a_pause):
                self._answer, self._left, self._pending = order, pending.calls, None
        return ""

    def _changed(self, call: runs.RunCall, order: Order) -> runs.RunCall:
        if order.action == "edit":
            self._record("edit", call_id=call.id, detail=order.text, before=call.arguments)
            edited = replace(call, arguments=order.text, edited=True, skipped=False, replacement=None)
            return replace(edited, verdict=self._matcher.verdict_on(edited, self.log.id))
        self._record("skip" if order.action == "skip" else "replace", call_id=call.id, detail=order.text)
        return replace(call, skipped=order.action == "skip", replacement=order.text or None)

    @cached_property
    def _matcher(self) -> "Matcher":
        from dshw.live.matcher import Matcher  # noqa: PLC0415 (loads the guard, which would slow the demo's start)

        return Matcher(self._home, Config)

    def _check(self, stage: runs.Stage, calls: Sequence[runs.RunCall]) -> tuple[str, tuple[runs.RunCall, ...]]:
        """Return the breakpoint that matches, if any, and the calls with the real rules' verdicts."""
        question = {
            "stage": stage,
            "lineage": [self.log.id],
            "calls": msgspec.to_builtins(calls),
            "workspace": self.log.cwd,
        }
        found: dict[str, Any] = self._matcher.check(question, self._store.breakpoints())
        return found["breakpoint"], tuple(
            replace(call, **facts) for call, facts in zip(calls, found["calls"], strict=True)
        )

    # Writing

    def _publish(self, receipts: dict[int, Receipt]) -> None:
        state: runs.State = "idle" if not self._is_working else "paused" if self._is_paused else "running"
        if pending := self._pending:
            state = "paused" if pending.is_hold else "waiting"
        run = runs.Run(session=self.log.id, state=state, pending=(pending,) if pending else (), home=str(self._home))
        self._store.publish(os.getpid(), [run], receipts)
        self._has_begun.set()

    def _record(self, kind: Kind, **facts: Any) -> Intervention:
        id = f"demo-{next(self._ids)}"
        record = Intervention(id=id, session=self.log.id, kind=kind, start_ms=self._now_ms(), **self.log.place, **facts)
        self._interventions.save([record])
        return record

    def _catch_up(self, less_ms: int = 0) -> None:
        self.log.time_ms = max(self.log.time_ms, self._now_ms() - less_ms)

    def _flush(self) -> None:
        if records := self.log.records[self._written :]:
            with (self.log.folder(self._home) / LOG_NAME).open("ab") as file:
                file.write(frame(records))
            self._written += len(records)


def _as_held(call: Call) -> runs.RunCall:
    return runs.RunCall(id=call.id, tool=call.name, arguments=json.dumps(call.arguments, ensure_ascii=False))


def _reply_to_a_message(harness: ScriptedHarness) -> None:
    harness.step(_ON_A_MESSAGE)
