"""A trace as rows: in reading order, foldable and searchable."""

from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Collection
from fnmatch import fnmatchcase
from typing import get_args

from msgspec import Struct

from dshw.base.errors import UsageError
from dshw.sessions.filters import all_of, fold, one_of, parse_duration
from dshw.sessions.spans import STORED_KINDS, Kind, Span, SpanStatus
from dshw.sessions.trace import Trace

Key = int | str
"""Names the same row in a later snapshot of a growing trace."""

_DEEPEST = 12  # calls nested further stand beside their parent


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

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        end_ms = None if trace.session.is_live else trace.end_ms
        self.rows = [OutlineRow(Span(0, None, "session", "session", trace.start_ms, end_ms, "ok", 0), 0, None, 1)]
        self.open_spans = [span for span in trace.spans if span.status == "open"]
        self.troubles: list[int] = []  # the rows where something went wrong
        self.outlasting: list[OutlineRow] = []  # the rows whose bars may reach past the last event
        children: dict[int | None, list[Span]] = defaultdict(list)
        for span in trace.spans:
            if span.kind == "model":  # takes its step's place, and shares its list of children
                step = trace.span(span.parent or 0)
                children[step.parent].append(span)
                children[span.id] = children[step.id]
            elif span.kind in STORED_KINDS:
                insort(children[span.parent], span, key=lambda sibling: sibling.start_ms)
            elif span.kind != "step":
                children[span.parent].append(span)
        self._add(children, children[None], 0, None)
        self.troubles.sort()

    def _add(self, children: dict[int | None, list[Span]], spans: list[Span], depth: int, parent: int | None) -> None:
        rows, troubles, foldable = self.rows, 0, False
        for span in spans:
            position = len(rows)
            row = OutlineRow(span, depth, parent, position + 1, span.kind == "note" and not span.problems)
            rows.append(row)
            if inside := children.get(span.id):
                if depth < _DEEPEST:
                    self._add(children, inside, depth + 1, position)
                else:
                    spans += inside
            if span.status != "ok" or span.problems or span.session:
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
            self.outlasting.append(row)

    def position(self, key: Key) -> int | None:
        """Return the position of the row with that key. For a step, use its model call's id."""
        if isinstance(key, str):
            return next((i for i, row in enumerate(self.rows) if row.key == key), None)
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

    def visible(self, folded: Collection[Key] = (), bookkeeping: bool = False) -> list[int]:
        """Return the positions of the rows that are not inside a folded one."""
        if not folded:
            return [position for position, row in enumerate(self.rows) if bookkeeping or not row.is_bookkeeping]
        shown, position, rows = [], 0, self.rows
        while position < len(rows):
            row = rows[position]
            if bookkeeping or not row.is_bookkeeping:
                shown.append(position)
            position = row.end if row.key in folded else position + 1
        return shown

    def matching(self, text: str, bookkeeping: bool = False) -> list[int]:
        """Return the positions of the rows that pass a filter."""
        test = _span_filter(text, self.trace.end_ms)
        candidates = self.visible(bookkeeping=bookkeeping or "kind:note" in text)
        return [position for position in candidates[1:] if test(self.rows[position].span)]

    def with_ancestors(self, positions: list[int]) -> list[int]:
        return sorted({0, *positions, *(above for position in positions for above in self.ancestors(position))})

    def subagent_at(self, position: int) -> str | None:
        """Return the id of the subagent that a row stands for, or that its call started."""
        row = self.rows[position]
        candidates = self.rows[position : row.end] if row.span.kind in ("tool", "subagent") else ()
        return next((inner.span.session for inner in candidates if inner.span.kind == "subagent"), None)


def _failed_only_by_child(row: OutlineRow) -> bool:
    """Whether it failed only because a row inside it did."""
    span = row.span
    return span.kind in ("turn", "model") and row.troubles > 0 and not span.problems and span.outcome != "max-tokens"


def _span_filter(text: str, now_ms: int) -> Callable[[Span], bool]:
    def mentions(value: str) -> Callable[[Span], bool]:
        wanted = fold(value)
        return lambda span: wanted in fold(f"{span.name} {span.detail} {span.outcome}")

    def has_state(value: str) -> Callable[[Span], bool]:
        state = one_of("is", value, (*get_args(SpanStatus), "problem"))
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

    return all_of(text, {None: mentions, "is": has_state, "kind": has_kind, "tool": calls_tool, "slower": slower})
