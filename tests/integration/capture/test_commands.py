import json
import os
import select
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.support.calls import message, recording
from tests.support.cli import dshw, dshw_json
from tests.support.logs import HOSTILE, simple


@pytest.fixture
def capture(home):
    with recording(home) as bridge:
        bridge.call("session-aa1", "hello", answer="Hi there.")
        bridge.call("session-aa1", "hello", purpose="session-title", answer="Greeting")
        bridge.call("session-aa2", "hello", HOSTILE, answer=HOSTILE, status=429, step=(2, 3), provider="local")
    return "--home", home, "capture"


@contextmanager
def tailing(*args):
    """Yields a function that waits for some text, and returns all that has been printed."""
    process, printed = subprocess.Popen([sys.executable, "-m", "dshw_tui", *args], stdout=subprocess.PIPE), bytearray()

    def until_printed(text):
        while text.encode() not in printed:
            assert select.select([process.stdout], [], [], 60)[0], printed
            printed.extend(more := os.read(process.stdout.fileno(), 4096))
            assert more, printed
        return printed.decode()

    with process:
        try:
            yield until_printed
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 130


def test_list_and_its_filters(capture, home):
    fields = ("id", "session", "purpose", "turn", "step", "ok")
    assert [tuple(call[name] for name in fields) for call in dshw_json(*capture, "list")] == [
        (1, "session-aa1", "step", 1, 1, True),
        (2, "session-aa1", "title", None, None, True),
        (3, "session-aa2", "step", 2, 3, False),
    ]
    (uncaptured := simple()).save(home)
    for options, ids in {
        ("--session", "aa1"): [1, 2],
        ("--session", uncaptured.id): [],
        ("is:failed",): [3],
        ("-purpose:title", "provider:deep"): [1],
        ("--limit", "2"): [2, 3],
    }.items():
        assert [call["id"] for call in dshw_json(*capture, "list", *options)] == ids


def test_show_diff_and_delete(capture):
    shown = dshw_json(*capture, "show", 3)
    assert shown["request"]["messages"] == [message("hello"), message(HOSTILE)]
    assert shown["response"]["error"]["status"] == 429
    assert [change["b"] for change in dshw_json(*capture, "diff", 1, 3)["changes"] if change["part"] == "message"] == [
        1
    ]
    for command in (["list"], ["show", 3], ["diff", 1, 3]):
        printed = dshw(*capture, *command).stdout
        assert "[bold]x[/]" in printed
        assert "\x1b" not in printed
    assert dshw_json(*capture, "delete", "aa1") == {"session": "session-aa1", "deleted": 2, "verdicts_erased": 0}
    assert [call["id"] for call in dshw_json(*capture, "list")] == [3]


@pytest.mark.parametrize(
    ("args", "exit_code", "code"),
    [
        (["show", 10**30], 1, "no_call"),
        (["diff", 1, 9], 1, "no_call"),
        (["delete", "aa"], 1, "ambiguous_session"),
        (["delete", ""], 1, "no_session"),
        (["list", "is:broken"], 2, "bad_filter"),
    ],
)
def test_failures(capture, args, exit_code, code):
    assert dshw_json(*capture, *args, code=exit_code)["error"]["code"] == code


def test_tail_prints_an_answer_as_it_arrives(capture, home):
    with recording(home) as bridge, tailing(*capture, "tail") as text, tailing(*capture, "tail", "--json") as lines:
        text("Greeting")
        lines("Greeting")
        number = bridge.begin("session-aa1", "again")
        bridge.stream(number, "Let me see.", "reasoning")
        bridge.stream(number, "The first half")
        text("thinking: Let me see.\n    4 The first half")
        bridge.end(number, "The first half and the rest.")
        text("4 The first half and the rest.\n")
        printed = lines('rest.","fate":null,"ok":true}\n')
        assert [json.loads(line)["id"] for line in printed.split("\n")[:-1]] == [1, 2, 3, 4]


def test_the_demo_has_calls_and_keeps_them_out_of_the_users_store(tmp_path):
    assert any(call["gist"].startswith("429") for call in dshw_json("--demo", "capture", "list"))
    assert not (tmp_path / "state" / "capture.sqlite").exists()
