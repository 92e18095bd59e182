"""Sessions as the lines of a list."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from dshw.sessions.dsh.layout import abbreviated
from dshw.sessions.grouping import Node, Order, Workspace, by_workspace
from dshw.sessions.session import Session, ShownStatus
from dshw_tui.findings.text.marks import kind_name
from dshw_tui.text import figures, glyphs
from dshw_tui.text.i18n import explain, later, t, tn
from dshw_tui.text.lines import Line, Piece, Role, fit, flush_right, spread, text_of, width_of

if TYPE_CHECKING:
    from dshw.analysis.findings.marks import SessionMark

_ROOM_FOR_TOKENS = 48
_LOOKS_FINE = ("running", "done", "cancelled", "unknown")
_STATUS: dict[ShownStatus, tuple[str, Role]] = {
    "running": (later("running"), "accent"),
    "waiting": (later("waiting for you"), "warn"),
    "done": (later("done"), "good"),
    "failed": (later("failed"), "bad"),
    "cancelled": (later("cancelled"), "dim"),
    "stopped": (later("stopped"), "warn"),
    "unknown": (later("unknown"), "warn"),
    "unreadable": (later("unreadable"), "bad"),
}


def status(state: ShownStatus, serious: bool = False) -> Piece:
    """Return a status with its glyph. A finished run with a `serious` finding gets a warning glyph instead."""
    word, role = _STATUS[state]
    if serious and state in ("done", "cancelled"):
        return f"{glyphs.SERIOUS} {t(word)}", "bad"
    return f"{glyphs.STATUS[state]} {t(word)}", role


def status_word(state: ShownStatus) -> str:
    return t(_STATUS[state][0])


def hidden_problem(session: Session, mark: "SessionMark | None") -> Piece | None:
    """Return a word for what is wrong with a session whose status does not show it."""
    if mark and mark.looping:
        return f"{glyphs.LOOP} {t('looping')}", "bad"
    if mark and mark.serious and session.shown_status in _LOOKS_FINE:
        return kind_name(mark.serious[0]), "bad"
    return None


def status_in_words(session: Session, mark: "SessionMark | None") -> Line:
    word, role = _STATUS[session.shown_status]
    warning = hidden_problem(session, mark)
    if warning and mark and mark.looping:
        return [warning]
    return [(f"{t(word)}, ", "dim"), warning] if warning else [(t(word), role)]


def _glyph(session: Session, mark: "SessionMark | None") -> Piece:
    text, role = status(session.shown_status, bool(mark and mark.serious))
    return f"{text[0]} ", role


def short_id(session: Session) -> str:
    return abbreviated(session.id)


def workspace_line(workspace: Workspace) -> Line:
    if workspace.is_ranking:
        return [(t("All workspaces"), "strong")]
    return [(workspace.name or t("(no folder)"), "strong"), (f"  {workspace.cwd or ''}", "faint")]


def work_columns(session: Session, mark: "SessionMark | None" = None) -> Line:
    """Return the columns of a wide list: the status in words, the models and the number of steps."""
    state: Line = [(text, "dim" if role == "good" else role) for text, role in status_in_words(session, mark)]
    steps = tn("1 step", "{count} steps", session.steps, count=figures.count(session.steps))
    return [
        *fit([("  ", "plain"), *state], 24),
        *fit([(", ".join(session.models), "dim")], 20),
        (flush_right(steps if session.steps else "", 11) + "  ", "dim"),
    ]


def session_line(
    node: Node, width: int, now_ms: int, middle: Line | None = None, mark: "SessionMark | None" = None
) -> Line:
    """Draw a session's row: its name, then `middle`, then its age, tokens and cost."""
    session = node.session
    trunks = "".join(f"{glyphs.TRUNK} " if more else "  " for more in node.branches[:-1])
    twig = f"{glyphs.BRANCH if node.branches[-1] else glyphs.LAST_BRANCH} " if node.branches else ""
    name: Line = [(trunks + twig, "faint"), _glyph(session, mark)]
    if session.problems and session.status != "unreadable":
        name.append((f"{glyphs.WARNING} ", "warn"))
    if session.kind == "fork":
        name.append((f"{glyphs.FORK} ", "dim"))
    title = short_id(session) if session.name == session.id else session.name
    name.append((title, "dim" if session.kind == "subagent" else "plain"))
    own = session.own
    age = flush_right(figures.age(session.updated_ms, now_ms), 4)
    touches = not age.startswith(" ") and not text_of(middle or []).endswith(" ")
    facts: Line = [
        (f" {age}" if touches else age, "dim"),
        (flush_right(figures.tokens(own), 5) if width >= _ROOM_FOR_TOKENS else "", "dim"),
        (flush_right(figures.cost(own, session.partial), 9), "warn" if own.unpriced else "dim"),
    ]
    return spread(name, (middle or []) + facts, width)


def list_lines(
    found: list[Session], order: Order, marks: "dict[str, SessionMark]", width: int, now_ms: int
) -> Iterator[Line]:
    """Yield what `dshw sessions` prints. `marks` are by log."""
    id_width = max(len(short_id(session)) for session in found) + 2
    states = {session.log: status_in_words(session, marks.get(session.log)) for session in found}
    state_width = max(17, *(width_of(state) + 2 for state in states.values()))
    for workspace in by_workspace(found, order, figures.currency()):
        yield workspace_line(workspace)
        for node in workspace.nodes:
            log = node.session.log
            state = fit([(" ", "plain"), *states[log]], state_width)
            row = session_line(node, width - id_width, now_ms, state, marks.get(log))
            yield fit([(short_id(node.session), "dim")], id_width) + row
            for problem in node.session.problems:
                yield [(" " * (id_width + 2) + explain(problem), "warn")]


def caveats(session: Session) -> list[Line]:
    """Return a warning for each problem in the session's log."""
    lines: list[Line] = [[(f"{glyphs.WARNING} {explain(problem)}", "warn")] for problem in session.problems]
    if session.partial:
        lines.append([(t("Part of the log could not be read, so this answer is partial."), "warn")])
    return lines
