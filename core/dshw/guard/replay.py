"""Runs the rules over the tool calls in session logs, to show what they would have stopped."""

import re
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from dshw.base.errors import Problem
from dshw.guard.rules import History, Rulebook, RuleVerdict
from dshw.guard.rules.agent_files import AgentFiles
from dshw.sessions import events as ev
from dshw.sessions import problems as faults
from dshw.sessions.dsh.reader import LogReader
from dshw.sessions.dsh.tools import parse_arguments
from dshw.sessions.session import Session

_USER_FOLDER = re.compile(r"(?:/home|/Users|[A-Za-z]:[/\\]Users)[/\\][^/\\]+")


class Stop(Struct, frozen=True):
    call_id: str
    seq: int
    turn: int | None
    step: int | None
    tool: str
    verdict: RuleVerdict


class CheckedSession(Struct):
    """The result of checking one session's calls. Calls that a fork copied count for its parent."""

    session: Session
    checked: int = 0
    stops: list[Stop] = []
    problem: Problem | None = None  # why some of its calls may be missing


def replay(session: Session, book: Rulebook) -> CheckedSession:
    found = CheckedSession(session)
    if session.status == "unreadable":
        found.problem = session.problems[0]
        return found
    # The log may come from another machine, so the workspace is the better guide to the home.
    home = folder[0] if (folder := _USER_FOLDER.match(session.cwd or "")) else None
    history = History(AgentFiles(reads_disk=False))  # today's files are not those of the run
    turn = step = None
    for event in _events(session):
        if isinstance(event, ev.ForkPoint):
            found = CheckedSession(session)
        elif isinstance(event, ev.Damage) and event.problem.code in (*faults.GAPS, "bad_field", "unreadable_file"):
            found.problem = found.problem or event.problem
        elif isinstance(event, ev.StepStart):
            turn, step = event.turn, event.step
        elif isinstance(event, ev.ToolCall) and book.watches(event.name):
            found.checked += 1
            arguments = parse_arguments(event.arguments) or {}
            verdict = book.check_call(event.name, arguments, session.cwd or "/", home, history=history)
            if verdict.decision != "allow":
                found.stops.append(Stop(event.call_id, event.seq, turn, step, event.name, verdict))
    return found


def replay_record(replayed: list[CheckedSession]) -> dict[str, object]:
    stops = [
        {"session": each.session.id, **msgspec.structs.asdict(stop), **msgspec.structs.asdict(stop.verdict)}
        for each in replayed
        for stop in each.stops
    ]
    return {
        "sessions": len(replayed),
        "checked": sum(each.checked for each in replayed),
        "stops": [{name: value for name, value in stop.items() if name != "verdict"} for stop in stops],
        "problems": [{"session": each.session.id, **each.problem.to_json()} for each in replayed if each.problem],
    }


def _events(session: Session) -> Iterator[ev.Event]:
    try:
        for events in LogReader(Path(session.log)).read():
            yield from events
    except OSError as error:  # it was there a moment ago
        yield ev.Damage("", 0, 0, 0, faults.unreadable_file(error))
