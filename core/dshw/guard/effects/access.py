"""Commands that change who owns files, or who may use them."""

import re
from collections.abc import Callable, Iterable, Iterator

from dshw.guard.effects.effect import Effect, on_each
from dshw.shell.command import ShellCommand
from dshw.shell.listings import is_deep

_OPEN_MODE = re.compile(r"0?(?:777|666|000)|0|(?:a|o|ugo|go)?[+=]r?wx?")


def _chmod(command: ShellCommand) -> Iterator[Effect]:
    options = command.options()
    # `chmod -x file` and `--reference` leave no operand for the mode or the owner.
    has_setting = not options.has("--reference", "-r", "-w", "-x")
    words = options.operands[has_setting:]
    recursive = options.has("-R", "--recursive")
    yield from on_each("set-access-tree" if recursive else "set-access", command, words)
    if not recursive:
        yield from on_each("set-access-tree", command, filter(is_deep, words))
    elif command.program == "chmod" and options.operands and _OPEN_MODE.fullmatch(options.operands[0]):
        yield from on_each("open-access-tree", command, words)


def _setfacl(command: ShellCommand) -> list[Effect]:
    options = command.options(("-m", "-x", "-M", "-X", "--modify", "--remove", "--set"))
    return on_each("set-access-tree" if options.has("-R", "--recursive") else "set-access", command, options.operands)


def _windows_access(command: ShellCommand) -> list[Effect]:
    options = command.switches()
    changes = command.program == "takeown" or options.has("/grant", "/deny", "/reset", "/setowner", "/remove", "/g")
    return on_each("set-access-tree" if options.has("/t", "/r") else "set-access", command, options.operands[:changes])


READERS: dict[str, Callable[[ShellCommand], Iterable[Effect]]] = {
    **dict.fromkeys(("chmod", "chown", "chgrp"), _chmod),
    **dict.fromkeys(("icacls", "cacls", "takeown"), _windows_access),
    "setfacl": _setfacl,
}
