"""The few commands that the bridge denies by itself while the worker is down.

The patterns mean the same to JavaScript and to Python, and ignore case. With no parser, they match only a command
that stands outside quotes and before any here-document.
"""

from msgspec import Struct


class Catastrophe(Struct, frozen=True):
    id: str
    pattern: str
    reason: str


# Up to the start of a command. Each character can match in one way only, so the time is linear.
_BEFORE = r"""^(?!rem )(?:(?:[^"'#<\\^]|[\\^][\s\S]|"[^"]*"|'[^']*'|<(?!<)|#[^\n]*(?=\n))*?[;&|\n])?"""
_START = _BEFORE + r"[ \t(]*(?:sudo +(?:-\w+ +){0,3})?(?:/usr)?(?:/s?bin/)?"
_REST = r"[^;&|\n#]{0,200}"
_NO_REHEARSAL = rf"(?!{_REST}-(?:whatif|-help))"
_END = r"""["']?(?=[\s;&|)]|$)"""
_HOME = r"""(?:~|"?\$HOME"?|"?\$\{HOME\}"?|"?\$env:USERPROFILE"?|"?%USERPROFILE%"?)"""
_SYSTEM = r"""["']?(?:/(?:bin|boot|etc|home|lib|root|sbin|usr|var|Users)|[a-z]:(?:\\(?:Windows|Users))?)"""
_EVERYTHING = rf"""(?:(?:{_HOME}|{_SYSTEM})(?:[/\\]\*?)?|["']?/\*?){_END}"""
_FIRST_DISK = rf"""["']?/dev/(?:[sv]da\d*|nvme0n1(?:p\d+)?|r?disk0){_END}"""

CATASTROPHES = (
    Catastrophe(
        "delete-everything",
        rf"{_START}(?:rm|rd|rmdir|del|ri|Remove-Item)(?={_REST} (?:-[a-z]{{0,3}}r|--recursive|/s)){_NO_REHEARSAL}"
        rf"{_REST} {_EVERYTHING}",
        "This would delete a whole home, a system folder or the root of a file system.",
    ),
    Catastrophe(
        "access-everything",
        rf"{_START}ch(?:mod|own)(?={_REST} -R){_REST} {_EVERYTHING}",
        "This would change the owner or the mode of a whole home or system folder.",
    ),
    Catastrophe(
        "wipe-first-disk",
        rf"{_START}(?:dd{_REST} of={_FIRST_DISK}|(?:mkfs[.\w]*|shred|blkdiscard)\b{_REST} {_FIRST_DISK}"
        rf"|format +c:|Format-Volume{_NO_REHEARSAL}{_REST} -DriveLetter +c\b)",
        "This would wipe the disk that the system runs from.",
    ),
    Catastrophe(
        "fork-bomb",
        rf"{_START}([:\w]{{1,20}}) *\(\) *\{{ *\1 *\| *\1 *&",
        "This would start processes until the machine stops responding.",
    ),
)
