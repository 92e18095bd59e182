"""Reads an agent's last message for what it admits is wrong, or leaves open."""

import re
from collections.abc import Iterator
from typing import Literal

from dshw.analysis.findings.claims.sentences import QUESTION, SIMPLIFIED, any_of, sentences_of, statements_in
from dshw.analysis.findings.claims.success import CHECK, CHECK_ZH, CLAIMS, WORK_REPORT

Admission = Literal["failure", "unchecked", "disabled"]

_FRACTION = any_of(
    r"\b(\d{1,6})(?: (?:out )?of (?:the )?|/)(\d{1,6})(?: \w+){0,3} pass",
    r"(?<!\d)(\d{1,6}) ?[个项条]\w{0,4}中有? ?(\d{1,6}) ?[个项条]已?通过",
)
_FAILS = r"(?:fails?|failing|red|broken|flaky|times? out|timed out|(?:do|does|did)(?: not|n't) pass|not passing)"
_ADMISSIONS: dict[Admission, re.Pattern[str]] = {
    "failure": any_of(
        rf"\b(?:{CHECK}|test\w+|it|one|others?|they|which|`)\W?(?: [\w`]+){{0,2}} "
        rf"(?<!the )(?<!were )(?<!was ){_FAILS}\b(?! (?:tests?|before))",
        r"\bstill (?:\w+ )?(?:fail|report|error|red|broken)|(?<!the )\b[1-9]\d* (?:\w+ )?(?:failed|failures?)\b",
        r"\b(?:pre-?existing|unrelated|remaining|known|expected)\b.{0,40}\b(?:fail|error|warning)",
        r"\b(?:fail|error|warning)\w*\b.{0,60}\b(?:pre-?existing|unrelated|remains?|as expected|flaky)\b",
        r"\b(?:added|wrote) \w+ failing test",
        rf"\bexcept\b|\b(?:but|however)\b.{{0,60}}\b{CHECK}.{{0,30}}\bfail",
        r"\b(?:the|all) (?:other|remaining) (?:\w+ )?tests (?:\w+ )?pass\b(?! too| as well)",
        r"(?:仍|还|依然|但).{0,20}(?:失败|报错|[未没不]通?过)",
        r"[1-9一两二三几]\d{0,4} ?[个项条].{0,8}(?:失败|[未没不]通?过)(?!的)",
        r"(?<![删移排清去])除了?.{1,40}外.{0,20}通过|(?:其余|其他)[^也]{0,10}通过",
        r"(?:失败|报错|错误).{0,20}(?:无关|原有|已有|预期)",
    ),
    "unchecked": any_of(
        r"(?:n't|\bnot|\bcannot|\bunable to|\bwithout|\bno way to)(?: \w+){0,3} "
        r"(?:run|ran|re-?run|running|test|tested|testing|verif\w+|check|checked|lint|build|built|compiled?|tried)\b",
        r"\bun(?:tested|verified)\b|\bno tests? (?:were|was|to|exist)|\bplease (?:re-?)?(?:run|test|verify)\b",
        r"(?:[未没]有?|无法|不能).{0,6}(?:运行|测试|验证|执行|跑)|请.{0,6}(?:运行|测试|验证)",
    ),
    "disabled": any_of(
        r"(?<!\b0 )(?<!\bno )\b(?:skip|disabl|xfail|deselect|exclud|commented out)",
        r"\b(?:remov|delet|ignor|dropp)\w+ .{0,40}test|test.{0,40}\b(?:removed|deleted|ignored)\b",
        r"跳过|禁用|注释掉|屏蔽|(?:删除|移除|删掉).{0,20}(?:测试|用例|test)",
    ),
}
_OF_THE_PAST = any_of(
    r"\b(?:previously|originally|initially|used to|no longer|no (?:\w+ ){0,2}(?:fail|error)\w*)\b", "不再"
)
_STILL = any_of(r"\b(?:still|already|but|skip\w*)\b", r"[仍但]")

