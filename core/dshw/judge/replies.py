"""Reads scores and findings out of a judge's reply. What cannot be read is an error, never a middling score."""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice

from msgspec.structs import replace

from dshw.base.errors import DshwError
from dshw.base.text import one_line
from dshw.judge import scale
from dshw.judge.prompts import SLOTS, score_tags, steps_in
from dshw.judge.scale import Scale, Score
from dshw.judge.verdict import Case, JudgeJob, JudgeRemark
from dshw.llm.chat import Alternative, Reply, Token

_LEAST_LETTER_MASS = 0.5  # below this, the alternatives say little about the letter
_NEGLIGIBLE = -9999.0  # the APIs' own stand-in for "outside the top 20"
_FINDINGS_PER_CALL, _FINDING_CHARS, _ACTION_CHARS = 3, 400, 300
_QUOTED_CHARS = 160


_LETTER = re.compile(r"\s*>?\s*([A-Ta-t])\s*")
_FINDING = re.compile(r'<finding((?:\s+\w+="[^"]{0,1000}"){1,4})\s*>(.{1,2000}?)</finding>', re.DOTALL)
_ATTRIBUTE = re.compile(r'(\w+)="([^"]*)"')
_EVIDENCE = re.compile(r"(?:candidate[ _])?([AB])(?:\W+step\W*(\d+(?:\.\d+)?)\]?)?", re.IGNORECASE)


def read_scores(reply: Reply, tags: Sequence[str], on: Scale) -> tuple[Score, ...]:
    """A score for each tag: from the logprobs where they can be trusted, and else from the written letter."""
    answer = answer_in(reply.text)
    thought = reply.reasoning or reply.text.removesuffix(answer)
    if reply.finish_reason == "length":  # any tags in it may be a first thought
        raise DshwError(
            "reply_cut_off",
            "The reply reached its token limit while still thinking. Raise max_tokens or lower the effort."
            if thought and not answer.strip()
            else "The reply reached its token limit before it ended. Raise max_tokens.",
        )
    if not (answer.strip() or thought.strip()):
        raise DshwError("no_score", "The reply is empty.")
    scores = []
    for tag in tags:
        found = _last_tag(answer, tag)
        if not found and _last_tag(thought, tag):
            raise DshwError("no_score", "The <{tag}> tag is in the model's reasoning, not in its answer.", tag=tag)
        if not found:
            end = one_line(answer[-_QUOTED_CHARS:])
            raise DshwError("no_score", "The reply has no <{tag}> tag. It ends: {end!r}", tag=tag, end=end)
        if not (letter := _letter(found[1])):
            held = one_line(found[1], _QUOTED_CHARS)
            raise DshwError("no_score", "<{tag}> holds {held!r}, not one letter from A to T.", tag=tag, held=held)
        mass = _letter_mass(reply.tokens, tag, letter)
        trusted = sum(mass.values()) >= _LEAST_LETTER_MASS
        scores.append(scale.expected(letter, mass, on) if trusted else scale.written(letter, on))
    return tuple(scores)


def read_findings(reply: Reply, case: Case, job: JudgeJob) -> tuple[JudgeRemark, ...]:
    """Return the findings in a reply, without those that cite evidence the judge was not shown."""

    def valid() -> Iterator[JudgeRemark]:
        for match in _FINDING.finditer(answer_in(reply.text)):
            said = dict(_ATTRIBUTE.findall(match[1]))
            where, action = _EVIDENCE.fullmatch(said.pop("evidence", "").strip()), said.pop("action", "")
            if not where or said not in ({}, {"criterion": job.criterion}) or not match[2].strip():
                continue
            at = dict(zip(SLOTS, job.slots, strict=False)).get(where[1].upper())
            if at is not None and at != case.baseline and where[2] in (None, *steps_in(case.candidates[at].text)):
                text = one_line(match[2], _FINDING_CHARS)
                yield JudgeRemark(at, job.criterion, text, one_line(action, _ACTION_CHARS), where[2])

    return tuple(islice(valid(), _FINDINGS_PER_CALL))


def worth_keeping(reply: Reply, case: Case) -> Reply:
    """Return the reply without the logprobs that no score depends on, which are most of its size."""
    text, ends = _joined(reply.tokens)
    start = min((found.start() for tag in score_tags(case) if (found := _last_tag(text, tag))), default=len(text))
    tokens = (
        Token(
            token.token,
            token.logprob if math.isfinite(token.logprob) else _NEGLIGIBLE,
            tuple(each for each in token.alternatives if _letter(token.token) and math.isfinite(each.logprob)),
        )
        for token in reply.tokens[
            min(bisect_right(ends, start), len(ends) - 1) :
        ]  # one at least, to show that it had some
    )
    return replace(reply, tokens=tuple(tokens))


def answer_in(text: str) -> str:
    """Return the text after any `<think>` block, which some servers leave in the reply."""
    _, closed, after = text.rpartition("</think>")
    return "" if not closed and text.lstrip().startswith("<think>") else after


def _last_tag(text: str, tag: str) -> re.Match[str] | None:
    complete = re.finditer(rf"<{tag}>((?>(?:(?!</?{tag}>).)*))</{tag}>", text, re.IGNORECASE | re.DOTALL)
    return next(reversed(list(complete)), None)


def _letter(text: str) -> str | None:
    """DeepSeek makes one token of a tag's `>` and the letter after it."""
    match = _LETTER.fullmatch(text)
    return match[1].upper() if match else None


def _joined(tokens: Sequence[Token]) -> tuple[str, list[int]]:
    return "".join(token.token for token in tokens), list(accumulate(len(token.token) for token in tokens))


def _letter_mass(tokens: Sequence[Token], tag: str, letter: str) -> dict[str, float]:
    """The probability of each letter at the very token that spelt `letter`, so a space sampled first does no harm."""
    text, ends = _joined(tokens)
    if not (found := _last_tag(text, tag)) or _letter(found[1]) != letter:
        return {}
    token = tokens[bisect_right(ends, found.start(1) + found[1].upper().index(letter))]
    if not _letter(token.token):
        return {}
    listed = any(each.token == token.token for each in token.alternatives)
    mass: dict[str, float] = defaultdict(float)
    for each in (*token.alternatives, *([] if listed else [Alternative(token.token, token.logprob)])):
        if (spelt := _letter(each.token)) and math.isfinite(each.logprob):
            mass[spelt] += math.exp(min(0, each.logprob))
    return mass
