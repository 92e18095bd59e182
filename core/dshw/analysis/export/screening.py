"""Sorts out what gives no secret away, in a second process, while the first is still reading the log.

Most of redaction's time goes into finding nothing, and whether a rule matches a text depends on no other text.
Whatever is not cleared here is searched later in the usual way, so a text that this overlooks only costs time.
"""

from collections.abc import Iterator
from concurrent import futures
from itertools import compress
from typing import Any, Self

from msgspec import Struct

from dshw.analysis.export.redactor import Cleared, masked_excerpt
from dshw.base import jsontext
from dshw.base.limits import MIB
from dshw.base.text import one_line
from dshw.redaction import Redactor
from dshw.redaction.leftovers import has_leftovers
from dshw.sessions import events as ev
from dshw.sessions.dsh.tools import parse_arguments

_CHARACTERS_PER_TASK = MIB // 2


class _Task(Struct):
    texts: list[str] = []
    answers: list[str] = []  # whose starts become the details of rows
    arguments: list[str] = []
    characters: int = 0


class _Verdicts(Struct):
    texts: list[bool]  # one for each of the task's, since they are too long to send back
    excerpts: list[str]
    arguments: list[bytes]


class Screening:
    """Give it a log's events as they are read. Use it with `with`, which ends the process."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor.without_memory()
        self._pool = futures.ProcessPoolExecutor(1)
        self._sent: list[tuple[_Task, futures.Future[_Verdicts]]] = []
        self._next = _Task()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def add(self, events: list[ev.Event]) -> None:
        task = self._next
        for event in events:
            if type(event) is ev.ToolCall:
                task.arguments.append(event.arguments)
            elif type(event) is ev.Answer or type(event) is ev.ToolResult:
                for block in event.blocks:
                    task.texts.append(block.text)
                    task.characters += len(block.text)
                if type(event) is ev.Answer:
                    task.answers.append(ev.text_of(event.blocks))
        if task.characters >= _CHARACTERS_PER_TASK:
            self._sent.append((task, self._pool.submit(_screen, self._redactor, task)))
            self._next = _Task()

    def cleared(self) -> Cleared:
        cleared = Cleared()
        for task, future in reversed(self._sent):  # if the other process has fallen behind, meet it halfway
            verdicts = _screen(self._redactor, task) if future.cancel() else future.result()
            cleared.texts.update(compress(task.texts, verdicts.texts))
            cleared.excerpts.update(verdicts.excerpts)
            cleared.arguments.update(verdicts.arguments)
        return cleared


def _screen(redactor: Redactor, task: _Task) -> _Verdicts:
    def is_clear(value: Any) -> bool:
        return redactor.value(value) == value and not any(map(has_leftovers, _strings_in(value)))

    return _Verdicts(
        list(map(is_clear, task.texts)),
        [start for start in map(one_line, task.answers) if masked_excerpt(redactor, start, "detail") == start],
        [jsontext.dumps(parsed) for parsed in map(parse_arguments, set(task.arguments)) if is_clear(parsed)],
    )


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _strings_in(item)
