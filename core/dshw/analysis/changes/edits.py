"""The file changes that the harness confirmed. What a shell command did to a file leaves no trace in a log."""

import ntpath
import posixpath
from collections.abc import Iterable, Iterator

from msgspec import Struct

from dshw.base.diffs import line_diff
from dshw.sessions import events as ev
from dshw.sessions.dsh.tools import edits_made, parse_arguments


class FileChange(Struct, frozen=True):
    """One stretch of a file, before and after one call."""

    path: str  # as the log has it, so absolute or relative
    old: str
    new: str
    turn: int | None
    step: int | None
    call_id: str

    def path_from(self, cwd: str | None) -> str:
        """Return the path, relative to the workspace if inside it. The log may come from another system."""
        paths = ntpath if cwd and ("\\" in cwd or cwd[1:2] == ":") else posixpath
        path, root = paths.normpath(self.path), paths.join(paths.normpath(cwd or "."), "")
        is_inside = paths.normcase(path[: len(root)]) == paths.normcase(root)
        return str(path[len(root) :] if is_inside else path)

    def diff(self) -> list[str]:
        """Return lines that start with `+`, `-` or a space. The log does not say where in the file they are."""
        return line_diff(self.old, self.new)


def changes_in(events: Iterable[ev.Event]) -> Iterator[FileChange]:
    """Yield the changes in the order in which they were made. A call that failed or was refused changed nothing."""
    waiting: dict[str, ev.ToolCall] = {}
    turn = step = None
    for event in events:
        if isinstance(event, ev.StepStart):
            turn, step = event.turn, event.step
        elif isinstance(event, ev.ToolCall):
            waiting[event.call_id] = event
        elif isinstance(event, ev.ToolResult) and (call := waiting.pop(event.call_id, None)):
            for edit in edits_made(call.name, parse_arguments(call.arguments) or {}, event):
                yield FileChange(edit.path, edit.old, edit.new, turn, step, call.call_id)
