"""Finds the code of every error and problem in the source, with the messages that go with it."""

import ast
import re
from collections import defaultdict
from contextlib import suppress
from functools import cache

from tests.tools.texts import PACKAGES, UnreadableError, calls_in, strings_of

_TAKES_A_CODE = re.compile(r"problem|_refused|error|advice|note|passed|(Dshw|Usage|Model|Refused|Unreachable)Error")


@cache
def messages_by_code():
    """Map each code to its message templates, in the order of the source."""
    found = defaultdict(dict)
    for path in sorted(path for package in PACKAGES for path in package.rglob("*.py")):
        module = ast.parse(path.read_bytes())
        for call, scope in calls_in(module, module):
            match call:
                case ast.Call(ast.Name(name), [ast.Constant(str(code)), template, *_]) if _TAKES_A_CODE.fullmatch(name):
                    templates = found[code]
                    with suppress(UnreadableError):
                        templates |= dict.fromkeys(strings_of(template, [scope, module]))
    return {code: list(templates) for code, templates in found.items()}
