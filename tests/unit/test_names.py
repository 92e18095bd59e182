"""The names that scripts depend on follow one convention."""

import re

import msgspec

from dshw.settings import Config
from tests.tools.codes import messages_by_code

SNAKE_CASE = re.compile(r"[a-z][a-z0-9]*(_[a-z0-9]+)*")
# A failed request to a model keeps the name that the harness and its plugins give it.
MODEL_FAILURES = {
    *("ABORTED", "AUTH", "CONTEXT_WINDOW_EXCEEDED", "EMPTY_RESPONSE", "INVALID_REQUEST", "QUOTA", "RATE_LIMIT"),
    *("SERVER", "SERVER_NOT_RUNNING", "TIMEOUT", "TRANSPORT"),
}
RULE_ID = re.compile(r"(model|loop)-[a-z]+")  # the guard's own checks are named like its rules


def test_codes_are_snake_case_except_for_failures_of_a_model():
    codes = messages_by_code()
    assert {code for code in codes if not (SNAKE_CASE.fullmatch(code) or RULE_ID.fullmatch(code))} == MODEL_FAILURES


def test_settings_and_their_choices_are_snake_case_with_seconds_as_s():
    sections = msgspec.json.schema(Config)["$defs"].values()
    keys = [(key, shape) for section in sections for key, shape in section["properties"].items()]
    names = {name for key, shape in keys for name in (key, *shape.get("enum", ()))}
    assert {"timeout_s", "every_step"} <= names
    names -= {"USD", "CNY"}  # as ISO 4217 writes them
    assert [name for name in names if not SNAKE_CASE.fullmatch(name) or name.endswith(("_seconds", "_ms"))] == []
