"""The picker's warning about a home that the harness cannot use."""

import pytest

from tests.support.logs import plain, put, simple
from tests.support.screen import running


@pytest.mark.anyio
async def test_the_picker_warns_of_a_stray_file_until_it_is_moved_away(home):
    simple("one").save(home)
    simple("two").save(home)
    async with running(home) as screen:
        await screen.sees("Title of one")
        assert "blocks the harness" not in screen.text
        stray = put(home, log := simple("stray", cwd="/yard"), plain(log.records), "session.v4.jsonl")
        await screen.sees("A file blocks the harness", "repair")
        assert "--yard--" not in screen.text
        stray.unlink()
        await screen.loses("blocks the harness")
