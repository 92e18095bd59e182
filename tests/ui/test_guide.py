"""Replays the key sequences of the tutorial and its ten questions on the demo."""

import re

import pytest

from tests.support.manual import prose, tables
from tests.support.played import played

pytestmark = pytest.mark.anyio

ANSWERS = next(tables("docs/tutorial.md"))
STEP = re.compile(r'`([^`]+)`|"([^"]+)"')  # a key, or a text to type


def test_it_answers_ten_questions_in_at_most_five_keys_each():
    assert len(ANSWERS) == 10
    assert [row["Question"] for row in ANSWERS if sum(bool(key) for key, _ in STEP.findall(row["Keys"])) > 5] == []


@pytest.mark.parametrize("row", ANSWERS, ids=lambda row: row["Question"])
async def test_the_keys_bring_the_answer_on_screen(row):
    """What the row names before a "then" is seen on the way, and the rest at the end."""
    *on_the_way, answer = (re.findall(r"`([^`]+)`", part) for part in row["Look for"].split(", then"))
    *steps, last = STEP.findall(row["Keys"])
    async with played((120, 35), at_s=20) as (screen, _):
        assert not all(text in screen.text for text in answer)
        for step in steps:
            await take(step, screen)
        for texts in on_the_way:
            await screen.sees(*texts)
        await take(last, screen)
        await screen.sees(*answer)


async def test_the_tutorial_can_be_followed():
    """In its numbered steps, a key is in backticks, a text to type is in quotes, and what to see is in bold."""
    steps = " ".join(" ".join(re.findall(r"(?m)^\d\. .*(?:\n   .*)*", prose("docs/tutorial.md"))).split())
    parts = re.findall(rf"{STEP.pattern}|\*\*(.+?)\*\*", steps)
    assert len(parts) > 25
    async with played((110, 30), at_s=20) as (screen, _):
        for key, text, expected in parts:
            if expected:
                await screen.sees(expected)
            else:
                await take((key, text), screen)


async def take(step, screen):
    key, text = step
    await (screen.press("escape" if key == "esc" else key) if key else screen.type(text))
    await screen.settled()
