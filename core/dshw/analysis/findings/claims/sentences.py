"""Divides an agent's message, in English or Chinese, into sentences and the statements that they make."""

import re
from collections.abc import Iterator

from dshw.base.lazy_pattern import lazy_pattern

READ_CHARACTERS = 4_000  # from each end of a long message


def any_of(*patterns: str) -> re.Pattern[str]:
    """Join the alternatives into one pattern that ignores case."""
    return lazy_pattern("|".join(patterns), re.IGNORECASE)


_QUOTED_BLOCK = re.compile(r"^ *```.*?(?:^ *```|\Z)|^ *>[^\n]*", re.MULTILINE | re.DOTALL)
_QUOTED_WORDS = re.compile(r'`[^`]*`|"[^"]*"|“[^”]*”|「[^」]*」')
_SENTENCE_END = re.compile(r"(?<=[.!?])[*_]*\s+|(?<=[。！？])(?![*_”）)])|\n")
CLAUSE_END = re.compile(r"[,;:，；：—–(（|]| - | (?:and|but|so) ")
_DECORATION = re.compile(r"^[\W_]+|[*_]|(?<![\W_])[\W_]+$")
LIST_ITEM = re.compile(r"\s*(?:[-*•]|\(?\w[.)、])(?:\s|$)")
# Chinese needs no question mark: a particle or a question word makes the question.
QUESTION = any_of(
    r"(?:[?？吗嗎]|(?:哪|什么|多少|怎么|还是|如何).{0,20}呢)[\W_]{0,8}$",
    r"(?:^|[，：])\W{0,4}(?:请问|是否(?!.*[，都])|要不要|需不需要|[你您](?:想|希望|要|打算|倾向).{0,20}(?:哪|什么|多少|还是))",
)
SIMPLIFIED = str.maketrans(
    "測試過經復決務問題構編譯檢敗沒無還嗎報錯運驗證", "测试过经复决务问题构编译检败没无还吗报错运验证"
)
# A condition reaches to the end of its sentence.
_CONDITION = any_of(
    r"\b(?:if|once|when|until|unless|whether|(?<!failed )(?<!failing )before|make sure|ensure"
    r"|(?:to|please) (?:confirm|verify|check|see))\b",
    r"如果|一旦|是否|确保|之前(?!失败|报错)|请确认|等到",
)


def sentences_of(message: str) -> list[str]:
    """Return the sentences outside code and quoted blocks. The middle of a long message is left out."""
    text = _QUOTED_BLOCK.sub("", message).replace("’", "'")
    if len(text) > 2 * READ_CHARACTERS:
        text = f"{text[:READ_CHARACTERS]}\n{text[-READ_CHARACTERS:]}"
    return [sentence for each in _SENTENCE_END.split(text) if (sentence := each.strip())]


def statements_in(message: str) -> Iterator[tuple[str, str]]:
    """Yield each clause that states something, without markup, and its sentence."""
    for sentence in sentences_of(message):
        clauses = CLAUSE_END.split(_QUOTED_WORDS.sub("it", sentence.translate(SIMPLIFIED)))
        for clause in clauses[:-1] if QUESTION.search(sentence) else clauses:
            if _CONDITION.match(bare := _DECORATION.sub("", clause)):
                break
            yield sentence, _CONDITION.split(bare, maxsplit=1)[0].rstrip()
