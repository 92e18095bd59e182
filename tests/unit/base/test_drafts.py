"""Drafts are deleted, even after their process was killed."""

import subprocess
import sys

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
