import psutil
import pytest

from dshw.cordis.profiles import STOCK
from dshw_tui.plugins.jobs import JOBS
from tests.support.attached import is_gone
from tests.support.plugins import plugin, profile, registering, tool, write
from tests.support.screen import running

pytestmark = pytest.mark.anyio


async def answer(screen, label, text=None):
    await screen.sees(label)
    if text is not None:
        screen.app.screen.prompt.query_one("Input").value = text
    await screen.press("enter")


async def pick(screen, job):
    await screen.press("g", *"j" * list(JOBS).index(job), "enter")


async def test_the_palette_leads_from_a_name_to_a_plugin_in_a_profile(home, write_config):
    write_config("plugins: {harness: ~/no-such-dsh}")
    async with running(home, (100, 30)) as screen:
        await screen.press("ctrl+p")
        await screen.type("plugin new")
        await screen.loses("Sort by time")
        await screen.sees("plugin new: Write")
        await screen.press("enter")
        await answer(screen, "kebab-case name", "mine")
        await answer(screen, "template (events, llm-adapter, tool, webui)")
        await answer(screen, "in the folder")
        await screen.sees("Created", "Cannot start", "The smoke test failed")

        await pick(screen, "profile dev")
        await answer(screen, "dsh-mine")  # the plugin that was just made
        await answer(screen, "app (web")
        await answer(screen, "session or bundle")
        await screen.sees("Start it with: dsh --profile dev-mine")
        await pick(screen, "profile export")
        await answer(screen, "profile (dev-mine)")
        await answer(screen, "dev-mine.dshp")
        await screen.sees("Created")
        await screen.sees_wrapped("dev-mine.dshp")
        await pick(screen, "profile import")
        await answer(screen, " file ", "dev-mine.dshp")
        await answer(screen, "name, if not its own")
        await screen.sees("overwritten")
        await pick(screen, "profile list")
        await screen.sees("dev-mine  base, web-app, dsh-mine")


async def test_a_report_shows_a_plugins_text_as_text(tmp_path, home):
    folder = plugin(tmp_path / "p", registering(tool(schema="{ '[/red]{x}': 1 }")))
    async with running(home, (80, 24)) as screen:
        await screen.press("P")
        await screen.sees("Pick a job")
        await pick(screen, "plugin check")
        await answer(screen, "plugin's folder", str(folder))
        await screen.sees("index.js:4: output.schema.[/red]{x} is not", "Errors: 1")


@pytest.mark.parametrize("key", ["x", "escape"])
async def test_cancelling_or_leaving_stops_the_harness(tmp_path, home, write_config, key):
    pid_file = tmp_path / "pid"
    harness = write(tmp_path, {"dsh": f"#!/bin/sh\necho $$ > {pid_file}\nexec sleep 600\n"}) / "dsh"
    harness.chmod(0o755)
    write_config(f"plugins: {{harness: {harness}}}")
    profile(home, "mine", STOCK["sdk"])
    async with running(home) as screen:
        await screen.press("P")
        await screen.sees("Pick a job")
        await pick(screen, "profile verify")
        await answer(screen, "run the plugins of (mine)", "mine")
        await screen.until(lambda: pid_file.exists() and pid_file.read_text(), "the harness")
        process = psutil.Process(int(pid_file.read_text()))
        await screen.sees("Working")
        await screen.press(key)
        await screen.until(lambda: is_gone(process), "the harness to end")
        await screen.loses("Working")


async def test_the_palette_has_every_job(home):
    opened = []
    async with running(home) as screen:
        for entry in screen.app.palette_entries():
            if entry.name.startswith(("plugin ", "profile ", "skill ")):
                entry.run()
                await screen.sees("Plugins, profiles and skills")
                opened.append(list(JOBS)[screen.app.screen.query_one("_Jobs").cursor])
                await screen.app.pop_screen()
    assert opened == list(JOBS)
