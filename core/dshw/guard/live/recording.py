"""Records decisions without making the agent wait for the disk."""

import logging
import threading
import time
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from dshw.base.errors import DshwError
from dshw.base.text import one_line
from dshw.extension.hooks import ApprovalAnswered, HookEvent
from dshw.guard.store import Action, Decision, DecisionStore, Feature
from dshw.redaction import Redactor
from dshw.secrets.context import for_session
from dshw.secrets.family import family_of

if TYPE_CHECKING:
    from dshw.guard.decision_model.decider import Batch

SUBJECT_CHARACTERS = 160
_MOST_WAITING = 2_000
_BATCH_S, _RETRY_S = 0.25, 1

log = logging.getLogger(__name__)


class DecisionWriter:
    """Stores decisions from a background thread. While that fails, the latest ones wait in memory."""

    def __init__(self, home: Path) -> None:
        self._home, self.store, self._redactor = home, DecisionStore(home), Redactor()
        self.keeps_subjects = True
        self._queue: SimpleQueue[Decision | ApprovalAnswered | None] = SimpleQueue()
        self._closing = threading.Event()
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()

    @property
    def redactor(self) -> Redactor:
        return for_session(self._redactor)

    @redactor.setter
    def redactor(self, redactor: Redactor) -> None:
        self._redactor = redactor

    def note(self, entry: Decision | ApprovalAnswered) -> None:
        if entry.session:  # a drill has none
            self._queue.put(entry)

    def close(self) -> None:
        self._closing.set()
        self._queue.put(None)
        self._writer.join()
        self.store.close()

    def _write(self) -> None:
        waiting: list[Decision | ApprovalAnswered] = []
        closing, complained = False, False
        while not closing:
            with suppress(Empty):
                entry = self._queue.get(timeout=_RETRY_S if waiting else None)
                self._closing.wait(_BATCH_S)  # the agent is still waiting for the verdict
                while entry is not None:
                    waiting.append(entry)
                    entry = self._queue.get_nowait()
                closing = True
            try:
                if waiting:
                    self.store.add(list(map(self._storable, waiting)))
                complained, waiting = False, []
            except DshwError as error:
                if not complained:
                    log.warning("Decisions are not being recorded. %s", error)
                complained, waiting = True, waiting[-_MOST_WAITING:]

    def _storable(self, entry: Decision | ApprovalAnswered) -> Decision | ApprovalAnswered:
        if isinstance(entry, ApprovalAnswered):
            return entry
        entry = entry if self.keeps_subjects else replace(entry, subject="")
        if not (entry.session and (entry.subject or entry.reason or entry.fault)):  # a pass, as most are
            return entry
        family = family_of(self._home, entry.session)
        family.read_logs()
        return masked(entry, self._redactor.remembering(family.memory))


def masked(decision: Decision, redactor: Redactor) -> Decision:
    """Return the decision with its texts redacted and its subject shortened."""
    decision = replace(decision, subject=decision.subject[: 20 * SUBJECT_CHARACTERS]).masked(redactor)
    return replace(decision, subject=one_line(decision.subject, SUBJECT_CHARACTERS))


class DecisionBuilder:
    """Builds one feature's `Decision` about one event, and times it."""

    def __init__(self, feature: Feature, event: HookEvent) -> None:
        self._feature, self._event, self._started = feature, event, time.perf_counter()

    def decided(self, action: Action, batch: "Batch | None" = None, **facts: Any) -> Decision:
        event, took_ms = self._event, round(1000 * (time.perf_counter() - self._started), 2)
        facts.setdefault("latency_ms", took_ms)
        if batch:
            answers = batch.answers.values()
            facts = {
                "spend": batch.spend,
                "cached": batch.cached,
                "fault": batch.fault,
                "calibrated": all(answer.calibrated for answer in answers if answer),
                "unknown": 0 if batch.fault else sum(answer is None for answer in answers),
            } | facts
        return Decision(
            feature=self._feature,
            action=action,
            time_ms=event.time_ms or int(time.time() * 1000 - took_ms),
            session=event.session,
            turn=event.turn,
            step=event.step,
            call_id=event.call_id,
            tool=event.tool,
            **facts,
        )
