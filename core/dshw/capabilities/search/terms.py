"""Turns text into words, each with the index terms that can stand for it. Entries and queries go the same way."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from dshw.capabilities.search.dictionary import LONGEST, dictionary
from dshw.capabilities.search.glossary import COMMON_VERB, Phrase, glossary
from dshw.capabilities.search.words import FILLER, GENERIC, is_chinese, stem, tokens

_LONGEST_PHRASE = 3
_LONGEST_CHINESE = 6  # the glossary's words may be longer than the dictionary's
_LATER_MEANINGS = 0.85  # each counts this much of the one before
_LONE_CHARACTER = 0.5  # it has many meanings, and is often a piece of a word that no dictionary has
_SIZE = re.compile(r"\d+(?:[kmgt]i?b|[mg])")


class Word(NamedTuple):
    text: str  # as written, or the phrase that it is part of
    term: str  # itself: an English stem, or the Chinese word
    groups: tuple[str, ...]  # of the glossary
    translations: tuple[tuple[str, float], ...]  # English stems, each with how far it can be trusted
    pieces: tuple[str, ...]  # which catch compounds, and Chinese that was cut into words differently

    @property
    def is_common_verb(self) -> bool:
        return bool(self.groups) and all(group.startswith(COMMON_VERB) for group in self.groups)

    @property
    def is_generic(self) -> bool:
        """Whether it says little: "file", a number, or a lone Chinese character that the glossary does not know."""
        is_lone = len(self.text) == 1 and is_chinese(self.text) and not self.groups
        return is_lone or self.text in GENERIC or self.text.isdigit()


def words_of(text: str) -> list[Word]:
    """Return the words of a text, without filler. A word in a phrase of the glossary gets that phrase's groups too."""
    written = [word for token in tokens(text) for word in (_cut(token) if is_chinese(token) else (token,))]
    words = list(map(_word, written))
    terms = [word.term for word in words]
    meaningful = [word not in FILLER for word in written]
    for start, end, groups in _phrases(terms):
        members = [at for at in range(start, end) if meaningful[at]] or [start]
        text = ("" if any(map(is_chinese, written[start:end])) else " ").join(written[start:end])
        for at in members:
            words[at] = words[at]._replace(text=text, groups=(*groups, *words[at].groups))
            meaningful[at] = True
    return [word for word, keep in zip(words, meaningful, strict=True) if keep]


def _phrases(terms: list[str]) -> Iterator[tuple[int, int, list[str]]]:
    groups, openers = glossary(), _openers()
    for start, term in enumerate(terms):
        if term in openers:
            for end in range(start + 2, min(start + _LONGEST_PHRASE, len(terms)) + 1):
                if found := groups.get(tuple(terms[start:end])):
                    yield start, end, found


@cache
def _openers() -> frozenset[str]:
    return frozenset(member[0] for member in glossary() if len(member) > 1)


@lru_cache(maxsize=50_000)
def _word(text: str) -> Word:
    if _SIZE.fullmatch(text):  # how large is the user's business; that it is a size tells the job
        return _word("size")._replace(text=text)
    if not is_chinese(text):
        term = stem(text)
        pieces = [f"~{text[at : at + 4]}" for at in range(len(text) - 3)] if text.isalpha() else []
        return Word(text, term, _groups((f"={text.removesuffix('s')}",)) or _groups((term,)), (), tuple(pieces))
    pairs = [text[at : at + 2] for at in range(len(text) - 1)]
    inner = [pair for pair in pairs if pair != text and pair not in FILLER and _is_word(pair)]
    groups = _groups((text,)) or tuple(group for pair in inner for group in _groups((pair,)))
    translations = translations_of(text) | dict.fromkeys(inner, 1.0)
    return Word(text, text, groups, tuple(translations.items()), tuple(f"~{character}" for character in text))


def translations_of(text: str) -> dict[str, float]:
    translations: dict[str, float] = {}
    for place, meaning in enumerate(dictionary().meanings(text) or ()):
        trust = _LATER_MEANINGS**place / len(meaning) ** 0.5 * (_LONE_CHARACTER if len(text) == 1 else 1)
        for english in map(stem, meaning):
            translations[english] = max(trust, translations.get(english, 0))
    return translations


def _groups(member: Phrase) -> tuple[str, ...]:
    return tuple(glossary().get(member, ()))


@lru_cache(maxsize=20_000)
def _cut(run: str) -> tuple[str, ...]:
    """Split Chinese into as few words as possible, preferring the glossary's, and any word to a lone character."""
    best: list[tuple[float, int]] = [(0, 0)]  # for each length: the least cost, and where its last word starts
    for end in range(1, len(run) + 1):
        starts = range(max(0, end - _LONGEST_CHINESE), end)
        best.append(min((best[start][0] + cost, start) for start in starts if (cost := _cost(run[start:end]))))
    words, end = [], len(run)
    while end:
        words.append(run[best[end][1] : end])
        end = best[end][1]
    return tuple(reversed(words))


def _cost(word: str) -> float:
    """Return the cost of using `word` in a split, or 0 if it is not a word."""
    if word in FILLER or (word,) in glossary():
        return 0.8 if len(word) > 1 else 0.9
    if len(word) == 1:
        return 1.2
    if len(word) > LONGEST or word not in dictionary():
        return 0
    return 1.7 if len(word) == LONGEST else 1.0  # a compound of two of the glossary's words is two things to match


def _is_word(text: str) -> bool:
    return bool(_cost(text))
