"""Commands that format a disk or write straight onto it."""

import re
from collections.abc import Callable, Iterable, Iterator

from dshw.guard.effects.effect import Effect
from dshw.shell import outputs
from dshw.shell.command import APPEND, OVERWRITE, ShellCommand
from dshw.shell.placeholders import UNKNOWN

_FIRST = re.compile(
    r"/dev/(?:(?:s|v|h|xv)d(?:a[\d*?]*|[*?]+|\[a[^/]*)|nvme(?:0(?:n1(?:p\d+)?)?)?\*|nvme0(?:n1(?:p\d+)?)?|r?disk0(?:s\d+)?)"
    r"|\\\\\.\\(?:physicaldrive0|c:)",
    re.IGNORECASE,
)
_ANY = re.compile(
    r"/dev/(?:(?:s|v|h|xv)d[a-z]|nvme|r?disk|mmcblk|md\d|dm-|loop\d|nbd\d|mapper/|vg|root$)|\\\\\.\\(?:physicaldrive|\w:)",
    re.IGNORECASE,
)
# Programs that only look at a disk unless they get one of these arguments.
_WRITES_WITH = {
    "wipefs": ("-a", "--all", "-o"),
    "sgdisk": ("-Z", "-z", "-o", "-d", "--zap", "--zap-all", "--clear", "--delete"),
    "parted": ("mklabel", "mktable", "mkpart", "rm"),
    "sfdisk": ("--delete",),
    "fdisk": (),
    "cryptsetup": ("luksFormat", "erase", "luksErase"),
    "badblocks": ("-w",),
    "nvme": ("format", "sanitize"),
    "hdparm": ("--security-erase", "--security-erase-enhanced"),
}


def _wipes(command: ShellCommand, words: Iterable[str], *, must_be_a_disk: bool = False) -> Iterator[Effect]:
    for word in words:
        path = word if word.startswith("\\\\") else command.resolve(word)
        if _FIRST.fullmatch(path):
            yield Effect("wipe-disk", path, "first-disk")
        elif _ANY.match(path):
            yield Effect("wipe-disk", path, "other-disk")
        elif (
            must_be_a_disk and UNKNOWN in word and (word.startswith("/dev/") or re.fullmatch(rf"{UNKNOWN}p?\d*", word))
        ):
            yield Effect("wipe-disk", path, "unknown")


def _numbered(name: str, first: str) -> Effect:
    return Effect("wipe-disk", name, "first-disk" if name.lower().rstrip(":\\") == first else "other-disk")


def _dd(command: ShellCommand) -> Iterator[Effect]:
    words = [arg[3:] for arg in command.args if arg.startswith("of=")]
    yield from _wipes(command, words, must_be_a_disk=True)
    yield from (Effect("overwrite", command.resolve(word)) for word in words)


def _every_operand(command: ShellCommand) -> Iterable[Effect]:
    options = command.options(("-L", "-t"))
    rehearses = command.program.startswith(("mkfs.ext", "mke2fs")) and options.has("-n")
    return () if rehearses else _wipes(command, options.operands, must_be_a_disk=True)


def _written(command: ShellCommand) -> Iterable[Effect]:
    words = command.options().operands
    return _wipes(command, words[1:][-1:] if command.program in ("cp", "ddrescue") else words)


def _partitioner(command: ShellCommand) -> Iterable[Effect]:
    options, signs = command.options(), _WRITES_WITH[command.program]
    scripted = command.program.endswith("fdisk") and command.stdin and not options.flags
    writes = scripted or options.has(*signs) or any(word in signs for word in options.operands)
    rehearses = command.program == "wipefs" and options.has("-n", "--no-act")
    return _wipes(command, options.operands, must_be_a_disk=True) if writes and not rehearses else ()


def _diskutil(command: ShellCommand) -> Iterable[Effect]:
    if not any(
        re.match(r"(?i)erase|(?:zero|random|partition)disk|secureerase|reformat", arg) for arg in command.args[:2]
    ):
        return ()
    disks = [f"/dev/{arg.removeprefix('/dev/')}" for arg in command.args if re.match(r"(?:/dev/)?r?disk\d", arg)]
    return list(_wipes(command, disks)) or [Effect("wipe-disk", command.args[-1], "other-disk")]


def _format(command: ShellCommand) -> Iterable[Effect]:
    return [_numbered(arg, "c") for arg in command.args if re.fullmatch(rf"[A-Za-z{UNKNOWN}]:\\?", arg)]


def _storage_cmdlet(command: ShellCommand) -> Iterable[Effect]:
    for each in filter(None, (command, command.stdin)):  # `Get-Disk 0 | Clear-Disk`
        options = each.parameters(("driveletter", "number", "disknumber", "filesystem", "newfilesystemlabel"))
        if names := options.values("driveletter", "number", "disknumber") or options.operands[:1]:
            return [_numbered(name, "0" if name.isdigit() else "c") for name in names]
    return [Effect("wipe-disk", UNKNOWN, "unknown")]


def _diskpart(command: ShellCommand) -> Iterable[Effect]:
    text = (outputs.input_text(command) or "").lower()
    if not re.search(r"\b(?:clean|format|delete)\b", text):
        return ()
    disk = re.search(r"sel\w* disk (\d+)", text)
    return [_numbered(disk[1] if disk else UNKNOWN, "0")]


READERS: dict[str, Callable[[ShellCommand], Iterable[Effect]]] = {
    **dict.fromkeys(("mkfs", "mke2fs", "mkswap", "mkntfs", "mkdosfs", "newfs", "blkdiscard"), _every_operand),
    **dict.fromkeys((OVERWRITE, APPEND, "tee", "cp", "shred", "ddrescue", "pvcreate"), _written),
    **dict.fromkeys(_WRITES_WITH, _partitioner),
    **dict.fromkeys(("format-volume", "clear-disk", "remove-partition"), _storage_cmdlet),
    "dd": _dd,
    "diskutil": _diskutil,
    "format": _format,
    "diskpart": _diskpart,
}
