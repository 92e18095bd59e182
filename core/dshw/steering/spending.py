"""What the judge spent: on each session, in the loop or asked by the agent, and on runs started by hand.

No log holds this.
"""

import os
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from dshw.base.paths import data_dir
from dshw.pricing import charges as ledger
from dshw.pricing.charges import Charge

if TYPE_CHECKING:
    from dshw.judge.verdict import Verdict

_PROVIDER = "judge"  # its stores name only the model


def judge_charges(home: Path, session: str | None = None) -> dict[str, tuple[Charge, ...]]:
    """Return the charges by session id."""
    if not any((data_dir() / name).exists() for name in ("judge.sqlite", "steering.sqlite")):
        return {}
    # Every listing comes here, and these are slow to import where the judge has never been used.
    from dshw.judge.store import JudgeStore  # noqa: PLC0415
    from dshw.steering.store import ReviewStore  # noqa: PLC0415

    spent: dict[str, ledger.ChargeTotals] = defaultdict(ledger.ChargeTotals)
    with closing(ReviewStore(home)) as reviews, closing(JudgeStore()) as verdicts:
        for review in reviews.reviews(session):
            for model, spend in review.spent.items():
                spent[review.session].add(review.time_ms, model, "answers", spend, _PROVIDER)
        for verdict in verdicts.asked_by_agents(session):
            origin = verdict.origin
            if origin.session and origin.home and _is_same(origin.home, home):
                _add(spent[origin.session], verdict)
    return {id: each.charges for id, each in spent.items() if each.charges}


def manual_judge_charges(home: Path) -> tuple[Charge, ...]:
    """Return the spend of the runs that a person started. An evaluation names no home, so it counts in each."""
    if not (data_dir() / "judge.sqlite").exists():
        return ()
    from dshw.judge.store import JudgeStore  # noqa: PLC0415  # as above

    spent = ledger.ChargeTotals()
    with closing(JudgeStore()) as verdicts:
        for verdict in verdicts.asked_by_people():
            if not verdict.origin.home or _is_same(verdict.origin.home, home):
                _add(spent, verdict)
    return spent.charges


def _add(spent: ledger.ChargeTotals, verdict: "Verdict") -> None:
    for call in verdict.calls:
        if call.spend.requests:
            spent.add(verdict.created_ms, call.judge, "answers", call.spend, _PROVIDER)


def _is_same(recorded: str, home: Path) -> bool:
    return os.path.realpath(recorded) == os.path.realpath(home)
