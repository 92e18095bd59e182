"""Secrets that a sentence hands over, in English or Chinese."""

import re
from collections.abc import Iterator
from itertools import islice

from dshw.redaction import values
from dshw.redaction.lines import lines_after
from dshw.redaction.names import Kind
from dshw.redaction.spans import Span
from dshw.redaction.words import is_ordinary

LOGIN_CUES = ("log in", "login", "logged in", "sign in", "signin", "credentials", "creds", "account")

ACCOUNT_CUES = ("admin/", "admin /", "admin:", "root/", "root /", "root:")

_WORD = re.compile(
    r"""[ \t\u3000*`"'“”‘’「」『【《(（]{0,16}+([!#-&(-_a-~]{1,256}|[\u4e00-\u9fff]{1,16}|[，：＝→—,])"""
)
# Says which secret is meant, between its name and the sign that hands it over.
_ASIDE = re.compile(r"(?: ?[(（][^()（）\n]{1,48}[)）]| for '[^'\s]{1,128}')(?= ?[:：是为]| is )")
_PLAIN = re.compile(
    r"[A-Za-z][a-z]*(?:'s)?[,:)]{0,2}|[A-Z]{2,8}[,:]?|\d{1,2}:?|[\w.-]+@[\w.%-]+:|[\w.-]{1,32}:|[-=,:>]{1,2}"
)
_LINKS = frozenset(["is", "was", "to", "be", "now", "as", "with", "use", "it's", "'s", "are", "=", "-", "->", "=>"])
_CHINESE_LINKS = tuple("是为成用：了＝→—")
_DESCRIBES = re.compile(r"[a-z]+(?:ed|ing|ly|ble|ive|al|[ae]nt|[ao]ry|ous|ion|ful|less|ete|ect|ong|ort|ere|own)")
_SENTENCE_END = re.compile(r"""[`"'”’」]?(?:[.,!，。；]?(?:\r?\n|$)|[.,] |[，。；]|\.?["'](?:[,}\]"]|$))""")
_AFTERWARDS = re.compile(
    r"""(?<![!#-&(-_a-~])([!#-&(-_a-~]{6,128})[`"']? ?(?:(?:is|as|for) (?:the|my|your|our|its|a) (?:\w+ ){0,2}"""
    r"|(?:是|作为|就是|当|这个|这串)[\u4e00-\u9fff]{0,6})$"
)
_PAIR = re.compile(
    r"""(?<![A-Za-z0-9_/:.-])[`"']?[A-Za-z][\w.@-]{1,48}[`"']?(?: ?/ ?|:| and )[`"']?([!#-&(-.0-_a-~]{6,64})"""
)
_PAIR_LEAD = re.compile(
    r"[A-Za-z \u4e00-\u9fff]{0,32}?(?:\b(?:as|with|is|are|using) |[:：是为用码号户] ?| |(?<=[号户]))"
)
_ONLY_SHORT_WORDS = re.compile(r"(?:,? [A-Za-z][a-z]{0,13}+){9}|(?>(?:,? [A-Za-z][a-z]{0,13}+){0,9})(?:[.;]\s|\n)")
_UP_TO_A_COLON = re.compile(r"[^\n{=]*[:：](?= ?\r?\n)")
_NO_SENTENCE = re.compile(r"""["]|'[)\]]|,[!-~]""")
_SIGN_OR_YEAR = re.compile(r"[@#!$%^&*]|[a-z]_?\d{3}")
_MOST_WORDS = 9


def handed_over(text: str, start: int, end: int, kind: Kind) -> Iterator[Span]:
    """Yield the secret in the words that follow a mention of one at `text[start:end]`, or just before it."""
    aside = _ASIDE.match(text, end)
    at, is_linked = aside.end() if aside else end, False
    is_plain = kind <= Kind.SECRET and _ONLY_SHORT_WORDS.match(text, end)  # as most sentences about keys are
    for count in () if is_plain or _NO_SENTENCE.match(text, end) else range(_MOST_WORDS):
        if not (match := _WORD.match(text, at)):
            break
        word, at = match[1], match.end()
        if not word.isascii() or word == ",":
            is_linked = word.endswith(_CHINESE_LINKS)
            continue
        value = word.lstrip(":=").rstrip(".,;:)*?")
        first = match.start(1) + word.find(value)
        is_near = is_linked or count == 0
        # What is assigned has been judged as such.
        is_assigned = count == 1 and text[end] in ":=" and (kind is not Kind.PASSWORD or word.endswith((";", ",")))
        if not (word.endswith(":") or is_assigned) and _is_secret(text, first, value, kind, is_near, is_linked):
            yield first, first + len(value)
            return
        if not _PLAIN.fullmatch(word):
            break
        is_linked = word.endswith(":") or word.lower() in _LINKS or (count == 0 and word.isdigit())
    if colon := _UP_TO_A_COLON.match(text, end, end + (120 if kind is Kind.PASSWORD else 40)):
        yield from _on_the_next_line(text, colon.end(), kind)
    if text[start - 1 : start] == " " or not text[start].isascii():
        yield from _named_afterwards(text, start, kind)


