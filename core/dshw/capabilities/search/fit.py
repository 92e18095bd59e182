"""Whether an entry claims to do the whole of a job, which is what a confident answer needs."""

import re
from typing import NamedTuple

from dshw.capabilities.entry import OF_THE_MACHINE, Capability
from dshw.capabilities.search.direction import Direction, goes_against
from dshw.capabilities.search.fields import fields_of
from dshw.capabilities.search.glossary import products
from dshw.capabilities.search.index import SearchField, Wanted, terms_in
from dshw.capabilities.search.terms import Word, words_of
from dshw.capabilities.search.words import is_chinese

_SURE = 0.42  # the least trust in a match that counts towards confidence
_NEARLY_ALL, _MOST, _HALF = 0.85, 0.75, 0.5  # how much of the object must match
_FEW_WORDS = 4
_BETWEEN_JOBS = re.compile(r"; |, or ")
# Among thousands of programs, some have any query's words. So one must be this far ahead, or claim just this job.
_LEAD, _LEAD_IF_OBSCURE = 1.3, 1.5


class Job(NamedTuple):
    """What a query asks for."""

    words: list[Wanted]
    directions: list[Direction]

    def share_claimed_by(self, program: Capability) -> float:
        """Return how many of the words the program's best claim has, from 0 to 1."""
        said = (_terms(program, claim) for claim in self._claims_of(program))
        return max(sum(_trust(each, terms) for each in self.words) for terms in said) / len(self.words)

    def is_reversed_by(self, entry: Capability) -> bool:
        return goes_against(self.directions, self._claims_of(entry))

    def is_done_by(self, entry: Capability, lead: float) -> bool:
        """Whether both the action and its object match. `lead` is the entry's score over the next best."""
        if entry.is_program:
            return any(self._is_claimed(entry, claim, lead) for claim in self._claims_of(entry))
        # A long description has some of any few words by chance.
        needed = _MOST if entry.type in OF_THE_MACHINE else _NEARLY_ALL if len(self._things) <= _FEW_WORDS else _HALF
        said = terms_in(*fields_of(entry))
        sure = [each for each in self.words if _trust(each, said) >= _SURE]
        if not self._things:
            return bool(self._actions) and sure == self.words
        if self._actions and not any(each in sure for each in self._actions):
            return False
        matched = sum(each.weight for each in self._things if each in sure)
        return matched >= needed * sum(each.weight for each in self._things)

    def _claims_of(self, entry: Capability) -> list[str]:
        """Return each job that an entry is said to do. A program has many, and words from two of them are no job."""
        if not entry.is_program:
            return [entry.description]
        in_chinese = any(is_chinese(each.word.term) for each in self.words)
        uses = [use for use in entry.triggers if in_chinese or use.isascii()]  # which spares loading the dictionary
        return [*_BETWEEN_JOBS.split(entry.description), entry.marks.note, *uses, *entry.marks.aliases]

    def _is_claimed(self, program: Capability, claim: str, lead: float) -> bool:
        said = _terms(program, claim)
        needed = [*self._actions, *self._things] if self._things else self.words
        if not (self._actions or self._things) or any(_trust(each, said) < _SURE for each in needed):
            return False
        if any(each.word.term in products() and each.word.term not in said for each in needed):
            return False
        what = claim.partition(" by ")[0]  # how it is done makes it no other job
        claimed = [word for word in words_of(what) if not word.is_generic]
        unasked = [word for word in claimed if not self._has(word)]
        if not self._actions and any(word.is_common_verb or word is claimed[0] for word in unasked):
            return False  # it does something to the object that nobody asked for
        if program.obscurity and not program.triggers:
            return bool(self._things) and lead >= _LEAD_IF_OBSCURE and len(unasked) <= _HALF * len(claimed)
        return lead >= _LEAD or (bool(claimed) and not unasked)

    def _has(self, word: Word) -> bool:
        terms = frozenset((word.term, *word.groups))
        return any(_trust(each, terms) >= _SURE for each in self.words)

    @property
    def _actions(self) -> list[Wanted]:
        return [each for each in self.words if each.word.is_common_verb]

    @property
    def _things(self) -> list[Wanted]:
        """The objects. A generic word is one only where it is converted from or to."""
        converted = {term for each in self.directions for term in each.source | each.result}
        things = (each for each in self.words if not each.word.is_common_verb)
        return [each for each in things if not each.word.is_generic or each.word.term in converted]


def _terms(program: Capability, claim: str) -> frozenset[str]:
    return terms_in(SearchField(program.name, 1), SearchField(claim, 1, is_bilingual=claim in program.triggers))


def _trust(wanted: Wanted, said: frozenset[str]) -> float:
    return max((way.trust for way in wanted.ways if way.term in said), default=0)
