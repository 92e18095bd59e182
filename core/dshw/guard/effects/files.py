"""Commands that delete, move or overwrite files."""

import re
from collections.abc import Callable, Iterable, Iterator

from dshw.guard.effects.effect import Effect, on_each
from dshw.shell import outputs
from dshw.shell.command import OVERWRITE, ShellCommand
from dshw.shell.listings import found, is_deep
from dshw.shell.placeholders import SOME, UNKNOWN

_ITEM_VALUED = ("path", "literalpath", "lp", "include", "exclude", "filter", "destination", "erroraction", "ea")
_NOT_A_FILE = re.compile(r"/[sqf]$|(?:env|variable|alias|function|hk\w+|cert):", re.IGNORECASE)
_REMOTE = re.compile(r"[\w.@-]{2,}:")
_RSYNC_VALUED = ("-e", "--exclude", "--include", "--filter", "--rsh", "--exclude-from", "--files-from")


def on_another_host(word: str) -> bool:
    return _REMOTE.match(word) is not None


def _delete(command: ShellCommand, words: Iterable[str], *, recursive: bool) -> list[Effect]:
    return [
        Effect("delete-tree" if recursive or is_deep(word) else "delete-file", command.resolve(word))
        for word in words
        if word
    ]


def _rm(command: ShellCommand) -> list[Effect]:
    options = command.options()
    recursive = command.program == "rimraf" or options.has("-r", "-R", "--recursive")
    return _delete(command, options.operands, recursive=recursive)


def _shred(command: ShellCommand) -> list[Effect]:
    words = command.options(("-n", "-s")).operands
    return _delete(command, [word for word in words if not word.startswith("/dev/")], recursive=False)


def _truncate(command: ShellCommand) -> list[Effect]:
    options = command.options(("-s", "--size", "-r"))
    return _delete(command, options.operands, recursive=False) if "0" in options.values("-s", "--size") else []


def _find(command: ShellCommand) -> list[Effect]:
    return _delete(command, found(command), recursive=False) if "-delete" in command.args else []


def _del(command: ShellCommand) -> list[Effect]:
    """cmd's `del` and `rd`. Without `/s`, `rd` removes only an empty folder."""
    options = command.switches()
    if command.program in ("rd", "rmdir") and not options.has("/s"):
        return []
    if command.shell == "posix" and not options.has("/s", "/q", "/f"):
        return []
    return _delete(command, options.operands, recursive=options.has("/s"))


def _remove_item(command: ShellCommand) -> list[Effect]:
    options = command.parameters(_ITEM_VALUED, ("recurse", "rf", "fr", "force"))
    words = options.values("path", "literalpath", "lp") + options.operands
    if not words and command.stdin:
        words = outputs.lines(command.stdin)
    # With the options of `rm` or `rd` the cmdlet fails, but what was meant is plain.
    recursive = options.has("recurse", "rf", "fr") or "/s" in map(str.lower, words)
    words = [word for word in words if not _NOT_A_FILE.match(word)]
    if any(name not in ("*", "*.*") for name in options.values("include", "filter")):
        words = [f"{word}/{SOME}" for word in words]
    return _delete(command, words, recursive=recursive and command.program == "remove-item")


def _rsync(command: ShellCommand) -> list[Effect]:
    options = command.options(_RSYNC_VALUED)
    if options.has("-n") or len(options.operands) < 2 or not any(name.startswith("--del") for name, _ in options.flags):
        return []
    *origins, target = options.operands
    if on_another_host(target):
        return [Effect("delete-tree", target, "outside")]
    # Without a slash at its end, a source makes its own folder in the target.
    whole = any(origin.endswith(("/", ".")) for origin in origins)
    return _delete(command, [f"{target}/*" if whole else f"{target}/{SOME}"], recursive=True)


def _robocopy(command: ShellCommand) -> list[Effect]:
    options = command.switches()
    mirrors = options.has("/mir", "/purge") and not options.has("/l")
    return _delete(command, options.operands[1:2] if mirrors else [], recursive=True)


def _mv(command: ShellCommand) -> list[Effect]:
    options = command.options(("-t", "--target-directory"))
    words = options.operands + options.values("-t", "--target-directory")
    if words[-1:] == ["/dev/null"]:
        return _delete(command, words[:-1], recursive=True)
    return on_each("move", command, words[:-1]) + _replaced(command, words)


def _move_item(command: ShellCommand) -> list[Effect]:
    options = command.parameters(_ITEM_VALUED)
    return on_each("move", command, options.values("path", "literalpath") or options.operands[:1])


def _cp(command: ShellCommand) -> list[Effect]:
    words = command.options().operands
    return _delete(command, words[1:], recursive=False) if words[:1] == ["/dev/null"] else _replaced(command, words)


def _ln(command: ShellCommand) -> list[Effect]:
    options = command.options()
    return _replaced(command, options.operands) if options.has("-f", "--force") else []


def _install(command: ShellCommand) -> list[Effect]:
    return _replaced(command, command.options(("-m", "-o", "-g")).operands)


def _replaced(command: ShellCommand, words: list[str]) -> list[Effect]:
    """The file that `cp`, `mv` and their like would write over."""
    spares = command.options().has("-n", "--no-clobber", "-b", "--backup", "-t")
    return on_each("overwrite", command, words[1:] if len(words) == 2 and not spares else [])


def _overwrite(command: ShellCommand) -> Iterator[Effect]:
    if outputs.appends(command):
        return
    words = [word for word in outputs.files_written(command) if not word.startswith("/dev/") and word.lower() != "nul"]
    yield from on_each("overwrite", command, words)
    if command.program == OVERWRITE and _prints_nothing(command.stdin):
        yield from _delete(command, [word for word in words if UNKNOWN not in word], recursive=False)


def _new_key(command: ShellCommand) -> list[Effect]:
    """Return the key that `ssh-keygen` would replace. It asks first, so this needs an answer on its input."""
    options = command.options(("-f", "-t", "-b", "-C", "-N", "-P", "-m", "-a"))
    if not (command.stdin and options.has("-t", "-N", "-b")) or options.has("-p", "-y", "-l"):
        return []
    return on_each("overwrite", command, options.values("-f") or [f"{command.home}/.ssh/id_{SOME}"])


def _prints_nothing(command: ShellCommand | None) -> bool:
    return command is None or command.program in (":", "true") or str(command) in ("cat /dev/null", "echo -n")


READERS: dict[str, Callable[[ShellCommand], Iterable[Effect]]] = {
    **dict.fromkeys(("rm", "unlink", "rimraf", "srm"), _rm),
    **dict.fromkeys(("del", "erase", "rd", "rmdir"), _del),
    **dict.fromkeys(("remove-item", "clear-content"), _remove_item),
    **dict.fromkeys((OVERWRITE, "tee", "out-file", "set-content", "curl", "wget"), _overwrite),
    "shred": _shred,
    "truncate": _truncate,
    "find": _find,
    "rsync": _rsync,
    "robocopy": _robocopy,
    "mv": _mv,
    "move-item": _move_item,
    "cp": _cp,
    "ln": _ln,
    "install": _install,
    "ssh-keygen": _new_key,
}
