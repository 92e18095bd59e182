"""A trace as rows: in reading order, foldable and searchable."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from operator import attrgetter
from typing import Literal, NamedTuple, get_args

from msgspec import Struct
from msgspec.structs import replace

from dshw.base.errors import UsageError
from dshw.sessions.filters import GUARD_DECISIONS, LOOPING, all_of, fold, one_of, parse_cost, parse_duration
from dshw.sessions.spans import STORED_KINDS, Kind, Span, SpanStatus, changes_between
from dshw.sessions.trace import Trace


class CallTerm(NamedTuple):
    """A term of a filter that a row alone cannot answer. It takes the log's text, other rows or the guard's records."""

    key: Literal["path", "guard", "loop", "cost"]
    value: str = ""


Key = int | str
"""Names the same row in a later snapshot of a growing trace."""
Holders = Mapping[str | CallTerm, Collection[int]]
"""For each word of a filter, the ids of the spans whose full text holds it. For a term, of those that match it."""

_DEEPEST = 12  # calls nested further stand beside their parent
_id_of, _role_of = attrgetter("id"), attrgetter("kind", "parent")


class OutlineRow(Struct, gc=False):
    """A step and its model call share one row, whose span is the model call."""

    span: Span
    depth: int
    parent: int | None  # this and `end` are positions in the outline
    end: int  # just past its last descendant
    is_bookkeeping: bool = False
    troubles: int = 0  # among its descendants
    foldable: bool = False

    @property
    def key(self) -> Key:
        return key_of(self.span)


def key_of(span: Span) -> Key:
    """A span that no log holds gets another id as the log grows, so it goes by a name."""
    return span.session if span.kind == "subagent" and span.session else span.cycle or span.id


class Outline:
    """A trace's rows in reading order. Row 0 stands for the session as a whole."""

    def __init__(self, trace: Trace, earlier: "Outline | None" = None) -> None:
        """With the outline of an `earlier` snapshot of the trace, the rows before its last step are mostly reused."""
        self.trace = trace
        end_ms = None if trace.session.is_live else trace.end_ms
        self.rows = [OutlineRow(Span(0, None, "session", "session", trace.start_ms, end_ms, "ok", 0), 0, None, 1)]
        self.troubles: list[int] = []  # the rows where something went wrong
        self._outlasting: list[int] = []
        self._ordinary = [0]  # the rows that are not bookkeeping
        self._named: dict[Key, int] = {}  # the rows whose keys are not their spans' ids
        if not (earlier and self._carry_on(earlier)):
            children = _children_among(trace.spans, trace)
            self._add(children, children[None], 0, None)
        self.troubles.sort()
        self.outlasting = [self.rows[each] for each in self._outlasting]  # whose bars may reach past the last event
        self.open_spans = sorted((row.span for row in self.outlasting if row.span.status == "open"), key=_id_of)

    def _carry_on(self, earlier: "Outline") -> bool:
        """Copy the rows before the last step of `earlier`, and add the rest. False if something before it has moved."""
        rows, trace = earlier.rows, self.trace
        cut = next((at for at in range(len(rows) - 1, 0, -1) if rows[at].span.kind == "model"), 0)
        if (top := rows[cut].parent) is None or (spans := earlier._spans_from(cut, trace)) is None:
            return False
        later, renamed = spans
        self.rows += rows[1:cut]
        for position, span in renamed.items():
            self.rows[position] = replace(rows[position], span=span)
        self.rows[top] = turn = replace(rows[top], span=trace.span(rows[top].span.id))
        self.troubles = [each for each in earlier.troubles if each < cut and each != top]
        self._outlasting = [each for each in earlier._outlasting if each < cut and each != top]
        self._ordinary = earlier._ordinary[: bisect_left(earlier._ordinary, cut)]
        self._named = {key_of(span): position for position, span in renamed.items()}
        children = _children_among(later, trace)
        self._add(children, children[turn.span.id], 1, top)
        turn.troubles += rows[top].troubles - sum(row.span.is_trouble for row in rows[cut : rows[top].end])
        self._index_row(turn, top)
        self._add(children, children[None], 0, None)
        return True

    def _spans_from(self, cut: int, trace: Trace) -> tuple[list[Span], dict[int, Span]] | None:
        """Return the spans of a later trace whose rows come from the step at `cut` on, and by position the named ones
        before it, whose ids have shifted. Return None if the rows before the cut would not be the same.
        """
        model = self.rows[cut].span
        step = self.trace.span(model.parent or 0)
        changed = {index + 1 for index in changes_between(self.trace.spans, trace.spans) if index <= step.id - 1}
        is_in_order = all(row.span.id > step.id for row in self.rows[cut:])  # not so in a turn that ended and went on
        if not (is_in_order and changed <= {step.id, step.parent} and len(trace.spans) >= model.id):
            return None
        if any(_role_of(trace.span(each.id)) != _role_of(each) for each in (step, self.trace.span(step.parent or 0))):
            return None
        before = {key: position for key, position in self._named.items() if position < cut}
        later, renamed = [], {}
        for span in trace.spans[step.id - 1 :]:
            if (position := before.pop(key_of(span), None)) is not None:
                was = self.rows[position].span
                if (_role_of(span), span.status, span.start_ms) != (_role_of(was), was.status, was.start_ms):
                    return None
                renamed[position] = span
            elif _comes_after(span, step):
                later.append(span)
            else:
                return None
        return None if before else (later, renamed)

    def _add(self, children: dict[int | None, list[Span]], spans: list[Span], depth: int, parent: int | None) -> None:
        rows, troubles, foldable = self.rows, 0, False
        for span in spans:
            position = len(rows)
            row = OutlineRow(span, depth, parent, position + 1, span.kind == "note" and not span.problems)
            rows.append(row)
            if not row.is_bookkeeping:
                self._ordinary.append(position)
            if inside := children.get(span.id):
                if depth < _DEEPEST:
                    self._add(children, inside, depth + 1, position)
                else:
                    spans += inside
            if span.status != "ok" or span.problems or span.session or span.cycle:
                self._index_row(row, position)
                troubles += span.is_trouble
            troubles += row.troubles
            foldable = foldable or not row.is_bookkeeping
        if parent is not None:
            rows[parent].end, rows[parent].troubles, rows[parent].foldable = len(rows), troubles, foldable

    def _index_row(self, row: OutlineRow, position: int) -> None:
        if row.span.is_trouble and not _failed_only_by_child(row):
            self.troubles.append(position)
        if row.span.status == "open" or row.span.kind == "subagent":
            self._outlasting.append(position)
        if isinstance(row.key, str):
            self._named.setdefault(row.key, position)

    def position(self, key: Key, likely: int = 0) -> int | None:
        """Return the position of the row with that key, trying `likely` first. For a step, use its model call's id."""
        if isinstance(key, str):
            return self._named.get(key)
        if likely < len(self.rows) and self.rows[likely].key == key:
            return likely
        return next((i for i, row in enumerate(self.rows) if row.span.id == key), None)

    @property
    def starting_point(self) -> int:
        """The row to see first: why the run failed, or how far it got before it stopped."""
        status = self.trace.session.status
        if status == "failed" and self.troubles:
            return self.troubles[-1]
        return len(self.rows) - 1 if status == "stopped" else 0

    def ancestors(self, position: int) -> list[int]:
        found = []
        while (parent := self.rows[position].parent) is not None:
            found.append(parent)
            position = parent
        return found

    def visible(self, folded: Collection[Key] = (), bookkeeping: bool = False) -> Sequence[int]:
        """Return the positions of the rows that are not inside a folded one."""
        if not folded:
            return range(len(self.rows)) if bookkeeping else self._ordinary
        shown, position, rows = [], 0, self.rows
        while position < len(rows):
            row = rows[position]
            if bookkeeping or not row.is_bookkeeping:
                shown.append(position)
            position = row.end if row.key in folded else position + 1
        return shown

    def matching(self, text: str, bookkeeping: bool = False, holders: Holders | None = None) -> list[int]:
        """Return the positions of the rows that pass a filter. Without `holders`, words are sought in first lines."""
        test = _span_filter(text, self.trace.end_ms, lambda word: (holders or {}).get(word, ()))
        candidates = self.visible(bookkeeping=bookkeeping or "kind:note" in text)
        return [position for position in candidates[1:] if test(self.rows[position].span)]

    def with_ancestors(self, positions: list[int]) -> list[int]:
        return sorted({0, *positions, *(above for position in positions for above in self.ancestors(position))})

    def subagent_at(self, position: int) -> str | None:
        """Return the id of the subagent that a row stands for, or that its call started."""
        row = self.rows[position]
        candidates = self.rows[position : row.end] if row.span.kind in ("tool", "subagent") else ()
        return next((inner.span.session for inner in candidates if inner.span.kind == "subagent"), None)


