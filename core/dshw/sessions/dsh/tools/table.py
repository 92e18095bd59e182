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


class Tool(Struct, frozen=True):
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
_SUBAGENT = Tool("subagent", ("description",))
_PLUGIN_LISTS = ("list_plugins", "list_bundles", "list_version_exemptions")

TOOLS: dict[str, Tool] = {
    # The persistent shells of the `minimal` preset have the same names. `results` tells their endings apart.
    "bash": Tool("shell", ("command",), runs="command", language="bash", directory="workdir"),
    "pwsh": Tool("shell", ("command",), runs="command", language="powershell", directory="workdir"),
    "terminal_send": Tool("terminal", ("text",), runs="text", language="terminal"),
    "terminal_open": Tool("control", ("name", "type")),
    "terminal_read": Tool("wait", ("sessionId",), job="sessionId"),
    "terminal_signal": Tool("control", ("signal", "sessionId")),
    "terminal_close": Tool("control", ("sessionId",)),
    "terminal_list": Tool("read"),
    "run_code": Tool("code", ("description",), runs="code", language="typescript"),
    "job_output": Tool("wait", ("job_id",), job="job_id"),
    "job_list": Tool("wait"),
    "job_kill": Tool("control", ("job_id",)),
    # Files
    "write": Tool("write", ("file_path",), path="file_path", content="content"),
    "edit": Tool("write", ("file_path",), path="file_path", old="old_string", new="new_string"),
    "str_replace_editor": Tool(
        "write",
        ("command", "path"),
        path="path",
        content="file_text",
        old="old_str",
        new="new_str",
        action="command",
        reading_actions=("view",),
    ),
    "read": Tool("read", ("file_path",), path="file_path"),
    "read_image": Tool("read", ("file_path",), path="file_path"),
    "glob": Tool("read", ("pattern",), path="path"),
    "grep": Tool("read", ("pattern",), path="path"),
    "working_directory": Tool("control", ("cd",)),
    "create_worktree": Tool("control", ("name",)),
    "load_workspace_dependencies": Tool("read"),
    # Other sources
    "skill": Tool("read", ("name",)),
    "web_fetch": Tool("read", ("url",)),
    "web_search": Tool("read", ("queries", "query")),  # earlier releases took one query
    "list_mcp_resources": Tool("read", ("server",)),
    "list_mcp_resource_templates": Tool("read", ("server",)),
    "read_mcp_resource": Tool("read", ("uri",)),
    "session_search": Tool("read", ("query",)),
    "session_event_search": Tool("read", ("query",)),
    "session_trace": Tool("read", ("session_id",)),
    "session_event_trace": Tool("read", ("session_id", "seq")),
    "session_event_read": Tool("read", ("session_id", "seq")),
    # The user
    "ask_user_question": Tool("ask", ("questions",)),
    "exit_plan_mode": Tool("ask", ("plan",)),
    "present": Tool("plan", ("files",)),
    # Plans
    "todo_write": Tool("plan", ("todos",)),
    "create_goal": Tool("plan", ("objective",)),
    "update_goal": Tool("plan", ("action", "objective", "blocked_reason")),
    "get_goal": Tool("read"),
    "schedule_create": Tool("plan", ("title",)),
    "schedule_update": Tool("plan", ("id", "title")),
    "schedule_delete": Tool("plan", ("id",)),
    "schedule_list": Tool("read"),
    "structured_output": Tool("plan"),
    # Other agents
    "subagent": _SUBAGENT,
    "subagent_fork": _SUBAGENT,
    "workflow": Tool("orchestrate", ("meta",), runs="script", language="javascript"),
    "ralph": Tool("orchestrate", ("objective",)),
    "spawn_teammate": Tool("orchestrate", ("name", "description")),
    "send_message": Tool("plan", ("message",)),
    "wait_agent": Tool("wait"),
    "interrupt_agent": Tool("control", ("agent_id", "target")),
    "list_agents": Tool("wait"),
    "list_subagent_models": Tool("read", ("provider", "model")),
    "team_task_create": Tool("plan", ("subject",)),
    "team_task_update": Tool("plan", ("action", "task_id")),
    "team_task_get": Tool("read", ("task_id",)),
    "team_task_list": Tool("read"),
    # The harness itself
    PLUGIN_MANAGER: Tool("control", ("action", "target"), action="action", reading_actions=_PLUGIN_LISTS),
    "plugin_market": Tool("read", ("action", "query", "name")),
    "cordis_inspect_list": Tool("read"),
    "cordis_inspect_query": Tool("read", ("provider", "method")),
    # Only in earlier releases, whose logs still open
    "cordis_inspect_self": Tool("read", ("pluginId",)),
    "cordis_define": Tool("control", ("name",)),
    "cordis_run": Tool("control", ("pluginId",)),
    "cordis_stop": Tool("control", ("pluginId",)),
    "cordis_undefine": Tool("control", ("pluginId",)),
    "followup_task": Tool("plan", ("message",)),
    "report": Tool("plan"),
    "lsp": Tool("read", ("operation", "file_path"), path="file_path"),
}


def _named(kind: Kind) -> frozenset[str]:
    return frozenset(name for name, tool in TOOLS.items() if tool.kind == kind)


ASKS_THE_USER = _named("ask")
SHELLS = _named("shell")
ONLY_READS = _named("read")
SHELL_TOOL = "pwsh" if sys.platform == "win32" else "bash"
"""The shell that the harness gives the agent on this system."""
