"""Tells an agent that is going round in circles from one that is working, or polling something that moves on.

The idea of watching results as well as calls is dsh-jev's.
"""

import re
from collections import deque
from typing import Literal

from msgspec import Struct

from dshw.sessions.tools import parse_arguments

_LONGEST_CYCLE = 6
_MOST_CALLS_BETWEEN_FAILURES = 3
_ERROR_CHARACTERS = 2_000
# They tell the user about a call, or bound it, and do not change what it does.
_INCIDENTAL_ARGUMENTS = frozenset({"description", "justification", "timeout", "timeoutMs", "timeout_ms"})
# What differs between two runs of one failure: clock times, durations, addresses and process ids.
_NOISE = re.compile(
    r"\d(?:\d?:\d\d:\d\d(?:[.,]\d+)?|\d*(?:\.\d+)? ?(?:ms|s|seconds)\b|x[0-9a-f]{6,}|(?<=pid[ =]\d)\d*)"
)
_SAYS_NOTHING = re.compile(r"\s*(?:\(no output\)\s*)?(?:\[exit code: -?\d+\]\s*)?")


class Loop(Struct, frozen=True):
    """Calls that got nowhere, ending with the latest.

    In a `repeat` one call gets the same result again and again; in a `cycle` several calls do, in turn. In a `failure`
    one tool keeps failing in the same way, although its arguments or the calls in between differ.
    """

    kind: Literal["repeat", "cycle", "failure"]
    tools: tuple[str, ...]  # those of one round, in order
    rounds: int
    first: int  # the number of its first call, counting from 0 over all that were added; the same while it goes on
    failed: bool  # a call of each round failed


class _Call(Struct, frozen=True, gc=False):
    tool: str
    request: int  # this and the next are hashes
    result: int
    failed: bool


class _Failures(Struct, gc=False):
    first: int
    last: int
    count: int = 0


class LoopDetector:
    """Feed it one agent's finished calls, in order. Its memory is constant, and it keeps no text."""

    def __init__(self, repeats: int = 4, cycles: int = 3) -> None:
        """A loop takes `repeats` of one call or failure, or `cycles` rounds of several calls."""
        self._repeats, self._cycles = repeats, cycles
        self.calls = 0
        self.reset()

    def reset(self) -> None:
        """Call this when the user speaks: doing again what one was asked to do again is no loop."""
        self._recent: deque[_Call] = deque(maxlen=_LONGEST_CYCLE)
        self._echoes = [0] * _LONGEST_CYCLE  # by distance: how many calls in a row equal the one that far before
        self._failures: dict[tuple[str, int], _Failures] = {}
        self.moved_on = False  # the latest call was a recent one again, and this time its result differed

    def add(self, tool: str, arguments: str, output: str, failed: bool) -> Loop | None:
        """The loop that this call is part of. `arguments` is JSON text; `output` is the result or a digest of it."""
        call = _Call(tool, hash((tool, essence(arguments))), hash(_error(output) if failed else output), failed)
        self.calls += 1
        self._compare_with_recent(call)
        failure = self._count_failure(call, output) if failed else None
        if self.moved_on and not failed:
            self._failures = {key: run for key, run in self._failures.items() if key[0] != tool}
        return self._circling() or failure

    def _compare_with_recent(self, call: _Call) -> None:
        last_time = None
        for distance, earlier in enumerate(reversed(self._recent)):
            self._echoes[distance] = self._echoes[distance] + 1 if earlier == call else 0
            if last_time is None and earlier.request == call.request:
                last_time = earlier
        self.moved_on = last_time is not None and last_time != call
        self._recent.append(call)

    def _circling(self) -> Loop | None:
        if not any(self._echoes):
            return None
        for period, echoes in enumerate(self._echoes, 1):
            rounds = echoes // period + 1
            if echoes and rounds >= (self._repeats if period == 1 else self._cycles):
                latest = list(self._recent)[-period:]
                tools, failed = tuple(call.tool for call in latest), any(call.failed for call in latest)
                return Loop("repeat" if period == 1 else "cycle", tools, rounds, self.calls - echoes - period, failed)
        return None

    def _count_failure(self, call: _Call, output: str) -> Loop | None:
        number = self.calls - 1
        oldest = number - 1 - _MOST_CALLS_BETWEEN_FAILURES
        self._failures = {key: run for key, run in self._failures.items() if run.last >= oldest}
        # Several searches that find nothing all fail without a word, and are not the same failure.
        signature = hash((call.request, call.result)) if _SAYS_NOTHING.fullmatch(output) else call.result
        run = self._failures.setdefault((call.tool, signature), _Failures(number, number))
        run.last, run.count = number, run.count + 1
        return Loop("failure", (call.tool,), run.count, run.first, True) if run.count >= self._repeats else None


def essence(arguments: str) -> str:
    """The same text for any two ways of writing one call's arguments."""
    parsed = parse_arguments(arguments)
    if parsed is None:
        return arguments
    return repr(sorted([item for item in parsed.items() if item[0] not in _INCIDENTAL_ARGUMENTS]) or parsed)


def _error(output: str) -> str:
    """A command's reason for failing is at the end of its output."""
    return _NOISE.sub("#", output[-2 * _ERROR_CHARACTERS :])[-_ERROR_CHARACTERS:]
