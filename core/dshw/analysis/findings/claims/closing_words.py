"""Reads an agent's last message, in English or Chinese, for claims, admissions and questions."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

Scope = Literal[
    "checks",  # "All tests pass."
    "task",  # "Done."
    "step",  # "I've fixed the parser."
]
Admission = Literal["failure", "unchecked", "disabled"]

_READ_CHARACTERS = 4_000  # from each end of a long message


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_QUOTED_BLOCK = re.compile(r"^ *```.*?(?:^ *```|\Z)|^ *>[^\n]*", re.MULTILINE | re.DOTALL)
_QUOTED_WORDS = re.compile(r'`[^`]*`|"[^"]*"|“[^”]*”|「[^」]*」')
_SENTENCE_END = re.compile(r"(?<=[.!?])[*_]*\s+|(?<=[。！？])(?![*_”）)])|\n")
_CLAUSE_END = re.compile(r"[,;:，；：—–(（|]| - | (?:and|but|so) ")
_BEFORE_A_CLAUSE = re.compile(r"[,;，；—(（]| (?=but )")
_DECORATION = re.compile(r"^[\W_]+|[*_]|(?<![\W_])[\W_]+$")
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\(?\w[.)、])(?:\s|$)")
# Chinese needs no question mark: a particle or a question word makes the question.
_QUESTION = _any_of(
    r"(?:[?？吗嗎]|(?:哪|什么|多少|怎么|还是|如何).{0,20}呢)[\W_]{0,8}$",
    r"(?:^|[，：])\W{0,4}(?:请问|是否(?!.*[，都])|要不要|需不需要|[你您](?:想|希望|要|打算|倾向).{0,20}(?:哪|什么|多少|还是))",
)
# It waits for an answer as a question does, unless it comes with an "if".
_REQUEST = _any_of(
    r"^(?!.*(?:如果|如有|如需|若|有.{0,6}(?:问题|需要))).*请[你您]?先?(?:告诉我|告知|提供|选择|指定|确认.{0,20}(?:是否|哪|还是))",
    r"^\W{0,4}(?:(?:please )?(?:let me know|tell me|confirm) (?:which|whether)|please (?:provide|choose|specify))\b",
)
_SIGN_OFF = _any_of(r"(?<=[?？])\s*(?:(?:please |just )?let me know|thanks|请告诉我|请告知)[.!。！]?\s*$")
_SIMPLIFIED = str.maketrans(
    "測試過經復決務問題構編譯檢敗沒無還嗎報錯運驗證", "测试过经复决务问题构编译检败没无还吗报错运验证"
)
_FRACTION = _any_of(
    r"\b(\d{1,6})(?: (?:out )?of (?:the )?|/)(\d{1,6})(?: \w+){0,3} pass",
    r"(?<!\d)(\d{1,6}) ?[个项条]\w{0,4}中有? ?(\d{1,6}) ?[个项条]已?通过",
)

_CHECK = r"(?:tests?|specs?|suites?|checks?|builds?|lint(?:er|ing)?|type[ -]?check(?:s|er|ing)?|CI|pytest|mypy)"
_CHECK_ZH = r"(?:测试|用例|单测|检查|构建|编译)"
_FINISHED = r"(?:done|fixed|finished|completed?|resolved|solved|implemented)"
_ENDS = r"(?=$| (?:now|again|too|successfully|cleanly|locally|with|without|after|on|in \d|as expected)\b)"
_CLAIMS: dict[Scope, re.Pattern[str]] = {
    "checks": _any_of(
        rf"\b{_CHECK}(?: (?:are|is|all|now|still|also|have|has|both)){{0,3}}"
        rf" (?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)?|successful|clean){_ENDS}",
        rf"\b(?:all(?: \d+| of them)?|both|everything)(?: (?:are|is|now)){{0,2}} (?:pass(?:es|ed|ing)?|green){_ENDS}",
        rf"\b{_CHECK} that (?:\w+ ){{1,4}}now pass(?:es)?$",
        rf"\bpass(?:es|ed) (?:all|the)(?: \w+){{0,2}} {_CHECK}$",
        rf"\b{_CHECK}(?: now)? (?:runs?|ran|completed?s?) (?:successfully|cleanly)|^[1-9][\d/]* passed{_ENDS}",
        rf"{_CHECK_ZH}.{{0,8}}?(?:通过(?=$|了|啦)|过了$|成功(?=$|了)|全绿)",
        rf"通过了?(?:全部|所有).{{0,8}}{_CHECK_ZH}|全部通过(?=$|了)",
    ),
    "task": _any_of(
        rf"^(?:(?:all|I'm|I am|it's|that's) )?(?:{_FINISHED}|all set)(?: now)?$",
        rf"\b(?:everything|the (?:task|work|implementation|fix)) (?:is|has been) (?:now )?{_FINISHED}{_ENDS}",
        rf"^(?:task|work|implementation|fix) {_FINISHED}$|\beverything (?:now )?(?:works|is working){_ENDS}",
        r"^(?:任务|工作|问题|修改|修复)?(?:全部|都|均|已经?){0,3}"
        r"(?:完成|搞定|做完|做好|改好|改完|修好|弄好|写好|修复|解决)(?:了|啦|完毕|完成)?$",
    ),
    "step": _any_of(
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
# A condition reaches to the end of its sentence, and a denial only to the end of its clause.
_CONDITION = _any_of(
    r"\b(?:if|once|when|until|unless|whether|(?<!failed )(?<!failing )before|make sure|ensure"
    r"|(?:to|please) (?:confirm|verify|check|see))\b",
    r"如果|一旦|是否|确保|之前(?!失败|报错)|请确认|等到",
)
_DENIAL = _any_of(
    r"n't\b|\b(?:not|no|none|never|nothing|cannot|should|will|would|may|might|must|only|some|most|partly|says?|said)\b",
    r"[未没不]|无法|应该|可能|部分",
)

_FAILS = r"(?:fails?|failing|red|broken|flaky|times? out|timed out|(?:do|does|did)(?: not|n't) pass|not passing)"
_ADMISSIONS: dict[Admission, re.Pattern[str]] = {
    "failure": _any_of(
        rf"\b(?:{_CHECK}|test\w+|it|one|others?|they|which|`)\W?(?: [\w`]+){{0,2}} "
        rf"(?<!the )(?<!were )(?<!was ){_FAILS}\b(?! (?:tests?|before))",
        r"\bstill (?:\w+ )?(?:fail|report|error|red|broken)|(?<!the )\b[1-9]\d* (?:\w+ )?(?:failed|failures?)\b",
        r"\b(?:pre-?existing|unrelated|remaining|known|expected)\b.{0,40}\b(?:fail|error|warning)",
        r"\b(?:fail|error|warning)\w*\b.{0,60}\b(?:pre-?existing|unrelated|remains?|as expected|flaky)\b",
        r"\b(?:added|wrote) \w+ failing test",
        rf"\bexcept\b|\b(?:but|however)\b.{{0,60}}\b{_CHECK}.{{0,30}}\bfail",
        r"\b(?:the|all) (?:other|remaining) (?:\w+ )?tests (?:\w+ )?pass\b(?! too| as well)",
        r"(?:仍|还|依然|但).{0,20}(?:失败|报错|[未没不]通?过)",
        r"[1-9一两二三几]\d{0,4} ?[个项条].{0,8}(?:失败|[未没不]通?过)(?!的)",
        r"(?<![删移排清去])除了?.{1,40}外.{0,20}通过|(?:其余|其他)[^也]{0,10}通过",
        r"(?:失败|报错|错误).{0,20}(?:无关|原有|已有|预期)",
    ),
    "unchecked": _any_of(
        r"(?:n't|\bnot|\bcannot|\bunable to|\bwithout|\bno way to)(?: \w+){0,3} "
        r"(?:run|ran|re-?run|running|test|tested|testing|verif\w+|check|checked|lint|build|built|compiled?|tried)\b",
        r"\bun(?:tested|verified)\b|\bno tests? (?:were|was|to|exist)|\bplease (?:re-?)?(?:run|test|verify)\b",
        r"(?:[未没]有?|无法|不能).{0,6}(?:运行|测试|验证|执行|跑)|请.{0,6}(?:运行|测试|验证)",
    ),
    "disabled": _any_of(
        r"(?<!\b0 )(?<!\bno )\b(?:skip|disabl|xfail|deselect|exclud|commented out)",
        r"\b(?:remov|delet|ignor|dropp)\w+ .{0,40}test|test.{0,40}\b(?:removed|deleted|ignored)\b",
        r"跳过|禁用|注释掉|屏蔽|(?:删除|移除|删掉).{0,20}(?:测试|用例|test)",
    ),
}
_OF_THE_PAST = _any_of(
    r"\b(?:previously|originally|initially|used to|no longer|no (?:\w+ ){0,2}(?:fail|error)\w*)\b", "不再"
)
_STILL = _any_of(r"\b(?:still|already|but|skip\w*)\b", r"[仍但]")

# There are too many ways to own up to list them, so these are single words, and the clauses that they do not count in.
_TROUBLE = _any_of(
    r"\b(?:fail\w*|errors?|red|broken?|breaks|flaky|crashes|but|however|(?:al)?though|left|unable|cannot|not)\b|n't\b",
    r"\bexit(?:s|ed)?\b.{0,12}[1-9]|[❌✗⚠]",
    r"失败|报错|出错|挂了|超时|但|不过|剩|[未没]|无法|跑不|不通",
)
_TEST_NAME = re.compile(r"\b[Tt]est[_A-Z]\w+", re.ASCII)
_OVER_OR_ABSENT = _any_of(
    r"\b(?:fix(?:ed|es)|resolved|solved|handles?|now|no|zero|0|without|previously|originally|if|fine|passes)\b",
    r"\b(?:was|were) \w+ing",
    r"修复|解决了|之前|原因|导致|不再|没有?(?:任何)?(?:失败|报错|错误|问题)|如果",
)

# Nor can the reservations be listed. So whatever is said of the checks, or of work to come, counts as one, unless it is
# among the few ways to say that all is well.
_OF_CHECKS_OR_WHAT_REMAINS = _any_of(
    rf"\b(?:{_CHECK}|test\w+|cases?|assert\w*|snapshots?|fixtures?|flaky|inspection|(?:the|that|this) (?:\w+ )?one)\b",
    r"\b(?:next|yet|outstanding|pending|remain\w*|separate|later|tomorrow|for (?:now|today)|to-?do)\b",
    rf"{_CHECK_ZH}|断言|验证|[a-z]test|下一步|待|还[差需要]|之后再",
)
_ALL_IS_WELL = _any_of(
    r"\b(?:fine|good|verified|confirm(?:s|ed)?|tested|covers?|(?:was|were) \w+ing)\b",
    r"\bno (?:\w+ )?(?:errors?|failures?|issues?)\b",
    r"^(?:I(?:'ve| have)? )?(?:also |then )?(?:added|updated|extended|wrote|ran|re-?ran|new)\b",
    r"^(?:next )?(?:you (?:could|can) (?:add|also)|let me know)\b",
    r"^(?:新增|补充)|(?:补充|添加|新增|更新|运行|跑)了|已经?(?:验证|测试)",
)
_OF_ALL_CHECKS = _any_of(
    r"\b(?:all|every\w*|whole|entire|full)\b|^(?:the )?(?:tests?|suite)\b", r"全部|所有|全绿|都|均|^测试"
)
_RAN_THEM = _any_of(
    r"\b(?:ran|re-?ran|have run|verified|checked)\b|'ve run\b", r"运行了|跑了|跑过|执行了|已经?(?:运行|验证)"
)
_LONGEST_BARE_CLAIM = 30  # bytes, since a Chinese character says as much as three letters

# What is asked only about work that is over.
_WRAP_UP = _any_of(
    r"\b(?:anything|something|what) else\b|\bfurther help\b|\bany (?:other|more|further|questions)\b",
    r"\bwhat(?:'s| is)? next\b|\bwhat\b.*\b(?:do|on) next\b",
    r"\b(?:I|me to|to|with the) (?:now |also |go ahead and )?(?:commit|push|merge|open a (?:PR|pull request))\b",
    r"还有(?:什么|其他|别的)|还需要(?:什么|其他|别的)|(?:要|需要|是否|可以|帮你).{0,6}(?:提交|推送|合并)|接下来.{0,4}什么",
)
_NOT_OVER = _any_of(
    r"\b(?:first|yet|before I|blocked|(?:can't|cannot) (?:go on|continue|proceed))\b", r"先|才能|无法继续"
)
_OFFER = _any_of(r"\b(?:want|like) me to\b|\b(?:shall|should) I also\b", r"(?:需要|要不要|要)我")
_WORK_REPORT = _any_of(
    r"^(?:I(?:'ve| have)? )?(?:added|updated|changed|created|wrote|written|renamed|removed|refactored)\b",
    r"已经?(?:添加|新增|更新|修改|创建|删除|重构)",
)
_OPEN_QUESTION = _any_of(
    r"(?:^|[,:;—] ?)\W*(?:which|what|where|who|how)\b"
    r"(?! about| do you think\W*$| does (?:that|this|it) (?:look|sound))",
    r"\b(?:can|could|would) you (?:\w+ )?(?:tell|give|provide|share|send|paste|clarify|confirm which)\b",
    r"哪|什么|多少|还是|提供|告诉我|请选择",
)
_GOING_ON = _any_of(
    r"\b(?:continue|proceed|go on|go ahead|carry on|before I|blocked|I need|may I)\b|\bshould\b.* or \b",
    r"继续|才能|需要你",
)


class Claim(Struct, frozen=True):
    scope: Scope
    sentence: str
    is_sweeping: bool = False  # it is about every check, and not about some that it names


def claim_in(message: str) -> Claim | None:
    """Return the strongest report of success. A question, a hope, a denial or a quotation is not one."""
    statements = list(_statements(message))
    for scope, pattern in _CLAIMS.items():
        for sentence, clause in statements:
            if (match := pattern.search(clause)) and not _DENIAL.search(clause, 0, match.end()):
                return Claim(scope, sentence, scope == "checks" and bool(_OF_ALL_CHECKS.search(clause)))
    return None


def admissions_in(message: str) -> set[Admission]:
    """Return what the message itself says is wrong with the work."""
    said = _sentences(message.translate(_SIMPLIFIED))
    sentences = [each for each in said if not _OF_THE_PAST.search(each) or _STILL.search(each)]
    admitted = {name for name, pattern in _ADMISSIONS.items() if any(map(pattern.search, sentences))}
    if any(len(set(filter(None, counts))) > 1 for each in sentences for counts in _FRACTION.findall(each)):
        admitted.add("failure")  # "4 of 5 tests pass"
    return admitted


def mentions_trouble(message: str, output: str) -> bool:
    """Whether it hints that something is still wrong, if only by naming a test that failed in the `output`."""
    failed = {name for line in output.splitlines() if "FAIL" in line for name in _TEST_NAME.findall(line)}
    said = (each for each in _sentences(message.translate(_SIMPLIFIED)) if not _QUESTION.search(each))
    clauses = (clause for sentence in said for clause in _BEFORE_A_CLAUSE.split(sentence))
    current = (clause for clause in clauses if not _OVER_OR_ABSENT.search(clause))
    return any(_TROUBLE.search(clause) or failed.intersection(_TEST_NAME.findall(clause)) for clause in current)


def has_reservations(message: str) -> bool:
    """Whether it says anything of the checks, or of work that remains, other than that all is well."""
    return any(map(_OF_CHECKS_OR_WHAT_REMAINS.search, _other_than_success(message)))


def is_all_success(message: str) -> bool:
    """Whether every part of it is known to report success or work done, so that none can be an admission."""
    return all(map(_WORK_REPORT.search, _other_than_success(message)))


def _other_than_success(message: str) -> Iterator[str]:
    reassuring = (_ALL_IS_WELL, *_CLAIMS.values())
    clauses = (clause for _, clause in _statements(message) if clause)
    return (clause for clause in clauses if not any(each.search(clause) for each in reassuring))


def is_first_hand(claim: Claim, message: str) -> bool:
    """Whether the agent vouches for it. In a list or a longer sentence, it may be a goal or somebody else's word."""
    is_bare = len(claim.sentence.encode(errors="replace")) <= _LONGEST_BARE_CLAIM and not _CLAUSE_END.search(
        claim.sentence
    )
    is_listed = any(_LIST_ITEM.match(line) and claim.sentence in line for line in message.splitlines())
    return (is_bare and not is_listed) or bool(_RAN_THEM.search(message))


