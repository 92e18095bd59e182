"""Turns what the bridge reports into stored calls, in a thread of its own."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from msgspec import Struct

from dshw.base.errors import DshwError
from dshw.base.settings import Config
from dshw.capture.calls import Call, Json, Response
from dshw.capture.chains import Link, Part, extend
from dshw.capture.scrubbing import Scrubber, conclude
from dshw.capture.store import CaptureStore, Entry
from dshw.capture.stream import Stream

_BATCH_S = 0.06  # for which news gathers before it is written
_RETRY_S = 0.5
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
class _Slot:
    """The last request of one conversation. The bridge sends only how the next one differs."""

    facts: Json = field(default_factory=dict)
    options: dict[str, Part] = field(default_factory=dict)
    messages: list[Link] = field(default_factory=list)


@dataclass
class _Flight:
    entry: Entry
    wanted: bool
    stream: Stream = field(default_factory=Stream)


class Recorder:
    def __init__(self, home: Path, config: Config, confirm: Callable[[Receipt], None]) -> None:
        self._store, self._confirm = CaptureStore(home, wait_s=1), confirm
        self._limits, self._scrubber = config.capture, Scrubber(config)
        self._inbox: SimpleQueue[tuple[str, Any]] = SimpleQueue()
        self._slots: dict[int, _Slot] = {}
        self._flights: dict[int, _Flight] = {}
        self._changed: dict[int, _Flight] = {}  # in flight, with news that is not yet written
        self._ended: list[_Flight] = []  # and not yet written
        self._remembered: dict[int, Call] = {}
        self._fated: list[Call] = []  # and not yet written
        self._lost = 0
        self._fault = ""
        self._prune_at = 0.0
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def add(self, method: str, params: Json) -> None:
        """Never waits."""
        self._inbox.put((method, params))

    def configure(self, config: Config) -> None:
        self._inbox.put(("config", config))

    def close(self) -> None:
        """Write what is left."""
        self._closing.set()
        self._inbox.put(("close", None))
        self._thread.join()

    def _run(self) -> None:
        with self._store:
            self._maintain(self._store.tidy)
            closing, took_s = False, 0.0
            while not closing:
                # A long answer is redacted whole at each write, so the pause grows with it.
                news = self._gather_news(min(_RETRY_S, max(_BATCH_S, took_s)))
                closing, began = ("close", None) in news, time.monotonic()
                for method, params in news:
                    self._take(method, params)
                self._write(closing)
                if closing or time.monotonic() >= self._prune_at:
                    self._prune_at = time.monotonic() + _IDLE_PRUNE_S
                    self._maintain(lambda: self._store.prune(self._limits))
                took_s = time.monotonic() - began

    def _gather_news(self, pause_s: float) -> list[tuple[str, Any]]:
        """The pause comes first: when a call ends, the agent waits for the guard, which shares the interpreter."""
        try:
            first = self._inbox.get(timeout=_RETRY_S if self._fault else max(0, self._prune_at - time.monotonic()))
        except Empty:
            return []
        self._closing.wait(pause_s)
        return [first, *(self._inbox.get() for _ in range(self._inbox.qsize()))]

    def _take(self, method: str, params: Any) -> None:
        try:
            if method == "config":
                self._limits, self._scrubber, self._prune_at = params.capture, Scrubber(params), 0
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

    def _begin(self, report: Json) -> None:
        slot, scrubber = self._slots.setdefault(report["slot"], _Slot()), self._scrubber
        names, changed = sorted(report["names"]), report["changed"]
        slot.facts = {name: changed.get(name, slot.facts.get(name)) for name in _FACT_NAMES if name in names}
        slot.options = {n: scrubber.option(n, changed[n]) if n in changed else slot.options[n] for n in names}
        del slot.messages[report["keep"] :]
        end = slot.messages[-1] if slot.messages else None
        for message in report["messages"]:
            end = extend(end, [scrubber.message(message)])
            assert end is not None
            slot.messages.append(end)
        call = scrubber.begin(slot.facts, report["time"], len(slot.messages))
        if call.purpose in _IN_A_STEP:
            call.turn, call.step = report.get("turn"), report.get("step")
            self._remembered[report["call"]] = call
            if len(self._remembered) > _MOST_REMEMBERED:
                del self._remembered[next(iter(self._remembered))]
        wanted = self._limits.enabled and call.provider in (self._limits.providers or [call.provider])
        flight = _Flight(Entry(call, extend(None, slot.options.values()), end, Response()), wanted)
        self._flights[report["call"]] = self._changed[report["call"]] = flight

    def _continue(self, report: Json, ended: bool) -> None:
        flight = self._flights.pop(report["call"]) if ended else self._flights[report["call"]]
        flight.entry.call.first_token_ms = report.get("first_token")
        flight.stream.add(report["chunks"])
        if ended:
            self._changed.pop(report["call"], None)
            flight.stream.thrown = report.get("thrown")
            flight.entry.response = flight.stream.response(self._scrubber, ended=True)
            conclude(flight.entry.call, flight.entry.response, report["time"], bool(report.get("aborted")))
            self._ended.append(flight)
        else:
            self._changed[report["call"]] = flight

    def _write(self, last_chance: bool) -> None:
        flights = sorted([*self._ended, *self._changed.values()], key=lambda flight: flight.entry.call.started_ms)
        fault, stored = "", 0
        try:
            for flight in self._changed.values():
                flight.entry.response = flight.stream.response(self._scrubber, ended=False)
            if flights:
                self._store.save(
                    [f.entry for f in flights if f.wanted], [f.entry.call for f in flights if not f.wanted]
                )
                self._prune_at = min(self._prune_at, time.monotonic() + _PRUNE_S)
            stored, self._ended, self._changed = len(self._ended), [], {}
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
