"""The live runs of a home, and which of them need the user. A run is a session with its subagents."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, get_args

from msgspec import Struct

from dshw.live.activity import Activity, Todos
from dshw.live.runs import Pending, Run
from dshw.sessions.session import Session

RunState = Literal["waiting", "paused", "looping", "running"]
STATES: tuple[RunState, ...] = get_args(RunState)  # the most urgent first


def is_breakpoint(pending: Pending | None) -> bool:
    """Whether this is a hold that the user did not ask for just now: one matched, or they could not be checked."""
    return pending is not None and pending.is_hold and bool(pending.breakpoint or pending.reason)


class Agent(Struct, frozen=True):
    """One session of a run, with what its log says that it is doing and, if it is attached, what its harness says."""

    session: Session
    activity: Activity = Activity()
    control: Run | None = None

    @property
    def pending(self) -> Pending | None:
        """The oldest thing that it waits for, if that can be answered from here."""
        return self.control.pending[0] if self.control and self.control.pending else None

    @property
    def state(self) -> RunState:
        if self.pending:
            return "paused" if self.pending.is_hold else "waiting"
        kind = self.activity.kind
        if kind in ("approval", "question", "asked") or (kind == "unknown" and self.session.status == "waiting"):
            return "waiting"
        if self.control and self.control.state == "paused":
            return "paused"
        return "looping" if self.activity.looping else "running"

    @property
    def since_ms(self) -> int:
        return self.pending.since_ms if self.pending else self.activity.since_ms or self.session.updated_ms

    @property
    def is_working(self) -> bool:
        """Whether its turn is open. A harness knows that even where a long silence makes the log look abandoned."""
        return self.session.is_live or (self.control is not None and self.control.state != "idle")

    @property
    def urgency(self) -> tuple[int, bool, int]:
        """Sorts the agent that most needs the user first."""
        return STATES.index(self.state), self.pending is None, 0 if self.state == "running" else self.since_ms


class LiveRun(Struct, frozen=True):
    session: Session  # at the top; it may be over while a subagent goes on in the background
    agents: tuple[Agent, ...]  # those that are live, the oldest first

    @property
    def foremost(self) -> Agent:
        """The agent that has needed the user longest, or else the oldest."""
        return min(self.agents, key=lambda agent: agent.urgency)

    @property
    def state(self) -> RunState:
        return self.foremost.state

    @property
    def todos(self) -> Todos | None:
        return next(filter(None, (agent.activity.todos for agent in self.agents)), None)

    def part_from(self, session: Session) -> "LiveRun | None":
        """Return the run if `session` is its top, or the part from a subagent down, or else None."""
        if session.id == self.session.id:
            return self
        agents: list[Agent] = []
        for agent in self.agents:  # a parent is older than its subagents
            if session.id in (agent.session.id, agent.session.parent) or any(
                agent.session.parent == other.session.id for other in agents
            ):
                agents.append(agent)
        return LiveRun(session, tuple(agents)) if agents and session.kind == "subagent" else None


def live_runs(sessions: Sequence[Session], agents: Iterable[Agent] | None = None) -> list[LiveRun]:
    """Gather agents into runs, in the order that those were created, which nothing that they do can change.

    Without `agents`, the runs are those that the listing shows by itself.
    """
    agents = [Agent(session) for session in sessions if session.is_live] if agents is None else list(agents)
    by_id = {session.id: session for session in sessions} if agents else {}
    members: dict[str, list[Agent]] = defaultdict(list)
    tops: dict[str, Session] = {}
    for agent in sorted(agents, key=lambda agent: _by_age(agent.session)):
        top = top_of(agent.session, by_id)
        tops[top.log] = top
        members[top.log].append(agent)
    return [LiveRun(top, tuple(members[top.log])) for top in sorted(tops.values(), key=_by_age)]


def top_of(session: Session, by_id: Mapping[str, Session]) -> Session:
    """Return the session that a subagent works for, through any depth. Any other session is its own."""
    passed = {session.id}
    while session.kind == "subagent" and (parent := by_id.get(session.parent or "")) and parent.id not in passed:
        session = parent
        passed.add(session.id)
    return session


def _by_age(session: Session) -> tuple[int, str]:
    return session.created_ms, session.log


def counts(runs: Iterable[LiveRun]) -> dict[RunState, int]:
    """Return the number of runs in each state that has any, the most urgent first."""
    counted = Counter(run.state for run in runs)
    return {state: counted[state] for state in STATES if counted[state]}


def needing_the_user(runs: Sequence[LiveRun]) -> list[LiveRun]:
    """Return the runs that stand still, the one that has waited longest first, and then those that loop."""
    standing = sorted(
        (run for run in runs if run.state in ("waiting", "paused")), key=lambda run: run.foremost.since_ms
    )
    return standing + [run for run in runs if run.state == "looping"]
