"""Runs the judges over labelled pairs, to learn whether they deserve trust."""

import asyncio
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from dshw.base.errors import DshwError, Problem
from dshw.base.files import read_text
from dshw.base.jsonfile import parse_json, parse_line
from dshw.base.limits import MIB
from dshw.judge import outcomes
from dshw.judge.cases import CaseBuilder
from dshw.judge.engine import Engine
from dshw.judge.judges import Judge
from dshw.judge.outcomes import Winner
from dshw.judge.verdict import Candidate, Case, NoVerdictError, Origin, Verdict
from dshw.pricing.usage import Spend

_FILE_BYTES = 256 * MIB
_FIELDS = {"task": "input", "a": "output_1", "b": "output_2"}  # ours, and LLMBar's
_LABELS: dict[str, Winner] = {"a": "a", "1": "a", "b": "b", "2": "b"}
_FAILURES_TO_GIVE_UP = 5  # if the first of all fail, the fault is not in the pairs
_Z_95 = 1.959964


class LabelledPair(Struct, frozen=True):
    id: str
    case: Case
    better: Winner
    longer: Winner


class PairCounts(Struct, frozen=True):
    """How many pairs a judge or a baseline got right, tied, got wrong or failed on."""

    right: int = 0
    tie: int = 0
    wrong: int = 0
    error: int = 0

    @property
    def total(self) -> int:
        return self.right + self.tie + self.wrong + self.error

    @property
    def accuracy(self) -> float:
        """The share of right answers, counting ties and errors as not right."""
        return self.right / self.total

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% Wilson interval of the accuracy."""
        spread = _Z_95 * math.sqrt(self.right * (1 - self.accuracy) + _Z_95**2 / 4)
        low, high = ((self.right + _Z_95**2 / 2 + side * spread) / (self.total + _Z_95**2) for side in (-1, 1))
        return max(0, low), min(1, high)


class Evaluation(Struct, frozen=True):
    judge: PairCounts
    baselines: dict[str, PairCounts]  # rules that need no model
    first_slot_share: float | None  # of the calls that preferred a slot; 0.5 is no bias
    both_orders_share: float | None  # of the verdicts, those that were the same in both orders
    spend: Spend
    failures: list[tuple[str, Problem]]  # with the id of the pair, which a file may repeat


def read_pairs(path: Path, builder: CaseBuilder) -> list[LabelledPair]:
    """JSON lines, or one JSON array, of `task`, `a`, `b` and `label`. A bad pair stops it before anything is spent."""
    pairs = []
    for place, record in _records(path):
        try:
            pairs.append(_pair(record, place, builder))
        except DshwError as error:
            said = "{path}, {place}: {why}"
            raise DshwError("bad_pairs", said, path=str(path), place=place, why=error.problem) from error
    if not pairs:
        raise DshwError("bad_pairs", "{path} holds no pairs.", path=str(path))
    return pairs


def _records(path: Path) -> Iterator[tuple[str, object]]:
    text = read_text(path, _FILE_BYTES)
    if text.lstrip().startswith("["):
        yield from ((f"pair {number}", record) for number, record in enumerate(parse_json(text, path), 1))
        return
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield f"line {number}", parse_line(line, object, f"{path}:{number}", "bad_pairs")


def _pair(record: Any, place: str, builder: CaseBuilder) -> LabelledPair:
    fields = record if isinstance(record, dict) else {}
    task, a, b = texts = [fields.get(name, fields.get(alias)) for name, alias in _FIELDS.items()]
    if not (isinstance(task, str) and isinstance(a, str) and isinstance(b, str)):
        name = next(name for name, text in zip(_FIELDS, texts, strict=True) if not isinstance(text, str))
        raise DshwError("bad_pairs", "{name!r} must be there, and be text.", name=name)
    if not (better := _LABELS.get(str(fields.get("label")).strip().lower().removesuffix(".0"))):
        raise DshwError("bad_pairs", "'label' must be a, b, 1 or 2, not {label}.", label=repr(fields.get("label")))
    case = builder.answers("compare", task, [Candidate("a", a), Candidate("b", b)])
    return LabelledPair(str(fields.get("id", place)), case, better, outcomes.winner_of((len(a), len(b))))


def sample(pairs: Sequence[LabelledPair], limit: int | None) -> list[LabelledPair]:
    """Return up to `limit` pairs, spread evenly over all of them."""
    count = min(limit or len(pairs), len(pairs))
    return [pairs[index * len(pairs) // count] for index in range(count)]


def plans(pairs: Sequence[LabelledPair], engine: Engine, judges: Sequence[Judge]) -> list[Verdict]:
    return [engine.plan(pair.case, judges, Origin("eval")) for pair in pairs]


async def evaluate(
    pairs: Sequence[LabelledPair], engine: Engine, judges: Sequence[Judge], on_progress: Callable[[int], None]
) -> Evaluation:
    verdicts: dict[int, Verdict] = {}
    waiting = iter(enumerate(plans(pairs, engine, judges)))

    def only_failures() -> list[Verdict]:
        """Empty once the judge has scored a pair. Identical answers tie unasked, and so show nothing."""
        if any(verdict.planned and not verdict.problem for verdict in verdicts.values()):
            return []
        return [verdicts[at] for at in sorted(verdicts) if verdicts[at].planned]

    async def work() -> None:
        for at, plan in waiting:
            try:
                verdicts[at] = await engine.decide(plan, judges)
            except NoVerdictError as error:
                verdicts[at] = error.verdict
            on_progress(len(verdicts))
            if len(only_failures()) >= _FAILURES_TO_GIVE_UP:
                return

    await asyncio.gather(*(work() for _ in range(engine.config.judge.concurrency)))
    if (failed := only_failures()) and (cause := failed[0].problem):
        raise NoVerdictError(failed[0], cause, sum((verdict.spend for verdict in failed), Spend()))
    return _summed(pairs, [verdicts[at] for at in range(len(pairs))])


def _summed(pairs: Sequence[LabelledPair], verdicts: Sequence[Verdict]) -> Evaluation:
    results = [outcomes.comparison(verdict) for verdict in verdicts]
    scored = (call.scores for verdict in verdicts for call in verdict.calls if call.scores)
    slots = Counter(outcomes.winner_of((first.value, second.value)) for first, second in scored)
    held = Counter(result.held_in_both_orders for result in results)
    return Evaluation(
        _tally(pairs, [result.winner for result in results]),
        {"longer": _tally(pairs, [pair.longer for pair in pairs]), "first": _tally(pairs, ["a"] * len(pairs))},
        _share(slots["a"], slots["b"]),
        _share(held[True], held[False]),
        sum((verdict.spend for verdict in verdicts), Spend()),
        [(pair.id, verdict.problem) for pair, verdict in zip(pairs, verdicts, strict=True) if verdict.problem],
    )


def _tally(pairs: Sequence[LabelledPair], picks: Sequence[Winner | None]) -> PairCounts:
    right = sum(pick == pair.better for pair, pick in zip(pairs, picks, strict=True))
    ties, errors = picks.count("tie"), picks.count(None)
    return PairCounts(right, ties, len(pairs) - right - ties - errors, errors)


def _share(some: int, others: int) -> float | None:
    return some / (some + others) if some + others else None