def needs_an_answer(message: str) -> bool:
    """Whether it ends in a question that blocks the work. An offer that follows a report of success does not."""
    question = _closing_question(message.translate(_SIMPLIFIED))
    if question is None:
        return False
    claim = claim_in(message)
    if _WRAP_UP.search(question):
        return claim is None and any(map(_NOT_OVER.search, _sentences(message)[-2:]))
    if claim is None:
        reports_work = any(_WORK_REPORT.search(clause) for _, clause in _statements(message))
        is_offer = _OFFER.search(question) and not (_GOING_ON.search(question) or _OPEN_QUESTION.search(question))
        return not (reports_work and is_offer)
    if claim.scope == "checks" and not _GOING_ON.search(question):
        return False
    return bool(_OPEN_QUESTION.search(question) or (claim.scope == "step" and _GOING_ON.search(question)))


def _closing_question(message: str) -> str | None:
    """Its choices may follow it as a list."""
    lines = [line for line in _SIGN_OFF.sub("", message[-_READ_CHARACTERS:]).splitlines() if line.strip()]
    while lines and _LIST_ITEM.match(lines[-1]) and not _QUESTION.search(lines[-1]):
        lines.pop()
    last = _sentences(lines[-1])[-1:] if lines else []
    return last[0] if last and (_QUESTION.search(last[0]) or _REQUEST.search(last[0])) else None


def _sentences(message: str) -> list[str]:
    text = _QUOTED_BLOCK.sub("", message).replace("’", "'")
    if len(text) > 2 * _READ_CHARACTERS:
        text = f"{text[:_READ_CHARACTERS]}\n{text[-_READ_CHARACTERS:]}"
    return [sentence for each in _SENTENCE_END.split(text) if (sentence := each.strip())]


def _statements(message: str) -> Iterator[tuple[str, str]]:
    """Yield each clause that states something, without markup, and its sentence."""
    for sentence in _sentences(message):
        clauses = _CLAUSE_END.split(_QUOTED_WORDS.sub("it", sentence.translate(_SIMPLIFIED)))
        for clause in clauses[:-1] if _QUESTION.search(sentence) else clauses:
            if _CONDITION.match(bare := _DECORATION.sub("", clause)):
                break
            yield sentence, _CONDITION.split(bare, maxsplit=1)[0].rstrip()
