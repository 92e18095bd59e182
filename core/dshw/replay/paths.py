"""Moves the paths in logged values from one folder to another."""

import json
import re
from typing import Any

_HOLDS_JSON = ("arguments", "argumentsDelta", "args")


class PathMove:
    """Replaces the folder `old` with `new` wherever it stands whole, plain or as JSON would spell it."""

    def __init__(self, old: str | None, new: str | None) -> None:
        old, new = ((folder or "").rstrip("/\\") for folder in (old, new))
        self._hint = max(re.findall(r"[\w.-]*", old, re.ASCII), key=len).encode()
        quoted = {_quoted(old, ascii): _quoted(new, False) for ascii in (True, False)}
        self._spellings = {False: quoted | {old: new}, True: quoted}
        alternatives = "|".join(map(re.escape, sorted({old, *quoted}, key=len, reverse=True)))
        # The root is the start of every path, and so stays. `\n` before a path is an escape, not a letter.
        whole = rf"(?:(?<![\w.-])|(?<=\\[nrt]))(?:{alternatives})(?![A-Za-z0-9_-]|\.\w)"
        self._pattern = re.compile(whole, re.ASCII) if len(old) > 2 and new else None

    def may_apply(self, line: bytes) -> bool:
        """Whether a line of JSON may hold the folder. This is far quicker than going through its value."""
        return self._hint in line

    def __call__(self, value: Any, in_json: bool = False) -> Any:
        if self._pattern is None:
            return value
        if isinstance(value, str):
            return self._pattern.sub(lambda found: self._spellings[in_json].get(found[0], found[0]), value)
        if isinstance(value, dict):
            return {key: self(item, key in _HOLDS_JSON and not isinstance(item, dict)) for key, item in value.items()}
        return [self(item, in_json) for item in value] if isinstance(value, list) else value


def _quoted(text: str, ascii: bool) -> str:
    return json.dumps(text, ensure_ascii=ascii)[1:-1]
