"""The file changes that the harness confirmed. What a shell command did to a file leaves no trace in a log."""

import ntpath
import posixpath
from collections.abc import Iterable, Iterator
from difflib import unified_diff
from itertools import islice

from msgspec import Struct

from dshw.sessions import events as ev
from dshw.sessions.tools import Edit, applied_edits, parse_arguments, requested_edit

_DIFFED_LINES = 5_000  # difflib takes quadratic time


class Change(Struct, frozen=True):
    """One stretch of a file, before and after one call."""

    path: str  # as the log has it, so absolute or relative
    old: str
    new: str
    turn: int | None
    step: int | None
    call_id: str

    def path_from(self, cwd: str | None) -> str:
        """Relative to the workspace, if it lies inside. By text alone, since the log may come from another system."""
        paths = ntpath if cwd and ("\\" in cwd or cwd[1:2] == ":") else posixpath
        path, root = paths.normpath(self.path), paths.join(paths.normpath(cwd or "."), "")
        is_inside = paths.normcase(path[: len(root)]) == paths.normcase(root)
        return str(path[len(root) :] if is_inside else path)

    def diff(self) -> list[str]:
        """Lines that start with `+`, `-` or a space. The log does not say where in the file they are."""
        before, after = self.old.splitlines(), self.new.splitlines()
        if before == after:  # so only line ends changed
            before, after = self.old.split("\n"), self.new.split("\n")
        if len(before) + len(after) > _DIFFED_LINES:
            return [f"-{line}" for line in before] + [f"+{line}" for line in after]
        lines = islice(unified_diff(before, after, lineterm=""), 3, None)
        return ["@@" if line.startswith("@@") else line for line in lines]


def changes_in(events: Iterable[ev.Event]) -> Iterator[Change]:
    """In the order in which they were made. A call that failed or was refused changed nothing."""
    waiting: dict[str, ev.ToolCall] = {}
    turn = step = None
    for event in events:
        if isinstance(event, ev.StepStart):
            turn, step = event.turn, event.step
        elif isinstance(event, ev.ToolCall):
            waiting[event.call_id] = event
        elif isinstance(event, ev.ToolResult) and (call := waiting.pop(event.call_id, None)) and not event.is_error:
            for edit in applied_edits(event) or _asked_for(call):
                yield Change(edit.path, edit.old, edit.new, turn, step, call.call_id)


def _asked_for(call: ev.ToolCall) -> list[Edit]:
    """The harness logs no diff for a new file."""
    arguments = (parse_arguments(call.arguments) if call.name in ("edit", "write") else None) or {}
    path, content = arguments.get("file_path"), arguments.get("content")
    if isinstance(path, str) and isinstance(content, str):
        return [Edit(path, "", content)]
    return [edit] if (edit := requested_edit(arguments)) else []
