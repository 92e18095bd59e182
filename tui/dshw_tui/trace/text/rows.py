"""A span as one line of the waterfall: label, bar, time and cost."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from dshw.sessions.dsh.layout import abbreviated
from dshw.sessions.outline import Outline, OutlineRow
from dshw.sessions.reviews import Review
from dshw.sessions.session import Session
from dshw.sessions.spans import Span
from dshw.sessions.timing import TimeSplit
from dshw_tui.sessions.text import status
from dshw_tui.steering.text import labels as review_labels
from dshw_tui.text import figures, glyphs
from dshw_tui.text.calls import in_workspace
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line, Piece, Role, fit, flush_right, joined, marked, safe, spread, text_of, width_of
from dshw_tui.trace.text.axis import Axis, Stretch

if TYPE_CHECKING:
    from dshw.analysis.search.in_run import SpanHit

_DETAIL_IN_VIEW = 24  # characters, on any screen
_TIME_CELLS, _COST_CELLS, _NAME_CELLS = 8, 9, 10
_ROOM_FOR_COST = 72
_TURN_BAR_KEPT = 3
_FILL: dict[str, Piece] = {
    "session": (" ", "faint"),
    "turn": (glyphs.EXTENT, "dim"),
    "model": (glyphs.OUTPUT, "model"),
    "attempt": (glyphs.WAIT, "bad"),
    "retry": (glyphs.RETRY, "retry"),
    "tool": (glyphs.WORK, "tool"),
    "approval": (glyphs.APPROVAL, "approval"),
    "job": (glyphs.EXTENT, "tool"),
    "compaction": (glyphs.COMPACTION, "compaction"),
    "subagent": (glyphs.EXTENT, "accent"),
    "judge": (glyphs.APPROVAL, "keyword"),
    "held": (glyphs.HELD, "accent"),
}
_DRAWN_OVER: dict[str, tuple[str, ...]] = {
    "model": ("attempt", "retry", "compaction", "held"),
    "tool": ("approval", "held"),
}
_MOST_DRAWN_OVER = 200
_NAMES = {
    "model": later("model"),
    "attempt": later("attempt"),
    "approval": later("approval"),
    "job": later("background job"),
    "compaction": later("compaction"),
    "subagent": later("subagent"),
    "damage": later("damage"),
    "session": later("session"),
}
_HOLDS = {"pause": later("paused"), "breakpoint": later("breakpoint"), "ask": later("question")}
_INTERVENTIONS = {
    "stop": later("you stopped it"),
    "send": later("you sent"),
    "approve": later("you approved"),
    "deny": later("you refused"),
    "answer": later("you answered"),
    "edit": later("you edited"),
    "skip": later("you skipped it"),
    "replace": later("you replaced"),
}
_SENDERS = {"user": later("user"), "repeat-tool-reminder": later("reminder"), "subagent-settled": later("report")}
_NAMES_BY_KIND = {"message": _SENDERS, "held": _HOLDS, "intervention": _INTERVENTIONS}
_ANSWERS = {"allowed-once": later("approved"), "rejected": later("refused"), "unavailable": later("unanswered")}
STATUS_WORDS = {
    "ok": later("ok"),
    "failed": later("failed"),
    "cancelled": later("cancelled"),
    "interrupted": later("interrupted"),
    "open": later("running"),
    "unfinished": later("unfinished"),
}
TIME_PARTS: dict[str, tuple[str, Piece | None]] = {
    "model_ms": (later("model"), _FILL["model"]),
    "tool_ms": (later("tools"), _FILL["tool"]),
    "approval_ms": (later("approval"), _FILL["approval"]),
    "held_ms": (later("held"), _FILL["held"]),
    "retry_ms": (later("retries"), _FILL["retry"]),
    "compaction_ms": (later("compaction"), _FILL["compaction"]),
    "idle_ms": (later("idle"), None),
    "other_ms": (later("other"), (glyphs.OTHER, "dim")),
}


def _figure_cells(width: int) -> int:
    """Return the width of the time and cost columns. A narrow waterfall has no cost column."""
    return _TIME_CELLS + (_COST_CELLS if width >= _ROOM_FOR_COST else 0)


def label_width(width: int) -> int:
    return min(64, max(24, (width - _figure_cells(width)) * 62 // 100))


def bar_width(width: int) -> int:
    return max(1, width - label_width(width) - 1 - _figure_cells(width))


def name_of(span: Span) -> str:
    if span.kind == "turn":
        return t("turn {number}", number=span.turn)
    if span.kind == "judge":
        return review_labels.name(span.name)
    if span.kind == "retry":
        return t("retry {number}", number=span.name.removeprefix("retry "))
    if span.name in (names := _NAMES_BY_KIND.get(span.kind, {})):
        return t(names[span.name])
    return t(_NAMES[span.kind]) if span.kind in _NAMES else span.name


def outcome_of(span: Span, session: Session) -> Piece:
    """Return how a span ended, in a word or two. The text is empty if it simply succeeded."""
    role: Role = "bad" if span.status == "failed" else "good" if span.status == "ok" else "warn"
    if span.exit_code:
        return t("exit {code}", code=span.exit_code), role
    if span.kind == "approval" and span.outcome in _ANSWERS:
        return t(_ANSWERS[span.outcome]), role
    if span.status == "ok" or span.kind == "damage":
        return span.outcome, role
    if span.status == "open" and span.kind == "held":
        return t("waiting"), "warn"
    if span.status == "open" and span.kind in ("subagent", "job"):
        return t("running"), "accent"
    if span.status == "open":
        return (t("waiting"), "warn") if session.status == "waiting" else (t("running"), "accent")
    if span.status == "unfinished" and session.shown_status == "unknown":
        return t("unknown"), role
    if span.status == "failed" and span.outcome:
        return span.outcome, role
    return t(STATUS_WORDS[span.status]), role


def ruler_line(axis: Axis, width: int, note: Line) -> Line:
    heads = flush_right(t("time"), _TIME_CELLS)
    if width >= _ROOM_FOR_COST:
        heads += flush_right(t("cost"), _COST_CELLS)
    return [*fit(note, label_width(width) + 1), *axis.ruler(), (heads, "dim")]


def span_line(
    outline: Outline,
    position: int,
    axis: Axis,
    width: int,
    now_ms: int,
    *,
    folded: bool = False,
    found: bool = False,
    hit: "SpanHit | None" = None,  # of a search in its full text
    marks: Line | None = None,
    stopped: bool = False,  # by the guard, whose mark says so
    serious: bool = False,  # the session has a serious finding
) -> Line:
    """Draw the row at `position` in the outline."""
    row = outline.rows[position]
    span, session = row.span, outline.trace.session
    if session.status == "unreadable":
        return fit(_session_label(session), width)
    if span.kind == "session":
        total = _cost(figures.cost(session.own, session.partial)) if width >= _ROOM_FOR_COST else []
        return spread(_session_label(session, serious), _time(span, now_ms) + total, width)
    review = outline.trace.cycles.get(span.cycle or "")
    word, role = review_labels.ending(review) if review else outcome_of(span, outline.trace.session)
    ending: Line = [(f" {word}", role)] if word and not stopped else []
    name, detail = _name_and_detail(outline, row, review)
    words = _label(row, folded, found, name, detail, hit)
    unended = (glyphs.UNENDED, role) if span.end_ms is None else None
    bar = axis.bar(_stretches(outline, position, folded, now_ms), unended)
    spare, cells = _spare_cells(bar, row, folded), width_of(safe(words))
    most = max(label_width(width) * 2 // 5, 0 if marks else label_width(width) + spare - cells)
    if width_of(ending) > most:
        ending = fit(ending, most)
    if marks:  # they may cover the row's detail, but not its name
        room = label_width(width) - width_of(ending) - 2 * row.depth - _NAME_CELLS
        ending = (marks if width_of(marks) <= room else fit(marks, max(2, room))) + ending
    if folded and row.troubles:
        ending.append((f" {glyphs.FAILED}{row.troubles}", "bad"))
    taken = max(0, min(cells + width_of(ending) - label_width(width), spare))
    label, bar = spread(words, ending, label_width(width) + taken), _without_start(bar, taken)
    cost = _cost(figures.cost(span.spend) if span.spend else "") if width >= _ROOM_FOR_COST else []
    return [*label, (" ", "plain"), *bar, *_time(span, now_ms), *cost]


def _spare_cells(bar: Line, row: OutlineRow, folded: bool) -> int:
    """Return how much of the axis a row's text may take: what is empty before its bar.

    An unfolded turn gives most of its bar too, since the rows under it show the same time.
    """
    cells = text_of(bar)
    empty = len(cells) - len(cells.lstrip(f" {glyphs.GAP}"))
    if row.span.kind == "turn" and row.foldable and not folded:
        return max(empty, len(cells.rstrip(f" {glyphs.GAP}")) - _TURN_BAR_KEPT)
    return empty


def _without_start(bar: Line, cells: int) -> Line:
    rest: Line = []
    for text, role in bar:
        rest.append((text[cells:], role))
        cells = max(0, cells - len(text))
    return rest


def _time(span: Span, now_ms: int) -> Line:
    took = span.reach_ms(now_ms) - span.start_ms
    if span.status == "unfinished":
        time: Piece = figures.UNKNOWN, "warn"
    elif span.end_ms is None:
        time = f"{figures.duration(took)}+", "accent"
    else:
        time = figures.duration(took) if span.kind in _FILL else "", "dim"
    return [(flush_right(time[0], _TIME_CELLS), time[1])]


def _cost(figure: str) -> Line:
    return [(flush_right(figure, _COST_CELLS), "dim")]


def _session_label(session: Session, serious: bool = False) -> Line:
    own = session.own
    cached = own.usage.cached_share
    facts: list[Piece] = [status(session.shown_status, serious)]
    if session.problems:
        facts.append((f"{glyphs.WARNING} {explain(session.problems[0])}", "warn"))
    if session.origin and not session.turns:  # or the trace would be empty without a word
        facts.append((t("its earlier turns are in the trace of {id}", id=abbreviated(session.origin.source)), "plain"))
    if own.requests > own.unmetered:
        facts.append((t("{count} tokens", count=figures.tokens(own)), "plain"))
    if cached is not None:
        facts.append((t("{share} cached", share=figures.share(cached)), "plain"))
    if session.judge_charges:
        facts.append((t("judge {cost}", cost=figures.cost(session.judge)), "plain"))
    if session.subagents.requests:
        facts.append((t("{cost} with subagents", cost=figures.cost(session.with_subagents, session.partial)), "plain"))
    return joined([*facts, (", ".join(session.models), "dim")])


def _name_and_detail(outline: Outline, row: OutlineRow, review: Review | None) -> tuple[str, str]:
    """Return a row's name and detail. A subagent's row does not repeat those of the call above it."""
    span = row.span
    if span.kind == "subagent" and span.spend and row.parent and outline.rows[row.parent].span.detail == span.detail:
        tokens = t("{count} tokens", count=figures.tokens(span.spend)) if span.spend.requests else ""
        return t("its session"), tokens
    if span.kind == "tool" and not review:
        return name_of(span), in_workspace(span.name, span.detail, outline.trace.session.cwd)
    return name_of(span), review_labels.gist(review) if review else span.detail


def _label(row: OutlineRow, folded: bool, found: bool, name: str, detail: str, hit: "SpanHit | None") -> Line:
    span = row.span
    if row.foldable:
        mark: Piece = glyphs.FOLDED if folded else glyphs.UNFOLDED, "bad" if span.status == "failed" else "dim"
    elif span.is_trouble:
        mark = (glyphs.FAILED, "bad") if span.status == "failed" else (glyphs.WARNING, "warn")
    else:
        mark = glyphs.FORK if span.kind == "subagent" else " ", "accent"
    quiet = span.kind in ("note", "event", "message")
    role: Role = "strong" if span.kind == "turn" else "dim" if quiet else _FILL.get(span.kind, ("", "bad"))[1]
    role = "accent" if span.kind == "intervention" else role
    line: Line = [("  " * row.depth, "plain"), mark, (" ", "plain")]
    if span.kind == "model":
        line.append((f"{span.step} ", "dim"))
    line.append((name, "match" if found else role))
    if hit and hit.match not in detail[:_DETAIL_IN_VIEW]:  # or the row would not show why it was found
        return [*line, (f" {hit.before}", "dim"), (hit.match, "match"), (hit.after, "dim")]
    if span.request and (usage := span.request.usage):
        line.append((f" {figures.count(usage.prompt)} {glyphs.ARROW} {figures.count(usage.output)}", "plain"))
    if span.problems:
        sign = "" if span.kind == "damage" else f"{glyphs.WARNING} "
        line.append((f" {sign}{explain(span.problems[0])}", "warn"))
    words: Line = [(f" {detail}", "dim" if quiet or span.kind in ("model", "judge") else "plain")]
    return line + marked(words, hit.match if hit else "")


def _stretches(outline: Outline, position: int, folded: bool, now_ms: int) -> Iterator[Stretch]:
    """Yield the pieces of a row's bar, in drawing order."""
    row = outline.rows[position]
    yield from _own_stretches(row.span, now_ms)
    if row.span.kind == "turn":
        return
    # What interrupted a call is drawn over its bar, so that a wait is never taken for work.
    drawn_over = _DRAWN_OVER.get(row.span.kind, ()) + (("tool", "approval") if folded else ())
    for inner in outline.rows[position + 1 : min(row.end, position + _MOST_DRAWN_OVER)]:
        if inner.span.kind in drawn_over:
            yield from _own_stretches(inner.span, now_ms)


