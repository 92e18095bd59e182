"""What an entry's description says besides what it does: the words that trigger it, and whether it is deprecated."""

import re

from dshw.base.errors import Problem, problem

LONGEST_DESCRIPTION = 1024
_TRIGGERS = re.compile(r"(?i)(?:(?:触发词?|关键词|\btriggers?)\s*[:：]|当用户(?:提到|说到?))([^。\n]{1,200})")
_BETWEEN_TRIGGERS = re.compile(r"""[,，、;；"“”「」『』()（）\[\]【】]|\.(?:\s|$)""")
_MOST_TRIGGERS = 30
# As a label, and not as the subject: a skill may well find deprecated APIs.
_DEPRECATED = re.compile(
    r"^\W*(?:deprecated|archived|obsolete)\s*(?:[-–—:：.,;!\])]|$)|^\W*(?-i:DEPRECATED)|[\[(](?:deprecated|archived)\b"
    r"|^this \w+ is deprecated|[.;] deprecated[.:;,]"
    r"|(?:^|\W|技能|脚本|工具)(?:已归档|已弃用|已废弃|请?勿用|不要使用)(?:\W|$)",
    re.I,
)


def triggers_in(description: str, *given: str) -> tuple[str, ...]:
    listed = [piece.strip() for found in _TRIGGERS.findall(description) for piece in _BETWEEN_TRIGGERS.split(found)]
    return tuple(dict.fromkeys(piece for piece in (*given, *listed) if 2 <= len(piece) <= 30))[:_MOST_TRIGGERS]


def deprecation(description: str) -> list[Problem]:
    return [problem("deprecated", "It is deprecated.")] if _DEPRECATED.search(description[:80]) else []
