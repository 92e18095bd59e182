"""BM25 over short documents, in which a query's word counts once, by the best of the ways that it matches."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache, partial
from math import inf, log
from typing import Literal, NamedTuple

from msgspec import msgpack

from dshw.capabilities.search.cache import cached
from dshw.capabilities.search.glossary import glossary, topics
from dshw.capabilities.search.terms import Word, translations_of, words_of
from dshw.capabilities.search.words import is_chinese

How = Literal["word", "typo", "synonym", "translation", "meaning"]
Holders = dict[int, float]  # document -> saturated frequency
_Counts = tuple[dict[str, float], float]  # how often a document has each term, and its length

_K1, _B = 1.2, 0.6
_GROUP, _TRANSLATION, _TYPO = 0.9, 0.7, 0.8  # against 1 for the word itself
_TRANSLATED_IN_ENTRY = 0.8
_BY_CHARACTER = 0.6  # a Chinese word often means what one of its characters does
_GROUP_OF_TRANSLATION = 0.45
_TOPIC = 0.4  # too little to be confident of
_PIECE, _LONE_LETTER = 0.1, 0.25
_VERB = 0.6  # what is done says less than what it is done to
_GENERIC = 0.5  # for words such as "file"
_TRUSTED = 0.64
_OTHER_WAYS = 0.25  # what a word's further matches add to its best
_SHORTEST_TYPO, _TWO_TYPOS_FROM, _MOST_WORDS_WITH_TYPOS = 5, 9, 8
_COMMON_PIECE = 0.03  # a piece that more of the documents have tells too little to be worth the time
_WORTH_CACHING = 300  # documents
_ASIDE = "†"  # starts the terms of asides
_IN_ASIDE, _SURE_IN_ASIDE = 0.4, 0.3  # against 1 in what a document says outright


class SearchField(NamedTuple):
    text: str
    weight: float
    is_aside: bool = False  # such as a manual: it is scored apart, since it has many words by chance
    is_bilingual: bool = False  # it says everything in both languages, so translating it would only add noise


class Way(NamedTuple):
    """One way in which a word of the query can match: an index term, and how far it is trusted."""

    term: str
    trust: float
    how: How


class Wanted(NamedTuple):
    """A word of the query, with the ways in which it can match."""

    word: Word
    ways: list[Way]  # only those that some document has
    weight: float  # how much it narrows the search


class _Postings:
    """The documents that hold each term. A term's are decoded when asked for, so a large index is quick to load."""

    def __init__(self, packed: dict[str, bytes]) -> None:
        self.terms = packed.keys()
        self.of: Callable[[str], Holders] = lru_cache(maxsize=4096)(
            lambda term: msgpack.decode(packed[term]) if term in packed else {}
        )


class Index:
    def __init__(self, documents: Iterable[Iterable[SearchField]], kinds: Sequence[Hashable], origin: object) -> None:
        """A document's length is weighed against others of its kind, so that terse ones do not bury the rest.

        `origin` is what the documents are made from. They are not read if the index of the same is cached.
        """
        make = partial(_postings, documents, kinds)
        self._size = len(kinds)
        is_large = self._size >= _WORTH_CACHING
        self._postings = _Postings(cached("search-index", dict[str, bytes], make, origin) if is_large else make())

    @cached_property
    def _spellings(self) -> list[str]:
        return [term for term in self._postings.terms if term.isascii() and term.isalpha()]

    def understand(self, query: str) -> list[Wanted]:
        words = list({word.term: word for word in words_of(query)}.values())
        return [self._wanted(word, typos=len(words) <= _MOST_WORDS_WITH_TYPOS) for word in words]

    def scores(self, query: list[Wanted]) -> dict[int, float]:
        total: dict[int, float] = defaultdict(float)
        for wanted in query:
            share = _share(wanted.word)
            for number, score in self._by_best_way(wanted).items():
                total[number] += share * score
            for number, score in self._in_asides(wanted).items():
                total[number] += share * _IN_ASIDE * score
            for piece in wanted.word.pieces:
                if 0 < len(holders := self._postings.of(piece)) <= max(20, _COMMON_PIECE * self._size):
                    weight = _PIECE * self._rarity(piece) / len(wanted.word.pieces) ** 0.5
                    for number, frequency in holders.items():
                        total[number] += weight * frequency
        return total

    def _by_best_way(self, wanted: Wanted) -> dict[int, float]:
        best: dict[int, float] = {}
        # Among English entries any Chinese word is rare, so it counts as much as its meaning does, and only once.
        chinese = is_chinese(wanted.word.term)
        most, further = (wanted.weight / _share(wanted.word), 0) if chinese else (inf, _OTHER_WAYS)
        for term, trust, _ in wanted.ways:
            weight = trust * min(most, self._rarity(term))
            scores = {number: weight * frequency for number, frequency in self._postings.of(term).items()}
            for number in scores.keys() & best.keys():
                new, old = scores[number], best[number]
                scores[number] = new + further * old if new > old else old + further * new
            best |= scores
        return best

    def _in_asides(self, wanted: Wanted) -> dict[int, float]:
        best: dict[int, float] = {}
        for term, trust, _ in wanted.ways:
            weight = trust * self._rarity(_ASIDE + term)
            for number, frequency in self._postings.of(_ASIDE + term).items():
                best[number] = max(weight * frequency, best.get(number, 0))
        return best

    def best_way(self, wanted: Wanted, document: int) -> tuple[Way, float] | None:
        """Return how the word best matches that document and how surely, from 0 to 1, or None."""
        found = [
            (way, way.trust * most, min(1, frequency / 0.7))
            for way in wanted.ways
            for term, most in ((way.term, 1), (_ASIDE + way.term, _SURE_IN_ASIDE))
            if (frequency := self._postings.of(term).get(document))
        ]
        if not found:
            return None
        return max(found, key=lambda each: each[1])[0], max(trust * strength for _, trust, strength in found)

    def _wanted(self, word: Word, typos: bool) -> Wanted:
        ways = [Way(word.term, _LONE_LETTER if _is_letter(word.term) else 1, "word")]
        ways += [Way(group, _GROUP, "synonym") for group in word.groups]
        for term, trust in word.translations:
            ways.append(Way(term, _TRANSLATION * trust, "translation"))
            if not word.groups:
                ways += [Way(group, _GROUP_OF_TRANSLATION * trust, "translation") for group in _groups(term)]
        ways += [Way(topic, _TOPIC * trust, "meaning") for topic, trust in _topics(word)]
        if is_chinese(word.term) and len(word.term) > 1 and not word.groups:
            meanings = (meaning for character in word.term for meaning in translations_of(character).items())
            ways += [Way(term, _BY_CHARACTER * trust, "translation") for term, trust in meanings]
        if typos and not word.groups and not self._has(word.term) and word.term not in topics():
            for term in self._near_spellings(word):
                ways += [Way(term, _TYPO, "typo"), *(Way(group, _TYPO * _GROUP, "typo") for group in _groups(term))]
        ways.sort(key=lambda way: way.trust)
        known = {way.term: way for way in ways if self._has(way.term)}
        trusted = [self._rarity(way.term) for way in known.values() if way.trust >= _TRUSTED]
        weight = min(trusted, default=self._rarity("")) * _share(word)
        return Wanted(word, list(known.values()), weight)

    def _has(self, term: str) -> bool:
        return term in self._postings.terms or _ASIDE + term in self._postings.terms

    def _near_spellings(self, word: Word) -> list[str]:
        if len(word.text) < _SHORTEST_TYPO or not word.text.isascii() or not word.text.isalpha():
            return []
        from rapidfuzz import process  # noqa: PLC0415 (slow to import)
        from rapidfuzz.distance import OSA  # noqa: PLC0415 (slow to import)

        known = [*self._spellings, *_glossary_spellings()]
        edits = 2 if len(word.text) >= _TWO_TYPOS_FROM else 1
        near = process.extract(word.term, known, scorer=OSA.distance, score_cutoff=edits, limit=5)
        return [term for term, _, _ in near if term[0] == word.term[0]]

    def _rarity(self, term: str) -> float:
        holders = max(1, len(self._postings.of(term)))
        return log(1 + (self._size - holders + 0.5) / (holders + 0.5))


