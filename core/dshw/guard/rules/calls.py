"""Reads a call of one of the harness's tools as the commands that it amounts to."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from dshw.guard.rules.agent_files import AgentFiles
from dshw.guard.rules.rule import Decision
from dshw.guard.rules.terminals import Terminal
from dshw.sessions.dsh import tools
from dshw.shell import paths
from dshw.shell.command import Shell
from dshw.shell.interpreters import read_source
from dshw.shell.placeholders import UNKNOWN
from dshw.shell.scope import Scope
from dshw.shell.script import Script

# Each with the argument that holds the command.
COMMAND_TOOLS = {name: tool.runs for name, tool in tools.TOOLS.items() if tool.kind in ("shell", "terminal")}
CHECKED_TOOLS = frozenset(
    {tools.PLUGIN_MANAGER, *(name for name, tool in tools.TOOLS.items() if tool.runs or tool.kind == "write")}
)
# A plugin's tool is likely to name a path as the harness's own do.
PATH_ARGUMENTS = tuple(sorted({tool.path for tool in tools.TOOLS.values() if tool.path}))
# A rule on one of the harness's file tools also covers the tool that does the same in the `minimal` preset.
STAND_INS = {"write": "str_replace_editor", "edit": "str_replace_editor"}
_MOST_TERMINALS = 200


@dataclass(slots=True)
class History:
    """The files and terminals that earlier calls left behind, shared by all sessions."""

    files: AgentFiles = field(default_factory=lambda: AgentFiles(reads_disk=True))
    terminals: dict[tuple[str, str], Terminal] = field(default_factory=dict)
    session: str = ""

    def of_session(self, session: str) -> "History":
        return replace(self, session=session)


def names_of(tool: str, arguments: Mapping[str, object]) -> tuple[str, ...]:
    """The names by which a rule's `tools` cover a call."""
    if tool not in STAND_INS.values() or tools.written_path(tool, arguments) is None:
        return (tool,)
    return tool, "write" if _writes_whole(tool, arguments) else "edit"


def _writes_whole(tool: str, arguments: Mapping[str, object]) -> bool:
    known = tools.TOOLS[tool]
    return bool(known.content) and arguments.get(known.action) in (None, "create")


def shell_of(tool: str, cwd: str) -> Shell:
    language = tools.TOOLS[tool].language if tool in tools.TOOLS else None
    return "powershell" if language == "powershell" or (language == "terminal" and paths.on_windows(cwd)) else "posix"


class CallReader:
    """Reads one tool call into a `Script`, and updates the history afterwards."""

    def __init__(
        self, tool: str, arguments: Mapping[str, object], scope: Scope, workspace: str, history: History
    ) -> None:
        self._tool, self._arguments, self._scope, self._history = tool, arguments, scope, history
        self.script = Script(lambda path: history.files.text(path, workspace))
        self.paths_named = [
            self._resolve(word) for key in PATH_ARGUMENTS if isinstance(word := arguments.get(key), str)
        ]
        self._terminal_key = history.session, str(arguments.get("sessionId", tool))
        self._terminals: tuple[Terminal, Terminal] | None = None  # before and after

    def read(self) -> None:
        """Add the commands to `script`."""
        if program := tools.program_of(self._tool, self._arguments):
            self._read_program(program)
        elif (path := tools.written_path(self._tool, self._arguments)) is not None:
            # An edit keeps the rest of the file, as appending does.
            writer = self.script.run([self._tool], self._scope)
            self.script.redirect(
                writer, self._resolve(path), self._scope, append=not _writes_whole(self._tool, self._arguments)
            )
            if edit := tools.requested_edit(self._arguments, self._tool):
                self.script.edits[self._resolve(path)] = edit.old, edit.new
        elif self._tool == tools.PLUGIN_MANAGER and self._arguments.get("enabled") is False:
            self.script.run([self._tool, str(self._arguments.get("target"))], self._scope)

    def remember(self, decision: Decision) -> None:
        """Keep what later calls depend on. A call that is asked about may or may not run."""
        if decision == "deny":
            return
        files = self._history.files
        if edit := tools.requested_edit(self._arguments, self._tool):
            path = self._resolve(edit.path)
            if _writes_whole(self._tool, self._arguments):
                files.remember(path, edit.new)
            elif (before := files.remembered(path)) is not None:
                files.remember(path, before.replace(edit.old, edit.new) if edit.old else f"{before}\n{edit.new}")
        else:
            for path, text in self.script.texts_written():
                files.remember(path, text)
        if self._terminals:
            self._remember_terminal(*self._terminals, is_certain=decision == "allow")

    def _read_program(self, program: tools.Program) -> None:
        if program.directory:
            self._scope.go_to(self._scope.with_home(program.directory))
        if program.language == "terminal":
            before = self._history.terminals.get(self._terminal_key) or Terminal(self._scope)
            submits = self._arguments.get("submit") is not False
            self._terminals = before, before.read(self.script, program.text, submits=submits)
        elif program.language in ("typescript", "javascript"):
            read_source(self.script, program.text, program.language, self._scope, ["-e"])
        elif self._arguments.keys() == {COMMAND_TOOLS[self._tool]}:  # the usual shells require a description too
            before = self._history.terminals.get(self._terminal_key) or Terminal(self._scope)
            self._terminals = before, before.run(self.script, program.text, self._scope.cwd)
        else:
            self.script.read(program.text, self._scope)

    def _remember_terminal(self, before: Terminal, after: Terminal, *, is_certain: bool) -> None:
        if not is_certain:
            after.scope.cwd = after.scope.cwd if after.scope.cwd == before.scope.cwd else UNKNOWN
            for name, values in after.scope.variables.items():
                if before.scope.variables.get(name) != values:
                    after.scope.variables[name] = [UNKNOWN]
            after = replace(after, typed=before.typed, dialogue=before.dialogue)
        terminals = self._history.terminals
        terminals.pop(self._terminal_key, None)
        terminals[self._terminal_key] = after
        if len(terminals) > _MOST_TERMINALS:
            del terminals[next(iter(terminals))]

    def _resolve(self, word: str) -> str:
        scope = self._scope
        return paths.resolve(scope.with_home(word), scope.cwd, backslashes=paths.on_windows(scope.cwd))