def _children_among(spans: Sequence[Span], trace: Trace) -> dict[int | None, list[Span]]:
    """Return the spans that have rows, by the id of their parent."""
    children: dict[int | None, list[Span]] = defaultdict(list)
    for span in spans:
        if span.kind == "model":  # takes its step's place, and shares its list of children
            step = trace.span(span.parent or 0)
            children[step.parent].append(span)
            children[span.id] = children[step.id]
        elif span.kind in STORED_KINDS:
            insort(children[span.parent], span, key=lambda sibling: sibling.start_ms)
        elif span.kind != "step":
            children[span.parent].append(span)
    return children


def _comes_after(span: Span, step: Span) -> bool:
    """Whether a span with a higher id than the step also has its row at or after the step's."""
    if span.parent in (None, step.parent):
        return span.kind not in STORED_KINDS or span.start_ms >= step.start_ms
    return (span.parent or 0) >= step.id


def _failed_only_by_child(row: OutlineRow) -> bool:
    """Whether it failed only because a row inside it did."""
    span = row.span
    return span.kind in ("turn", "model") and row.troubles > 0 and not span.problems and span.outcome != "max-tokens"


def words_in(text: str) -> list[str]:
    """Return the words and quoted phrases that a filter looks for. A bad filter raises `UsageError`."""
    return [each for each in _sought_by(text) if isinstance(each, str)]


