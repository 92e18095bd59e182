"""How a broken rule is reported."""

import re
from typing import Any

import msgspec

from dshw.base.errors import Param, Problem, problem
from dshw.base.text import one_line
from dshw.sessions.dsh.loader.shapes import Row

_FIELD = re.compile(r"(?:.*? field `(?P<name>.*?)`)?.*?(?: - at (?:`key` in )?`\$\.?(?P<path>.*)`)?", re.DOTALL)


class RefusalError(Exception):
    """An event breaks a rule. `code` names the kind of rule, and `why` says what is wrong."""

    def __init__(self, code: str, why: Problem) -> None:
        self.code, self.why = code, why


Doubts = dict[str, tuple[Row[Any], RefusalError]]
"""Faults that a later event may still excuse, by the kind of event that would, each with the event at fault."""


def invalid_field(path: str) -> RefusalError:
    code = "bad_surface" if path.startswith(("surfaceOp", "sourceEventSeqs")) else "bad_event"
    return refusal(code, "Its {field} is missing, invalid or not allowed.", field=path)


def refusal(code: str, template: str, /, **params: Param) -> RefusalError:
    shown = {name: one_line(value) if isinstance(value, str) else value for name, value in params.items()}
    return RefusalError(code, problem(code, template, **shown))


def field_of(error: msgspec.ValidationError) -> str:
    """Return the path of the field that did not fit, such as `data.message.id`."""
    found = _FIELD.fullmatch(str(error))
    assert found is not None, "every part of the pattern is optional"
    return ".".join(filter(None, (found["path"], found["name"])))