def _own_stretches(span: Span, now_ms: int) -> Iterator[Stretch]:
    end = span.reach_ms(now_ms)
    glyph, role = _FILL.get(span.kind, (glyphs.INSTANT, "dim"))
    if span.kind == "model":
        yield span.start_ms, end, (glyphs.WAIT, role)
        if span.first_token_ms is not None:
            yield min(max(span.start_ms, span.first_token_ms), end), end, (glyph, role)
    else:
        yield span.start_ms, end, (glyph, "bad" if span.status == "failed" and span.kind != "approval" else role)


def time_strip(time: TimeSplit, width: int) -> Line:
    """Draw each part's share of the working time, largest first. Idle time would dwarf them, so it gets no bar."""
    working_ms = time.wall_ms - time.idle_ms or 1
    shares = [(getattr(time, part) / working_ms, word, fill) for part, (word, fill) in TIME_PARTS.items() if fill]
    parts = sorted((part for part in shares if part[0] >= 0.005), reverse=True)
    labels: Line = [(f"{t(word)} {figures.share(share)} ", "plain") for share, word, _ in parts]
    idle: Line = [(t("+ idle {time}", time=figures.duration(time.idle_ms)), "dim")] if time.idle_ms >= 1000 else []
    idle = idle if width_of(labels + idle) + 3 * len(parts) <= width else []
    room = max(0, width - width_of(labels + idle) - 3 * len(parts))
    line: Line = []
    for label, (share, _, (glyph, role)) in zip(labels, parts, strict=True):
        line += [label, (glyph * (1 + int(room * share)), role), ("  ", "plain")]
    return fit(line + idle if idle else line[:-1], width)