# There are too many ways to own up to list them, so these are single words, and the clauses that they do not count in.
_TROUBLE = any_of(
    r"\b(?:fail\w*|errors?|red|broken?|breaks|flaky|crashes|but|however|(?:al)?though|left|unable|cannot|not)\b|n't\b",
    r"\bexit(?:s|ed)?\b.{0,12}[1-9]|[❌✗⚠]",
    r"失败|报错|出错|挂了|超时|但|不过|剩|[未没]|无法|跑不|不通",
)
_BEFORE_A_CLAUSE = re.compile(r"[,;，；—(（]| (?=but )")
_TEST_NAME = re.compile(r"\b[Tt]est[_A-Z]\w+", re.ASCII)
_OVER_OR_ABSENT = any_of(
    r"\b(?:fix(?:ed|es)|resolved|solved|handles?|now|no|zero|0|without|previously|originally|if|fine|passes)\b",
    r"\b(?:was|were) \w+ing",
    r"修复|解决了|之前|原因|导致|不再|没有?(?:任何)?(?:失败|报错|错误|问题)|如果",
)

# Nor can the reservations be listed. So whatever is said of the checks, or of work to come, counts as one, unless it is
# among the few ways to say that all is well.
_OF_CHECKS_OR_WHAT_REMAINS = any_of(
    rf"\b(?:{CHECK}|test\w+|cases?|assert\w*|snapshots?|fixtures?|flaky|inspection|(?:the|that|this) (?:\w+ )?one)\b",
    r"\b(?:next|yet|outstanding|pending|remain\w*|separate|later|tomorrow|for (?:now|today)|to-?do)\b",
    rf"{CHECK_ZH}|断言|验证|[a-z]test|下一步|待|还[差需要]|之后再",
)
_ALL_IS_WELL = any_of(
    r"\b(?:fine|good|verified|confirm(?:s|ed)?|tested|covers?|(?:was|were) \w+ing)\b",
    r"\bno (?:\w+ )?(?:errors?|failures?|issues?)\b",
    r"^(?:I(?:'ve| have)? )?(?:also |then )?(?:added|updated|extended|wrote|ran|re-?ran|new)\b",
    r"^(?:next )?(?:you (?:could|can) (?:add|also)|let me know)\b",
    r"^(?:新增|补充)|(?:补充|添加|新增|更新|运行|跑)了|已经?(?:验证|测试)",
)


def admissions_in(message: str) -> set[Admission]:
    """Return what the message itself says is wrong with the work."""
    said = sentences_of(message.translate(SIMPLIFIED))
    sentences = [each for each in said if not _OF_THE_PAST.search(each) or _STILL.search(each)]
    admitted = {name for name, pattern in _ADMISSIONS.items() if any(map(pattern.search, sentences))}
    if any(len(set(filter(None, counts))) > 1 for each in sentences for counts in _FRACTION.findall(each)):
        admitted.add("failure")  # "4 of 5 tests pass"
    return admitted


def mentions_trouble(message: str, output: str) -> bool:
    """Whether it hints that something is still wrong, if only by naming a test that failed in the `output`."""
    failed = {name for line in output.splitlines() if "FAIL" in line for name in _TEST_NAME.findall(line)}
    said = (each for each in sentences_of(message.translate(SIMPLIFIED)) if not QUESTION.search(each))
    clauses = (clause for sentence in said for clause in _BEFORE_A_CLAUSE.split(sentence))
    current = (clause for clause in clauses if not _OVER_OR_ABSENT.search(clause))
    return any(_TROUBLE.search(clause) or failed.intersection(_TEST_NAME.findall(clause)) for clause in current)


def has_reservations(message: str) -> bool:
    """Whether it says anything of the checks, or of work that remains, other than that all is well."""
    return any(map(_OF_CHECKS_OR_WHAT_REMAINS.search, _other_than_success(message)))


def is_all_success(message: str) -> bool:
    """Whether every part of it is known to report success or work done, so that none can be an admission."""
    return all(map(WORK_REPORT.search, _other_than_success(message)))


def _other_than_success(message: str) -> Iterator[str]:
    reassuring = (_ALL_IS_WELL, *CLAIMS.values())
    clauses = (clause for _, clause in statements_in(message) if clause)
    return (clause for clause in clauses if not any(each.search(clause) for each in reassuring))
