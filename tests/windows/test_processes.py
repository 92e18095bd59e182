"""What Windows does in place of process groups, signals and the renaming of open files."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from dshw.base import disk
from dshw.base.files import write_whole
from dshw.base.paths import data_dir
from dshw.base.pids import is_running
from dshw.cordis.profiles import link_folder
from dshw.launcher import processes

LEAVES_AN_ORPHAN = """
import subprocess, sys
print(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"]).pid, flush=True)
"""

CONSOLE_CLOSES = """
import threading, time
from dshw.base import win32
from dshw_tui.console.stopping import stoppable
with stoppable():
    try:
        threading.Thread(target=win32._on_console_event, args=[2], daemon=True).start()  # as Windows calls it
        for _ in range(6000):
            time.sleep(0.01)
    except KeyboardInterrupt:
        print("recorded")
"""


@pytest.mark.anyio
async def test_a_plugins_processes_do_not_outlive_it():
    result = await processes.run([sys.executable, "-c", LEAVES_AN_ORPHAN], Path.cwd(), os.environ, 120)
    assert (result.code, is_running(int(result.output))) == (0, False)


@pytest.mark.anyio
async def test_output_in_the_code_page_is_read():
    result = await processes.run([sys.executable, "-c", "print('é')"], Path.cwd(), os.environ, 120)
    assert result.output.strip() == "é"


def test_closing_the_console_lets_a_command_tidy_up():
    assert subprocess.run([sys.executable, "-c", CONSOLE_CLOSES], capture_output=True).stdout.strip() == b"recorded"


def test_a_file_is_replaced_once_its_reader_has_let_go(monkeypatch):
    (path := Path("config.yaml")).write_bytes(b"old")
    with path.open("rb") as reader:
        monkeypatch.setattr("time.sleep", lambda _: reader.close())
        write_whole(path, [b"new"], overwrite=True)
        assert (reader.closed, path.read_bytes()) == (True, b"new")


@pytest.mark.not_under_wine("it has no junctions")
def test_a_junction_is_not_followed(tmp_path):
    (tmp_path / "outside" / "private").mkdir(parents=True)
    link_folder(link := tmp_path / "workspace" / "link", tmp_path / "outside")
    assert [path for path, _ in disk.walk(link.parent)] == [link.parent, link]


def test_workers_share_one_log():
    start = "import logging; from dshw.harness import worker_log; worker_log.start_log(); logging.error('started')"
    idle = [sys.executable, "-c", f"{start}; print(flush=True); input(); logging.error('last')"]
    with subprocess.Popen(idle, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with (data_dir() / "worker.log").open("ab") as log:
            log.write(b"old\n" * 300_000)
        subprocess.run([sys.executable, "-c", start], check=True)
        other.communicate(b"\n")
    assert (data_dir() / "worker.log.1").exists()
    assert [line.split()[-1] for line in (data_dir() / "worker.log").read_text().splitlines()] == ["started", "last"]
