import pytest

from dshw.settings.loading import config_path, load_config
from dshw.setup.trials import is_attached
from dshw_tui.setup.actions import palette_entries
from dshw_tui.ui.palette import matching
from tests.support import predecessors
from tests.support.forms import KEY, QUIET, enter
from tests.support.judging import judge_server, shown, tagged
from tests.support.screen import running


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
async def test_moving_over_attaching_and_the_doctor(home, write_config, sandbox):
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
        await screen.sees("! deepseek-flash: $DEEPSEEK_API_KEY is not set", "! smart, but not attached")

        await screen.press("k", "enter")
        await screen.sees("a marked block")
        assert not is_attached(home)
        await screen.press("o")
        await screen.sees("Attached to", "finished a trial run")
        await screen.press("escape")
        await screen.sees("✓ smart")
        await screen.press("G", "enter")
        await screen.sees("yes, for every profile", "dshw migrate carries over")
        for words in ("attach", "doctor", "settings", "migrate"):
            assert set(palette_entries(screen.app)) & {
                each.name for each in matching(screen.app.palette_entries(), words)
            }
