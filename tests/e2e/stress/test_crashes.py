"""A bug is planted in the real program, whose message holds a prompt and a key."""

import json
import os
import subprocess
import sys
import termios

import pytest

from tests.support.logs import simple

PRIVATE = "my private prompt sk-" + "a1B2" * 8
PLANT = """
import os, sys
from importlib import import_module
from dshw_tui.cli import main

def bug(*_, **__):
    try:
        raise KeyError(os.environ["PRIVATE"])
    except KeyError as error:
        raise ExceptionGroup(str(error), [ValueError(error)])

module, owner, name = sys.argv[1].split(":")
setattr(getattr(import_module(module), owner), name, bug)
main(sys.argv[2:])
"""


@pytest.fixture
def broken(home, monkeypatch):
    simple().save(home)
    monkeypatch.setenv("PRIVATE", PRIVATE)
    return lambda where, *args: [sys.executable, "-c", PLANT, where, "--home", home, *args]


def test_a_command_says_where_it_crashed_and_nothing_private(broken):
    command = broken("dshw.home:FullHome:sessions", "sessions", "--json")
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (1, "crash")
    assert all(text in done.stderr for text in ("sessions/cli.py", "in bug", "ValueError"))
    assert not any(text in done.stdout + done.stderr for text in ("private prompt", "a1B2"))
    assert (
        PRIVATE
        in subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONDEVMODE": "1"}).stderr
    )


@pytest.mark.parametrize(
    "where",
    [
        "dshw.sessions.watch:TraceWatch:poll",  # in a thread
        "dshw_tui.sessions.pane:SessionsPane:on_mount",  # in a handler
        "dshw_tui.ui.virtual_list:VirtualList:render_line",  # while drawing
    ],
)
def test_the_app_gives_the_terminal_back_and_prints_nothing_private(broken, where):
    master, slave = os.openpty()
    termios.tcsetwinsize(slave, (45, 160))
    modes, seen = termios.tcgetattr(master), b""
    with (
        subprocess.Popen(broken(where), stdin=slave, stdout=slave, stderr=slave) as app,
        os.fdopen(master, "rb", 0) as screen,
    ):
        os.close(slave)
        with pytest.raises(OSError, match="Input/output"):  # noqa: PT012 (how a terminal says that it is closed)
            while True:
                seen += screen.read(1 << 16)
        assert (app.wait(), termios.tcgetattr(master)) == (1, modes)
    for mode in (b"?1049", b"?1000", b"?2004"):  # the second screen, the mouse, bracketed paste
        assert seen.rindex(mode + b"l") > seen.rindex(mode + b"h")
    assert seen.rindex(b"?25h") > seen.rindex(b"?25l")  # the cursor
    assert b"in bug" in seen.rpartition(b"?1049l")[2]
    assert not any(text in seen for text in (b"private prompt", b"a1B2"))
