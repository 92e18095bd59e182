"""The worker's end of live control. It copies the bridge's runs to the store, and the store's orders to the bridge."""

import logging
import os
import threading
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dshw.base.errors import DshwError
from dshw.base.pids import is_running
from dshw.extension.hooks import Handler, TellBridge
from dshw.live.filters import Filter
from dshw.live.guests import host_of
from dshw.live.interventions import Intervention, InterventionStore
from dshw.live.orders import Order, Receipt
from dshw.live.runs import Pending, Run
from dshw.live.store import Breakpoint, ControlStore
from dshw.redaction import Redactor
from dshw.secrets.family import family_of
from dshw.settings import Config

if TYPE_CHECKING:
    from dshw.live.matcher import Matcher

_POLL_S = 0.1
_WATCHER_POLL_S = 1  # a workbench that is killed does not say that it has gone
_EXIT_S = 1

log = logging.getLogger(__name__)


class _Report(Struct):
    pid: int  # of the harness
    runs: list[Run]
    interventions: list[Intervention] = []
    receipts: dict[int, Receipt] = {}


class Relay:
    """Holds nothing that matters: the bridge has the holds and the store has the orders, so it may die at any time."""

    def __init__(self, home: Path) -> None:
        self._home, self._host = home, host_of(home)
        self._store = ControlStore(Path(self._host.home), Path(self._host.data_folder))
        self._inbox: SimpleQueue[dict[str, Any] | None] = SimpleQueue()
        self._report: _Report | None = None  # the latest, with all the receipts and interventions not yet stored
        self._is_published = True
        self._shown: set[object] = set()  # the ids of the waits and orders whose text the files may hold
        self._must_erase = False
        self._settings: tuple[bool, list[Breakpoint]] = False, []
        self._revision: object = None
        self._looked_at = 0.0
        self._fault = ""
        self._thread = threading.Thread(target=self._run, daemon=True)

    def connect(self, config: Config, tell: TellBridge) -> dict[str, Handler]:
        self._config, self._tell = config, tell
        try:
            self._tell_settings(always=True)  # before the first turn, which waits for the worker to start
        except DshwError as error:  # the bridge keeps the breakpoints that it has
            self._log_once(error)
        self._thread.start()
        return {"runs": self._inbox.put, "breakpoints": self._check}

    def hooks(self, config: Config) -> tuple[()]:
        self._config = config
        return ()

    def is_stale(self) -> bool:
        return False

    def close(self) -> None:
        if self._thread.is_alive():
            self._inbox.put(None)
            self._thread.join()

    @cached_property
    def _matcher(self) -> "Matcher":
        from dshw.live.matcher import Matcher  # noqa: PLC0415 (most workers never hold anything)

        return Matcher(self._home, lambda: self._config)

    def _check(self, question: dict[str, Any]) -> object:
        return self._matcher.check(question, self._breakpoints())

    def _breakpoints(self) -> list[Breakpoint]:
        guest_of = self._host.session
        return [replace(each, session=None) if each.session == guest_of else each for each in self._store.breakpoints()]

    def _run(self) -> None:
        with suppress(DshwError):
            self._store.remove_ended()
            self._store.refresh_armed()
            self._shown.update(each.id for harness in self._store.harnesses() for each in _pending_in(harness.runs))
        is_open = True
        while is_open:
            try:
                is_open = self._gather_reports()
                self._publish()
                if is_open:
                    self._look()
                self._save_interventions()
                self._erase_answered()
            except Exception as error:  # what was not stored is kept, and tried again
                self._log_once(error)
        with suppress(DshwError), closing(self._store):
            self._leave()

    def _gather_reports(self) -> bool:
        """Wait a moment for the bridge's reports. Return whether more may come."""
        with suppress(Empty):
            fields = self._inbox.get(timeout=_POLL_S)
            while fields is not None:
                report = msgspec.convert(fields, _Report, str_keys=True)
                if earlier := self._report:
                    report.interventions = earlier.interventions + report.interventions
                    report.receipts = earlier.receipts | report.receipts
                self._report, self._is_published = report, False
                fields = self._inbox.get_nowait()
            return False
        return True

    def _publish(self) -> None:
        if self._is_published or not (report := self._report):
            return
        home = os.path.realpath(self._home)
        self._store.publish(report.pid, [replace(run, home=home) for run in report.runs], report.receipts)
        self._is_published, report.receipts = True, {}
        before, self._shown = self._shown, {each.id for each in _pending_in(report.runs)}
        self._must_erase |= bool(before - self._shown)

    def _erase_answered(self) -> None:
        if self._must_erase:
            self._store.erase_answered()  # raises while a reader keeps the file busy
            self._must_erase = False

    def _save_interventions(self) -> None:
        if not (self._report and self._report.interventions):
            return
        with closing(InterventionStore(self._home)) as store:
            store.save(map(self._fit_to_keep, self._report.interventions))
        self._report.interventions = []

    def _fit_to_keep(self, intervention: Intervention) -> Intervention:
        # Capture is also off while the settings, and so the user's redaction patterns, cannot be read.
        if not (self._config.capture.enabled and (intervention.detail or intervention.before)):
            return replace(intervention, detail="", before="")
        secrets = family_of(self._home, intervention.session)
        secrets.read_logs()
        return intervention.masked(Redactor.from_config(self._config).remembering(secrets.memory))

    def _look(self) -> None:
        """Pass on what has changed in the store. Most of the time this is one cheap query."""
        if not self._report:
            return
        revision, is_watched = self._store.revision(), self._settings[0]
        if revision == self._revision and not (is_watched and time.monotonic() > self._looked_at + _WATCHER_POLL_S):
            return
        if not self._store.has_harness(self._report.pid):  # the file was deleted, and what is held must stay visible
            self._is_published = False
        orders = self._store.take_orders(self._report.pid)
        self._tell_settings()  # after the orders were taken, so that a `sync` vouches for all that came before it
        for id, order in orders.items():
            if order.text or order.answers:
                self._shown.add(id)
            self._tell("order", {"id": id, "order": self._with_verdict(order)})
        self._revision, self._looked_at, self._fault = revision, time.monotonic(), ""

    def _tell_settings(self, *, always: bool = False) -> None:
        is_watched, breakpoints = settings = self._store.is_watched(), self._breakpoints()
        if always or settings != self._settings:
            armed = [{"stage": Filter(each.filter).stage, "session": each.session} for each in breakpoints]
            self._tell("control", {"watched": is_watched, "breakpoints": armed})
            self._settings = settings

    def _with_verdict(self, order: Order) -> Order:
        if order.action != "edit" or not self._report:
            return order
        held = (call for each in _pending_in(self._report.runs) if each.id == order.pending for call in each.calls)
        call = next((call for call in held if call.id == order.call), None)
        return replace(
            order, verdict=call and self._matcher.verdict_on(replace(call, arguments=order.text), order.session)
        )

    def _leave(self) -> None:
        """Erase what was pending if the harness is dying. If only this worker is, a hold must stay visible."""
        if self._report and _pending_in(self._report.runs):
            deadline = time.monotonic() + _EXIT_S
            while is_running(self._report.pid) and time.monotonic() < deadline:
                time.sleep(_POLL_S)
            self._store.remove_ended()

    def _log_once(self, error: Exception) -> None:
        if str(error) != self._fault:
            self._fault = str(error)
            log.warning("Runs cannot be controlled. %s", error, exc_info=not isinstance(error, DshwError))


def _pending_in(runs: Iterable[Run]) -> list[Pending]:
    return [pending for run in runs for pending in run.pending]
