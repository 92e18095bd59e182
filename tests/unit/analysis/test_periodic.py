"""A text that ends by repeating itself is found whatever its period, its language and the place where it was cut."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dshw.analysis.findings.loops.periodic import repeated_ending

OPENING = "First I will read the settings, and then decide what the importer needs. "
PARAGRAPH = " ".join(f"Column {number} holds the reading of sensor {number * 7}." for number in range(25)) + "\n\n"
UNITS = [
    "no ",
    "Wait. ",
    "好的，我再看一遍",
    "もう一度確認します",
    "ขอตรวจสอบอีกครั้ง",
    "دعني أتحقق ",
    "- retry\n",
    "!",
    PARAGRAPH,
]


@pytest.mark.parametrize("unit", UNITS, ids=range(len(UNITS)))
@pytest.mark.parametrize("ending", ["", "\n", "\ud83d", "…"], ids=["bare", "newline", "half an emoji", "ellipsis"])
def test_any_period_is_found_wherever_the_stream_stopped(unit, ending):
    text = OPENING + unit * max(4, 2_500 // len(unit))
    for cut in (0, 1, len(unit) // 2):
        assert repeated_ending(text[: len(text) - cut] + ending)


@given(st.text(max_size=300), st.text("ab 文.\n", min_size=1, max_size=120).filter(str.strip), st.integers(0, 119))
def test_a_long_periodic_tail_is_found_after_any_opening(opening, unit, extra):
    assert repeated_ending(opening + unit * (4 + 2_300 // len(unit)) + unit[:extra])


def test_it_names_what_is_repeated():
    assert repeated_ending("Let me check that again. " * 40) == "Let me check that again."


def test_a_flood_of_blank_lines_is_one():
    assert repeated_ending(OPENING + "\n" * 5_000) == repr("\n" * 8)


@pytest.mark.parametrize(
    "text",
    [
        PARAGRAPH * 2,
        "Again. " * 300 + PARAGRAPH,
        PARAGRAPH + "=" * 120,
        PARAGRAPH + "| - | - | - |\n" * 40,
        "".join(f"test_case_{number} ... passed in the usual time\n" for number in range(200)),
        json.dumps([{"name": "sensor", "reading": number} for number in range(200)], indent=2),
        "```python\n" + "grid.append([0, 0, 0, 0])\n" * 40 + "```",
        "",
    ],
    ids=["said twice", "recovered", "rule", "empty table", "numbered", "data", "code", "empty"],
)
def test_honest_repetition_is_not(text):
    assert repeated_ending(text) is None


def test_the_worst_case_for_a_naive_search_ends():
    """Trying each period in turn would take hours on this."""
    fibonacci = ["a", "ab"]
    while len(fibonacci[-1]) < 300_000:
        fibonacci = [fibonacci[-1], fibonacci[-1] + fibonacci[-2]]
    assert repeated_ending(fibonacci[-1] + "c" + "ab" * 20) is None
