"""The local model's panel: each state from a prepared status, and each key against the fake KoboldCpp."""

import asyncio
import json

import pytest

from dshw.base.errors import problem
from dshw.base.processes import ProcessId
from dshw.kobold import kcpps, tasks
from dshw.kobold.api import Info
from dshw.kobold.status import Status
from dshw.kobold.store import ServerJob
from dshw_tui.kobold.pane import KoboldPane
from dshw_tui.kobold.remote import Remote
from dshw_tui.ui.bars import ButtonBar
from tests.support.kobold import refusal
from tests.support.logs import NOW_MS
from tests.support.screen import Driver, running, workbench

NOW = NOW_MS / 1000
HOSTILE = "[/a/b] [b + {x} \x1b]0;title\x07"


def job(label, ago, took=None, **facts):
    return ServerJob(label, label, ProcessId(1, ""), NOW - ago, ended_at=took and NOW - ago + took, **facts)


JOBS = [
    job("把这段发布说明翻译成英文", 60, 4.2, output_tokens=172, tokens_per_s=41),
    job("Copy out the text in the image", 90, 9.5, images=1, output_tokens=310, tokens_per_s=28),
    job("Summarise server.log", 200, 0.02, problem=problem("CONTEXT_WINDOW_EXCEEDED", "Too long.")),
    job("List every city", 300, 26, output_tokens=1024, tokens_per_s=39, truncated=True),
]
LOCAL = {"url": "http://127.0.0.1:5001", "can_launch": True}
OURS = LOCAL | {"owned": True, "stop_behavior": "idle", "memory_bytes": 6_100_000_000}
UP = {"info": Info("koboldcpp", "koboldcpp/qwen3-vl-8b", 16384, True), "queue": 0, "tokens_per_s": 41, "jobs": JOBS}
WRITING = {"queue": 1, "jobs": [job("Classify", 1), job("Extract the dates", 3, output_tokens=96), *JOBS]}
MISSING = problem("model_not_found", "KoboldCpp cannot find {path}. Correct the path.", path=HOSTILE)
STATES = {
    "unconfigured": (None, ["^o sets it up"]),
    "stopped": (Status(state="stopped", **LOCAL), ["■ stopped", "o starts it"]),
    "loading": (
        Status(state="loading", waited_s=12, warnings=list(kcpps.warnings({"remotetunnel": True})), **OURS),
        ["loading · ours", "loading for 12s", "! remotetunnel is turned off"],
    ),
    "ready": (
        Status(state="ready", idle_stop_s=1700, **OURS, **UP),
        ["ready · ours", "qwen3-vl-8b · context 16,384 · vision", "41 tok/s", "6.1 GB", "idle stop in 28m"],
    ),
    "busy": (Status(state="busy", **OURS, **UP | WRITING), ["busy · ours", "queue 1", "~96 tok", "waiting"]),
    "stalled": (
        Status(state="stalled", waited_s=250, **LOCAL, **UP),
        ["busy without progress · external", "silent for 4m"],
    ),
    "failed": (Status(state="failed", problem=MISSING, **LOCAL), ["✗ failed", "cannot find [/a/b] [b + {x} ␛]0;"]),
}


@pytest.mark.parametrize("state", STATES)
def test_state(snap_compare, home, write_config, monkeypatch, state):
    status, expected = STATES[state]
    if status:
        write_config("kobold: {exe_path: koboldcpp}")
        monkeypatch.setattr(Remote, "watch", lambda _, report, wants_log: report(status, []))

    async def act(pilot):
        screen = await opened(Driver(pilot))
        for bar in set(pilot.app.query(ButtonBar)) - set(pilot.app.query("KoboldPane ButtonBar")):
            bar.visible = False  # the tabs and hints change with every other pane
        await screen.sees(*expected)
        await pilot.pause()

    assert snap_compare(workbench(home), terminal_size=(64, 14), run_before=act)


async def opened(screen):
    await screen.until(lambda: any(pane.is_mounted for pane in screen.app.query(KoboldPane)))
    await screen.press("4")
    return screen


async def try_prompt(screen, prompt):
    await screen.press("i")
    await screen.type(prompt)
    await screen.press("enter")


