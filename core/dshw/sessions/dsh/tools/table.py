"""Every tool that the harness ships, as plain data. A test holds this table to the installed harness."""

import sys
from typing import Literal

from msgspec import Struct

Kind = Literal[
    "shell",  # runs a command line to its end
    "terminal",  # types into a terminal that stays open, so no exit code comes back
    "code",  # runs a program, whose own tool calls are logged one by one
    "write",  # changes one file
    "read",  # only looks, at files, the web or the harness's state
    "wait",  # looks at, or blocks on, work that is going on elsewhere
    "ask",  # blocks until the user answers
    "subagent",  # starts one subagent
    "orchestrate",  # starts any number of agents
    "plan",  # keeps the agent's own notes, goals and messages
    "control",  # acts on the harness, a job or a terminal, and not on the user's files
]
# `terminal` is whatever the terminal runs: at first PowerShell on Windows, and bash elsewhere.
Language = Literal["bash", "powershell", "terminal", "typescript", "javascript"]


class ToolTraits(Struct, frozen=True):
    """How one tool behaves. Every field but `kind` and `language` names arguments of the tool."""

    kind: Kind
    shows: tuple[str, ...] = ()  # what sums up a call, in order
    runs: str = ""  # the command or code
    language: Language | None = None  # of that
    directory: str = ""  # where it runs
    path: str = ""  # the file or folder that it reads, or writes if its kind is `write`
    content: str = ""  # the whole new text of that file
    old: str = ""  # the text to replace
    new: str = ""  # the text to put in
    job: str = ""  # the job, or the terminal, that it looks at
    action: str = ""  # chooses among several operations
    reading_actions: tuple[str, ...] = ()  # the values of `action` with which it only looks


PLUGIN_MANAGER = "plugin_manager"
_SUBAGENT = ToolTraits("subagent", ("description",))
_PLUGIN_LISTS = ("list_plugins", "list_bundles", "list_version_exemptions")

TOOLS: dict[str, ToolTraits] = {
    # The persistent shells of the `minimal` preset have the same names. `results` tells their endings apart.
    "bash": ToolTraits("shell", ("command",), runs="command", language="bash", directory="workdir"),
    "pwsh": ToolTraits("shell", ("command",), runs="command", language="powershell", directory="workdir"),
    "terminal_send": ToolTraits("terminal", ("text",), runs="text", language="terminal"),
    "terminal_open": ToolTraits("control", ("name", "type")),
    "terminal_read": ToolTraits("wait", ("sessionId",), job="sessionId"),
    "terminal_signal": ToolTraits("control", ("signal", "sessionId")),
    "terminal_close": ToolTraits("control", ("sessionId",)),
    "terminal_list": ToolTraits("read"),
    "run_code": ToolTraits("code", ("description",), runs="code", language="typescript"),
    "job_output": ToolTraits("wait", ("job_id",), job="job_id"),
    "job_list": ToolTraits("wait"),
    "job_kill": ToolTraits("control", ("job_id",)),
    # Files
    "write": ToolTraits("write", ("file_path",), path="file_path", content="content"),
    "edit": ToolTraits("write", ("file_path",), path="file_path", old="old_string", new="new_string"),
    "str_replace_editor": ToolTraits(
        "write",
        ("command", "path"),
        path="path",
        content="file_text",
        old="old_str",
        new="new_str",
        action="command",
        reading_actions=("view",),
    ),
    "read": ToolTraits("read", ("file_path",), path="file_path"),
    "read_image": ToolTraits("read", ("file_path",), path="file_path"),
    "glob": ToolTraits("read", ("pattern",), path="path"),
    "grep": ToolTraits("read", ("pattern",), path="path"),
    "working_directory": ToolTraits("control", ("cd",)),
    "create_worktree": ToolTraits("control", ("name",)),
    "load_workspace_dependencies": ToolTraits("read"),
    # Other sources
    "skill": ToolTraits("read", ("name",)),
    "web_fetch": ToolTraits("read", ("url",)),
    "web_search": ToolTraits("read", ("queries", "query")),  # earlier releases took one query
    "list_mcp_resources": ToolTraits("read", ("server",)),
    "list_mcp_resource_templates": ToolTraits("read", ("server",)),
    "read_mcp_resource": ToolTraits("read", ("uri",)),
    "session_search": ToolTraits("read", ("query",)),
    "session_event_search": ToolTraits("read", ("query",)),
    "session_trace": ToolTraits("read", ("session_id",)),
    "session_event_trace": ToolTraits("read", ("session_id", "seq")),
    "session_event_read": ToolTraits("read", ("session_id", "seq")),
    # The user
    "ask_user_question": ToolTraits("ask", ("questions",)),
    "exit_plan_mode": ToolTraits("ask", ("plan",)),
    "present": ToolTraits("plan", ("files",)),
    # Plans
    "todo_write": ToolTraits("plan", ("todos",)),
    "create_goal": ToolTraits("plan", ("objective",)),
    "update_goal": ToolTraits("plan", ("action", "objective", "blocked_reason")),
    "get_goal": ToolTraits("read"),
    "schedule_create": ToolTraits("plan", ("title",)),
    "schedule_update": ToolTraits("plan", ("id", "title")),
    "schedule_delete": ToolTraits("plan", ("id",)),
    "schedule_list": ToolTraits("read"),
    "structured_output": ToolTraits("plan"),
    # Other agents
    "subagent": _SUBAGENT,
    "subagent_fork": _SUBAGENT,
    "workflow": ToolTraits("orchestrate", ("meta",), runs="script", language="javascript"),
    "ralph": ToolTraits("orchestrate", ("objective",)),
    "spawn_teammate": ToolTraits("orchestrate", ("name", "description")),
    "send_message": ToolTraits("plan", ("message",)),
    "wait_agent": ToolTraits("wait"),
    "interrupt_agent": ToolTraits("control", ("agent_id", "target")),
    "list_agents": ToolTraits("wait"),
    "list_subagent_models": ToolTraits("read", ("provider", "model")),
    "team_task_create": ToolTraits("plan", ("subject",)),
    "team_task_update": ToolTraits("plan", ("action", "task_id")),
    "team_task_get": ToolTraits("read", ("task_id",)),
    "team_task_list": ToolTraits("read"),
    # The harness itself
    PLUGIN_MANAGER: ToolTraits("control", ("action", "target"), action="action", reading_actions=_PLUGIN_LISTS),
    "plugin_market": ToolTraits("read", ("action", "query", "name")),
    "cordis_inspect_list": ToolTraits("read"),
    "cordis_inspect_query": ToolTraits("read", ("provider", "method")),
    # Only in earlier releases, whose logs still open
    "cordis_inspect_self": ToolTraits("read", ("pluginId",)),
    "cordis_define": ToolTraits("control", ("name",)),
    "cordis_run": ToolTraits("control", ("pluginId",)),
    "cordis_stop": ToolTraits("control", ("pluginId",)),
    "cordis_undefine": ToolTraits("control", ("pluginId",)),
    "followup_task": ToolTraits("plan", ("message",)),
    "report": ToolTraits("plan"),
    "lsp": ToolTraits("read", ("operation", "file_path"), path="file_path"),
}


def _named(kind: Kind) -> frozenset[str]:
    return frozenset(name for name, tool in TOOLS.items() if tool.kind == kind)


ASKS_THE_USER = _named("ask")
SHELLS = _named("shell")
ONLY_READS = _named("read")
SHELL_TOOL = "pwsh" if sys.platform == "win32" else "bash"
"""The shell that the harness gives the agent on this system."""
