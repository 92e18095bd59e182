"""The demo fills every pane, moves, says that it is scripted, and leaves the user's state and the network alone."""

import os
import socket
import sys
import time
from pathlib import Path

import pytest

import dshw
from dshw.analysis.requests.content import request_content
from dshw.capture.store import CaptureStore
from dshw.guard.rules import load_rulebook
from dshw.home import FullHome
from dshw.settings.loading import load_config
from dshw_tui.demo import decisions, sandbox, stories
from dshw_tui.demo.cues import Cue, playing
from dshw_tui.demo.stores import fill_stores
from tests.support import cli
from tests.support.logs import NOW_MS
from tests.support.played import DASHBOARD, played

pytestmark = pytest.mark.anyio


async def test_the_run_moves_every_live_view():
    async with played(DASHBOARD) as (screen, wind_to):
        await screen.sees("Move the readings", "Accepted", "(scripted)", "ready", "flame-graph", "DEMO")
        wind_to(1)
        await screen.sees("thinking The sensor changed")
        wind_to(4)
        await screen.sees("● Survey the CSV files")
        wind_to(14)
        await screen.sees("busy", "● Tag each of these")
        wind_to(23)
        await screen.sees("denied", "238 tok")
        wind_to(32)
        await screen.sees("steered", "Rejected")
        wind_to(60)
        await screen.sees("▲ Move the readings", "All 52,560")
        await screen.until(lambda: screen.text.count("✓ Accepted") == 2)


async def test_it_connects_nowhere_and_writes_none_of_the_users_state(write_config, tmp_path, monkeypatch):
    attempts, connect = [], socket.socket.connect

    def record(client, address):
        if sys._getframe(1).f_code.co_name.endswith("socketpair"):  # on Windows, each event loop connects a pair
            return connect(client, address)
        return attempts.append(address)

    monkeypatch.setattr(socket.socket, "connect", record)
    server = "base_url: 'http://127.0.0.1:9'"
    config = write_config(f"theme: light\nkobold: {{{server}}}\njudge: {{models: [{{{server}}}]}}")
    async with played(DASHBOARD) as (screen, _):
        assert (load_config().theme, load_config().kobold.configured) == ("light", False)
        await screen.press("4", "O")
        await screen.until(lambda: "is scripted" in "".join(screen.toasts))
        await screen.press("i", "h", "enter")
        await screen.sees("This answer is scripted.")
        await screen.press("1", "G", "c")
        await screen.sees("Planned requests: 6 to scripted-one")
        await screen.press("enter")
        await screen.sees("the same in both orders", "no model gave these scores")
        folder = Path(os.environ["DSHW_DIR"])
    assert attempts == []
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [config]
    assert (folder.exists(), os.environ["DSHW_DIR"]) == (False, str(config.parent))


def test_two_demos_at_once_share_nothing():
    with sandbox() as home:
        assert len(cli.dshw_json("--demo", "sessions")) == 12
        assert len(dshw.Home(home).sessions("is:waiting")) == 1


def test_a_run_that_claims_too_much_is_marked():
    (row,) = [
        line for line in cli.dshw("--demo", "sessions", "is:done", "is:problem").stdout.splitlines() if "▲" in line
    ]
    assert ("Speed up the catalogue" in row, "done, unproven claim" in row) == (True, True)


def test_cues_are_written_at_their_time_and_none_after_the_end():
    written, now_ms = [], int(time.time() * 1000)
    cues = [Cue(now_ms + ms, lambda ms=ms: written.append((ms, time.time() * 1000 - now_ms))) for ms in (50, 3_600_000)]
    with playing(cues):
        while not written:
            time.sleep(0.01)
    assert [(due, late >= due) for due, late in written] == [(50, True)]


def test_its_decisions_are_the_rules_own_and_marked_as_scripted():
    stopped = [each for each in decisions.decisions_in(stories.crash(NOW_MS)) if each.is_notable]
    verdicts = [load_rulebook().check(each.subject, cwd="/home/demo/work", home="/home/demo") for each in stopped]
    assert [each.action for each in stopped] == [each.decision for each in verdicts] == ["deny", "ask"]
    assert [(each.rule, each.reason.message) for each in stopped] == [(each.rule, each.reason) for each in verdicts]
    done = cli.dshw("--demo", "guard", "stats")
    assert "1 denied" in done.stdout
    assert "Scripted" in done.stderr


def test_its_calls_hold_what_compaction_left(demo):
    def texts(seen):
        return [[block.get("text") for block in message["content"]] for message in seen.messages]

    fill_stores(demo, NOW_MS)
    found = FullHome(demo).explain(stories.daily_report(NOW_MS).id)
    with CaptureStore(demo) as store:
        for sent in found.requests:
            captured, rebuilt = (
                request_content(found.session, found.history, sent, source) for source in (store, None)
            )
            assert (captured.origin, texts(captured)) == ("captured", texts(rebuilt))
    assert texts(captured)[1][0].startswith("Five reports are written.")