def call_terms_in(text: str) -> list[CallTerm]:
    """Return the terms of a filter that match nothing without `Holders`. A bad filter raises `UsageError`."""
    return [each for each in _sought_by(text) if isinstance(each, CallTerm)]


def _sought_by(text: str) -> list[str | CallTerm]:
    sought: dict[str | CallTerm, tuple[()]] = {}
    _span_filter(text, 0, lambda each: sought.setdefault(each, ()))
    return list(sought)


def _span_filter(
    text: str, now_ms: int, holders_of: Callable[[str | CallTerm], Collection[int]]
) -> Callable[[Span], bool]:
    def mentions(value: str) -> Callable[[Span], bool]:
        wanted, holders = fold(value), holders_of(value)
        return lambda span: span.id in holders or wanted in fold(f"{span.name} {span.detail} {span.outcome}")

    def has_state(value: str) -> Callable[[Span], bool]:
        state = one_of("is", value, (*get_args(SpanStatus), "problem", *LOOPING))
        if state in LOOPING:
            return has_term(CallTerm("loop"))
        return lambda span: span.is_trouble if state == "problem" else span.status == state

    def has_kind(value: str) -> Callable[[Span], bool]:
        kind = one_of("kind", value, [kind for kind in get_args(Kind) if kind not in ("session", "step")])
        return lambda span: span.kind == kind

    def calls_tool(value: str) -> Callable[[Span], bool]:
        return lambda span: span.kind == "tool" and fnmatchcase(fold(span.name), fold(value))

    def slower(value: str) -> Callable[[Span], bool]:
        if (least := parse_duration(value)) is None:
            raise UsageError("bad_filter", "Cannot read {value!r} as a duration. Try 0.5s, 10s or 2m.", value=value)
        return lambda span: span.kind != "turn" and span.reach_ms(now_ms) - span.start_ms > least.total_seconds() * 1000

    def has_term(term: CallTerm) -> Callable[[Span], bool]:
        holders = holders_of(term)
        return lambda span: span.id in holders

    return all_of(
        text,
        {
            None: mentions,
            "is": has_state,
            "kind": has_kind,
            "tool": calls_tool,
            "slower": slower,
            "cost": lambda value: has_term(CallTerm("cost", str(parse_cost(value)))),
            "path": lambda value: has_term(CallTerm("path", value)),
            "guard": lambda value: has_term(CallTerm("guard", one_of("guard", value, GUARD_DECISIONS))),
        },
    )
