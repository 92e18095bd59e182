"""The runs that are going on, one row for each session, as `dshw live list` gives them."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from dshw.live.activity import Activity
from dshw.live.activity_reader import ActivityReader
from dshw.live.attention import Agent
from dshw.live.runs import Pending, Run
from dshw.sessions.session import Session


class ListedRun(Struct, frozen=True):
    session: str
    state: Literal["running", "paused", "waiting"]
    activity: str  # what its log says that it is doing, in one line
    pending: Pending | None  # the oldest thing that it waits for
    parent: str | None  # of a subagent
    attached: bool  # it can be controlled
    looping: bool = False


def list_runs(sessions: Sequence[Session], controlled: Sequence[Run]) -> list[ListedRun]:
    """Join what the logs say with what attached harnesses say, oldest first. A replay is known only to its harness."""
    unlogged = {run.session: run for run in controlled}
    listed = []
    for session in sorted(sessions, key=lambda session: session.created_ms):
        run = unlogged.pop(session.id, None)
        if run.state != "idle" if run else session.is_live:  # a harness knows sooner than its log
            agent = Agent(session, ActivityReader(session.log).read(), run)
            state = "running" if agent.state == "looping" else agent.state
            if run and run.state != "idle":
                state = run.state
            parent = session.parent if session.kind == "subagent" else None
            words, looping = _in_words(agent.activity), agent.activity.looping
            listed.append(ListedRun(session.id, state, words, agent.pending, parent, run is not None, looping))
    for run in unlogged.values():
        if run.state != "idle":
            listed.append(ListedRun(run.session, run.state, "", next(iter(run.pending), None), run.parent, True))
    return listed


def _in_words(activity: Activity) -> str:
    return " ".join(filter(None, ("" if activity.kind == "tool" else activity.kind, activity.tool, activity.summary)))
