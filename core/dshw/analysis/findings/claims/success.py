"""Reads an agent's last message for a report of success."""

import re
from typing import Literal

from msgspec import Struct

from dshw.analysis.findings.claims.sentences import CLAUSE_END, LIST_ITEM, any_of, statements_in

Scope = Literal[
    "checks",  # "All tests pass."
    "task",  # "Done."
    "step",  # "I've fixed the parser."
]

CHECK = r"(?:tests?|specs?|suites?|checks?|builds?|lint(?:er|ing)?|type[ -]?check(?:s|er|ing)?|CI|pytest|mypy)"
CHECK_ZH = r"(?:测试|用例|单测|检查|构建|编译)"
_FINISHED = r"(?:done|fixed|finished|completed?|resolved|solved|implemented)"
_ENDS = r"(?=$| (?:now|again|too|successfully|cleanly|locally|with|without|after|on|in \d|as expected)\b)"
CLAIMS: dict[Scope, re.Pattern[str]] = {
    "checks": any_of(
        rf"\b{CHECK}(?: (?:are|is|all|now|still|also|have|has|both)){{0,3}}"
        rf" (?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)?|successful|clean){_ENDS}",
        rf"\b(?:all(?: \d+| of them)?|both|everything)(?: (?:are|is|now)){{0,2}} (?:pass(?:es|ed|ing)?|green){_ENDS}",
        rf"\b{CHECK} that (?:\w+ ){{1,4}}now pass(?:es)?$",
        rf"\bpass(?:es|ed) (?:all|the)(?: \w+){{0,2}} {CHECK}$",
        rf"\b{CHECK}(?: now)? (?:runs?|ran|completed?s?) (?:successfully|cleanly)|^[1-9][\d/]* passed{_ENDS}",
        rf"{CHECK_ZH}.{{0,8}}?(?:通过(?=$|了|啦)|过了$|成功(?=$|了)|全绿)",
        rf"通过了?(?:全部|所有).{{0,8}}{CHECK_ZH}|全部通过(?=$|了)",
    ),
    "task": any_of(
        rf"^(?:(?:all|I'm|I am|it's|that's) )?(?:{_FINISHED}|all set)(?: now)?$",
        rf"\b(?:everything|the (?:task|work|implementation|fix)) (?:is|has been) (?:now )?{_FINISHED}{_ENDS}",
        rf"^(?:task|work|implementation|fix) {_FINISHED}$|\beverything (?:now )?(?:works|is working){_ENDS}",
        r"^(?:任务|工作|问题|修改|修复)?(?:全部|都|均|已经?){0,3}"
        r"(?:完成|搞定|做完|做好|改好|改完|修好|弄好|写好|修复|解决)(?:了|啦|完毕|完成)?$",
    ),
    "step": any_of(
        r"^(?:I(?:'ve| have)? )?(?:now |also |successfully )?(?:fixed|resolved|solved|implemented|finished|completed)"
        r" (?:the|a|an|it|this|that|all|both|your|by|test\w+)\b",
        rf"\b(?:is|are|has been|have been) (?:now )?{_FINISHED}(?: now)?$",
        r"^(?:I(?:'ve| have)? )?successfully \w+ed\b|^it works$",
        r"\b(?:fix|feature|change|patch|implementation)(?:e?s)? (?:is|are) (?:now )?(?:ready|in place|working)\b",
        r"\b(?:now works?|works? now|is (?:now working|working now)|works? as (?:expected|intended))\b",
        r"已经?(?:成功|全部)?(?:完成|修复|解决|实现|修好|改好|搞定)",
        r"(?:完成|修复|解决|修好|改好|搞定|做完)了|现在(?:可以|能)正常",
    ),
}
# A denial reaches only to the end of its clause.
_DENIAL = any_of(
    r"n't\b|\b(?:not|no|none|never|nothing|cannot|should|will|would|may|might|must|only|some|most|partly|says?|said)\b",
    r"[未没不]|无法|应该|可能|部分",
)
WORK_REPORT = any_of(
    r"^(?:I(?:'ve| have)? )?(?:added|updated|changed|created|wrote|written|renamed|removed|refactored)\b",
    r"已经?(?:添加|新增|更新|修改|创建|删除|重构)",
)
_OF_ALL_CHECKS = any_of(
    r"\b(?:all|every\w*|whole|entire|full)\b|^(?:the )?(?:tests?|suite)\b", r"全部|所有|全绿|都|均|^测试"
)
_RAN_THEM = any_of(
    r"\b(?:ran|re-?ran|have run|verified|checked)\b|'ve run\b", r"运行了|跑了|跑过|执行了|已经?(?:运行|验证)"
)
_LONGEST_BARE_CLAIM = 30  # bytes, since a Chinese character says as much as three letters


class Claim(Struct, frozen=True):
    scope: Scope
    sentence: str
    is_sweeping: bool = False  # it is about every check, and not about some that it names


def claim_in(message: str) -> Claim | None:
    """Return the strongest report of success. A question, a hope, a denial or a quotation is not one."""
    statements = list(statements_in(message))
    for scope, pattern in CLAIMS.items():
        for sentence, clause in statements:
            if (match := pattern.search(clause)) and not _DENIAL.search(clause, 0, match.end()):
                return Claim(scope, sentence, scope == "checks" and bool(_OF_ALL_CHECKS.search(clause)))
    return None


def is_first_hand(claim: Claim, message: str) -> bool:
    """Whether the agent vouches for it. In a list or a longer sentence, it may be a goal or somebody else's word."""
    is_bare = len(claim.sentence.encode(errors="replace")) <= _LONGEST_BARE_CLAIM and not CLAUSE_END.search(
        claim.sentence
    )
    is_listed = any(LIST_ITEM.match(line) and claim.sentence in line for line in message.splitlines())
    return (is_bare and not is_listed) or bool(_RAN_THEM.search(message))
