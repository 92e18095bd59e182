"""The chosen session scopes the capture and the judge, `t` leads from every pane to its step, and `esc` leads back."""

import pytest
from msgspec.structs import replace

from dshw.judge.span_refs import span_of_verdict
from dshw.judge.verdict import Origin
from dshw.sessions.span_refs import SpanRef
from dshw_tui.demo.run import TITLE
from tests.support.judging import case_of, decided, judge, tagged
from tests.support.played import DASHBOARD, played

pytestmark = pytest.mark.anyio

AFTER_THE_RUN = 60
SIZES = pytest.mark.parametrize("size", [DASHBOARD, (80, 24)], ids=["dashboard", "small"])


async def there_and_back(screen, session, **row):
    """Presses `t`, expects that row of that session, presses `esc`, and expects the focus where it was."""
    app, trace = screen.app, screen.app.trace
    before = type(app.focused), getattr(app.focused, "cursor", None), type(app.screen)

    def has_arrived():
        outline = trace.has_focus_within and len(app.screen_stack) == 1 and trace.waterfall.outline
        return outline and (outline.trace.session.name, {name: getattr(screen.row, name) for name in row}) == (
            session,
            row,
        )

    await screen.press("t")
    await screen.until(has_arrived, row)
    await screen.press("escape")
    await screen.until(lambda: (type(app.focused), getattr(app.focused, "cursor", None), type(app.screen)) == before)


def sessions_of_calls(screen):
    calls = screen.capture.calls
    return {calls.names[call.session] for call in calls.window.calls} if calls.window else set()


def verdicts(screen):
    return [verdict.id for verdict, _ in screen.judge.history.list.entries]


async def test_choosing_a_session_scopes_both_panes_and_one_key_widens_each():
    async with played(DASHBOARD, AFTER_THE_RUN) as (screen, _):
        await screen.until(lambda: sessions_of_calls(screen) == {TITLE, "Survey the CSV files"})
        await screen.until(lambda: len(verdicts(screen)) == 3)
        await screen.press("j")
        await screen.until(lambda: sessions_of_calls(screen) == {"Survey the CSV files"})
        await screen.sees("No verdict on this session.", "Press a to see all sessions.")
        await screen.press("j", "j")
        await screen.sees("3 Capture  Read the roof sensor", "5 Judge  Read the roof sensor", "402 The account")
        await screen.until(lambda: verdicts(screen) == ["demo4"])

        await screen.press("3", "a", "5", "a", "1", "j")
        await screen.sees("3 Capture  all sessions", "5 Judge  all sessions")
        await screen.until(lambda: (len(sessions_of_calls(screen)), len(verdicts(screen))) == (14, 9))
        await screen.press("3", "a")
        await screen.until(lambda: sessions_of_calls(screen) == {"Compress last year's readings"})


@SIZES
async def test_a_subagents_call_leads_to_its_step_and_the_list_is_the_same_afterwards(size):
    async with played(size, AFTER_THE_RUN) as (screen, _):
        await screen.press("3")
        await screen.sees("All 52,560")
        await screen.press("g", *"jjjjj")
        await there_and_back(screen, "Survey the CSV files", kind="model", turn=1, step=2)
        assert sessions_of_calls(screen) == {TITLE, "Survey the CSV files"}


@SIZES
async def test_a_job_a_decision_and_a_verdict_lead_to_their_steps(size):
    async with played(size, AFTER_THE_RUN) as (screen, _):
        await screen.press("4")
        await screen.sees("238 tok")
        await there_and_back(screen, TITLE, name="koboldcpp_run")
        await screen.press("G", "t")
        await screen.until(lambda: screen.toasts == ["Choose a job that an agent's tool call asked for."])

        await screen.press("W")
        await screen.sees("4 decisions, 3 passed", "delete-everything", "Scripted for the demo")
        await screen.press("j", "j")
        await screen.sees("python load.py --fresh")
        await there_and_back(screen, TITLE, name="bash", turn=2, step=4)
        await screen.press("escape", "5")
        await screen.until(lambda: len(verdicts(screen)) == 3)

        await screen.press("j")
        await there_and_back(screen, TITLE, kind="judge", outcome="rejected")
        await screen.press("enter")
        await screen.until(lambda: screen.judge.view.verdict)
        await screen.press("n")
        await there_and_back(screen, TITLE, turn=2, step=4)


async def test_a_capability_leads_to_its_latest_call_also_while_use_is_still_being_read():
    async with played(DASHBOARD, AFTER_THE_RUN) as (screen, _):
        await screen.press("6", "/", *"grep", "enter")
        await screen.sees("Confident")
        await there_and_back(screen, "Fix the overdue fine", name="grep")
        await screen.sees("3 Capture  Fix the overdue fine", "Confident")


async def test_an_agents_verdict_belongs_to_its_tool_call_and_one_on_files_to_no_session():
    verdict = await decided(case_of("one", "two"), judge(lambda _: tagged("A", "T")))
    assert span_of_verdict(verdict) is None
    asked = replace(verdict, origin=Origin("agent", "home", "session-1", "call_1"))
    assert span_of_verdict(asked) == SpanRef("session-1", call_id="call_1", at_ms=verdict.created_ms)
