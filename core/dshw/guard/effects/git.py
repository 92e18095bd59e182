"""Commands that discard changes in a way that no pattern for one command can show."""

from collections.abc import Callable, Iterable

from dshw.guard.effects.effect import Effect
from dshw.shell.command import ShellCommand, sources


def _reversed_diff(command: ShellCommand) -> Iterable[Effect]:
    """`git diff | git apply -R`. Reversing a saved patch loses nothing, since the patch is still there."""
    options = command.options()
    applies = command.program == "patch" or ("apply" in options.operands and not options.has("--cached", "--check"))
    if not (applies and options.has("-R", "--reverse")):
        return ()
    feeders = [command.stdin, *(source for arg in command.args for source in sources(arg))]
    return [Effect("undo-changes")] if any(map(_shows_uncommitted_changes, filter(None, feeders))) else ()


def _shows_uncommitted_changes(command: ShellCommand) -> bool:
    words = command.options(("-C",)).operands
    return command.program == "git" and words[:1] == ["diff"] and not any("~" in word or "^" in word for word in words)


READERS: dict[str, Callable[[ShellCommand], Iterable[Effect]]] = dict.fromkeys(("git", "patch"), _reversed_diff)
