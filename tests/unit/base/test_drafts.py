"""Drafts are deleted, even after their process was killed."""

import subprocess
import sys

import pytest

from dshw.base.drafts import draft_in, drop_abandoned_drafts
from dshw.base.paths import cache_dir

DRAFTING = """
import sys
from pathlib import Path
from dshw.base.drafts import draft_in
with draft_in(Path(sys.argv[1]), "folder-") as folder, draft_in(Path(sys.argv[1]), "file-") as file:
    folder.mkdir()
    (folder / "log").write_text("secret")
    file.write_text("secret")
    print(flush=True)
    input()
"""


def test_a_draft_stays_while_its_process_lives_and_no_longer(tmp_path):
    (parent := tmp_path / "草稿").mkdir()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", DRAFTING, parent], **pipes) as process:
        process.stdout.readline()
        drop_abandoned_drafts()
        assert len(list(parent.iterdir())) == 2
        process.kill()
    with draft_in(parent, "next-") as draft:
        draft.mkdir()
        drop_abandoned_drafts()
        assert list(parent.iterdir()) == [draft]
    assert not [*parent.iterdir(), *cache_dir().glob("draft-*")]


def test_a_damaged_note_deletes_nothing(tmp_path):
    (kept := tmp_path / "kept").mkdir()
    (note := cache_dir() / "draft-0123456789ab").mkdir(parents=True)
    (note / "path").write_text(str(kept), "utf-8")
    drop_abandoned_drafts()
    assert (kept.exists(), note.exists()) == (True, False)


WRITING = """
import sys
from pathlib import Path
from dshw.base.drafts import write_out
def pieces():
    yield b"half"
    print(flush=True)
    input()
write_out(Path(sys.argv[1], "run.html"), pieces())
"""
UNPACKING = """
import sys, tempfile
from pathlib import Path
from dshw.sessions.dsh.archive import ArchiveEntry, pack, unpack
tempfile.tempdir = sys.argv[1]
(archive := Path(sys.argv[1]).with_suffix(".zip")).write_bytes(pack([ArchiveEntry("session.v4.jsonl", 6, [b"secret"])]))
unpack(archive)
print(flush=True)
input()
"""


@pytest.mark.parametrize("program", [WRITING, UNPACKING], ids=["an export", "an unpacked zip"])
def test_what_a_killed_command_leaves_is_swept_up(tmp_path, program):
    (parent := tmp_path / "out").mkdir()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program, parent], **pipes) as process:
        process.stdout.readline()
        drop_abandoned_drafts()
        assert any(path.is_file() for path in parent.rglob("*"))
        process.kill()
    drop_abandoned_drafts()
    assert not [*parent.iterdir(), *cache_dir().glob("draft-*")]


def test_an_unpacked_zip_goes_with_its_process(tmp_path):
    (parent := tmp_path / "out").mkdir()
    subprocess.run([sys.executable, "-c", UNPACKING, parent], input=b"\n", capture_output=True, check=True)
    assert not [*parent.iterdir(), *cache_dir().glob("draft-*")]
