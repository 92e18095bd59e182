"""A search's hits as lines of a list."""

from dshw.insight.search import Found, Hit, Part
from dshw_tui.present import figures, glyphs
from dshw_tui.present.i18n import explain, later, t
from dshw_tui.present.lines import Line, Role, fit, joined, spread, width_of
from dshw_tui.present.session_rows import short_id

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


def session_heading(found: Found, width: int, now_ms: int) -> Line:
    session = found.session
    mark = f"{glyphs.FORK} " if session.kind != "root" else ""
    facts = joined([(short_id(session), "dim"), (figures.age(session.updated_ms, now_ms), "dim")])
    name: Line = [(mark, "dim"), (session.name[:80], "strong"), (f"  {session.cwd or ''}", "faint")]
    return spread(name, [(" ", "plain"), *facts], width)


def part_name(hit: Hit) -> str:
    return t(_PARTS[hit.part][0], tool=hit.tool or t("tool"))


def hit_line(hit: Hit, width: int) -> Line:
    """The match stays in view however narrow the line."""
    step = ".".join(str(number) for number in (hit.spot.turn, hit.spot.step) if number is not None)
    line = fit([(f"  {step}", "dim")], _STEP_CELLS) + fit([(part_name(hit), _PARTS[hit.part][1])], _PART_CELLS)
    room, before = max(0, width - width_of(line) - 1), hit.before
    while before and width_of([(before, "plain")]) > room // 3:
        before = before[1:]
    return [*line, (" ", "plain"), *fit([(before, "plain"), (hit.match, "match"), (hit.after, "plain")], room)]


def partly_searched(found: Found) -> str:
    session = found.session
    return t("{id} was not searched in full. {why}", id=short_id(session), why=explain(session.problems[0]))


def tally(hits: int, sessions: int) -> str:
    if sessions == 1:
        return t("1 hit") if hits == 1 else t("{hits:,} hits in 1 session", hits=hits)
    return t("{hits:,} hits in {sessions:,} sessions", hits=hits, sessions=sessions)
