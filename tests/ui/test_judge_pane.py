"""Marking sessions, the comparison view and the list of verdicts."""

import subprocess
import sys
import threading
from pathlib import Path

import pytest

from dshw.base.paths import data_dir
from dshw_tui.demo.writer import Call
from tests.support.judging import by_quality, case_of, decided, judge, judge_server, shown, tagged
from tests.support.logs import HOSTILE, writer
from tests.support.screen import Driver, running, workbench

SCENES = {
    "win": ((140, 45), "", ["B wins · the same in both orders", "logprobs", "F 28%", "▌ [step 4.1]", "Scripted"]),
    "ranking": ((120, 40), "j", ["#3 wins", "1. #3 calendar.py", "fitted score", "5 pairs compared", "next_open_day"]),
    "tie": ((80, 24), "jj", ["Tie · it changed when the order was swapped", "days late.", "days overdue."]),
    "progress": ((100, 36), "jjjj", ["Reached 0.94", "step 1.3 fell", "███"]),
    "failure": ((100, 30), "G", ["No score", "[Reply]", "<score_A> I would say it mostly works </score_A>"]),
}


async def open_verdict(screen, keys=""):
    await screen.settled()
    await screen.press("5", "a")
    history = screen.judge.history
    await screen.until(lambda: history.is_loaded and history.selected, "the verdicts")
    await screen.press("g")
    await screen.press(*keys, "enter")
    await screen.until(lambda: screen.judge.view.verdict, "the verdict")


@pytest.mark.parametrize("scene", SCENES)
def test_scene(snap_compare, demo, scene):
    size, keys, expected = SCENES[scene]

    async def act(pilot):
        await open_verdict(screen := Driver(pilot), keys)
        await screen.sees(*expected)
        await screen.until(lambda: screen.judge.view.texts.is_current)

    assert snap_compare(workbench(demo, demo=True), terminal_size=size, run_before=act)


@pytest.fixture
def rivals(home):
    for name, output, ago_ms in (("Hasty", "1 failed", 60_000), ("Careful", "GOOD", 120_000), ("Idle", "?", 180_000)):
        log = writer(name, ago_ms=ago_ms)
        log.title(name)
        log.turn("Fix the test.")
        log.step("", Call("read", {"file_path": "a.py"}, "x = 1"))
        log.step("", Call("bash", {"command": "pytest"}, output))
        log.step("Done.")
        log.save(home)
    return home


def with_a_finding(prompt):
    slot = "AB"["1 failed" in shown(prompt)[1]]
    return f'<finding evidence="{slot} step 1.2" action="Fix it.">The test fails.</finding>' + by_quality(prompt)


@pytest.mark.anyio
async def test_two_marked_sessions_are_priced_scored_as_calls_arrive_and_lead_to_a_step(rivals, write_config):
    with judge_server(answer=with_a_finding, gate=threading.Semaphore(0)) as server:
        write_config(server.config() + "prices: [{model: fake, input: 1, output: 10}]")
        async with running(rivals) as screen:
            await screen.settled()
            await screen.press("m", "j", "m")
            await screen.sees("A ▲ Hasty", "B ✓ Careful")
            await screen.press("c", "c")  # past the comparison
            await screen.sees("Planned requests: 6 to fake", "$0.06", "enter starts", "▌   1 failed", "▌   GOOD")
            assert server.requests == []

            await screen.press("enter")
            server.gate.release()
            await screen.sees("Judging 1/6", "0.85", "x cancels")
            assert "wins" not in screen.text
            server.gate.release(5)
            await screen.sees("B wins · the same in both orders", "B 80% K 20%", "$0.0120")

            await screen.press("n", "]")
            await screen.sees("from logprobs", '<finding evidence="A step 1.2"')
            await screen.press("]")
            await screen.sees("You are judging finished work")
            await screen.press("t")
            await screen.until(lambda: screen.app.trace.waterfall.outline and screen.row.step == 2, "the step")
            assert screen.app.trace.waterfall.outline.trace.session.name == "Hasty"
            await screen.press("escape")
            await screen.sees("▌A step 1.2  The test fails. → Fix it.")
            await screen.press("escape", "escape")
            await screen.sees("▲ Hasty")
            await screen.loses("A ▲ Hasty")


@pytest.mark.anyio
async def test_a_plan_can_be_dropped_and_a_run_cancelled(rivals, write_config):
    with judge_server(gate=threading.Semaphore(0)) as server:
        write_config(server.config())
        async with running(rivals, size=(160, 45)) as screen:
            await screen.settled()
            await screen.press("%")
            await screen.sees("progress", "Planned requests: 2", "unknown price")
            await screen.press("escape", *"mjmjmc")
            await screen.sees("ranking", "Planned requests: 18")
            assert server.requests == []
            await screen.press("enter")
            await screen.until(lambda: len(server.requests) == 6)
            await screen.press("escape", "c")
            await screen.sees("Judging 0/18", "still at work")
            await screen.press("5", "x")
            await screen.sees("Cancelled")
            server.gate.release(100)
            await screen.press("1", "escape", "c")
            await screen.sees("acceptance", "Planned requests: 6")
            await screen.press("enter")
            await screen.sees("Rejected · no better than no work")


@pytest.mark.anyio
async def test_with_no_judge_or_no_verdicts_it_says_what_to_do(rivals):
    async with running(rivals) as screen:
        await screen.settled()
        await screen.press("5")
        await screen.sees("No verdicts yet.", "^o sets up a judge", "mark each with m and press c")
        await screen.press("enter", "1", "c")
        await screen.sees("No judge is set up. ^o sets one up.")
        await screen.press("enter", "n", "]", "y", "w", "x", "escape")
        await screen.sees("1 Sessions")
    assert not (data_dir() / "judge.sqlite").exists()


@pytest.mark.anyio
async def test_a_damaged_store_is_named(rivals):
    data_dir().mkdir(exist_ok=True)
    (data_dir() / "judge.sqlite").write_bytes(b"junk" * 999)
    async with running(rivals) as screen:
        await screen.settled()
        await screen.press("5")
        await screen.sees("damaged")


@pytest.mark.anyio
@pytest.mark.parametrize("size", [(160, 45), (80, 24), (24, 9)])
async def test_another_processs_verdict_appears_and_its_text_stays_text(rivals, size):
    said = f'{HOSTILE}<finding evidence="A" action="[/b]">{HOSTILE}</finding>'
    async with running(rivals, size=size) as screen:
        await screen.settled()
        case = case_of(HOSTILE, f"{HOSTILE}!", task=HOSTILE)
        verdict = await decided(case, judge(lambda _: tagged("A", "T", said), "[/judge]"))
        await open_verdict(screen)
        texts = screen.judge.view.texts
        for key in ("f", "]", "]", "G", "]"):
            await screen.press(key)
            await screen.until(lambda: texts.is_current)
            assert "\x1b" not in screen.text
        await screen.press("]", "w", "enter")
        saved = Path(f"dshw-{verdict.id}-reply.txt")
        await screen.until(lambda: saved.exists() and "[bold]x[/]" in saved.read_text("utf-8"), "the saved reply")


def test_the_judge_is_not_loaded_before_the_first_paint():
    script = "import sys, dshw_tui.app, dshw_tui.judge.pane; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert [name for name in loaded if name.startswith(("dshw.judge.", "httpx"))] == ["dshw.judge.feature"]
