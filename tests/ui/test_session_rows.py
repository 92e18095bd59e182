"""What the session list shows without being asked."""

import pytest

import dshw
from dshw.sessions.grouping import by_workspace
from dshw_tui.sessions.text import session_line
from dshw_tui.text.lines import text_of, width_of
from tests.support.logs import NOW_MS, simple
from tests.support.screen import running


@pytest.mark.parametrize("middle", [[], [(" loop", "bad")]])
def test_an_age_that_fills_its_column_stands_apart(home, middle):
    simple("a long name " * 4).save(home)
    (workspace,) = by_workspace(dshw.Home(home).sessions())
    row = session_line(workspace.nodes[0], 40, NOW_MS + 137 * 86_400_000, middle)
    assert " 137d" in text_of(row)
    assert width_of(row) == 40


@pytest.mark.anyio
async def test_the_footer_leads_to_stats_and_set_up(home):
    simple().save(home)
    async with running(home) as screen:
        await screen.settled()
        await screen.press("1")
        await screen.sees("S stats", "^o set up")
