import threading

import pytest

from dshw.analysis.search import scanner as searching
from tests.support import planted
from tests.support.logs import Call, put, simple, writer
from tests.support.screen import running

pytestmark = pytest.mark.anyio


async def test_a_hit_opens_on_its_row_and_the_way_back_leads_to_the_hits(demo):
    async with running(demo) as screen:
        await screen.settled()
        await screen.press("*")
        await screen.sees("Type any piece")
        await screen.type("NO DOWN step")
        await screen.sees("Check the migration", "bash output", "1 hit", "[exit code: 2]")
        await screen.press("enter", "enter")
        await screen.sees("2 Trace  Check the migration", "[Output]", "0007 has no down step")
        assert screen.row.detail == "./migrate down 0007"

        await screen.press("escape")
        await screen.sees("Search  NO DOWN step", "1 hit")
        await screen.press("*", *"分馆", "enter")
        await screen.sees("3 hits in 1 session")
        await screen.press("j", "j", "escape", "ctrl+g", "enter", "enter")  # an empty prompt keeps hits and cursor
        await screen.sees("2 Trace  统计读者满意度")
        await screen.until(lambda: screen.row.step == 4 and screen.row.kind == "model", "the answer")


async def test_it_starts_from_the_pickers_filter_which_can_be_changed(demo):
    async with running(demo) as screen:
        await screen.settled()
        await screen.press("/", *"is:failed", "enter", "*", *"grace", "enter")
        await screen.sees("/ is:failed", "No hits. Sessions searched: 1.", "/ changes the filter")
        await screen.press("enter", "/", "x")
        await screen.sees("is: takes one of")
        await screen.press("ctrl+u", "enter")
        await screen.sees("Fix the overdue fine")


async def test_hits_show_while_it_runs_and_stay_when_it_is_stopped(home, monkeypatch):
    for name in ("one", "two", "three"):
        simple(name).save(home)
    read, go_on, real = [], threading.Event(), searching._Finder.search

    def slowly(finder, log, pulse):
        read.append(log)
        while len(read) > 1 and not go_on.wait(0.01):
            pulse()
        return real(finder, log, pulse)

    monkeypatch.setattr(searching._Finder, "search", slowly)
    async with running(home) as screen:
        await screen.settled()
        await screen.press("*", "k", "enter")
        await screen.sees("Looking.", "1 of 3 searched")
        await screen.press("x")
        await screen.sees("Looking.", "hits in 1 session", "stopped with 1 of 3 searched")
        go_on.set()
        await screen.press("R")
        await screen.sees("hits in 3 sessions")


async def test_hostile_text_and_damaged_logs(home):
    planted.hostile(home)
    put(home, writer("empty"), b"")
    async with running(home, size=(80, 24)) as screen:
        await screen.press("*", *"[/a/b]", "enter")
        await screen.sees("Search  [/a/b]", "[/a/b] [bold]x[/]", "not searched in full: 1")
        await screen.press("G", "J", "g", "?", "escape", "*", *"nowhere")
        await screen.sees("No hits", "The log file is empty")


async def test_a_hit_opens_scrolled_to_its_match(home):
    log = writer()
    log.turn("Go")
    output = "\n".join("the Needle is here" if number == 300 else f"hay {number}" for number in range(600))
    log.step("", Call("bash", {"command": "list"}, output))
    log.save(home)
    async with running(home) as screen:
        await screen.settled()
        await screen.press("*", *"needle", "enter")
        await screen.sees("1 hit")
        await screen.press("enter")
        await screen.sees("[Output]", "hay 299", "the Needle is here")
