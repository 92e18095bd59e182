"""The installed command in a real terminal."""

import os
import re
import select
import shlex
import shutil
import subprocess
import sys
import threading
import time

import psutil
import pytest

from dshw_tui.demo.writer import Call
from dshw_tui.ui.saved_state import load_state
from tests.support.attached import is_gone, until
from tests.support.cli import dshw_json
from tests.support.judging import judge_server
from tests.support.logs import HOSTILE, simple, writer

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")


class Tmux:
    def __init__(self, name):
        self._base = ["tmux", "-u", "-L", name, "-f", os.devnull]

    def run(self, *args, check=True):
        return subprocess.run(
            [*self._base, *map(str, args)], capture_output=True, encoding="utf-8", check=check, env=os.environ
        ).stdout

    def start(self, *args, **env):
        settings = [f"{name}={value}" for name, value in env.items()]
        self.run("new-session", "-d", "-x", 120, "-y", 40, "env", *settings, sys.executable, "-m", "dshw_tui", *args)

    def sees(self, text):
        deadline = time.monotonic() + 30
        while text not in (screen := self.run("capture-pane", "-p")):
            assert time.monotonic() < deadline, screen
            time.sleep(0.05)


@pytest.fixture
def tmux():
    terminal = Tmux(f"dshw-test-{os.getpid()}-{time.monotonic_ns()}")
    yield terminal
    terminal.run("kill-server", check=False)


def test_from_no_home_to_the_demo_with_a_burst_of_chinese_keys(tmux):
    tmux.start()
    tmux.sees("Look around the demo")
    tmux.run("send-keys", "Enter")
    tmux.sees("turn 2 Load all")
    tmux.run("send-keys", "/满意度", "Enter", "Enter")
    tmux.sees("1 of 1")
    tmux.sees("帮我算一下")
    tmux.sees("V transcript")  # the trace has the keys


def test_esc_in_a_burst_leaves_the_view(tmux):
    tmux.start("--demo")
    tmux.sees("turn 2 Load all")
    tmux.run("send-keys", "1", "!", "Escape", "/queue", "Enter")
    tmux.sees("Sessions  / queue ")


def test_no_color(tmux):
    tmux.start("--demo", NO_COLOR=1, COLORTERM="truecolor")
    tmux.sees("turn 2 Load all")
    colours = re.findall(r"[34]8;2;(\d+);(\d+);(\d+)", tmux.run("capture-pane", "-p", "-e"))
    assert all(red == green == blue for red, green, blue in colours)
    tmux.sees("┏")  # so the pane in focus still shows


def test_copying_paging_and_editing_hostile_output(tmux, home, tmp_path):
    log = writer()
    log.turn("Go")
    log.step("", Call("bash", {"command": "spew"}, HOSTILE, error="X"))
    log.step("Done.")
    paged, edited = tmp_path / "paged", tmp_path / "edited"
    tmux.start(log.save(home), PAGER=f"tee {paged}", EDITOR=f"sh -c 'cp \"$0\" {edited}'")
    tmux.sees("Own cost")
    tmux.run("send-keys", "n", "]", "]")
    tmux.sees("␛]0;owned␇")
    assert "owned" not in tmux.run("display-message", "-p", "#{pane_title}")
    tmux.run("send-keys", "y")
    tmux.sees("Asked the terminal to copy")
    assert tmux.run("show-buffer").startswith("[/a/b] [bold]x[/]")
    for key, file in (("|", paged), ("v", edited)):
        tmux.run("send-keys", key)
        deadline = time.monotonic() + 30
        while not (file.exists() and file.read_bytes()):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        tmux.sees("[Output]")
    assert (b"\x1b" in paged.read_bytes(), b"\x1b" in edited.read_bytes()) == (False, True)


@pytest.mark.parametrize("ending", ["hang-up", "kill"])
def test_a_verdict_in_hand_is_recorded_when_the_app_is_ended_from_outside(tmux, home, write_config, ending):
    with judge_server() as server:
        write_config(server.config())
        server.gate = threading.Semaphore(0)
        tmux.start(simple().save(home))
        tmux.sees("Own cost")
        app = psutil.Process(int(tmux.run("display-message", "-p", "#{pane_pid}")))
        tmux.run("send-keys", "1", "c")
        tmux.sees("Planned requests")
        tmux.run("send-keys", "Enter")
        until(lambda: server.requests)
        tmux.run("kill-server") if ending == "hang-up" else app.terminate()
        until(lambda: is_gone(app))
    assert [verdict["status"] for verdict in dshw_json("judge", "list")] == ["cancelled"]


def test_ctrl_z_suspends_the_whole_job_until_it_is_in_the_foreground_again(tmux, home):
    command = shlex.join([sys.executable, "-m", "dshw_tui", str(simple().save(home))])
    tmux.run("new-session", "-d", "-x", 120, "-y", 40, "env", "PS1=ready>", "HISTFILE=", "bash", "--norc")
    tmux.run("send-keys", shlex.join(["sh", "-c", f"{command}; echo ended with $?"]), "Enter")  # wrapped, as by uv
    tmux.sees("Own cost")
    app = psutil.Process(int(tmux.run("display-message", "-p", "#{pane_pid}"))).children(recursive=True)[1]
    tmux.run("send-keys", "1/half", "C-z")
    tmux.sees("Stopped")
    tmux.run("send-keys", "bg; echo sent $((6 * 7))", "Enter")
    tmux.sees("sent 42")
    until(lambda: app.status() == psutil.STATUS_STOPPED)
    assert tmux.run("display-message", "-p", "#{alternate_on}").strip() == "0"
    tmux.run("send-keys", "fg", "Enter")
    tmux.sees("Own cost")
    tmux.run("send-keys", "way")
    tmux.sees("/ halfway")
    tmux.run("send-keys", "Enter", "q")
    tmux.sees("ended with 0")


def test_with_no_shell_ctrl_z_does_nothing_and_a_terminal_that_vanishes_ends_the_app(home):
    master, slave = os.openpty()
    # In a session of its own the terminal is not its controlling one, so closing that sends no signal.
    command = [sys.executable, "-m", "dshw_tui", simple().save(home)]
    app = subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave, start_new_session=True)
    os.close(slave)

    def sees(text):
        drawn, deadline = b"", time.monotonic() + 30
        while text not in drawn:
            assert select.select([master], [], [], max(0, deadline - time.monotonic()))[0], drawn[-500:]
            drawn += os.read(master, 1 << 16)

    try:
        sees(b"Own cost")
        os.write(master, b"\x1a")
        sees(b"\x1b[?1049h")  # back on the alternate screen
        os.close(master)
        assert app.wait(30) == 0
    finally:
        app.kill()
    assert load_state().panes
