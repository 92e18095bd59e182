"""Detects a loop in tool calls, and tells it from work or from polling something that changes.

The idea of watching results as well as calls is dsh-jev's.
"""

import re
from collections import deque
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from dshw.sessions.dsh import tools
from dshw.sessions.events import ToolResult

LONGEST_CYCLE = 6
_MOST_CALLS_BETWEEN_FAILURES = 3
_ERROR_CHARACTERS = 2_000
# They tell the user about a call, or bound it, and do not change what it does.
_INCIDENTAL_ARGUMENTS = frozenset({"description", "justification", "timeout", "timeoutMs", "timeout_ms"})
# What differs between two runs of one failure: clock times, durations, addresses and process ids.
_NOISE = re.compile(
    r"\d(?:\d?:\d\d:\d\d(?:[.,]\d+)?|\d*(?:\.\d+)? ?(?:ms|s|seconds)\b|x[0-9a-f]{6,}|(?<=pid[ =]\d)\d*)"
)
_REQUEST_ID = re.compile(r"(?:[Rr]equest|[Tt]race|[Cc]orrelation)[-_ ]?[Ii][Dd]\W{1,4}[\w-]{8,}")
_SAYS_NOTHING = re.compile(r"\s*(?:\(no output\)\s*)?(?:\[[\w ]*exit code:? -?\d+\]\s*)?")
_NOBODY_TO_WAIT_FOR = '"noProgress"'  # in what `wait_agent` returns at once when no other agent is working
_PAUSE = re.compile(r"\s*(?:sleep|start-sleep)\s", re.IGNORECASE)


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
    arguments: str
    result: int  # a hash
    failed: bool

    def has_same_request(self, other: "_Call") -> bool:
        if self.tool != other.tool:
            return False
        return self.arguments == other.arguments or canonical_arguments(self.arguments) == canonical_arguments(
            other.arguments
        )


class _Failures(Struct, gc=False):
    first: int
    last: int
    count: int = 0


class LoopDetector:
    """Detects loops in one agent's finished calls, which it is given in order. It remembers only the last few."""

    def __init__(self, repeats: int = 4, cycles: int = 3) -> None:
        """A loop takes `repeats` of one call or failure, or `cycles` rounds of several calls."""
        self._repeats, self._cycles = repeats, cycles
        self.calls = 0
        self.reset()

    def reset(self) -> None:
        """Call this when the user speaks: doing again what one was asked to do again is no loop."""
        self._recent: deque[_Call] = deque(maxlen=LONGEST_CYCLE + 1)  # the latest first
        self._match_runs: dict[int, int] = {}  # by distance: how many calls in a row equal the one that far before
        self._failures: dict[tuple[str, int], _Failures] = {}
        self._jobs: set[str | None] = set()  # those that were running when last heard of
        self.is_waiting = False  # the latest call blocked on work that was still going on

    def add_result(self, tool: str, arguments: str, result: ToolResult) -> Loop | None:
        """Like `add`, for a result as the harness gave it. Logs and the live guard both come through here."""
        failed = result.is_error or tools.command_failure(tool, result) is not None
        self.is_waiting = not failed and self._waited(tool, arguments, result)
        # Time passed and the work went on, so a wait's result equals no other, whatever it says.
        return self.add(tool, arguments, f"wait {self.calls}" if self.is_waiting else output_of(result), failed)

    def _waited(self, tool: str, arguments: str, result: ToolResult) -> bool:
        """Note which jobs are running, and return whether this call blocked on one, or slept while one ran."""
        if tools.kind_of(tool, {}) == "wait":
            parsed = tools.parse_arguments(arguments) or {}
            if (state := tools.job_state(result)) is None:
                return tools.waits(tool, parsed) and _NOBODY_TO_WAIT_FOR not in result.text
            job = tools.awaited_job(tool, parsed)
            if state.status in ("running", "stopping"):
                self._jobs.add(job)
            else:
                self._jobs.discard(job)
            return job in self._jobs and tools.waits(tool, parsed)
        if tool not in tools.SHELLS:
            return False
        if job := tools.started_job(result):
            self._jobs.add(job)
        program = tools.program_of(tool, tools.parse_arguments(arguments) or {}) if self._jobs else None
        return bool(program and _PAUSE.match(program.text))

    def add(self, tool: str, arguments: str, output: str, failed: bool) -> Loop | None:
        """Return the loop that this call is part of. `arguments` is JSON; `output` is the result or its digest."""
        call = _Call(tool, arguments, hash((tool, failed, _error_signature(output) if failed else output)), failed)
        self.calls += 1
        self._recent.appendleft(call)
        if self._failures:
            self._forget_failures(call)
        failure = self._count_failure(call, output) if failed else None
        return self._find_repetition(call) or failure

    @property
    def moved_on(self) -> bool:
        """Whether the latest call was a recent one again, and this time its result differed."""
        last_time = next((each for each in list(self._recent)[1:] if each.has_same_request(self._recent[0])), None)
        return last_time is not None and last_time.result != self._recent[0].result

    def _find_repetition(self, call: _Call) -> Loop | None:
        # Results are compared first, since they seldom match and arguments have to be parsed.
        self._match_runs = {
            distance: self._match_runs.get(distance, 0) + 1
            for distance, earlier in enumerate(self._recent)
            if earlier.result == call.result and distance and call.has_same_request(earlier)
        }
        for period, matches in self._match_runs.items():
            rounds = matches // period + 1
            if rounds >= (self._repeats if period == 1 else self._cycles):
                latest = list(self._recent)[period - 1 :: -1]
                names, failed = tuple(each.tool for each in latest), any(each.failed for each in latest)
                return Loop("repeat" if period == 1 else "cycle", names, rounds, self.calls - matches - period, failed)
        return None

    def _forget_failures(self, call: _Call) -> None:
        """Forget the failures that lie too far back, and those from which this call has recovered."""
        oldest = self.calls - 2 - _MOST_CALLS_BETWEEN_FAILURES
        recovered = not call.failed and any(tool == call.tool for tool, _ in self._failures) and self.moved_on
        self._failures = {
            key: run
            for key, run in self._failures.items()
            if run.last >= oldest and not (recovered and key[0] == call.tool)
        }

    def _count_failure(self, call: _Call, output: str) -> Loop | None:
        number = self.calls - 1
        # Several searches that find nothing all fail without a word, and are not the same failure.
        signature = (
            hash((canonical_arguments(call.arguments), call.result)) if _SAYS_NOTHING.fullmatch(output) else call.result
        )
        run = self._failures.setdefault((call.tool, signature), _Failures(number, number))
        run.last, run.count = number, run.count + 1
        return Loop("failure", (call.tool,), run.count, run.first, True) if run.count >= self._repeats else None


def output_of(result: ToolResult) -> str:
    return "".join([block.attachment.attachment_id if block.attachment else block.text for block in result.blocks])


@lru_cache(maxsize=256)
def canonical_arguments(arguments: str) -> str:
    """Return the same text for any two ways of writing one call's arguments."""
    parsed = tools.parse_arguments(arguments)
    if parsed is None:
        return arguments
    return repr(sorted([item for item in parsed.items() if item[0] not in _INCIDENTAL_ARGUMENTS]) or parsed)


def _error_signature(output: str) -> str:
    """Return the end of the output, where the reason for a failure is, without what varies between runs."""
    return _NOISE.sub("#", _REQUEST_ID.sub("#", output[-2 * _ERROR_CHARACTERS :]))[-_ERROR_CHARACTERS:]
