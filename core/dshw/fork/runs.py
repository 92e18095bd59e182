"""Follows the forks of a rerun as they go, and sets their first moves beside the original's."""

from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from msgspec import Struct

from dshw.analysis.compare.steps import ComparedStep, Steps
from dshw.fork.paths import Relocation
from dshw.fork.plan import Plan
from dshw.sessions import events as ev
from dshw.sessions.dsh import tools
from dshw.sessions.logs import LogHome
from dshw.sessions.session import Session

Move = tuple[tuple[str, str], ...]
"""What the model chose to do in one reply: each call's tool and gist. A reply in words alone has none."""


class ForkRun(Struct, frozen=True):
    """A fork, as far as it has got."""

    session: Session
    steps: list[ComparedStep]  # its own prompts, and the steps that have been answered
    first_move: Move | None  # None until the model has answered
    failure: str | None  # why its turn failed


class RunFollower:
    def __init__(self, home: LogHome, plan: Plan, fork: Session) -> None:
        self._cwd, self._served = fork.cwd, int(bool(plan.edits.arguments))
        self.start_over()
        self._watch = home.watch(fork.folder, self, spans=False)

    def start_over(self) -> None:
        self._steps = Steps(self._cwd)
        self._moves: list[Move] = []
        self._failure: str | None = None

    def add(self, events: list[ev.Event]) -> None:
        for event in events:
            if type(event) is ev.ForkPoint:
                self.start_over()
            elif type(event) is ev.Answer:
                self._moves.append(_move(event.blocks, self._cwd))
            elif type(event) is ev.TurnEnd:
                self._failure = event.failure.message if event.failure else None
            self._steps.add([event])

    def read(self) -> ForkRun:
        """Return a state that later reads do not change."""
        session = self._watch.read()
        steps = [deepcopy(step) for step in self._steps.steps if step.text or step.acts]
        return ForkRun(session, steps, next(iter(self._moves[self._served :]), None), self._failure)


def original_move(plan: Plan) -> Move | None:
    """Return what the original did when it was asked what a fork is first asked."""
    reply = plan.site.replies.get(plan.first_asked)
    return None if reply is None else _move(reply, plan.site.session.cwd)


def tally(runs: Sequence[ForkRun]) -> list[tuple[Move, int]]:
    """Return each first move with the number of runs that made it, the commonest first."""
    return Counter(run.first_move for run in runs if run.first_move is not None).most_common()


def run_record(plan: Plan, run: ForkRun) -> dict[str, Any]:
    """Return what `dshw fork --run --json` adds to a session. Scripts depend on these names."""
    session, move, original = run.session, run.first_move, original_move(plan)
    return {
        "status": session.status,
        "error": run.failure,
        "steps": session.steps,
        "cost_usd": session.cost_usd,
        "first_move": None if move is None else [{"tool": tool, "detail": gist} for tool, gist in move],
        "as_original": None if move is None or original is None else move == original,
    }


def _move(blocks: list[ev.Block], cwd: str | None) -> Move:
    as_relative = Relocation(cwd or "", ".")
    return tuple(
        (call.name, _gist(call.name, as_relative.value(call.arguments))) for call in blocks if call.type == "tool-call"
    )


def _gist(tool: str, arguments: str) -> str:
    """A file is the same file whether the model named it by its whole path or not."""
    gist = tools.gist(arguments, tool)
    return gist if tool in tools.SHELLS else gist.removeprefix("./")
