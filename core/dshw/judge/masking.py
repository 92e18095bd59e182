"""Redacts a verdict again, when a secret or a pattern has become known since it was reached."""

from functools import cache

from msgspec.structs import replace

from dshw.base.errors import Problem
from dshw.judge.criteria import Rubric
from dshw.judge.presets import Criterion
from dshw.judge.verdict import JudgeCall, Verdict
from dshw.llm.chat import Reply
from dshw.redaction import Redactor


def masked_verdict(verdict: Verdict, redactor: Redactor) -> Verdict:
    """Return the verdict with its texts redacted. Scores and costs are unchanged."""
    text = cache(redactor.text)  # repeats and judges share their prompts

    def said(problem: Problem | None) -> Problem | None:
        return problem and problem.masked(text)

    def rubric(old: Rubric) -> Rubric:
        criteria = (Criterion(each.id, text(each.name), text(each.description)) for each in old.criteria)
        return replace(old, criteria=tuple(criteria), note=text(old.note))

    def call(old: JudgeCall) -> JudgeCall:
        return replace(
            old,
            prompt=text(old.prompt),
            reply=old.reply and masked_reply(old.reply, redactor),
            findings=tuple(replace(each, text=text(each.text), action=text(each.action)) for each in old.findings),
            problem=said(old.problem),
            fallback=said(old.fallback),
        )

    old = verdict.case
    case = replace(
        old,
        task=redactor.cut(old.task),
        candidates=tuple(replace(one, label=redactor.cut(one.label), text=text(one.text)) for one in old.candidates),
        context=text(old.context),
        rubric=rubric(old.rubric),
        pass_rubric=old.pass_rubric and rubric(old.pass_rubric),
        warnings=tuple(warning.masked(text) for warning in old.warnings),
    )
    return replace(verdict, case=case, calls=tuple(map(call, verdict.calls)), problem=said(verdict.problem))


def masked_reply(reply: Reply, redactor: Redactor) -> Reply:
    text, tokens = redactor.text(reply.text), reply.tokens
    if text != reply.text:  # the tokens spell the end of the text
        pieces = redactor.pieces([token.token for token in tokens])
        tokens = tuple(
            token if piece == token.token else replace(token, token=piece, alternatives=())
            for token, piece in zip(tokens, pieces, strict=True)
        )
    return replace(reply, text=text, reasoning=redactor.text(reply.reasoning), tokens=tokens)
