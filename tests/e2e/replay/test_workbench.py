import pytest

import dshw
from dshw.live.control import Control
from dshw_tui.live.screen import RunView
from dshw_tui.replay.screen import ReplayComparison, ReplayView
from dshw_tui.sessions.pane import SessionsPane
from tests.support import screen

pytestmark = pytest.mark.anyio


async def test_a_replay_stops_at_a_breakpoint_and_ends_in_a_comparison(recorded, monkeypatch):
    monkeypatch.setattr(screen, "PATIENCE_S", 90)
    session = dshw.Home(recorded.home).trace(recorded.ids["deny"]).session
    with Control(recorded.home) as control:
        control.add_breakpoint("tool:grep", session.id)

    async with screen.running(recorded.home) as user:
        await user.settled()
        user.app.pane(SessionsPane).select(session)
        await user.press("ctrl+y")
        await user.until(lambda: isinstance(user.app.screen, RunView), "the hold")
        await user.sees("deny-me", "tool:grep")
        with Control(recorded.home) as control:
            (run,) = control.runs()
            changed = control.replace(run.pending[0], run.pending[0].calls[0].id, "Mine.")
            control.resume(run.session, changed.pending[0])

        await user.until(lambda: isinstance(user.app.screen, ReplayComparison), "the comparison")
        await user.sees("At turn 1, step 2, the result of grep differs.", "No matches found", "Mine.")
        await user.press("escape")
        await user.until(lambda: isinstance(user.app.screen, ReplayView), "the report")
        await user.sees("-No matches found", "+Mine.")
