"""Keeps the list of live runs current, reading only the logs that have changed."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from dshw.live.activity import Activity
from dshw.live.activity_reader import ActivityReader, last_activity
from dshw.live.attention import Agent, LiveRun, live_runs
from dshw.live.runs import Run
from dshw.live.seen import has_seen
from dshw.secrets.logs import find_log
from dshw.sessions.session import Session

# How far back to look for runs that ended on a question. One that is found stays for as long as the board does.
_RECENT_MS = 24 * 3600_000
_MOST_RECENT = 50


class Board:
    """Use it from one thread at a time."""

    def __init__(self, check_cancelled: Callable[[], None] = lambda: None) -> None:
        """`check_cancelled` is called often during a long read, and may raise to cancel."""
        self._check_cancelled = check_cancelled
        self._sessions: Sequence[Session] = ()
        self._controlled: Sequence[Run] = ()
        self._readers: dict[str, ActivityReader] = {}  # these three are by log
        self._read: dict[str, Agent] = {}
        self._asking: dict[str, Agent] = {}  # those that ended on a question which has not been seen
        self._stand_ins: dict[str, Session] = {}  # by id
        self._runs: list[LiveRun] = []

    def runs(self, sessions: Sequence[Session], now_ms: int, controlled: Sequence[Run] = ()) -> list[LiveRun]:
        """Return the live runs among `sessions`, which are newest first. While nothing changes, it is the same list.

        `controlled` is what attached harnesses say of their sessions.
        """
        changed = sessions is not self._sessions or controlled != self._controlled
        if changed:
            self._sessions, self._controlled = sessions, controlled
            self._read_logs(now_ms)
        unseen = {log: agent for log, agent in self._asking.items() if not has_seen(agent)}
        if changed or len(unseen) < len(self._asking):
            self._asking = unseen
            working = (agent for agent in self._read.values() if agent.is_working)
            self._runs = live_runs(sessions, [*working, *unseen.values()])
        return self._runs

    def _read_logs(self, now_ms: int) -> None:
        controls = {run.session: run for run in self._controlled}
        working, done = [], []
        for agent in [Agent(each, control=controls.pop(each.id, None)) for each in self._sessions]:
            if agent.is_working:
                working.append(agent)
            elif agent.session.status == "done" and agent.session.kind != "subagent":
                done.append(agent)
        working += self._unlisted(controls.values(), now_ms)
        recent = [agent for agent in done[:_MOST_RECENT] if now_ms - agent.session.updated_ms < _RECENT_MS]
        followed = [agent for agent in done if agent.session.log in self._asking]
        logs = [agent.session.log for agent in working]
        self._readers = {log: self._readers.get(log) or ActivityReader(log) for log in logs}
        self._read = {
            agent.session.log: replace(agent, activity=self._activity(agent))
            for agent in (*working, *recent, *followed)
        }
        self._asking = {
            log: agent for log, agent in self._read.items() if agent.activity.kind == "asked" and not agent.is_working
        }

    def _unlisted(self, runs: Iterable[Run], now_ms: int) -> list[Agent]:
        """Return the runs that the list lacks, such as a replay's, from their first hold or question to their end."""
        before, self._stand_ins, agents = self._stand_ins, {}, []
        for run in runs:
            if run.pending or (run.session in before and run.state != "idle"):
                log = find_log(Path(run.home), run.session)
                session = self._stand_ins[run.session] = Session(
                    id=run.session,
                    log=log.path if log else str(Path(run.home, run.session, "session.jsonl")),
                    status="running",
                    created_ms=before[run.session].created_ms if run.session in before else now_ms,
                    updated_ms=now_ms,
                )
                agents.append(Agent(session, control=run))
        return agents

    def _activity(self, agent: Agent) -> Activity:
        session, known = agent.session, self._read.get(agent.session.log)
        if known and known.session == session:
            # The harness says that a question has been answered a moment before its log does.
            is_answered = known.pending and not agent.pending and known.activity.kind in ("approval", "question")
            return replace(known.activity, kind="tool") if is_answered else known.activity
        self._check_cancelled()
        reader = self._readers.get(session.log)
        return reader.read(self._check_cancelled) if reader else last_activity(session.log)
