"""A bad line of JSON is refused in a person's words."""

import pytest

from dshw.base.errors import DshwError
from dshw.base.jsonfile import parse_line
from dshw.steering.replay import Label

GOOD = '{"id": "甲", "should_review": true}'


@pytest.mark.parametrize("line", [GOOD, GOOD.encode("utf-8-sig") + b"\r\n"])
def test_a_line_may_be_text_or_bytes(line):
    assert parse_line(line, Label, "Line 7", "bad_line") == Label("甲", True)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("[\n", "Line 7: each line must be one JSON object. At column 3: Expecting value"),
        (GOOD.encode("gbk"), "Line 7 is not UTF-8 text (at byte 8). Save it as UTF-8."),
        ("[" * 300 + "]" * 300, "Line 7 nests more than 200 levels deep."),
        ('{"id": "a"}', "Line 7: should_review is missing."),
        ('{"id": null, "should_review": true}', "Line 7: id must be one piece of text. Try it in quotes."),
        (
            '{"id": "a", "should_review": true, "expected_phases": ["Track"]}',
            "Line 7: expected_phases[0]: unknown 'Track'. Did you mean 'track'?",
        ),
    ],
)
def test_the_error_names_the_line_once_and_then_the_cause(line, said):
    with pytest.raises(DshwError) as caught:
        parse_line(line, Label, "Line 7", "bad_line")
    assert (caught.value.code, str(caught.value)) == ("bad_line", said)
