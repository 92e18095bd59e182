"""Says what a replay takes from the recording, and what it leaves to the harness and plugins that are under test."""

from collections.abc import Set
from typing import Literal

from dshw.replay.steps import Json, RecordedCall, RecordedMessage, RecordedStep
from dshw.sessions.dsh.tools import TOOLS, kind_of, parse_arguments

ToolMode = Literal["recorded", "live"]

# These come from the workspace and the user's home, which a replay does not have.
FROM_FILES = frozenset({"agent-instructions", "skill-catalog"})
BRIEFING = "subagent-briefing"
# These describe the surroundings, or are the harness's wording around a task or a summary, and so are no behaviour.
CONTEXT = FROM_FILES | {"runtime-context", "time-context", "tmux-context", "compact-checkpoint", BRIEFING}
# From people and their front end, timers, dshw's own hooks, and tools that are not run.
_FROM_OUTSIDE = FROM_FILES | {
    *("user", "user-question-reply", "user-approval", "model-selection", "plan-mode"),
    *("session-reference", "skill-invocation", "schedule", "webhook", "workbench"),
    *("ptc-mode", "tool-goal", "working-directory"),
}

# Live, these act only through the harness's sandbox.
_SANDBOXED = frozenset(
    {name for name, tool in TOOLS.items() if tool.kind in ("shell", "terminal", "code", "write")}
    | {name for name in TOOLS if name.startswith(("job_", "terminal_"))}
    | {"read", "read_image", "glob", "grep"}
)
MOVES_THE_SANDBOX = frozenset({"working_directory", "create_worktree"})
_AMONG_AGENTS = frozenset({"send_message", "followup_task", "interrupt_agent", "report"})
# Other commands act outside the session, or only change a setting that the log holds as well.
_COMMANDS = ("/compact",)
# The harness wrote these results itself, for a call that a crash or a fork cut off.
_MADE_UP = ("TOOL_OUTCOME_UNKNOWN", "TOOL_NOT_STARTED")


def is_sent(message: RecordedMessage, mode: ToolMode, family: Set[str]) -> bool:
    """Whether the replay has to send this message, because nothing that runs in it would."""
    if sender := message.source.get("senderSessionId"):
        return str(sender) not in family
    return message.kind in _FROM_OUTSIDE or (message.kind == "tool-jobs" and mode == "recorded")


def is_cut(ending: Json) -> bool:
    """Whether a turn was ended by a crash, a fork or the harness closing, which a replay can only cancel."""
    if ending.get("kind") != "aborted":
        return ending.get("kind") in ("interrupted", "forked")
    cause = ending.get("reason")
    return not (isinstance(cause, dict) and cause.get("kind") in ("user", "parent", "hook"))


def was_cut_off(call: RecordedCall) -> bool:
    return call.result is None or call.result.code in _MADE_UP


def was_cancelled(call: RecordedCall) -> bool:
    return call.result is not None and call.result.code.startswith("ABORTED")


def runs(call: RecordedCall, mode: ToolMode, has_subagents: bool, plugin_tools: Set[str]) -> bool:
    """Whether the real tool runs. A call that starts a recorded subagent does too."""
    if call.name in plugin_tools or call.name == "todo_write" or (call.name in _AMONG_AGENTS and has_subagents):
        return _may_run(call)
    return mode == "live" and runs_live(call)


def runs_live(call: RecordedCall) -> bool:
    return call.name in _SANDBOXED and _may_run(call)


def path_argument(call: RecordedCall) -> str | None:
    """Return the name of the argument that says which file a call writes."""
    return TOOLS[call.name].path if kind_of(call.name, parse_arguments(call.arguments) or {}) == "write" else None


def _may_run(call: RecordedCall) -> bool:
    # A recorded approval could let a call out of the sandbox, and nobody has given it for this run.
    return not (call.approvals or was_cut_off(call) or was_cancelled(call))


def is_replayed(step: RecordedStep) -> bool:
    return step.command is None or step.command in _COMMANDS
