"""Read-only and full file systems, made with bubblewrap since permissions mean nothing to root."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.benchmarks.measure import Terminal
from tests.promises import stores
from tests.support.logs import simple

pytestmark = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")

BOXED = ("bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-all", "--die-with-parent")
DSHW = (sys.executable, "-m", "dshw_tui")
FILL = 'cp -r "$0"/. "$DSHW_DIR"; cat /dev/zero > "$DSHW_DIR/filler" 2> /dev/null; exec "$@"'


@pytest.fixture(params=["read-only", "full"])
def boxed(request, tmp_path, home, monkeypatch):
    """The start of a command line. The home is read-only, and every store exists."""
    stores.write_all()
    if request.param == "read-only":
        return (*BOXED, *DSHW, "--home", home), "writable|Read-only"
    (disk := tmp_path / "disk").mkdir()
    monkeypatch.setenv("DSHW_DIR", str(disk))
    small = ("--size", str(1 << 20), "--tmpfs", disk, "sh", "-c", FILL, tmp_path / "state")
    return (*BOXED, *small, *DSHW, "--home", home), "is full|No space"


def test_logs_are_still_read_and_what_must_write_names_the_cause(boxed, home, tmp_path):
    (start, causes), log = boxed, simple()
    log.save(home)

    def answer(*args):
        return json.loads(subprocess.run([*start, *args, "--json"], capture_output=True).stdout)

    assert answer("sessions")[0]["title"] == "Title of test"
    assert answer("trace", log.id)["spans"]
    assert answer("explain", log.id)["session"] == answer("search", "Makefile")[0]["session"] == log.id
    assert answer("usage")[0]["output_tokens"]
    assert any(cause in answer("capture", "list")["error"]["message"] for cause in causes.split("|"))
    assert "Read-only" in answer("attach", "--no-proof")["error"]["message"]


def test_the_workbench_opens_every_pane_and_leaves_in_good_order(boxed, home):
    simple().save(home)
    with Terminal(*boxed[0]) as terminal:
        terminal.until("capture.sqlite")  # it was left on that pane, which says what is wrong
        terminal.press("4562")
        terminal.until("Own cost")
        terminal.press("q")
        terminal.until("\x1b[?1049l")
        assert terminal.process.wait(60) == 0


def test_a_store_that_fills_its_disk_keeps_its_rows_and_goes_on_once_there_is_room(tmp_path):
    script = """
import sys
from pathlib import Path
from dshw import DshwError
from dshw.base.store import Store

(ballast := Path(sys.argv[1], "ballast")).write_bytes(bytes(300_000))
store, written = Store(Path(sys.argv[1], "s.sqlite"), ["CREATE TABLE t (x);"]), 0
def add():
    with store.write() as db:
        db.execute("INSERT INTO t VALUES (randomblob(20000))")
try:
    while True:
        add()
        written += 1
except DshwError as error:
    print(error.code)
ballast.unlink()
add()
with store.read() as db:
    (rows,) = db.execute("SELECT count(*) FROM t").fetchone()
    print(written > 0, rows - written, *db.execute("PRAGMA integrity_check"))
"""
    command = [*BOXED, "--size", str(1 << 20), "--tmpfs", tmp_path, sys.executable, "-c", script, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["store_full", "True 1 ('ok',)"], done.stderr
