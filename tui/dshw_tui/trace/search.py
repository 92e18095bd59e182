"""Works out which rows pass the waterfall's filter and which its find has found.

First lines are at hand, so their matches show at once. The full text is searched in a thread, and those follow.
"""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from textual.dom import DOMNode

from dshw.base.errors import DshwError, Problem
from dshw.sessions.outline import CallTerm, Holders, Outline, call_terms_in, words_in
from dshw_tui.ui.workers import LatestJob, sleep_or_cancel

if TYPE_CHECKING:
    from dshw.analysis.search.in_run import RunSearch, SpanHit, SpanHits
    from dshw.guard.session_decisions import SessionDecisions
    from dshw.live.rows import CallSearch

_TYPING_S = 0.08  # so that a word is sought once, and not for each of its letters


class TraceQuery(NamedTuple):
    filter: str = ""
    find: str = ""
    bookkeeping: bool = False

    @property
    def words(self) -> list[str]:
        """What it looks for in the text. A bad filter raises `DshwError`."""
        return [*words_in(self.find), *words_in(self.filter)]

    @property
    def terms(self) -> list[CallTerm]:
        return [*call_terms_in(self.find), *call_terms_in(self.filter)]


class OutlineMatches(NamedTuple):
    """The lists hold positions in the outline."""

    query: TraceQuery
    passing: list[int]
    shown: list[int]  # those that pass, with the rows that they stand under
    found: list[int]
    hits: "Mapping[str, SpanHits]"  # by word
    is_whole: bool  # the full text has been searched, or need not be
    problem: Problem | None = None  # why it could not be

    def hit_on(self, span_id: int) -> "SpanHit | None":
        return next((hits[span_id][0] for hits in self.hits.values() if span_id in hits), None)


def matches_in(
    outline: Outline, query: TraceQuery, hits: "Mapping[str, SpanHits] | None" = None, calls: Holders | None = None
) -> OutlineMatches:
    holders = dict(chain((hits or {}).items(), (calls or {}).items()))
    texts = query.filter, query.find
    passing, found = (outline.matching(text, query.bookkeeping, holders) if text else [] for text in texts)
    is_whole = hits is not None or not (query.words or query.terms)
    return OutlineMatches(query, passing, outline.with_ancestors(passing), found, hits or {}, is_whole)


class RowSearch:
    """Calls `done` with the matches in the full text. As a run grows, only its new text is read."""

    def __init__(self, node: DOMNode, done: Callable[[OutlineMatches], object]) -> None:
        self._job, self._done = LatestJob(node, "search"), done
        self._searches: dict[str, RunSearch] = {}  # by word
        self._calls: dict[CallTerm, CallSearch] = {}

    def cancel(self) -> None:
        self._job.cancel()

    def run(self, outline: Outline, query: TraceQuery, decisions: "SessionDecisions | None") -> None:
        if query.filter or query.find:
            self._job.run(partial(self._search, outline, query, decisions), self._done)
        else:
            self._searches, self._calls = {}, {}

    def _search(self, outline: Outline, query: TraceQuery, decisions: "SessionDecisions | None") -> OutlineMatches:
        from dshw.analysis.search.in_run import RunSearch  # noqa: PLC0415 (not needed until somebody searches)
        from dshw.live.rows import CallSearch  # noqa: PLC0415

        words, known = query.words, self._searches
        sleep_or_cancel(0 if known.keys() >= set(words) else _TYPING_S)
        self._searches = searches = {word: known.get(word) or RunSearch(word) for word in words}
        self._calls = terms = {term: self._calls.get(term) or CallSearch(term) for term in query.terms}
        try:
            calls: Holders = {
                term: search.spans(outline.trace, decisions, sleep_or_cancel) for term, search in terms.items()
            }
            hits = {word: search.hits(outline.trace, sleep_or_cancel) for word, search in searches.items()}
        except DshwError as error:
            return matches_in(outline, query, {})._replace(problem=error.problem)
        return matches_in(outline, query, hits, calls)
