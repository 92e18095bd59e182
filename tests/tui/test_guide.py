"""Replays the key sequences of `docs/guide.md` on the demo."""

import re

import pytest

from tests.support.manual import tables
from tests.support.played import played

pytestmark = pytest.mark.anyio

ANSWERS = next(tables("docs/guide.md"))
STEP = re.compile(r'`([^`]+)`|"([^"]+)"')  # a key, or a text to type


def test_it_answers_ten_questions_in_at_most_five_keys_each():
    assert len(ANSWERS) == 10
    assert [row["Question"] for row in ANSWERS if sum(bool(key) for key, _ in STEP.findall(row["Keys"])) > 5] == []


@pytest.mark.parametrize(("size", "at_s"), [((160, 45), 0), ((120, 35), 90)], ids=["at once", "after the run"])
@pytest.mark.parametrize("row", ANSWERS, ids=lambda row: row["Question"])
async def test_the_keys_bring_the_answer_on_screen(row, size, at_s):
    answer = re.findall(r"`([^`]+)`", row["Look for"])
    async with played(size, at_s) as (screen, _):
        assert not all(text in screen.text for text in answer)
        for key, text in STEP.findall(row["Keys"]):
            await (screen.press(key) if key else screen.type(text))
            await screen.settled()
        await screen.sees(*answer)
