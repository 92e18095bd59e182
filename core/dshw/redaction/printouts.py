"""Secrets that a tool prints alone, and that only its call names, as after `cat /run/secrets/db_password`."""

import re
from contextlib import suppress
from typing import Any

from dshw.base import jsontext
from dshw.redaction import values
from dshw.redaction.names import Kind, kind_of_variable

_LONGEST = 4096
_MOST_AWAITED = 256
_FILE = re.compile(r"(?s)<path>.*?<content>\n1: ([^\n]*)\n\s*\(End of file[^\n]*\n</content>")  # as `read` shows one
_LONE_VALUE = re.compile(r"""\s*+(["']?)([!#-&(-_a-~]{6,}+)\1\s*+""")
# Many commands mention a password and print one word, such as a file's name. These print the value of what they name.
_PRINTS = re.compile(
    r"(?i)(?:^|[\s;&|(])(?:cat|head|type|get-content|echo|printf|printenv|jq|yq|output|get|show|read|access|get-[\w-]+)"
    r" ([^|;&\n]*)"
)
_NAME = re.compile(r"[\w-]+")
_SECRETS_FOLDER = re.compile(r"(?:^|[\s/\\])\.?secrets[/\\]")


class Printouts:
    """Pairs tool calls with their results, which come later and in texts of their own."""

    def __init__(self) -> None:
        self._awaited: dict[str, Kind] = {}

    @property
    def is_waiting(self) -> bool:
        """Whether a call has asked for a secret, and its result has not come yet."""
        return bool(self._awaited)

    def note_call(self, call_id: str, arguments: str) -> None:
        if len(self._awaited) < _MOST_AWAITED and len(arguments) <= _LONGEST:
            with suppress(ValueError):
                if kind := _kind_asked_for(jsontext.loads(arguments)):
                    self._awaited[call_id] = kind

    def secrets_in(self, call_id: str, output: str) -> list[str]:
        """The secret that is all of a call's result, if the call asked for one."""
        kind = self._awaited.pop(call_id, Kind.NONE)
        return _as_secret(_lone_value(output), kind) if kind else []


def printed_secrets(arguments: Any, output: str) -> list[str]:
    """Like `Printouts`, for a call whose parsed arguments and result are at hand together."""
    return _as_secret(value, _kind_asked_for(arguments)) if (value := _lone_value(output)) else []


def _lone_value(output: str) -> str:
    if len(output) > _LONGEST:
        return ""
    file = _FILE.fullmatch(output)
    lone = _LONE_VALUE.fullmatch(file[1] if file else output)
    if not lone or "=" in lone[2].rstrip("=") or lone[2].startswith(("{", "[")):  # the rules read these
        return ""
    return lone[2]


def _as_secret(value: str, kind: Kind) -> list[str]:
    return [value] if value and kind and values.fits(min(kind, Kind.SHORT), value) else []


def _kind_asked_for(arguments: Any) -> Kind:
    if not isinstance(arguments, dict):
        return Kind.NONE
    path, command = (str(arguments.get(name, ""))[:_LONGEST] for name in ("file_path", "command"))
    kind = max(map(_kind_named_in, [path, *_PRINTS.findall(command)]))
    return kind if kind >= Kind.SECRET else Kind.NONE


def _kind_named_in(subject: str) -> Kind:
    if _SECRETS_FOLDER.search(subject):
        return Kind.SHORT
    # In `get secret`, the word is a type of resource. And `$PWD` is a folder.
    names = (name for name in _NAME.findall(subject) if name not in ("secret", "PWD"))
    return max(map(kind_of_variable, names), default=Kind.NONE)
