"""Runs the finders over a decoded text. One pass finds their cues, and each finder looks only around its own."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from ahocorasick_rs import BytesAhoCorasick, Implementation

from dshw.redaction import assignments, blobs, commands, formats, names, prose, records, tables
from dshw.redaction.names import Kind, kind_of
from dshw.redaction.rules import Finder
from dshw.redaction.spans import Span

_NAME_CLASSES = bytes(ord("a" if re.match(r"[\w.-]", chr(code), re.ASCII) else " ") for code in range(256))
_LONGEST_NAME = 80
# What follows a name where code only uses it. Most mentions end here.
_ONLY_USED = re.compile(
    r"""\((?![a-z]?["'])|\)[^ :=]|\[(?!\d*\])|; |;\n|, [^"']| [=!]==? [^"'=]| (?:&&|[?+*/%]|in|not) | \|\| [^"']"""
)
_DASHED_GUTTER = re.compile(r"(?:.*-)?\d+-")  # of `grep -C`, which would pass for part of a name
_A_SENTENCE_GOES_ON = re.compile(r" [a-z]{1,12} [a-z]")
_CHINESE_FIRST = re.compile(f"[{''.join({word[0] for word in names.CHINESE.pattern.split('|')})}]")
_SHORTEST = 6


def scan(text: str, nested: bool = False) -> list[Span]:
    """Return where the secrets are, in no order and perhaps overlapping."""
    if len(text) < _SHORTEST:
        return []
    ascii_text = text.encode("ascii", "replace")  # one byte for each character, so offsets carry over
    matcher, finders_of = _cues()
    spans: list[Span] = []
    done: dict[Finder, int] = {}
    mentions: list[int] = []
    for cue, start, end in matcher.find_matches_as_indexes(ascii_text.lower(), overlapping=True):
        for finder in finders_of[cue]:
            if finder is None:
                mentions.append(start)
            elif start >= done.get(finder, 0):
                for span in finder(text, start, end):
                    spans.append(span)
                    done[finder] = span[1]
    if mentions:
        spans += _by_name(text, ascii_text, mentions)
    if not text.isascii():
        spans += _by_chinese_name(text)
    if len(text) >= 16 and ":" in text:
        spans += commands.pgpass(text)
    return spans + blobs.in_runs(text, ascii_text, _holds_nothing if nested else _holds_a_secret)


def _holds_a_secret(decoded: str) -> bool:
    return bool(scan(decoded, nested=True))


def _holds_nothing(_: str) -> bool:
    """What is encoded twice is not looked into, so that the work is bounded."""
    return False


@cache
def _cues() -> tuple[BytesAhoCorasick, list[list[Finder | None]]]:
    """The matcher of all cues, and the finders of each. None stands for part of a secret's name."""
    finders: dict[str, list[Finder | None]] = defaultdict(list)
    for cues, finder in (
        *formats.FINDERS,
        *commands.FINDERS,
        (blobs.PEM_CUES, blobs.private_key),
        (records.KUBERNETES_CUES, records.kubernetes),
        (records.MARKER_CUES, records.marked),
        (records.GENERATED_CUES, records.generated),
        (tables.INSERT_CUES, tables.inserted),
        (records.WEB_KEY_CUES, records.web_key),
        (prose.ACCOUNT_CUES, prose.account),
        (prose.LOGIN_CUES, prose.login),
        (names.CUES, None),
    ):
        for cue in cues:
            finders[cue].append(finder)
    return BytesAhoCorasick([cue.encode() for cue in finders], implementation=Implementation.DFA), list(
        finders.values()
    )


def _by_name(text: str, ascii_text: bytes, mentions: list[int]) -> Iterator[Span]:
    classes, done, covered = ascii_text.translate(_NAME_CLASSES) + b" ", 0, bytearray(len(text))
    for at in mentions:
        if at < done or covered[at] or (end := classes.find(b" ", at, at + _LONGEST_NAME)) < 0:
            continue
        done, earliest = end, at - _LONGEST_NAME if at > _LONGEST_NAME else 0
        if _ONLY_USED.match(text, end):
            continue
        start = classes.rfind(b" ", earliest, at) + 1 or earliest
        if gutter := _DASHED_GUTTER.match(text, start, at):
            start = gutter.end()
        if kind := kind_of(text[start:end]):
            for first, last in _around_a_name(text, start, end, kind):
                covered[first:last] = b"\1" * (last - first)
                yield first, last


def _around_a_name(text: str, start: int, end: int, kind: Kind) -> list[Span]:
    name, following = text[start:end], text[end : end + 1]
    is_a_word = name.lstrip("-").isalpha()
    if is_a_word and kind <= Kind.SECRET and name.isascii() and text[start - 1 : start] == " ":
        before = text[max(0, start - 16) : start - 1].rpartition(" ")[2].lower()  # "API key", or "public key"
        if before.isalpha() and not (kind := kind_of(f"{before} {name}")):
            return []
    if following == " " and _A_SENTENCE_GOES_ON.match(text, end) and kind <= Kind.SECRET and is_a_word:
        return list(prose.handed_over(text, start, end, kind))
    if found := list(assignments.assigned(text, start, end, kind)):
        return found
    found += commands.typed_into(text, end, kind)
    found += records.beside(text, start, end, kind)
    found += records.below(text, start, end, kind)
    found += tables.column(text, start, end, kind)
    found += tables.row(text, start, end)
    is_in_a_sentence = following in " :'\",\r\n" and (is_a_word or name.isupper()) and name != "PASS"
    if "cookie" in name.lower() and following == ":":  # a header, which has a rule of its own
        return found
    if (
        is_in_a_sentence
        or text.startswith((":\n", ":\r"), end)
        or not (name + following).isascii()
        or name.endswith(".")
    ):
        found += prose.handed_over(text, start, end, kind)
    return found


def _by_chinese_name(text: str) -> Iterator[Span]:
    done = 0
    for first in _CHINESE_FIRST.finditer(text):
        if first.start() >= done and (name := names.CHINESE.match(text, first.start())):
            done = name.end()
            if kind := kind_of(name[0]):
                yield from _around_a_name(text, *name.span(), kind)
            else:
                yield from prose.login(text, *name.span())
