"""Lines up the steps of two runs, and says how each pair differs."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import groupby, zip_longest
from operator import attrgetter
from typing import Literal, TypeVar

from msgspec import Struct
from rapidfuzz.distance import LCSseq

from dshw.analysis.compare.steps import ComparedStep

Difference = Literal["prompt", "tools", "arguments", "result", "answer", "only_a", "only_b"]
T = TypeVar("T")

_REQUEST, _RESULT = attrgetter("tool", "request"), attrgetter("result", "failed")


class StepPair(Struct, frozen=True, gc=False):
    a: ComparedStep | None
    b: ComparedStep | None
    difference: Difference | None  # the first of these that applies


def _content(step: ComparedStep) -> Hashable:
    """Return what a step did. What a model says while it calls tools always differs, so it is left out."""
    return step.is_prompt, tuple(map(_REQUEST, step.acts)) or step.words


def _tool_names(step: ComparedStep) -> Hashable:
    return step.is_prompt, tuple(act.tool for act in step.acts)


def _prompt(turn: list[ComparedStep]) -> Hashable:
    return turn[0].is_prompt and turn[0].words


def align(a: Sequence[ComparedStep], b: Sequence[ComparedStep]) -> Iterator[StepPair]:
    """Pair the steps. Turns are matched by their prompts, and their steps by what they did, then by their tools."""
    turns_a, turns_b = ([list(turn) for _, turn in groupby(run, key=attrgetter("task"))] for run in (a, b))
    for turn_a, turn_b in _matched(turns_a, turns_b, [_prompt]):
        for one, other in _matched(turn_a or [], turn_b or [], [_content, _tool_names]):
            if one and other and one.is_prompt != other.is_prompt:
                yield from (_pair(one, None), _pair(None, other))
            else:
                yield _pair(one, other)


def _matched(a: list[T], b: list[T], keys: Sequence[Callable[[T], Hashable]]) -> Iterator[tuple[T | None, T | None]]:
    """Match as many items as possible by the first key, those in between by the next, and the rest in order."""
    if not (keys and a and b):
        yield from zip_longest(a, b)
        return
    next_a = next_b = 0
    for block in LCSseq.editops(*([hash(keys[0](item)) for item in side] for side in (a, b))).as_matching_blocks():
        yield from _matched(a[next_a : block.a], b[next_b : block.b], keys[1:])
        next_a, next_b = block.a + block.size, block.b + block.size
        yield from zip(a[block.a : next_a], b[block.b : next_b], strict=True)


def _pair(a: ComparedStep | None, b: ComparedStep | None) -> StepPair:
    return StepPair(a, b, _difference(a, b) if a and b else "only_a" if a else "only_b")


def _difference(a: ComparedStep, b: ComparedStep) -> Difference | None:
    if _content(a) != _content(b):
        if _tool_names(a) != _tool_names(b):
            return "tools"
        return "prompt" if a.is_prompt else "arguments" if a.acts else "answer"
    return None if list(map(_RESULT, a.acts)) == list(map(_RESULT, b.acts)) else "result"
