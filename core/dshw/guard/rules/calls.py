"""Which of the harness's tools carry a command, code or a path."""

from collections.abc import Mapping

from dshw.guard.shell import paths
from dshw.guard.shell.command import OVERWRITE, Shell
from dshw.guard.shell.scope import Scope
from dshw.guard.shell.script import Script
from dshw.guard.shell.snippets import read_snippet

# Each with the argument that holds the command.
COMMAND_TOOLS = {"bash": "command", "pwsh": "command", "terminal_send": "text"}
CHECKED_TOOLS = frozenset({*COMMAND_TOOLS, "run_code", "write"})
_PATH_ARGUMENTS = ("file_path", "path")


def paths_named(arguments: Mapping[str, object], scope: Scope) -> list[str]:
    words = [value for name in _PATH_ARGUMENTS if isinstance(value := arguments.get(name), str)]
    return [paths.resolve(scope.with_home(word), scope.cwd, backslashes=paths.on_windows(scope.cwd)) for word in words]


def shell_of(tool: str, cwd: str) -> Shell:
    return "powershell" if tool == "pwsh" or (tool == "terminal_send" and paths.on_windows(cwd)) else "posix"


def read_call(script: Script, tool: str, arguments: Mapping[str, object], scope: Scope) -> None:
    """Add the commands that a call amounts to."""
    if isinstance(workdir := arguments.get("workdir"), str) and workdir:
        scope.go_to(scope.with_home(workdir))
    if tool in COMMAND_TOOLS and isinstance(command := arguments.get(COMMAND_TOOLS[tool]), str):
        script.read(command, scope)
    elif tool == "run_code" and isinstance(code := arguments.get("code"), str):
        read_snippet(script, code, scope)
    elif tool == "write":
        for path in paths_named(arguments, scope):
            script.run([OVERWRITE, path], scope, script.run(["write"], scope))
