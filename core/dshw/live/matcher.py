"""Tries the breakpoints on a run, and finds what the guard's rules say of its calls. It records nothing."""

import math
import threading
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dshw.analysis.findings.loops.detector import LoopDetector
from dshw.guard.live.cache import get_or_create
from dshw.guard.live.loops import as_logged
from dshw.guard.rules import History, Rulebook, rules_path
from dshw.guard.rules.last_good import rules_in_force
from dshw.live.filters import Filter, Moment
from dshw.live.runs import GuardPreview, RunCall, Stage
from dshw.live.store import Breakpoint
from dshw.sessions.dsh import tools
from dshw.sessions.dsh.layout import LogFile, look_at
from dshw.sessions.logs import LogHome
from dshw.settings import Config

_compiled = lru_cache(maxsize=256)(Filter)


class _Question(Struct, frozen=True):
    stage: Stage
    lineage: tuple[str, ...]  # the session, and then its parents
    calls: tuple[RunCall, ...]
    workspace: str | None = None
    cwd: str | None = None
    prompt_id: str = ""
    elapsed_ms: int = 0


class _Place(Struct):
    """Where a session was when it was last asked about."""

    workspace: str | None = None
    cwd: str | None = None


class Matcher:
    """Threads may share it, and take turns."""

    def __init__(self, home: Path, config: Callable[[], Config]) -> None:
        self._home, self._config = home, config
        self._lock = threading.RLock()
        self._places: dict[object, _Place] = {}
        self._detectors: dict[object, LoopDetector] = {}
        self._fired: set[tuple[int, str]] = set()  # a breakpoint that fires once, and the family that it has held
        self._rules: tuple[LogFile, Rulebook] | None = None
        self._logs: LogHome | None = None

    def check(self, fields: dict[str, Any], breakpoints: Sequence[Breakpoint]) -> dict[str, object]:
        """Answer the bridge with the filter that matched, if any, and with what to show of each call."""
        question = msgspec.convert(fields, _Question)
        with self._lock:
            moments = self._moments(question)
            hits = [hit for each in breakpoints if (hit := self._hit(each, question, moments))]
        shown = [
            {"verdict": call.verdict, "failed": call.failed, "matched": any(index in found for _, found in hits)}
            for index, moment in enumerate(moments)
            if (call := moment.call)
        ]
        return {"breakpoint": hits[0][0] if hits else "", "calls": shown}

    def verdict_on(self, call: RunCall, session: str, history: History | None = None) -> GuardPreview | None:
        if not self._config().guard.enabled:
            return None
        with self._lock:
            file = look_at(str(rules_path()))
            if not self._rules or self._rules[0] != file:
                self._rules = file, rules_in_force()
            book, place = self._rules[1], get_or_create(self._places, session, _Place)
            if not book.watches(call.tool):
                return GuardPreview("allow")
            arguments = tools.parse_arguments(call.arguments) or {}
            found = book.check_call(call.tool, arguments, place.workspace, moved_to=place.cwd, history=history)
        return GuardPreview(found.decision, found.rule, found.reason)

    def _moments(self, question: _Question) -> list[Moment]:
        session = question.lineage[0]
        place = get_or_create(self._places, session, _Place)
        place.workspace, place.cwd = question.workspace, question.cwd
        cost_usd = cache(partial(self._cost_usd, question.lineage[-1]))
        now = Moment(cwd=question.cwd or question.workspace or "", elapsed_ms=question.elapsed_ms, cost_usd=cost_usd)
        history = History()  # one call of a step may write the script that the next runs
        moments = []
        for call in question.calls:
            looping, failed = False, call.failed
            if call.output is not None:
                result = as_logged(call.output, failed)
                failed = failed or tools.command_failure(call.tool, result) is not None
                detector = get_or_create(self._detectors, (session, question.prompt_id), LoopDetector)
                looping = detector.add_result(call.tool, call.arguments, result) is not None
            judged = replace(call, failed=failed, verdict=self.verdict_on(call, session, history))
            moments.append(replace(now, call=judged, looping=looping))
        return moments or [now]

    def _hit(
        self, breakpoint: Breakpoint, question: _Question, moments: Sequence[Moment]
    ) -> tuple[str, list[int]] | None:
        """Return a breakpoint's filter and the positions of the moments that it matches, if there are any."""
        filter, once = _compiled(breakpoint.filter), (breakpoint.id, question.lineage[-1])
        if filter.stage != question.stage or breakpoint.session not in (None, *question.lineage) or once in self._fired:
            return None
        found = [index for index, moment in enumerate(moments) if filter.matches(moment)]
        if found and filter.fires_once:
            self._fired.add(once)
        return (breakpoint.filter, found) if found else None

    def _cost_usd(self, session: str) -> float:
        """Return what a session and its subagents have cost. A cost that is unknown may be past any limit."""
        if not self._logs or self._logs.config is not self._config():
            self._logs = LogHome(self._home, config=self._config())
        spend = next((each.with_subagents for each in self._logs.logged_sessions() if each.id == session), None)
        if spend is None:  # it has no log before its first request
            return 0
        return math.inf if spend.usd is None else spend.usd
