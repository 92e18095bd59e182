import os

import pytest

from dshw.settings.loading import config_path, load_config
from dshw.setup.trials import is_attached
from dshw_tui.kobold.pane import KoboldPane
from dshw_tui.setup.actions import palette_entries
from dshw_tui.ui.palette import matching
from tests.support import predecessors
from tests.support.judging import judge_server, shown, tagged
from tests.support.screen import Driver, running, workbench

QUIET = "# mine\ncapabilities: {machine: false}\n"
KEY = "sk-" + "9f3Kq7Lm2Xb8Rt5Vw1Zc6Hn4Jd0Yp3Sa"


async def enter(screen, text):
    """Type into the row under the cursor, in one piece."""
    await screen.press("enter")
    screen.app.focused.value = text
    await screen.press("enter")


async def from_palette(screen, words, title):
    await screen.press(":")
    await screen.type(words)
    await screen.until(lambda: len(screen.app.screen.query_one("CommandList").options) == 1, "one match")
    await screen.press("enter")
    await screen.sees(title)


@pytest.mark.anyio
async def test_from_nothing_to_a_working_judge_and_its_gates(demo, write_config, tmp_path, monkeypatch):
    monkeypatch.setenv("JUDGE_API_KEY", "")  # so that it is put back
    path = write_config(QUIET)

    def answer(prompt):
        return tagged(*("B" if "2 * n" in text else "P" for text in shown(prompt)))

    def needs_the_key(body):
        return None if body["key"] == f"Bearer {KEY}" else (401, {"error": {"message": "Who are you?"}})

    with judge_server(answer=answer, fault=needs_the_key) as server:
        async with running(demo) as screen:
            await screen.settled()
            await screen.press("5", "ctrl+o", "j")
            await screen.sees("$DEEPSEEK_API_KEY is not set")
            await enter(screen, server.url)
            await screen.sees("none is sent")
            await screen.press("w")
            await screen.sees("Not saved, because the trial failed", "Save anyway")
            assert path.read_text() == QUIET

            await screen.press("j", "j")
            await enter(screen, KEY)
            await screen.sees("never the secret itself")
            await screen.press("j", "enter")
            screen.app.focused.value = KEY
            await screen.sees("•" * len(KEY))
            await screen.press("enter")
            await screen.sees("found in $JUDGE_API_KEY")
            await screen.press("w")
            await screen.sees("Saved in", "for a right answer")
            await screen.press("escape")
            await screen.loses("sets up a judge")

            await from_palette(screen, "shadow", "Review plans")
            await screen.press("enter", "j", "enter", "w")
            await screen.sees("Saved in", "once dshw is attached")
            await screen.press("escape", "1", "c")
            await screen.sees("Planned requests")
    config = load_config()
    assert (config.judge.models[0].base_url, config.steering.mode, config.steering.shadow) == (
        server.url,
        "smart",
        True,
    )
    assert path.read_text().startswith(QUIET)
    assert [file for file in tmp_path.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()] == []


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


@pytest.mark.anyio
async def test_the_workbench_follows_the_file(demo, write_config):
    write_config(QUIET)
    async with running(demo) as screen:
        await screen.settled()
        write_config(QUIET + "language: zh\ntheme: light\nkeys: {help: f1}")
        await screen.sees("会话", "轨迹", "f1 帮助", "¥")
        assert not screen.app.current_theme.dark
        assert [word for word in ("Sessions", "Trace", "Capture", "Judge", "Capabilities") if word in screen.text] == []
        write_config(QUIET + "keys: {hlep: f2}")
        await screen.until(lambda: any("hlep" in toast for toast in screen.toasts))
        assert screen.app.keymap.key_for("help") == "f1"


@pytest.mark.anyio
async def test_moving_over_attaching_and_the_doctor(home, write_config, monkeypatch):
    monkeypatch.setattr("dshw.harness.attaching.prove", lambda settings: [])
    write_config(QUIET)
    predecessors.install(home, ["dsh-llm-verifier"], "[]")
    async with running(home) as screen:
        await screen.press("ctrl+o")
        await screen.sees("not attached", "found: dsh-llm-verifier")
        await screen.press("j", "enter")
        await screen.sees("Nothing has changed yet", "+ steering.mode: smart", "spends money")
        assert config_path().read_text() == QUIET
        await screen.press("o")
        await screen.sees("Carried over", "dsh plugin --profile web remove dsh-llm-verifier")
        await screen.press("escape")
        await screen.sees("✓ deepseek-flash", "✓ smart")

        await screen.press("k", "enter")
        await screen.sees("a marked block")
        assert not is_attached(home)
        await screen.press("o")
        await screen.sees("Attached to")
        await screen.press("escape", "G", "enter")
        await screen.sees("yes, for every profile", "dshw migrate carries over")
        for words in ("attach", "doctor", "settings", "migrate"):
            assert set(palette_entries(screen.app)) & {
                each.name for each in matching(screen.app.palette_entries(), words)
            }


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
