"""Looks at stored verdicts again, with no model call."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from dshw.base.errors import DshwError
from dshw.judge import outcomes
from dshw.judge.outcomes import Shortfall
from dshw.judge.prompts import score_tags
from dshw.judge.replies import read_scores
from dshw.judge.store import MOST_IN_FULL, JudgeStore
from dshw.judge.verdict import Verdict

USUAL_THRESHOLDS = (0.5, 0.65, 0.8, 0.9)
_SAME = 1e-9


class AtThreshold(Struct, frozen=True):
    threshold: float
    accepted: int
    rejected: dict[Shortfall, int]  # by the first reason that applies
    changed: list[str]  # the verdicts that went the other way when they were made


class Drift(Struct, frozen=True):
    """A stored reply that today's parser reads differently. No scores means unreadable."""

    verdict: str
    judge: str
    stored: list[float]
    reread: list[float]


class Replay(Struct, frozen=True):
    verdicts: int
    thresholds: list[AtThreshold]
    replies: int
    drift: list[Drift]


class VerdictFilter(Struct, frozen=True):
    """Selects stored verdicts. A field that is None matches every verdict."""

    judge: str | None = None
    rubric: str | None = None  # its name
    repeats: int | None = None

    def matches(self, verdict: Verdict) -> bool:
        case = verdict.case
        return (
            self.judge in (None, *verdict.judges)
            and self.rubric in (None, (case.pass_rubric or case.rubric).name)
            and self.repeats in (None, case.repeats)
        )


def replay(store: JudgeStore, thresholds: Sequence[float], only: VerdictFilter | None = None) -> Replay:
    briefs = list(filter((only or VerdictFilter()).matches, store.briefs(evals=True)))
    tested = [verdict for verdict in briefs if verdict.case.baseline is not None and verdict.status != "cancelled"]
    replies, drift = 0, []
    for brief in briefs[:MOST_IN_FULL]:
        for reading in _reread(store.load(brief.id)):
            replies += 1
            gaps = [abs(then - now) for then, now in zip(reading.stored, reading.reread, strict=False)]
            if len(reading.stored) != len(reading.reread) or any(gap > _SAME for gap in gaps):
                drift.append(reading)
    return Replay(len(briefs), [_decide_again(tested, threshold) for threshold in thresholds], replies, drift)


def _decide_again(verdicts: Sequence[Verdict], threshold: float) -> AtThreshold:
    rejected: Counter[Shortfall] = Counter()
    changed = []
    for verdict in verdicts:
        if (then := outcomes.acceptance(verdict)) and (now := outcomes.acceptance(verdict, threshold)):
            rejected.update(now.shortfalls[:1])
            if now.accepted != then.accepted:
                changed.append(verdict.id)
    return AtThreshold(threshold, len(verdicts) - rejected.total(), dict(rejected), changed)


def _reread(verdict: Verdict) -> list[Drift]:
    readings = []
    for call in verdict.calls:
        if call.job and call.reply:
            try:
                scores = read_scores(call.reply, score_tags(verdict.case), verdict.case.scale)
            except DshwError:
                scores = ()
            stored, reread = ([score.value for score in each] for each in (call.scores, scores))
            readings.append(Drift(verdict.id, call.judge, stored, reread))
    return readings
