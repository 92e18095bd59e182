"""Ranks entries for a query, says why each matched, and judges whether the best of them is what was asked for."""

import re
from collections.abc import Collection, Sequence
from heapq import nlargest
from math import inf
from typing import TYPE_CHECKING, Literal, NamedTuple

from dshw.capabilities.entry import OF_THE_MACHINE, Capability, ServerTool
from dshw.capabilities.search.direction import directions_in
from dshw.capabilities.search.fields import fields_of, gist_of
from dshw.capabilities.search.fit import Job
from dshw.capabilities.search.index import How, Index, Wanted
from dshw.capabilities.search.words import is_chinese, tokens

if TYPE_CHECKING:
    from dshw.capabilities.search.vectors import Vectors

Verdict = Literal["confident", "weak", "missing"]
Cosines = dict[int, float]  # by document

LONGEST_QUERY = 2000
_BY_WORDS = 0.06  # brings a score for words to the scale of a cosine
_UNRELATED = 0.15  # the cosine of two texts with nothing in common
_DEPRECATED, _SHADOWED, _MACHINE, _PARENT, _PRIORITY_STEP = 0.15, 0.7, 0.9, 0.7, 1.07
_BY_OBSCURITY, _DESKTOP, _REVERSED = (1, 0.65, 0.45), 0.5, 0.5
_WELL_KNOWN = 0.85  # not an everyday program, but one of the standard packages whose uses we know
_LOOKED_AT, _WHOLE = 20, 2.0  # the best entries get a closer look, and up to this much more for matching every word
_IN_ONE_CLAIM = 0.75  # of that, for a program, the part for having the words together
_CONFIDENT, _WEAK = 0.55, 0.17
_WEAK_PROGRAM = 0.3  # some program matches a part of any query
_CLOSE_SECOND = 0.9
_IDENTIFIER = re.compile(r"[A-Za-z0-9]+(?:[-_]+[A-Za-z0-9]+)+|(?<![\w/:.])/[a-z0-9-]+")


class Reason(NamedTuple):
    how: How | Literal["name", "alias"]
    word: str = ""  # of the query


class Match(NamedTuple):
    entry: Capability
    score: float  # comparable within one answer only
    part: ServerTool | None  # the server's tool that fits best
    reasons: list[Reason]


class SearchRanking(NamedTuple):
    verdict: Verdict
    matches: list[Match]

    @property
    def ambiguous(self) -> bool:
        return len(self.matches) > 1 and self.matches[1].score >= _CLOSE_SECOND * self.matches[0].score


