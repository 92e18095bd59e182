"""Turns what the bridge reports into stored calls, in a thread of its own."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any
from weakref import WeakValueDictionary

from msgspec import Struct

from dshw.base.errors import DshwError
from dshw.base.text import encodable
from dshw.capture.calls import CapturedCall, Json, PendingCall, Response
from dshw.capture.chains import Link, Part, extend
from dshw.capture.providers import is_captured
from dshw.capture.redacting import CallRedactor, conclude
from dshw.capture.remasking import Remasker
from dshw.capture.store import CaptureStore
from dshw.capture.stream import Stream
from dshw.redaction.known_secrets import Kinship
from dshw.secrets.family import FamilySecrets, family_of
from dshw.settings import Config
from dshw.settings.loading import load_config

_BATCH_S = 0.06  # for which news gathers before it is written
_UNHURRIED_S = 0.12  # on top of that, unless there is text in flight, which someone may be watching
_RETRY_S = 0.5
# An answer in flight is written whole, so a long one is written less often, and the work keeps in step with its length.
_REWRITTEN_CHARS_PER_S = 200_000
_MOST_WAITING = 200  # calls kept in memory while the store fails; older ones are lost
_MOST_REMEMBERED = 256  # steps and alternatives whose fate may yet be told
_IN_A_STEP = ("step", "alternative")
_PRUNE_S, _IDLE_PRUNE_S = 2, 3600
_FACT_NAMES = ("sessionId", "purpose", "provider", "model")

log = logging.getLogger(__name__)


class Receipt(Struct):
    """Tells the bridge that `done` more calls are dealt with, `lost` of them by giving up."""

    done: int
    lost: int
    fault: str


@dataclass
class _Session:
    family: FamilySecrets
    call_redactor: CallRedactor
    masked: int = 0  # the version of the family's memory that its slots and flights have been masked with


@dataclass
class _Slot:
    """The last request of one conversation. The bridge sends only how the next one differs."""

    session: _Session | None = None
    facts: Json = field(default_factory=dict)
    options: dict[str, Part] = field(default_factory=dict)
    messages: list[Link] = field(default_factory=list)


@dataclass
class _OpenCall:
    """A call that has begun and is not yet completely stored."""

    session: _Session
    entry: PendingCall
    wanted: bool
    stream: Stream = field(default_factory=Stream)
    due: float = 0  # when its news may be written again


class Recorder:
    """Receives the bridge's reports, and redacts and stores the calls in batches."""

    def __init__(self, home: Path, config: Config, confirm: Callable[[Receipt], None]) -> None:
        self._store, self._confirm = CaptureStore(home, wait_s=1, upkeep=False), confirm
        self._home, self._config = home, config
        self._sessions: WeakValueDictionary[str, _Session] = WeakValueDictionary()  # those with a slot or a flight
        self._inbox: SimpleQueue[tuple[str, Any]] = SimpleQueue()
        self._slots: dict[int, _Slot] = {}
        self._flights: dict[int, _OpenCall] = {}
        self._changed: dict[int, _OpenCall] = {}  # in flight, with news that is not yet written
        self._ended: list[_OpenCall] = []  # and not yet written
        self._remembered: dict[int, CapturedCall] = {}
        self._fated: list[CapturedCall] = []  # and not yet written
        self._lost = 0
        self._fault = ""
        self._prune_at = 0.0
        self._closing, self._hurry = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def add(self, method: str, params: Json) -> None:
        """Queue a report from the bridge. This never blocks."""
        self._inbox.put((method, params))
        if method == "call_chunks":
            self._hurry.set()

    def configure(self, config: Config) -> None:
        self._inbox.put(("config", config))

    def close(self) -> None:
        """Write what is left, and stop the thread."""
        self._closing.set()
        self._hurry.set()
        self._inbox.put(("close", None))
        self._thread.join()

    def _run(self) -> None:
        with self._store:
            self._maintain(self._store.tidy)
            closing = False
            while not closing:
                news = self._gather_reports()
                closing = ("close", None) in news
                for method, params in news:
                    self._take(method, params)
                self._write(closing)
                if closing or time.monotonic() >= self._prune_at:
                    self._prune_at = time.monotonic() + _IDLE_PRUNE_S
                    self._maintain(self._prune)

    def _gather_reports(self) -> list[tuple[str, Any]]:
        """Wait for a report, pause, and return all that have come.

        The pause comes before the work because, when a call ends, the agent waits for the guard in the same
        interpreter.
        """
        due = min([self._prune_at, *(flight.due for flight in self._changed.values())])
        try:
            first = self._inbox.get(timeout=_RETRY_S if self._fault else max(0, due - time.monotonic()))
        except Empty:
            return []
        if not self._closing.is_set():
            self._hurry.wait(_UNHURRIED_S)
            self._closing.wait(_BATCH_S)
            self._hurry.clear()
        return [first, *(self._inbox.get() for _ in range(self._inbox.qsize()))]

    def _take(self, method: str, params: Any) -> None:
        try:
            if method == "config":
                self._configure(params)
            elif method == "call_begin":
                self._begin(params)
            elif method in ("call_chunks", "call_end"):
                self._continue(params, ended=method == "call_end")
            elif method == "call_fate" and (call := self._remembered.pop(params["call"], None)):
                call.fate = params["fate"]
                self._fated.append(call)
        except Exception:
            log.exception("A call could not be read.")
            self._lost += method == "call_end"

    def _configure(self, config: Config) -> None:
        new_patterns = config.redaction != self._config.redaction
        self._config, self._prune_at = config, 0
        for name, session in list(self._sessions.items()):
            session.call_redactor = CallRedactor(config, session.family.memory)
            if new_patterns:  # another process may have swept the store while we still wrote by the old ones
                self._remask(session, Remasker(session.call_redactor.redactor))
                self._maintain(partial(self._store.sweep.redact, [name], session.call_redactor.redactor))

    def _session(self, name: str, report: Json) -> _Session:
        """Return a session's state.

        For one that is new to this worker, first learn the secrets in its family's logs.
        """
        known = self._sessions.get(name)
        family = known.family if known else family_of(self._home, name)
        links = [Kinship(name, report["parent"], bool(report.get("subagent")))] if report.get("parent") else []
        if family.link(links) or not known:
            family.read_logs()
        return known or self._sessions.setdefault(name, _Session(family, CallRedactor(self._config, family.memory)))

    def _begin(self, report: Json) -> None:
        slot = self._slots.setdefault(report["slot"], _Slot())
        names, changed = sorted(report["names"]), report["changed"]
        slot.facts = {name: changed.get(name, slot.facts.get(name)) for name in _FACT_NAMES if name in names}
        slot.session = session = self._session(encodable(str(slot.facts.get("sessionId") or "")), report)
        call_redactor = session.call_redactor
        slot.options = {n: call_redactor.option(n, changed[n]) if n in changed else slot.options[n] for n in names}
        del slot.messages[report["keep"] :]
        end = slot.messages[-1] if slot.messages else None
        for message in report["messages"]:
            end = extend(end, [call_redactor.message(message)])
            assert end is not None
            slot.messages.append(end)
        call = call_redactor.begin(slot.facts, report["time"], len(slot.messages))
        if call.purpose in _IN_A_STEP:
            call.turn, call.step = report.get("turn"), report.get("step")
            self._remembered[report["call"]] = call
            if len(self._remembered) > _MOST_REMEMBERED:
                del self._remembered[next(iter(self._remembered))]
        wanted = self._config.capture.enabled and is_captured(call.provider, self._config.capture.providers)
        flight = _OpenCall(session, PendingCall(call, extend(None, slot.options.values()), end, Response()), wanted)
        self._flights[report["call"]] = self._changed[report["call"]] = flight

    def _continue(self, report: Json, ended: bool) -> None:
        flight = self._flights.pop(report["call"]) if ended else self._flights[report["call"]]
        flight.entry.call.first_token_ms = report.get("first_token")
        flight.stream.add(report["chunks"])
        if ended:
            self._changed.pop(report["call"], None)
            flight.stream.thrown = report.get("thrown")
            flight.entry.response = flight.stream.response(flight.session.call_redactor, ended=True)
            conclude(flight.entry.call, flight.entry.response, report["time"], bool(report.get("aborted")))
            self._ended.append(flight)
        else:
            self._changed[report["call"]] = flight

    def _write(self, last_chance: bool) -> None:
        now = time.monotonic()
        due = {number: flight for number, flight in self._changed.items() if last_chance or flight.due <= now}
        fault, stored = "", 0
        try:
            for flight in due.values():
                flight.entry.response = flight.stream.response(flight.session.call_redactor, ended=False)
                flight.due = now + flight.stream.size / _REWRITTEN_CHARS_PER_S
            if flights := [*self._ended, *due.values()]:
                self._save(sorted(flights, key=lambda flight: flight.entry.call.started_ms))
                self._prune_at = min(self._prune_at, now + _PRUNE_S)
            stored, self._ended = len(self._ended), []
            self._changed = {number: flight for number, flight in self._changed.items() if number not in due}
            if fated := [call for call in self._fated if call.id]:
                self._store.save_fates(fated)
            self._fated = []
        except DshwError as error:
            fault = str(error)
            self._give_up(keep=0 if last_chance else _MOST_WAITING)
        except Exception:
            log.exception("Calls could not be stored.")
            self._changed = {}
            self._give_up(keep=0)
        if stored or self._lost or fault != self._fault:
            self._confirm(Receipt(stored + self._lost, self._lost, fault))
        self._lost, self._fault = 0, fault

    def _save(self, flights: list[_OpenCall]) -> None:
        sessions, grown = {flight.session.family: flight.session for flight in flights}, False
        for family, session in sessions.items():
            family.sync()
            if (version := family.memory.version) != session.masked:
                self._remask(session, Remasker(session.call_redactor.redactor.known_only()))
                session.masked, grown = version, True
        self._store.save([f.entry for f in flights if f.wanted], [f.entry.call for f in flights if not f.wanted])
        with suppress(DshwError):  # the calls are stored, and the next sweep makes up for this one
            for family, session in sessions.items():
                family.sync()
                if family.memory.version != session.masked:  # whoever learned it may have swept before our write
                    self._store.sweep.redact([family.session], session.call_redactor.redactor.known_only())
            if grown:
                self._store.sweep.run(rules=False)

    def _remask(self, session: _Session, remasker: Remasker) -> None:
        """Redact again what memory holds of the session, or its next call would bring a secret back into the store."""
        for slot in (slot for slot in self._slots.values() if slot.session is session):
            slot.options = {name: remasker.options.part(part) for name, part in slot.options.items()}
            slot.messages = [copy for link in slot.messages if (copy := remasker.messages.copy(link))]
        for flight in (*self._flights.values(), *self._ended):
            if flight.session is session:
                flight.stream.redact_anew()
                remasker.entry(flight.entry)

    def _prune(self) -> None:
        """Apply the limits, unless the settings cannot be read. The default limits must not delete anything then."""
        try:
            limits = self._config.capture if self._config.capture.enabled else load_config().capture
        except DshwError:  # which the worker has logged already
            return
        self._store.prune(limits)

    def _give_up(self, keep: int) -> None:
        excess = max(0, len(self._ended) - keep)
        self._lost += excess
        del self._ended[:excess]
        del self._fated[:-_MOST_REMEMBERED]

    def _maintain(self, work: Callable[[], object]) -> None:
        try:
            work()
        except DshwError as error:
            log.warning("%s", error)
