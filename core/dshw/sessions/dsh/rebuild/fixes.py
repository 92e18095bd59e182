"""What rebuilding a log changed or lost, in words for the user."""

from collections import Counter
from typing import Literal

from msgspec import Struct

from dshw.base.errors import Problem, problem
from dshw.base.text import one_line

_HOLES_NAMED = 5


class Fix(Struct, frozen=True):
    effect: Literal["changed", "lost"]
    what: Problem


def changed(code: str, template: str, /, **params: str | int) -> Fix:
    return Fix("changed", problem(code, template, **params))


def lost(code: str, template: str, /, **params: str | int) -> Fix:
    return Fix("lost", problem(code, template, **params))


# Each of these is counted, since a log may need it thousands of times.
SURROGATES = changed("lone_surrogate", "Messages with half a character, which is now U+FFFD: {count}.")
UNKNOWN_EVENTS = changed("unknown_event", "Events of an unknown type, which the harness will now skip: {count}.")
MESSAGES = changed("message_mended", "Messages with a missing or invalid field, now filled in: {count}.")
EDGES = changed("edge_added", "Missing starts and ends of turns and steps, now added: {count}.")
NO_RESULT = changed(
    "result_missing", "Tool calls with no result, now marked as failed with an unknown outcome: {count}."
)
CALLS = changed("call_restored", "Tool calls restored from the answer that asked for them: {count}.")
ANSWERS = changed(
    "answer_restored", "Lost answers that are restored with their tool calls but not their text: {count}."
)
PROMPTS = changed("prompt_restored", "Lost prompts that are restored from the queue of messages: {count}.")
NOTICES = changed("notice_added", "Places where the model is told that a message is lost: {count}.")
REPEATS = changed("repeat_dropped", "Events that were written twice, and are now there once: {count}.")
STEPS_BACK = changed("seq_break", "Places where seq steps back. The messages on both sides are kept: {count}.")
MERGED = changed("line_split", "Events recovered from lines that ran together: {count}.")
DELIVERIES = changed("delivery_dropped", "Delivery markers, which name the original and are left out: {count}.")
DIRECTORIES = changed("directory_dropped", "Changes to a folder that is no longer in use, now left out: {count}.")
STRAY_CALLS = lost("stray_call", "Tool calls and results that belong to no answer: {count}.")
BAD_EVENTS = lost("event_dropped", "Other events that the harness would refuse. The model never saw them: {count}.")
BAD_MESSAGES = lost("message_dropped", "Messages, or parts of them, that are too damaged to send: {count}.")
RECORDS = lost("bare", "Records other than the conversation, since the harness refused a copy with them: {count}.")
_MORE_HOLES = lost("hole", "Further unreadable stretches: {count}.")


class Fixes:
    def __init__(self) -> None:
        self._single: list[Fix] = []
        self._counts: Counter[str] = Counter()
        self._counted: dict[str, Fix] = {}
        self._holes = 0

    def count(self, fix: Fix, times: int = 1) -> None:
        self._counts[fix.what.code] += times
        self._counted[fix.what.code] = fix

    def hole(self, turn: int, step: int, events: int | None) -> None:
        """Note an unreadable stretch after that step began. `events` is None at the end of the log."""
        self._holes += 1
        if self._holes > _HOLES_NAMED:
            self.count(_MORE_HOLES)
        elif events is None:
            self._single.append(lost("hole", "Whatever the unreadable end of the log held."))
        elif turn:
            said = "Unreadable or missing events at turn {turn}, step {step}: {count}."
            self._single.append(lost("hole", said, turn=turn, step=max(1, step), count=events))
        else:
            said = "Unreadable or missing events at the start of the log: {count}."
            self._single.append(lost("hole", said, count=events))

    def unsent_prompt(self, text: str) -> None:
        said = "A prompt that was queued but never sent. Send it again if you want it: {text}"
        self._single.append(lost("unsent_prompt", said, text=one_line(text)))

    def listed(self) -> list[Fix]:
        counted = (
            Fix(fix.effect, Problem(code, fix.what.template, {"count": self._counts[code]}))
            for code, fix in self._counted.items()
        )
        return [*self._single, *counted]