class Finder:
    """Ranks a list of entries. Each entry is a document and each tool of a server is another, and the best counts."""

    def __init__(self, entries: Sequence[Capability], vectors: "Vectors | None" = None) -> None:
        self._entries = entries = [entry for entry in entries if not (entry.marks.hidden or entry.warns("backup"))]
        self._documents: list[tuple[int, ServerTool | None]] = [(at, None) for at in range(len(entries))]
        self._parts_of: dict[int, range] = {}
        for at, entry in enumerate(entries):
            self._parts_of[at] = range(len(self._documents), len(self._documents) + len(entry.parts))
            self._documents += [(at, part) for part in entry.parts]
        self._part_numbers = set(range(len(entries), len(self._documents)))
        kinds = [entries[at].type in OF_THE_MACHINE for at, _ in self._documents]
        self._index = Index((fields_of(entries[at], part) for at, part in self._documents), kinds, entries)
        # The model would take minutes over thousands of programs, so the obscure ones are found by words alone.
        self._embedded = {n: each for n, each in enumerate(self._documents) if not entries[each[0]].obscurity}
        self._meanings = vectors and vectors.of([gist_of(entries[at], part) for at, part in self._embedded.values()])
        self._standing = list(map(_standing, entries))
        at_source = {entry.source: at for at, entry in enumerate(entries) if entry.type == "skill"}
        self._parents = {at: at_source[entry.parent] for at, entry in enumerate(entries) if entry.parent in at_source}
        self._by_name: dict[str, list[int]] = {}
        for at, entry in enumerate(entries):
            for name in {_squeezed(entry.name), *(_squeezed(part.call) for part in entry.parts)} - {""}:
                self._by_name.setdefault(name, []).append(at)
        self._aliases = [(at, alias) for at, entry in enumerate(entries) for alias in entry.marks.aliases]

    def rank(self, query: str, types: Collection[str] = (), limit: int = 5) -> SearchRanking:
        query = query[:LONGEST_QUERY]
        wanted = self._index.understand(query)
        by_document = self._index.scores(wanted)
        cosines = self._meanings.closeness(query) if self._meanings and wanted else []
        if closeness := dict(zip(self._embedded, cosines, strict=False)):
            by_document = _with_meanings(by_document, closeness, _BY_WORDS / len(wanted) ** 0.5)
        scores = self._by_entry(by_document)
        called = self._called(query)
        leaders = nlargest(_LOOKED_AT, scores, key=scores.__getitem__)
        job = Job(wanted, directions_in(query))
        reverse = {at for at in leaders if job.is_reversed_by(self._entries[at])} - called.keys()
        for at in leaders:
            if at in reverse:
                scores[at] *= _REVERSED
            elif not self._entries[at].warns("deprecated"):
                scores[at] *= 1 + _WHOLE * self._share_matched(at, job) ** 2
        self._adjust(scores, called, query.strip())
        allowed = [at for at in scores if self._entries[at].type in types] if types else scores
        best = sorted(nlargest(limit, allowed, key=scores.__getitem__), key=lambda at: (-scores[at], at))
        matches = [self._match(at, scores[at], wanted, by_document, called.get(at)) for at in best]
        if not best:
            return SearchRanking("missing", matches)
        first = best[0]
        evidence = 1.0 if first in called else self._evidence(first, wanted, closeness)
        next_best = max((score for at, score in scores.items() if at != first), default=0)
        lead = scores[first] / next_best if next_best else inf
        fits = first in called or (first not in reverse and job.is_done_by(self._entries[first], lead))
        if fits and evidence >= _CONFIDENT and not self._entries[first].warns("deprecated"):
            return SearchRanking("confident", matches)
        least = _WEAK_PROGRAM if self._entries[first].is_program else _WEAK
        return SearchRanking("weak" if evidence >= least else "missing", matches)

    def _share_matched(self, at: int, job: Job) -> float:
        """Return how many of the words an entry matches, however common: one rare word is not the whole job."""
        anywhere = sum(way[1] for each in job.words if (way := self._index.best_way(each, at))) / len(job.words)
        if not (entry := self._entries[at]).is_program:
            return anywhere
        return (1 - _IN_ONE_CLAIM) * anywhere + _IN_ONE_CLAIM * job.share_claimed_by(entry)

    def _by_entry(self, by_document: dict[int, float]) -> dict[int, float]:
        standing, count = self._standing, len(self._entries)
        scores = {at: score * standing[at] for at, score in by_document.items() if at < count and score > 0}
        for number in by_document.keys() & self._part_numbers:
            at = self._documents[number][0]
            if (score := by_document[number] * standing[at]) > scores.get(at, 0):
                scores[at] = score
        return scores

    def _called(self, query: str) -> dict[int, Reason]:
        """Return the entries that the query names, or holds an alias of."""
        spaced = _spaced(query)
        called = {at: Reason("alias", alias) for at, alias in self._aliases if _holds(spaced, _spaced(alias))}
        # In a sentence, a name that is also a plain word is only a word.
        names = map(_squeezed, [query, *_IDENTIFIER.findall(query)])
        return called | {at: Reason("name") for name in names for at in self._by_name.get(name, ())}

    def _adjust(self, scores: dict[int, float], called: dict[int, Reason], query: str) -> None:
        top = max(scores.values(), default=1)
        for parent in {self._parents[at] for at in self._parents if scores.get(at, 0) >= top / 2} & scores.keys():
            scores[parent] *= _PARENT
        for at, reason in called.items():
            lift = 3 + self._standing[at] if reason.how == "name" else self._standing[at]
            lift += 3 * (self._entries[at].name == query)  # rather than one that is only spelled like it
            scores[at] = scores.get(at, 0) + top * lift

    def _match(
        self, at: int, score: float, wanted: list[Wanted], by_document: dict[int, float], called: Reason | None
    ) -> Match:
        entry = self._entries[at]
        fits = {self._documents[number][1]: by_document.get(number, 0) for number in self._parts_of[at]}
        part = max(fits, key=fits.__getitem__) if any(fits.values()) else None
        ways = ((each.word.text, self._index.best_way(each, at)) for each in wanted)
        reasons = list({text: Reason(found[0].how, text) for text, found in ways if found}.values())
        reasons = [called] if called else reasons or ([Reason("meaning")] if self._meanings else [])
        return Match(entry, round(score, 4), part, reasons)

    def _evidence(self, at: int, wanted: list[Wanted], closeness: Cosines) -> float:
        """Return how much of the query an entry accounts for, whatever the other entries are."""
        found = [(each, way[1]) for each in wanted if (way := self._index.best_way(each, at))]
        covered = sum(each.weight * sureness for each, sureness in found) / sum(each.weight for each in wanted)
        if len(found) < len(wanted) and all(each.word.is_common_verb for each, _ in found):
            covered /= 3
        if at not in closeness or all(each.word.groups for each in wanted):  # the glossary knows better than a cosine
            return covered
        nearest = max(closeness[number] for number in (at, *self._parts_of[at]))
        return max(covered, 0.6 * covered + 0.8 * (nearest - _UNRELATED))


def _with_meanings(by_words: dict[int, float], closeness: Cosines, scale: float) -> dict[int, float]:
    """Add the cosines to the scores. A document without one gets a share of the best, by how well its words match."""
    for_a_point = max(0, max(closeness.values()) - _UNRELATED) / max(by_words.values(), default=1)
    scores = {number: (scale + for_a_point) * score for number, score in by_words.items()}
    return scores | {number: near - _UNRELATED + scale * by_words.get(number, 0) for number, near in closeness.items()}


def _standing(entry: Capability) -> float:
    factor = _DEPRECATED if entry.warns("deprecated") else _SHADOWED if entry.warns("shadowed") else 1
    factor *= _DESKTOP if entry.type == "software" else 1
    factor *= _WELL_KNOWN if entry.obscurity and entry.triggers else _BY_OBSCURITY[entry.obscurity]
    return factor * (_MACHINE if entry.type in OF_THE_MACHINE else 1) * _PRIORITY_STEP**entry.marks.priority


def _spaced(text: str) -> str:
    """Put a space around each word and Chinese character, so that a substring test matches whole words only."""
    words = [word for token in tokens(text.lower()) for word in (token if is_chinese(token) else (token,))]
    return f" {' '.join(words)} " if words else ""


def _squeezed(name: str) -> str:
    return "".join(tokens(name))


def _holds(spaced: str, alias: str) -> bool:
    """Whether the query holds the alias. One of a single character must be the whole query."""
    return alias in spaced if len(alias.strip()) > 1 else bool(alias) and alias == spaced
