"""The lines around a place in a text, without the gutter that a viewer, a search or a diff put before them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_PATH = r"(?:[A-Z]:)?[\w./\\@~+-]{1,160}"
_NUMBER = r"(?: *+\d{1,7}(?:\t|: ?|-| ?[→│|] ?| (?=[ +-])|(?=\r?$))|Line \d{1,7}: ?)"
_GUTTER = re.compile(
    rf"(?:{_NUMBER}"  # read, cat -n, grep -n
    rf"|{_PATH}?(?::\d{{1,7}}:|-\d{{1,7}}-)"  # grep -rn
    r"|(?:[\w.-]{0,64}/){0,12}[\w-]{0,64}\.[a-z]{1,10}(?:-|:(?! \S|\r?$))"  # grep -r
    r"|[\w.-]{1,64}[_-]\d{1,3} +\| "  # docker compose logs
    r"|\^?[0-9a-f]{7,40} (?:\S+ +)?\([^()\n]{1,80} \d{1,7}\) "  # git blame
    rf")?{_NUMBER}?"
    r"([ \t+>#-]*+(?:< [ \t-]*+)?)",  # a diff's sign and a list's dash count as indentation
    re.MULTILINE,
)
_LONGEST_LOOK_BACK = 512
_LONGEST = 1 << 14


class Line(NamedTuple):
    start: int
    body: int  # where its own text starts
    end: int
    indent: int
    text: str  # from `body` to `end`


def line_at(text: str, at: int) -> Line | None:
    """The line that holds `at`, or None if that lies far into a very long one."""
    start = text.rfind("\n", max(0, at - _LONGEST_LOOK_BACK), at) + 1
    return _line(text, start) if start or at <= _LONGEST_LOOK_BACK else None


def lines_after(text: str, at: int) -> Iterator[Line]:
    while at := text.find("\n", at, at + _LONGEST) + 1:
        yield _line(text, at)


def lines_before(text: str, line: Line) -> Iterator[Line]:
    start = line.start
    while start:
        end, start = start - 1, text.rfind("\n", max(0, start - _LONGEST), start - 1) + 1
        if not start and end >= _LONGEST:
            return
        yield _line(text, start)


def _line(text: str, start: int) -> Line:
    end = text.find("\n", start, start + _LONGEST)
    end = min(len(text), start + _LONGEST) if end < 0 else end
    gutter = _GUTTER.match(text, start, end)
    body, indent = (gutter.end(), len(gutter[1])) if gutter else (start, 0)
    own = text[body:end].rstrip()
    return Line(start, body, body + len(own), indent, own)
