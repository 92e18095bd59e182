"""Decides when to tell the user of a run, and hands a notice to the user's own command."""

import os
import subprocess
from collections.abc import Iterator, Sequence

from msgspec import Struct

from dshw.base import jsontext
from dshw.base.errors import DshwError, reason
from dshw.base.paths import expand_user
from dshw.base.programs import find_program
from dshw.base.text import one_line
from dshw.live.attention import Agent, LiveRun, is_breakpoint
from dshw.redaction import Redactor
from dshw.redaction.known_secrets import secret_store
from dshw.sessions.session import Session
from dshw.settings import Config
from dshw.settings.notify import NoticeKind

_COMMAND_TIMEOUT_S = 10


class Notice(Struct, frozen=True):
    kind: NoticeKind
    session: Session  # at the top of the run
    agent: Agent | None = None  # the one that needs the user


class Noticer:
    """Compares each state of a home with the one before. What was already so in the first state is no news."""

    def __init__(self) -> None:
        self._needs: dict[tuple[str, NoticeKind], Agent] = {}  # by session id
        self._looped_in: dict[str, int] = {}  # the turn, by session id
        self._turns: dict[str, int] | None = None  # by id, the turns of each run that is over; -1 for a live one

    def notices(self, sessions: Sequence[Session], runs: Sequence[LiveRun]) -> list[Notice]:
        is_first = self._turns is None
        found = [*self._new_needs(runs), *self._new_loops(runs), *self._endings(sessions, runs)]
        return [] if is_first else found

    def _new_needs(self, runs: Sequence[LiveRun]) -> Iterator[Notice]:
        before, self._needs = self._needs, {}
        for run in runs:
            for agent in run.agents:
                if agent.state == "waiting" or is_breakpoint(agent.pending):
                    kind: NoticeKind = "waiting" if agent.state == "waiting" else "paused"
                    key = agent.session.id, kind
                    self._needs[key] = agent
                    if key not in before or _waits_anew(before[key], agent):
                        yield Notice(kind, run.session, agent)

    def _new_loops(self, runs: Sequence[LiveRun]) -> Iterator[Notice]:
        """A loop may break off and go on again, so each turn is told of once."""
        for run in runs:
            for agent in run.agents:
                if agent.state == "looping" and self._looped_in.get(agent.session.id) != agent.session.turns:
                    self._looped_in[agent.session.id] = agent.session.turns
                    yield Notice("looping", run.session, agent)

    def _endings(self, sessions: Sequence[Session], runs: Sequence[LiveRun]) -> Iterator[Notice]:
        """A run that ends on a question is told of as waiting. A turn may begin and end between two states."""
        unknown = {session.id for session in sessions if session.shown_status == "unknown"}
        not_over = unknown | {run.session.id for run in runs}
        working = unknown | {run.session.id for run in runs if any(agent.is_working for agent in run.agents)}
        tops = [session for session in sessions if session.kind != "subagent"]
        before, self._turns = self._turns or {}, {each.id: -1 if each.id in working else each.turns for each in tops}
        for session in tops:
            if session.id not in not_over and before.get(session.id, session.turns) < session.turns:
                yield Notice("ended", session)


def _waits_anew(before: Agent, now: Agent) -> bool:
    """The log and the harness tell of one wait at different moments, so only times from one source are compared."""
    return (before.pending is None) == (now.pending is None) and before.since_ms != now.since_ms


def without_secrets(text: str, session: str, config: Config) -> str:
    """Prepare a notice's text to leave dshw. A desktop keeps its notifications, and a command may post them."""
    secrets = secret_store()
    redactor = Redactor.from_config(config).remembering(secrets.memory(*secrets.family(session)))
    return one_line(redactor.cut(text), 400)


def run_command(command: Sequence[str], notice: Notice, title: str, message: str) -> None:
    """Run `notify.command`, and wait for it. The texts reach it only as variables and on its input."""
    name = command[0]
    if (program := find_program(expand_user(name))) is None:
        raise DshwError(
            "no_program", "There is no program {name}. Set {variable}.", name=name, variable="notify.command"
        )
    fields = {"event": notice.kind, "session": one_line(notice.session.id), "title": title, "message": message}
    try:
        done = subprocess.run(
            [program, *command[1:]],
            input=jsontext.dumps(fields) + b"\n",
            env=os.environ | {f"DSHW_{field.upper()}": value for field, value in fields.items()},
            cwd=expand_user("~"),  # never a workspace, from which an interpreter would import
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_COMMAND_TIMEOUT_S,
        )
    except subprocess.TimeoutExpired as error:
        raise DshwError(
            "notify_failed", "notify.command was stopped after {seconds} s.", seconds=_COMMAND_TIMEOUT_S
        ) from error
    except (OSError, ValueError) as error:
        raise DshwError("cannot_start", "Cannot start {name}: {why}", name=name, why=reason(error)) from error
    if done.returncode:
        raise DshwError("notify_failed", "notify.command exited with {status}.", status=done.returncode)
