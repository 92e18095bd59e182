"""A session as one line of a list."""

from dshw.sessions.grouping import Node, Workspace
from dshw.sessions.layout import abbreviated
from dshw.sessions.session import Session, Status
from dshw_tui.present import figures, glyphs
from dshw_tui.present.i18n import later, t
from dshw_tui.present.lines import Line, Piece, Role, fit, flush_right, spread

_ROOM_FOR_TOKENS = 48
_STATUS: dict[Status, tuple[str, Role]] = {
    "running": (later("running"), "accent"),
    "waiting": (later("waiting for you"), "warn"),
    "done": (later("done"), "good"),
    "failed": (later("failed"), "bad"),
    "cancelled": (later("cancelled"), "dim"),
    "stopped": (later("stopped"), "warn"),
    "unreadable": (later("unreadable"), "bad"),
}


def status(state: Status) -> Piece:
    word, role = _STATUS[state]
    return f"{glyphs.STATUS[state]} {t(word)}", role


def loop_mark() -> Piece:
    return f"{glyphs.LOOP} {t('looping')}", "bad"


def short_id(session: Session) -> str:
    return abbreviated(session.id)


def workspace_line(workspace: Workspace) -> Line:
    if workspace.is_ranking:
        return [(t("All workspaces"), "strong")]
    return [(workspace.name or t("(no folder)"), "strong"), (f"  {workspace.cwd or ''}", "faint")]


def work_columns(session: Session) -> Line:
    """What a wide list has room for: the status in words, the models and the number of steps."""
    word, role = _STATUS[session.status]
    steps = t("1 step") if session.steps == 1 else t("{count} steps", count=figures.count(session.steps))
    return [
        *fit([(f"  {t(word)}", "dim" if session.status == "done" else role)], 19),
        *fit([(", ".join(session.models), "dim")], 20),
        (flush_right(steps if session.steps else "", 11) + "  ", "dim"),
    ]


def session_line(node: Node, width: int, now_ms: int, middle: Line | None = None) -> Line:
    """Name, then `middle`, then age, tokens and cost."""
    session = node.session
    trunks = "".join(f"{glyphs.TRUNK} " if more else "  " for more in node.branches[:-1])
    twig = f"{glyphs.BRANCH if node.branches[-1] else glyphs.LAST_BRANCH} " if node.branches else ""
    name: Line = [(trunks + twig, "faint"), (f"{glyphs.STATUS[session.status]} ", _STATUS[session.status][1])]
    if session.problems and session.status != "unreadable":
        name.append((f"{glyphs.WARNING} ", "warn"))
    if session.kind == "fork":
        name.append((f"{glyphs.FORK} ", "dim"))
    name.append(
        (
            short_id(session) if session.name == session.id else session.name,
            "dim" if session.kind == "subagent" else "plain",
        )
    )
    own = session.own
    facts: Line = [
        (flush_right(figures.age(session.updated_ms, now_ms), 4), "dim"),
        (flush_right(figures.tokens(own), 5) if width >= _ROOM_FOR_TOKENS else "", "dim"),
        (flush_right(figures.cost(own, session.partial), 9), "warn" if own.unpriced else "dim"),
    ]
    return spread(name, (middle or []) + facts, width)
