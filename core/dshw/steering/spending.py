"""What the judge spent on each session: in the loop, and when the agent asked it. No log holds this."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from dshw.base.errors import DshwError
from dshw.base.paths import data_dir
from dshw.pricing import ledger
from dshw.pricing.ledger import Charge
from dshw.sessions.session import Session

_PROVIDER = "judge"  # its stores name only the model


def with_judge_spend(home: Path, sessions: Iterable[Session]) -> list[Session]:
    """A store that cannot be read leaves the agent's own figures standing. `dshw judge replay` names the fault."""
    try:
        charges = judge_charges(home)
    except DshwError:
        charges = {}
    return [replace(each, judge_charges=charges[each.id]) if each.id in charges else each for each in sessions]


def judge_charges(home: Path, session: str | None = None) -> dict[str, tuple[Charge, ...]]:
    """By session. Where the judge has never been used, this imports nothing."""
    if not any((data_dir() / name).exists() for name in ("judge.sqlite", "steering.sqlite")):
        return {}
    from dshw.judge.store import JudgeStore
    from dshw.steering.ledger import Ledger

    spent: dict[str, ledger.Ledger] = defaultdict(ledger.Ledger)
    with closing(Ledger(home)) as cycles, closing(JudgeStore()) as verdicts:
        for cycle in cycles.cycles(session):
            for model, spend in cycle.spent.items():
                spent[cycle.session].add(cycle.time_ms, model, "answers", spend, _PROVIDER)
        for verdict in verdicts.asked_by_agents(session):
            origin = verdict.origin
            if origin.session and origin.home and os.path.realpath(origin.home) == os.path.realpath(home):
                for call in (call for call in verdict.calls if call.spend.requests):
                    spent[origin.session].add(verdict.created_ms, call.judge, "answers", call.spend, _PROVIDER)
    return {id: each.charges for id, each in spent.items()}
