"""Reads an agent's last message for a question that holds up the work."""

from dshw.analysis.findings.claims.sentences import (
    LIST_ITEM,
    QUESTION,
    READ_CHARACTERS,
    SIMPLIFIED,
    any_of,
    sentences_of,
    statements_in,
)
from dshw.analysis.findings.claims.success import WORK_REPORT, claim_in

# It waits for an answer as a question does, unless it comes with an "if".
_REQUEST = any_of(
    r"^(?!.*(?:如果|如有|如需|若|有.{0,6}(?:问题|需要))).*请[你您]?先?(?:告诉我|告知|提供|选择|指定|确认.{0,20}(?:是否|哪|还是))",
    r"^\W{0,4}(?:(?:please )?(?:let me know|tell me|confirm) (?:which|whether)|please (?:provide|choose|specify))\b",
)
_SIGN_OFF = any_of(r"(?<=[?？])\s*(?:(?:please |just )?let me know|thanks|请告诉我|请告知)[.!。！]?\s*$")

# What is asked only about work that is over.
_WRAP_UP = any_of(
    r"\b(?:anything|something|what) else\b|\bfurther help\b|\bany (?:other|more|further|questions)\b",
    r"\bwhat(?:'s| is)? next\b|\bwhat\b.*\b(?:do|on) next\b",
    r"\b(?:I|me to|to|with the) (?:now |also |go ahead and )?(?:commit|push|merge|open a (?:PR|pull request))\b",
    r"还有(?:什么|其他|别的)|还需要(?:什么|其他|别的)|(?:要|需要|是否|可以|帮你).{0,6}(?:提交|推送|合并)|接下来.{0,4}什么",
)
_NOT_OVER = any_of(
    r"\b(?:first|yet|before I|blocked|(?:can't|cannot) (?:go on|continue|proceed))\b", r"先|才能|无法继续"
)
_OFFER = any_of(r"\b(?:want|like) me to\b|\b(?:shall|should) I also\b", r"(?:需要|要不要|要)我")
_OPEN_QUESTION = any_of(
    r"(?:^|[,:;—] ?)\W*(?:which|what|where|who|how)\b"
    r"(?! about| do you think\W*$| does (?:that|this|it) (?:look|sound))",
    r"\b(?:can|could|would) you (?:\w+ )?(?:tell|give|provide|share|send|paste|clarify|confirm which)\b",
    r"哪|什么|多少|还是|提供|告诉我|请选择",
)
_GOING_ON = any_of(
    r"\b(?:continue|proceed|go on|go ahead|carry on|before I|blocked|I need|may I)\b|\bshould\b.* or \b",
    r"继续|才能|需要你",
)


def needs_an_answer(message: str) -> bool:
    """Whether it ends in a question that blocks the work. An offer that follows a report of success does not."""
    question = _closing_question(message.translate(SIMPLIFIED))
    if question is None:
        return False
    claim = claim_in(message)
    if _WRAP_UP.search(question):
        return claim is None and any(map(_NOT_OVER.search, sentences_of(message)[-2:]))
    if claim is None:
        reports_work = any(WORK_REPORT.search(clause) for _, clause in statements_in(message))
        is_offer = _OFFER.search(question) and not (_GOING_ON.search(question) or _OPEN_QUESTION.search(question))
        return not (reports_work and is_offer)
    if claim.scope == "checks" and not _GOING_ON.search(question):
        return False
    return bool(_OPEN_QUESTION.search(question) or (claim.scope == "step" and _GOING_ON.search(question)))


def _closing_question(message: str) -> str | None:
    """Its choices may follow it as a list."""
    lines = [line for line in _SIGN_OFF.sub("", message[-READ_CHARACTERS:]).splitlines() if line.strip()]
    while lines and LIST_ITEM.match(lines[-1]) and not QUESTION.search(lines[-1]):
        lines.pop()
    last = sentences_of(lines[-1])[-1:] if lines else []
    return last[0] if last and (QUESTION.search(last[0]) or _REQUEST.search(last[0])) else None
