"""Secrets that are known by the name that they are assigned to, whatever their shape."""

import re
from collections.abc import Iterator

_PASSWORD = r"pass(?:word|wd|phrase)|[_-]pass|[_-]pwd"
SECRET_NAME = re.compile(
    rf"(?i:{_PASSWORD}|(?:api|access|secret|private|auth|account|signing|encryption)[_-]?key"
    r"|secret(?:_key_base)?|token|credentials?|authorization|cookie)$|^[A-Z0-9_]+_KEY$"
)
PASSWORD_NAME = re.compile(rf"(?i)(?:{_PASSWORD})$")
_NAME_BEFORE = re.compile(r"[A-Za-z0-9_-]*$")
# The end of a secret's name and what assigns to it. The rest of the name is looked at only after a match.
_ASSIGNS = re.compile(
    r"""(?ai)(key(?:_base)?|token|secret|pass(?:word|wd|phrase)?|pwd|credentials?)"""
    r"""(?:\\?["']\]?|: (?:str|string)(?= = \\?["']))?( ?(?::=|=>|[:=：]) {0,8})(?!=)(?:(?<= )`)?"""
)
# Most text has none of these, and each is far quicker to look for than `_ASSIGNS`.
_ASSIGNS_HINTS = [
    re.compile(rf"""{word}[a-z_]{{0,6}}\\?["']?\]? ?[:=：]""")
    for word in ("key", "token", "secret", "pass", "pwd", "credential")
]
_VALUE = re.compile(r"""(\\?["'])(.{0,4096}?)(?<!\\)\1|([!#-%(-+\--:<-\[\]-_a-~]+)""")
_REST_OF_WORD = re.compile(r"""(?:[&,;]+[^\s"'`\\&,;]+)*""")  # in a .env file these do not end a value
_IN_YAML = re.compile(r"(?m): (?!string|number|SecretStr)[^\s,;(\[]{6,256}\r?$")
_LONGEST_RESCANNED = 256  # a value may hold further assignments, but looking must not take quadratic time
_PLACEHOLDER = re.compile(r"(?i)\$[{(]|\$[a-z_]+$|[<{%\[]|(?:\*+|x+|\.+|none|null|true|false)$|your[_-]")
_CODE = re.compile(r"[A-Za-z_][\w.]*[(\[]|[a-z_]\w*(?:\.[a-z_]\w*)+\)*$|[a-z]+\d*(?:_[a-z]+\d*)+\)*$")


def assigned(text: str) -> Iterator[tuple[int, int]]:
    """Values given to a secret's name: in the environment, a config file, a header, a query or a literal in code."""
    done, lowered = 0, text.lower()
    for sign in _ASSIGNS.finditer(text) if any(hint.search(lowered) for hint in _ASSIGNS_HINTS) else ():
        if sign.start() < done:
            continue
        before = text[max(0, sign.start() - 64) : sign.end(1)].replace("\\n", " ")
        name = match[0] if (match := _NAME_BEFORE.search(before)) else ""
        if SECRET_NAME.search(name) and (value := _VALUE.match(text, sign.end())):
            start, end = value.span(2 if value[1] else 3)
            is_variable = name.isupper() and (sign[2] == "=" or bool(_IN_YAML.match(text, sign.start(2))))
            if is_variable and not value[1] and (rest := _REST_OF_WORD.match(text, end)):
                end = rest.end()
            if _is_secret(name, sign[2], text[start:end], quoted=bool(value[1]), is_variable=is_variable):
                done = end
                yield start, end
            elif end - start > _LONGEST_RESCANNED:
                done = end


def _is_secret(name: str, sign: str, value: str, *, quoted: bool, is_variable: bool) -> bool:
    if not value or _PLACEHOLDER.match(value):
        return False
    is_password = bool(PASSWORD_NAME.search(name))
    if is_variable:
        return is_password or len(value) >= 6
    looks_random = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    if quoted:
        return is_password or (" " not in value and len(value) >= (8 if looks_random else 20))
    shortest = 16 if sign == " = " else 6 if is_password else 8
    return looks_random and len(value) >= shortest and not _CODE.match(value)
