"""Pane 6."""

import shutil
import threading
from contextlib import nullcontext

import pytest

from dshw.capabilities.entry import Marks
from dshw.capabilities.probes import programs
from dshw.capabilities.records import answer_record
from tests.support.capabilities import inventory, skill
from tests.support.logs import HOSTILE
from tests.support.screen import Driver, running, workbench

SCENES = {
    "confident": ((120, 36), "read a scanned invoice", ["✓ Confident", "Type /read-receipts"]),
    "weak": ((80, 24), "deploy a database to Mars", ["? Weak match", "Write a skill"]),
    "missing": ((160, 45), "compose a symphony", ["✗ Nothing here does that", "Write a skill"]),
}


async def search(screen, query):
    await screen.settled()
    await screen.press("6", "/")
    await screen.type(query)
    pane = screen.capabilities
    await screen.until(
        lambda: pane.loader.found and pane.loader.found.query == query and pane.loader.usage, "the answer"
    )
    await screen.press("enter")
    await screen.until(lambda: not pane.reader.display or pane.reader.is_current, "the reader")
    return pane


@pytest.mark.parametrize("scene", SCENES)
def test_scene(snap_compare, demo, scene):
    size, query, expected = SCENES[scene]

    async def act(pilot):
        await search(screen := Driver(pilot), query)
        await screen.sees(*expected)

    assert snap_compare(workbench(demo, demo=True), terminal_size=size, run_before=act)


@pytest.mark.anyio
async def test_ranking_filter_copy_alias_and_source(demo, monkeypatch):
    async with running(demo, demo=True) as screen:
        pane = await search(screen, "database query")
        expected = [each["name"] for each in answer_record(inventory(demo).find("database query", limit=30))["results"]]
        assert [row.item.name for row in pane.rows._rows if hasattr(row, "item")] == expected
        await screen.press("y")
        assert screen.app.clipboard == "mcp__orders__run_query"
        await screen.press("]")
        await screen.loses("Orders DB")
        await screen.press("@", *"体检", "enter")
        await screen.sees("Aliases        体检")
        assert inventory(demo).named("schema-check")[0].marks.aliases == ("体检",)

        def mend(filename, editor):
            assert filename == str(skill(demo / "skills", "schema-check", "Finds a query that a migration breaks."))

        monkeypatch.setattr(screen.app, "suspend", nullcontext)
        monkeypatch.setenv("EDITOR", "true")
        monkeypatch.setattr("click.edit", mend)
        await screen.press("v")
        await screen.loses("dropped")
        await screen.press("X")
        await screen.loses("schema-check")
        await screen.press("escape")
        await screen.sees("! hidden", "Orders DB")


@pytest.mark.anyio
async def test_use_leads_to_the_call_and_back(demo):
    async with running(demo, demo=True) as screen:
        await search(screen, "edit")
        await screen.press("a")
        await screen.sees("Sessions that used edit")
        await screen.press("enter")
        await screen.settled()
        await screen.until(lambda: screen.app.trace.has_focus_within and screen.row.name == "edit", "the call")
        await screen.press("escape")
        await screen.until(lambda: screen.capabilities.has_focus_within, "the way back")
        await screen.press("escape", "escape", "[")
        await screen.sees("never used", "flame-graph")
        assert "Run a shell command" not in screen.text


@pytest.mark.anyio
@pytest.mark.parametrize("size", [(160, 45), (80, 24), (24, 9)])
async def test_changes_and_hostile_text(demo, size):
    async with running(demo, size, demo=True) as screen:
        pane = await search(screen, "owned")
        shutil.rmtree(demo / "skills/ship-it")
        skill(demo / "skills", "zz", HOSTILE.replace("\ud83d", ""), name="'[/b]'")
        await screen.press("R")
        await screen.until(lambda: pane.rows.selected, "the new skill")
        await screen.press("enter")
        await screen.sees("[/a/b]")
        assert "\x1b" not in screen.text
        await screen.press("D")
        await screen.sees("added", "removed")


@pytest.mark.anyio
async def test_a_burst_of_keys_does_what_they_do_one_by_one(demo):
    def marks():
        return {entry.name: entry.marks for entry in inventory(demo).entries if entry.marks != Marks()}

    async with running(demo, demo=True) as screen:
        await screen.settled()
        screen.burst("6", "/", *"profile", "enter", "@", *"lag", "enter", *"+++")
        await screen.until(lambda: marks() == {"flame-graph": Marks(("lag",), priority=3)}, "the marks")
        await screen.press("D", "X", "D", "-")
        await screen.until(lambda: marks()["flame-graph"].priority == 2, "the last mark")
        assert not marks()["flame-graph"].hidden, "among the changes, no entry is under the cursor"


@pytest.mark.anyio
async def test_the_skills_are_listed_while_the_programs_are_still_being_read(demo, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(programs, "sources", lambda *_, **__: release.wait() and [])
    async with running(demo) as screen:
        await screen.settled()
        await screen.press("6")
        try:
            await screen.sees("flame-graph")
            assert not screen.capabilities.loader.has_scanned
        finally:
            release.set()
        await screen.until(lambda: screen.capabilities.loader.has_scanned, "the whole scan")
