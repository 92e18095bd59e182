"""A search's hits as lines of a list."""

import re

from dshw.analysis.search.query import SearchText
from dshw.analysis.search.scanner import Part, SearchHit, SessionHits, texts_of
from dshw.sessions.entries import read_entries
from dshw.sessions.session import Session
from dshw_tui.sessions.text import short_id
from dshw_tui.text import figures, glyphs
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line, Role, fit, joined, paragraphs, spread, width_of

_PARTS: dict[Part, tuple[str, Role]] = {
    "prompt": (later("prompt"), "accent"),
    "answer": (later("answer"), "model"),
    "reasoning": (later("reasoning"), "model"),
    "arguments": (later("{tool} call"), "tool"),
    "output": (later("{tool} output"), "tool"),
    "error": (later("error"), "bad"),
    "summary": (later("summary"), "compaction"),
}
_STEP_CELLS, _PART_CELLS = 8, 14
_LINES_BEFORE, _CHARACTERS_BEFORE, _CHARACTERS_AFTER = 2, 200, 50_000


def session_heading(found: SessionHits, width: int, now_ms: int) -> Line:
    session = found.session
    mark = f"{glyphs.FORK} " if session.kind != "root" else ""
    facts = joined([(short_id(session), "dim"), (figures.age(session.updated_ms, now_ms), "dim")])
    name: Line = [(mark, "dim"), (session.name[:80], "strong"), (f"  {session.cwd or ''}", "faint")]
    return spread(name, [(" ", "plain"), *facts], width)


def part_name(hit: SearchHit) -> str:
    return t(_PARTS[hit.part][0], tool=hit.tool or t("tool"))


def hit_line(hit: SearchHit, width: int) -> Line:
    """Draw a hit, cutting the text before the match so that the match stays in view."""
    step = ".".join(str(number) for number in (hit.span_ref.turn, hit.span_ref.step) if number is not None)
    line = fit([(f"  {step}", "dim")], _STEP_CELLS) + fit([(part_name(hit), _PARTS[hit.part][1])], _PART_CELLS)
    room, before = max(0, width - width_of(line) - 1), hit.before
    while len(before) > 1 and width_of([(before, "plain")]) > room // 2:
        before = glyphs.ELLIPSIS + before[2:]
    return [*line, (" ", "plain"), *fit([(before, "plain"), (hit.match, "match"), (hit.after, "plain")], room)]


def hit_title(hit: SearchHit) -> Line:
    return joined([(part_name(hit), "strong"), (figures.clock(hit.time_ms), "dim")])


def passage(session: Session, hit: SearchHit, text: str) -> Document:
    """Read the text around a hit from the log, starting just before it, and mark every match."""
    pattern, document = SearchText(text).pattern, Document()
    events = (entry.event for entry in read_entries(session, [hit.place]) if entry.event)
    texts = (whole for event in events for part, whole in texts_of(event) if part == hit.part)
    if not (first := next(filter(None, map(pattern.search, texts)), None)):
        return document
    whole, at = first.string, first.start()
    lead = "\n".join(whole[max(0, at - _CHARACTERS_BEFORE) : at].split("\n")[-_LINES_BEFORE - 1 :])
    lines: list[Line] = [[(glyphs.ELLIPSIS if len(lead) < at else "", "faint")]]
    for number, piece in enumerate(re.split(f"({pattern.pattern})", lead + whole[at : at + _CHARACTERS_AFTER])):
        head, *rest = paragraphs(piece, "match" if number % 2 else "plain")
        lines[-1] += head
        lines += rest
    document.line(*lines)
    return document


def partly_searched(found: SessionHits) -> str:
    session = found.session
    return t("{id} was not searched in full. {why}", id=short_id(session), why=explain(session.problems[0]))


def hit_count(hits: int, sessions: int) -> str:
    if sessions == 1:
        return t("1 hit") if hits == 1 else t("{hits:,} hits in 1 session", hits=hits)
    return t("{hits:,} hits in {sessions:,} sessions", hits=hits, sessions=sessions)
