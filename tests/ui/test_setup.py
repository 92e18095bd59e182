import os
import shutil

import pytest

from dshw.base.errors import DshwError
from dshw.settings.loading import load_config
from dshw_tui.kobold.pane import KoboldPane
from dshw_tui.setup.topics import TOPICS
from dshw_tui.text.i18n import use_language
from dshw_tui.text.lines import text_of
from tests.support import predecessors
from tests.support.attached import attach
from tests.support.forms import KEY, QUIET, enter
from tests.support.judging import judge_server, tagged
from tests.support.logs import simple
from tests.support.screen import Driver, running, workbench


@pytest.mark.anyio
async def test_a_new_server_does_not_get_the_old_ones_key_and_leaving_asks_first(home, write_config, monkeypatch):
    monkeypatch.setenv("OLD_API_KEY", KEY)
    path = write_config(before := QUIET + "judge: {models: [{base_url: 'http://old.test', key_env: OLD_API_KEY}]}")
    async with running(home) as screen:
        await screen.press("ctrl+o", "j", "j", "enter", "j")
        await screen.sees("found in $OLD_API_KEY")
        await enter(screen, "http://new.test")
        await screen.sees("none is sent")
        await screen.press("G", "k")
        await enter(screen, "99")
        await screen.sees("judge.repeats must be at most 8")
        await screen.press("escape")
        await screen.sees("esc again leaves")
        await screen.press("escape")
        await screen.sees("All settings")
    assert path.read_text() == before


@pytest.mark.skipif(os.name == "nt", reason="the fake server is a shell script")
@pytest.mark.anyio
async def test_the_local_model_is_tried_and_its_pane_wakes_up(home, write_config, rig):
    write_config(QUIET)
    rig.start_external()
    async with running(home) as screen:
        await screen.press("4", "ctrl+o")
        await enter(screen, rig.url)
        await screen.press("w")
        await screen.sees("Saved in", "a context of 512 tokens")
        await screen.press("escape")
        pane = screen.app.pane(KoboldPane)
        await screen.until(lambda: pane.status and pane.status.info, "the server")


@pytest.mark.parametrize(
    ("setting", "shown"),
    [
        ("base_url: http://gpu.test", "set to http://gpu.test"),
        ("exe_path: no-such-server", "! not found: no-such-server"),
    ],
)
def test_a_local_model_that_is_only_named_gets_no_tick(home, write_config, setting, shown):
    assert text_of(TOPICS["local"].state(load_config(write_config(f"kobold:\n  {setting}")), home)) == shown


@pytest.mark.anyio
async def test_the_workbench_follows_the_file(demo, write_config):
    write_config(QUIET)
    async with running(demo) as screen:
        await screen.settled()
        write_config(QUIET + "language: zh\ntheme: light\nkeys: {help: f1}")
        await screen.sees("会话", "轨迹", "f1 帮助", "¥")
        await screen.loses("No verdicts")
        assert not screen.app.current_theme.dark
        assert [word for word in ("Sessions", "Trace", "Capture", "Judge", "Capabilities") if word in screen.text] == []
        write_config(QUIET + "keys: {hlep: f2}")
        await screen.until(lambda: any("hlep" in toast for toast in screen.toasts))
        assert screen.app.keymap.key_for("help") == "f1"


@pytest.mark.skipif(not shutil.which("git"), reason="snapshots need git")
@pytest.mark.anyio
async def test_the_fork_screen_leads_to_snapshots(demo, write_config):
    write_config(QUIET)
    async with running(demo) as screen:
        await screen.settled()
        await screen.press("2", "j", "j", "Y", "ctrl+o", "enter", "w")
        await screen.sees("Take snapshots", "Saved in", "git is at")
    assert load_config().snapshots.enabled


@pytest.mark.anyio
async def test_asking_for_a_verdict_with_no_judge_leads_through_set_up_to_that_verdict(home, write_config):
    write_config(QUIET)
    simple().save(home)
    with judge_server(answer=lambda _: tagged("B", "P")) as server:
        async with running(home, (80, 24)) as screen:
            await screen.settled()
            await screen.press("1", "c")
            await screen.sees("^o sets one up")
            await screen.press("ctrl+o", "j")
            await enter(screen, server.url)
            await screen.press("w")
            await screen.sees("Saved in")
            await screen.press("escape")
            await screen.sees("Not started", "Prompt of test")
    assert len(server.requests) == 1  # the trial's


@pytest.mark.anyio
async def test_the_list_does_not_tick_what_cannot_work_yet(home, write_config, monkeypatch):
    write_config(QUIET + "judge: {models: [{}]}\nsteering: {mode: smart}\nsnapshots: {enabled: true}")
    async with running(home, (80, 24)) as screen:
        await screen.press("ctrl+o")
        await screen.sees("! deepseek-flash: $DEEPSEEK_API_KEY is not set", "! smart, but not", "! on, but not")
        monkeypatch.setenv("DEEPSEEK_API_KEY", KEY)
        await screen.sees("set to deepseek-flash")


def test_a_tick_goes_with_what_it_needs(home, write_config, monkeypatch):
    config = load_config(write_config("snapshots: {enabled: true}"))
    attach(home)
    assert [text_of(TOPICS[name].state(config, home)) for name in ("attach", "snapshots")] == ["✓ attached", "✓ on"]
    (home / "dshw" / "bridge.mjs").unlink()
    assert "bridge.mjs is gone" in text_of(TOPICS["attach"].state(config, home))
    assert text_of(TOPICS["snapshots"].state(config, home)) == "! on, but not attached"
    monkeypatch.setenv("PATH", "")
    with pytest.raises(DshwError, match="needs git"):
        TOPICS["snapshots"].state(config, home)


@pytest.mark.anyio
async def test_a_refused_value_is_explained_in_chinese_without_the_path_of_the_file(home, write_config):
    write_config(QUIET + "language: zh")
    use_language("zh")
    async with running(home) as screen:
        await screen.sees("帮助")
        await screen.press("ctrl+o", "j", "j", "enter", "G", "k")
        await enter(screen, "99")
        await screen.sees("✗ judge.repeats")


SCENES = {
    "list-120x32": ((120, 32), [], ["not attached", "found: ThunderForge, dsh-koboldcpp", "Plug into the harness"]),
    "judge-80x24": ((80, 24), ["j", "j", "enter"], ["$DEEPSEEK_API_KEY is not set", "[ Try and save ]", "w save"]),
    "move-120x32": ((120, 32), ["j", "enter"], ["o goes ahead", "+ capture.max_mb: 100", "No counterpart: pruneEvery"]),
}


@pytest.mark.parametrize("scene", SCENES)
def test_scene(snap_compare, home, write_config, monkeypatch, scene):
    size, keys, expected = SCENES[scene]
    write_config(QUIET)
    predecessors.install(home, predecessors.PACKAGES[:2], predecessors.PATCH.partition("- id: llm-verifier")[0])
    monkeypatch.setattr("dshw_tui.setup.topics.config_path", lambda: "~/.config/dshw/config.yaml")

    async def act(pilot):
        screen = Driver(pilot)
        await screen.press("ctrl+o", *keys)
        await screen.sees(*expected)
        await screen.until(lambda: screen.app.screen.query_one("Reader").is_current, "the text")

    assert snap_compare(workbench(home), terminal_size=size, run_before=act)
