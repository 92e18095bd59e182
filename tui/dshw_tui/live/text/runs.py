"""Live runs in a few words: their rows in the picker, their counts and the notices about them."""

from collections.abc import Mapping

from dshw.live.attention import Agent, LiveRun, RunState, is_breakpoint
from dshw.live.runs import Pending
from dshw.sessions.dsh.tools import gist
from dshw.sessions.grouping import Workspace
from dshw.sessions.session import Session
from dshw_tui.sessions.text import short_id
from dshw_tui.text import figures, glyphs
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import Line, Piece, Role, fit, flush_right, spread

_STATES: dict[RunState, tuple[str, Role, str]] = {
    "waiting": (glyphs.STATUS["waiting"], "warn", later("{count} waiting")),
    "paused": (glyphs.PAUSED, "retry", later("{count} paused")),
    "looping": (glyphs.LOOP, "bad", later("{count} looping")),
    "running": (glyphs.STATUS["running"], "accent", later("{count} running")),
}
_ACTIVITIES = {
    "model": later("thinking"),
    "retry": later("retrying"),
    "compaction": later("compacting"),
    "approval": later("approve?"),
    "question": later("asks"),
    "asked": later("asks"),
    "ended": later("ending"),
}
_NAME_SHARE, _LONGEST_NAME = 0.35, 48


def glyph(state: RunState) -> Piece:
    return f"{_STATES[state][0]} ", _STATES[state][1]


def name_of(session: Session) -> str:
    return short_id(session) if session.name == session.id else session.name


def doing(agent: Agent) -> Line:
    """Say what an agent is doing, or what it waits for: a word, and then the call or the question."""
    activity, role = agent.activity, _STATES[agent.state][1]
    if agent.pending:
        word, about = _waits_for(agent.pending)
    else:
        word = t(_ACTIVITIES[activity.kind]) if activity.kind in _ACTIVITIES else ""
        about = activity.summary
        if activity.tool and activity.kind not in ("question", "asked"):
            about = f"{activity.tool} {about}".strip()
        elif activity.kind == "model" and activity.todos:
            about = activity.todos.current
        if agent.state in ("paused", "looping"):
            word = t("pausing") if agent.state == "paused" else t("looping")
    return [(f"{word} " if word and about else word, role), (about, "dim" if agent.state == "running" else "plain")]


def _waits_for(pending: Pending) -> tuple[str, str]:
    if pending.questions:
        return t("asks"), pending.questions[0].text
    call = next((call for call in pending.calls if call.matched), next(iter(pending.calls), None))
    about = f"{call.tool} {gist(call.arguments, call.tool)}" if call else pending.reason
    if not pending.is_hold:
        return t("approve?"), about
    word = t("breakpoint") if is_breakpoint(pending) else t("paused")
    if pending.kind == "request":
        return word, t("before a model call")
    return word, t("after {call}", call=about) if pending.kind == "result" else t("before {call}", call=about)


def run_doing(run: LiveRun) -> Line:
    """Like `doing`, for the agent that most needs the user. A subagent is named."""
    agent = run.foremost
    line = doing(agent)
    if agent.session.id != run.session.id:
        line.append((f"  {glyphs.LAST_BRANCH} {name_of(agent.session)}", "faint"))
    return line


def how_long(agent: Agent, now_ms: int) -> str:
    return figures.rough(max(0, now_ms - agent.since_ms))


def progress(run: LiveRun) -> str:
    return f"{run.todos.done}/{run.todos.total}" if run.todos else ""


def cost(run: LiveRun) -> Piece:
    spend = run.session.with_subagents
    return figures.cost(spend, run.session.partial), "warn" if spend.unpriced else "dim"


# The rows of the picker


def heading(count: int, width: int) -> Line:
    return fit([(t("Live"), "strong"), (f"  {count}", "faint")], width)


def rule(width: int) -> Line:
    return [("─" * width, "faint")]


def name_line(run: LiveRun, width: int) -> Line:
    return spread(_name(run), _facts(run, 0), width)


def doing_line(run: LiveRun, width: int, now_ms: int) -> Line:
    return spread([("  ", "plain"), *run_doing(run)], [(flush_right(how_long(run.foremost, now_ms), 4), "dim")], width)


def whole_line(run: LiveRun, width: int, now_ms: int) -> Line:
    name = fit(_name(run), min(_LONGEST_NAME, int(width * _NAME_SHARE)))
    elapsed: Piece = flush_right(how_long(run.foremost, now_ms), 4), "dim"
    return spread([*name, (" ", "plain"), *run_doing(run)], [elapsed, *_facts(run, 6 if width > 60 else 0)], width)


def _name(run: LiveRun) -> Line:
    folder = Workspace(run.session.cwd, []).name or ""
    return [glyph(run.state), (name_of(run.session), "plain"), (f"  {folder}", "faint")]


def _facts(run: LiveRun, todo_cells: int) -> Line:
    amount, role = cost(run)
    todos = f" {progress(run)}" if run.todos else ""
    return [(flush_right(todos, todo_cells), "good"), (flush_right(amount, 9), role)]


# The counts


def count_forms(counted: Mapping[RunState, int], key: str) -> list[Line]:
    """Return the counts in words and then as glyphs alone, with the `key` that leads to a run if one needs the user."""
    if not counted:
        return []
    lead: Line = [(f"{key} ", "key")] if key and counted.keys() != {"running"} else []
    words: Line = []
    figures_only: Line = []
    for state, count in counted.items():
        sign, role, template = _STATES[state]
        words.append((f"{'  ' if words else ''}{sign} {t(template, count=count)}", role))
        figures_only.append((f"{' ' if figures_only else ''}{sign}{count}", role))
    return [lead + words, lead + figures_only, figures_only]


def count_title(counted: Mapping[RunState, int]) -> str:
    return ", ".join(t(_STATES[state][2], count=count) for state, count in counted.items())