def _is_secret(text: str, start: int, value: str, kind: Kind, is_near: bool, is_linked: bool) -> bool:
    if kind < Kind.HINT or (kind is Kind.SECRET and not is_linked):
        return is_near and values.looks_like_a_key(value) and (kind is Kind.SECRET or values.fits(kind, value))
    if values.looks_chosen(value):
        if kind is not Kind.PASSWORD and not values.fits(kind, value):
            return False
        return "=" not in value.rstrip("=") and (is_near or (kind is Kind.PASSWORD and _stands_out(value)))
    if kind is not Kind.PASSWORD or not is_near:
        return False
    if value.isdigit():
        return len(value) >= 6 or (
            is_linked and len(value) >= 4 and bool(_SENTENCE_END.match(text, start + len(value)))
        )
    if not is_linked or len(value) < 6 or is_ordinary(value) or not value.replace("-", "").isalpha():
        return False
    is_quoted = text[start - 1] in "\"'“‘「`"
    is_last = bool(_SENTENCE_END.match(text, start + len(value)))
    follows_a_verb = text.endswith(("word is ", "phrase is ", "是", "是 ", "为", "为 ", "：", "： "), 0, start)
    return not _DESCRIBES.fullmatch(value) and (is_quoted or (is_last and follows_a_verb))


def _stands_out(value: str) -> bool:
    """Whether a word far from the mention is likelier a password than a product's name or an id."""
    return not _could_be_an_id(value) and (values.looks_random(value, 10) or bool(_SIGN_OR_YEAR.search(value)))


def _could_be_an_id(value: str) -> bool:
    return value.isalnum() and (value.islower() or value.isupper())


def _on_the_next_line(text: str, at: int, kind: Kind) -> Iterator[Span]:
    lines = (line for line in islice(lines_after(text, at), 4) if line.text and not line.text.startswith("```"))
    if (line := next(lines, None)) and "=" not in line.text.rstrip("="):
        value = line.text.strip("`\"'")
        if values.fits(min(kind, Kind.HINT), value):
            yield (first := line.body + line.text.find(value)), first + len(value)


def _named_afterwards(text: str, start: int, kind: Kind) -> Iterator[Span]:
    near = text[max(0, start - 32) : start]
    if " is " in near or " as " in near or " for " in near or not near.isascii():
        before = _AFTERWARDS.search(text, max(0, start - 160), start)
        if before and values.fits(Kind.HINT if kind >= Kind.SHORT else Kind.KEY, before[1]):
            yield before.span(1)


def login(text: str, _: int, end: int) -> Iterator[Span]:
    """Yield the password of a pair such as `admin / s3cret` that follows a word about logging in."""
    if _PAIR_LEAD.match(text, end) and (pair := _PAIR.search(text, end, end + 160)):
        value, between = pair[1].rstrip(".,;)"), text[end : pair.start()]
        is_one_sentence = len(between) < 48 and not any(sign in between for sign in "\n=/(.{")
        is_whole = not text.startswith("/", pair.end())
        if is_one_sentence and is_whole and values.fits(Kind.HINT, value):
            yield pair.start(1), pair.start(1) + len(value)


def account(text: str, start: int, _: int) -> Iterator[Span]:
    """Yield the password of such a pair that nothing announces, if its user is `admin` or `root`."""
    if (pair := _PAIR.match(text, start)) and not text.startswith("/", pair.end()):
        value = pair[1].rstrip(".,;)")
        if values.looks_chosen(value) and ":" not in value and not _could_be_an_id(value) and "." not in value:
            yield pair.start(1), pair.start(1) + len(value)