def _share(word: Word) -> float:
    return _VERB if word.is_common_verb else _GENERIC if word.is_generic else 1


def _is_letter(term: str) -> bool:
    return len(term) == 1 and term.isascii()


def _groups(term: str) -> list[str]:
    return glossary().get((term,)) or glossary().get((f"={term}",), [])


def _topics(word: Word) -> Iterator[tuple[str, float]]:
    for term, trust in ((word.term, 1.0), *word.translations):
        for topic in topics().get(term, ()):
            yield topic, trust


@cache
def _glossary_spellings() -> list[str]:
    return [member[0].removeprefix("=") for member in glossary() if len(member) == 1 and member[0].isascii()]


def _postings(unread: Iterable[Iterable[SearchField]], kinds: Sequence[Hashable]) -> dict[str, bytes]:
    documents = list(map(list, unread))
    outright = [_count(field for field in fields if not field.is_aside) for fields in documents]
    asides = [_count_aside(field for field in fields if field.is_aside) for fields in documents]
    postings = _saturated(outright, kinds) | _saturated(asides, [bool(length) for _, length in asides])
    return {term: msgpack.encode(holders) for term, holders in postings.items()}


def _saturated(counted: list[_Counts], kinds: Sequence[Hashable]) -> dict[str, Holders]:
    lengths: dict[Hashable, list[float]] = defaultdict(list)
    for kind, (_, length) in zip(kinds, counted, strict=True):
        lengths[kind].append(length)
    usual = {kind: sum(each) / len(each) or 1 for kind, each in lengths.items()}
    postings: dict[str, Holders] = defaultdict(dict)
    for number, (counts, length) in enumerate(counted):
        damping = _K1 * (1 - _B + _B * length / usual[kinds[number]])
        for term, count in counts.items():
            postings[term][number] = count * (_K1 + 1) / (count + damping)
    return postings


@lru_cache(maxsize=4096)
def terms_in(*fields: SearchField) -> frozenset[str]:
    """Return the terms of what a document says outright, without its asides."""
    return frozenset(_count(field for field in fields if not field.is_aside)[0])


def _count_aside(fields: Iterable[SearchField]) -> _Counts:
    counts: dict[str, float] = defaultdict(float)
    words = [(word, field.weight) for field in fields for word in words_of(field.text)]
    for word, weight in words:
        for term in (word.term, *word.groups):
            counts[_ASIDE + term] += weight
    return counts, len(words)


def _count(fields: Iterable[SearchField]) -> _Counts:
    counts: dict[str, float] = defaultdict(float)
    length = 0.0
    for text, weight, _, is_bilingual in fields:
        words = words_of(text)
        length += weight * len(words)
        for word in dict.fromkeys(words):  # saying it again makes it no truer
            for term in (word.term, *word.groups, *word.pieces):
                counts[term] += weight
            for topic, trust in _topics(word):
                counts[topic] += weight * trust
            for term, trust in () if is_bilingual else word.translations:
                counts[term] += weight * trust * _TRANSLATED_IN_ENTRY
                if not word.groups:
                    for group in _groups(term):
                        counts[group] += weight * trust * _GROUP_OF_TRANSLATION
    return counts, length
