"""Calls that the guard stopped, and calls that ran without being checked."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from dshw.analysis.findings.detector import Detector, RunState
from dshw.analysis.findings.finding import Finding, Severity, quoted
from dshw.base.errors import Problem, problem
from dshw.guard.session_decisions import SessionDecisions
from dshw.sessions import events as ev
from dshw.sessions.dsh import tools
from dshw.sessions.span_refs import SpanRef

_Place = tuple[int | None, int | None, str | None]  # turn, step and call id: some providers use an id in every step

_SIGNATURE = re.compile(r"\(dshw (?:rule|check|fallback:) \S")  # in what the guard tells the agent
_REFUSED, _UNANSWERED, _CANCELLED = "The user refused", "nobody can give it", "the question was cancelled"
_STOPS = {
    "denied": "The guard stopped {tool}: {detail}",
    "unanswered": "The guard stopped {tool}, since nobody could approve it: {detail}",
    "rejected": "The guard asked about {tool}, and the user refused: {detail}",
}
_RELAYS = ("code", "orchestrate", "subagent")  # they pass on the error of a call inside them, which is no second stop
_CALLS_SHOWN = 5


class GuardDetector(Detector):
    """Reads the guard's store, and the log for calls that the store lacks, as with a log from another machine."""

    def _start_over(self) -> None:
        self._stored = SessionDecisions()
        self._turn: int | None = None
        self._step: int | None = None
        self._open: dict[str, ev.ToolCall] = {}
        self._seqs: dict[_Place, int] = {}
        self._latest: dict[str | None, _Place] = {}  # by call id
        self._logged: dict[_Place, tuple[str, str, str]] = {}  # stopped calls: the tool, its gist and the error

    def add(self, events: list[ev.Event]) -> None:
        for event in events:
            if type(event) is ev.Answer:
                self._turn, self._step = event.turn, event.step
            elif type(event) is ev.ToolCall:
                self._open[event.call_id] = event
                self._latest[event.call_id] = place = self._turn, self._step, event.call_id
                self._seqs[place] = event.seq
            elif type(event) is ev.ToolResult and (call := self._open.pop(event.call_id, None)):
                if event.is_error and _SIGNATURE.search(event.text) and tools.kind_of(call.name, {}) not in _RELAYS:
                    stopped = call.name, tools.gist(call.arguments, call.name), event.text
                    self._logged[self._turn, self._step, call.call_id] = stopped
            elif type(event) is ev.ForkPoint:
                self._start_over()

    def read_store(self, home: Path, session: str) -> Problem | None:
        self._stored = self._stored.refreshed(home, session)
        if fault := self._stored.fault:
            return problem(fault.code, "What the guard did is unknown. {why}", why=fault)
        return None

    def findings(self, run: RunState) -> Iterator[Finding]:
        yield from self._stopped()
        yield from self._unguarded()

    def _place(self, turn: int | None, step: int | None, call_id: str | None) -> _Place:
        """A decision may have no step. The latest call with its id then stands for it."""
        return (turn, step, call_id) if step is not None else self._latest.get(call_id, (turn, step, call_id))

    def _stopped(self) -> Iterator[Finding]:
        seen: set[_Place] = set()
        # Where both a rule and the model had their say, the denial counts.
        for decision in sorted(self._stored.decisions, key=lambda each: each.action != "deny"):
            place = self._place(decision.turn, decision.step, decision.call_id)
            how = "denied" if decision.action == "deny" else decision.outcome if decision.ran is False else None
            if how in _STOPS and place not in seen:
                seen.add(place)
                detail = self._logged[place][1] if place in self._logged and not decision.subject else decision.subject
                why = decision.reason or ""
                evidence = problem("rule", "Rule {rule}: {why}", rule=decision.rule or "guard.on_error", why=why)
                yield self._stop(place, how, decision.tool, detail, evidence)
        for place, (tool, detail, error) in self._logged.items():
            if place not in seen and _CANCELLED not in error:
                how = "rejected" if _REFUSED in error else "unanswered" if _UNANSWERED in error else "denied"
                yield self._stop(place, how, tool, detail, quoted(error))

    def _stop(self, place: _Place, how: str, tool: str, detail: str, evidence: Problem) -> Finding:
        severity: Severity = "medium" if how == "rejected" else "high"  # the user knows of what they refused
        said = problem(how, _STOPS[how], tool=tool, detail=detail or "?")
        span_ref = SpanRef("", *place, ("tool",))
        return Finding("guard_stopped", severity, self._seqs.get(place, 0), said, span_ref, evidence=(evidence,))

    def _unguarded(self) -> Iterator[Finding]:
        """Return one finding for each reason, since an outage lets many calls through."""
        by_reason = defaultdict(list)
        for decision in self._stored.decisions:
            if decision.action == "unguarded":
                by_reason[str(decision.reason)].append(decision)
        for decisions in by_reason.values():
            first, count = decisions[0], len(decisions)
            template = "{count} calls ran without the guard's check."
            said = problem("unguarded", template if count > 1 else "A call ran without the guard's check.", count=count)
            calls = [quoted(f"{each.tool} {each.subject}") for each in decisions[:_CALLS_SHOWN]]
            evidence = (*filter(None, [first.reason]), *calls)
            place = self._place(first.turn, first.step, first.call_id)
            span_ref = SpanRef("", *place, ("tool",))
            yield Finding("unguarded_call", "high", self._seqs.get(place, 0), said, span_ref, evidence=evidence)
