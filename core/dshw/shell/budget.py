"""The limits within which a command is read, so that any command gets a verdict quickly."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from dshw.base.limits import MIB

COMMAND_BYTES = MIB
DEEPEST = 64
_PARSE_CPU_S = 1  # for all parses together: the grammars take quadratic time on some malformed text
MOST_PIPES = 1_000  # after a syntax error, the bash grammar takes memory by the square of a pipeline's length
_STEPS = 150_000  # a step is a node of syntax, a word, or so many characters
_CHARACTERS_A_STEP = 64


class PastLimitError(Exception):
    """The command is too long or too deeply nested, or expands to too much."""


class ParseBudget:
    """The steps, depth and time left for reading one command line. Exceeding one raises `PastLimitError`."""

    def __init__(self) -> None:
        self._steps_left = _STEPS
        self._depth = 0
        self.parse_by = time.thread_time() + _PARSE_CPU_S

    def spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise PastLimitError

    def spend_on(self, words: Sequence[str]) -> None:
        self.spend(len(words) + sum(map(len, words)) // _CHARACTERS_A_STEP)

    def admit(self, text: str) -> None:
        """Spend on a command line or a program that is about to be parsed."""
        if len(text) > COMMAND_BYTES or len(text.encode(errors="replace")) > COMMAND_BYTES:
            raise PastLimitError
        self.spend_on([text])

    def check_time(self) -> None:
        if time.thread_time() > self.parse_by:
            raise PastLimitError

    @contextmanager
    def deeper(self) -> Iterator[None]:
        if self._depth >= DEEPEST:
            raise PastLimitError
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
