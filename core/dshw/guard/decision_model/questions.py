"""Questions for a decision model, and their answers. An answer that is not known is None, never a zero."""

from collections.abc import Mapping, Sequence
from typing import Literal, Protocol

from msgspec import Struct

from dshw.llm.chat import Bill

MOST_OPTIONS = 20  # as many as `top_logprobs` can hold


class Question(Struct, frozen=True):
    """A yes/no, choice or score question. Quote the item to judge in `text`, not in the shared state."""

    kind: Literal["noul", "choice", "score"]
    text: str
    options: tuple[tuple[str, str], ...]  # each one's name and meaning


def yes_or_no(text: str) -> Question:
    return Question("noul", text, (("yes", ""), ("no", "")))


def choice(text: str, options: Mapping[str, str]) -> Question:
    return Question("choice", text, tuple(options.items()))


def score(text: str, levels: Sequence[str]) -> Question:
    """`levels` go from the lowest to the highest."""
    return Question("score", text, tuple((str(level), meaning) for level, meaning in enumerate(levels)))


class WeighedAnswer(Struct, frozen=True):
    question: Question
    probabilities: tuple[float, ...]  # in the order of the options, adding up to 1
    calibrated: bool = True  # False if the model only wrote its choice

    def of(self, *names: str) -> float:
        """The probability that one of these options is right."""
        return sum(p for (name, _), p in zip(self.question.options, self.probabilities, strict=True) if name in names)

    @property
    def yes(self) -> float:
        return self.of("yes")

    @property
    def choice(self) -> str:
        return self.question.options[self._mode][0]

    @property
    def score(self) -> float:
        """The expected level, counted from 0."""
        return sum(level * p for level, p in enumerate(self.probabilities))

    @property
    def confidence(self) -> float:
        """1 if all is on one option, and 0 if it is spread evenly."""
        count = len(self.probabilities)
        if self.question.kind != "score":
            return (max(self.probabilities) - 1 / count) / (1 - 1 / count)
        spread = sum(p * abs(level - self._mode) for level, p in enumerate(self.probabilities))
        return max(0, 1 - spread * count / sum(abs(level - (count - 1) / 2) for level in range(count)))

    @property
    def _mode(self) -> int:
        return self.probabilities.index(max(self.probabilities))


def weighed(question: Question, weights: Sequence[float]) -> WeighedAnswer | None:
    """Normalize the weights into an answer. Return None if they add up to less than a half."""
    total = sum(weights)
    return WeighedAnswer(question, tuple(weight / total for weight in weights)) if total >= 0.5 else None


Answers = dict[str, WeighedAnswer | None]


class Backend(Protocol):
    async def answer(self, state: str, questions: Mapping[str, Question], bill: Bill) -> Answers: ...