@pytest.mark.anyio
async def test_unconfigured_it_reaches_for_nothing(home, tmp_path):
    async with running(home, (170, 50)) as screen:
        await opened(screen)
        await screen.sees("Let the agent hand work")
        for key in "oORMx][y":
            await screen.press(key)
        await screen.until(lambda: any("kobold.exe_path" in toast for toast in screen.toasts))
    assert not (tmp_path / "state" / "kobold.sqlite").exists()


@pytest.mark.anyio
async def test_start_try_cancel_restart_and_stop(home, rig):
    rig.set_kcpps(password="hunter2", contextsize=8192)
    rig.configure()
    async with running(home, (100, 30)) as screen:
        await opened(screen)
        await screen.sees("stopped")
        await screen.press("o")
        await screen.sees("ready · ours", "tiny · context 8,192 · no vision", " MB", "idle stop in")
        await try_prompt(screen, "#say [/a/b] [b +")
        await screen.sees("\n│ [/a/b] [b +", "koboldcpp/tiny · ")
        await try_prompt(screen, "#hold")
        await screen.sees("So on on", "busy · ours")
        await screen.press("x")
        await screen.until(lambda: rig.calls("abort"))
        await screen.press("[")
        await screen.sees("Generating (", "password=[REDACTED]")
        await screen.press("[")
        await screen.sees("ABORTED", "ready")
        await screen.press("R")
        await screen.until(lambda: len(rig.calls("launch")) == 2)
        await screen.sees("ready")
        await screen.press("O")
        await screen.sees("stopped")
        await screen.until(lambda: not rig.processes())


@pytest.mark.anyio
async def test_the_agents_job_can_be_cancelled_and_stopping_under_it_asks_first(home, rig):
    rig.set_kcpps(contextsize=8192)
    async with rig.server() as server, running(home, (100, 30)) as screen:
        agents = asyncio.create_task(tasks.run(server, f"#hold {HOSTILE}", tasks.Sampling()))
        await opened(screen)
        await screen.sees("busy · ours", "#hold [/a/b] [b + {x} ␛]0;", " tok ")
        await screen.press("O")
        await screen.sees("A job is running")
        await screen.press("n", "enter", "x")
        assert (await refusal(agents)).code == "ABORTED"
        await screen.sees("ABORTED", "ready · ours")
        await screen.press("enter")
        await screen.until(lambda: "The job was cancelled from the workbench." in screen.toasts)


@pytest.mark.anyio
async def test_an_external_server_can_swap_but_is_not_stopped(home, rig):
    (other := rig.folder / "other.gguf").write_text("GGUF{}")
    (admin := rig.folder / "admin").mkdir()
    (admin / "other.kcpps").write_text(json.dumps({"model_param": str(other)}))
    rig.set_kcpps(admin=True, admindir=admin)
    rig.start_external()
    rig.configure()
    async with running(home, (100, 30)) as screen:
        await opened(screen)
        await screen.sees("ready · external")
        await screen.press("O")
        await screen.until(lambda: any("did not start the server" in toast for toast in screen.toasts))
        await screen.press("M")
        await screen.sees("other.kcpps", "unload_model")
        await screen.press("enter")
        await screen.sees("other · context 512")


@pytest.mark.anyio
async def test_quitting_aborts_the_tried_prompt(home, rig):
    rig.set_kcpps(contextsize=8192)
    rig.configure()
    async with running(home, (100, 30)) as screen:
        await try_prompt(await opened(screen), "#hold")
        await screen.sees("So on")
    await screen.until(lambda: rig.calls("abort"))


@pytest.mark.anyio
async def test_late_news_of_the_server_that_was_replaced_is_not_shown(home, write_config, monkeypatch):
    reports = []
    monkeypatch.setattr(Remote, "watch", lambda _, report, wants_log: reports.append(report))
    write_config("kobold: {exe_path: old}")
    async with running(home, (100, 30)) as screen:
        await opened(screen)
        await screen.until(lambda: reports)
        old = reports.pop()
        write_config("kobold: {exe_path: new}")
        await screen.until(lambda: screen.app.config.kobold.exe_path == "new" and reports)
        reports[-1](STATES["stopped"][0], [])
        await screen.sees("stopped")
        old(STATES["ready"][0], [])
        await screen.press("]")
        assert "qwen3" not in screen.text


@pytest.mark.anyio
async def test_a_bad_address_is_a_state_of_the_panel(home, write_config):
    write_config("kobold: {base_url: 'localhost:port'}")
    async with running(home, (100, 30)) as screen:
        await (await opened(screen)).sees("failed", "is not an address")
