"""What an export says about its own redaction: the count, and the random-looking strings that it left in."""

import json
import os
import signal
import sys

import pytest

from dshw.analysis.export.redactor import ExportRedactor
from dshw.redaction import MASK, Redactor
from tests.support.cli import dshw as run
from tests.support.cli import dshw_json
from tests.support.planted import COMMIT, NAMELESS, with_leftovers

KEY = ["Zq8x3Lm9Vt2Kd7Rw5Yp1Nc6Hb4Gf0JsA"[turn:] + "Zq8x3Lm9Vt2Kd7Rw5Yp1Nc6Hb4Gf0JsA"[:turn] for turn in range(4)]


def test_the_command_lists_them_and_masks_those_that_it_is_told_to(home, tmp_path):
    export, target = ("--home", home, "export", with_leftovers(home), "--force", "-o"), tmp_path / "run.json"
    assert f"{NAMELESS}  after Try" in run(*export, target).stderr
    assert dshw_json(*export, target)["left_in"] == [NAMELESS, COMMIT]

    done, text = dshw_json(*export, target, "--mask", NAMELESS), target.read_text("utf-8")
    assert (done["left_in"], done["secrets_removed"], json.loads(text)["secrets_removed"]) == ([COMMIT], 2, 2)
    assert (NAMELESS[:8] in text, COMMIT in text) == (False, True)

    assert dshw_json(*export, target, "--mask-random")["secrets_removed"] == 3
    assert COMMIT not in target.read_text("utf-8")


def test_a_mistyped_mask_writes_nothing(home, tmp_path):
    target = tmp_path / "run.md"
    refusal = dshw_json("--home", home, "export", with_leftovers(home), "-o", target, "--mask", "no such", code=1)
    assert "does not hold 'no such'" in refusal["error"]["message"]
    assert not target.exists()


def test_a_secret_counts_once_however_it_is_shown():
    lines = [each * 2 for each in KEY]
    sweep = ExportRedactor(Redactor())
    swept = sweep.redact(
        [
            "\n".join(["-----BEGIN PRIVATE KEY-----", *lines, "-----END PRIVATE KEY-----"]),
            f"3: {lines[1]}\n4: {lines[2]}",
            "DB_PASSWORD=p@ss/w0rd7",
            "postgres://ann:p%40ss%2Fw0rd7@db",
            "OLD_PASSWORD=p@ss/w0rd",
        ]
    )
    assert all(MASK in text for text in swept)
    assert sweep.count == 3


@pytest.mark.parametrize("session", ["chinese", "json-only"])
def test_a_key_with_a_dot_is_removed_whole(corpus, session):
    exported = run("--home", corpus / "faults" / "secrets", "export", session, "--format", "json").stdout
    assert ("0f1e2d3c" in exported, "MadeUp" in exported, json.loads(exported)["secrets_removed"]) == (False, False, 1)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_an_export_that_is_stopped_while_writing_leaves_no_draft(home, tmp_path, monkeypatch, name):
    from dshw_tui.cli import main

    number, session, folder = signal.Signals[name], with_leftovers(home), tmp_path / "out"
    folder.mkdir()
    drafts = []

    def stop(_):
        if found := list(folder.rglob("draft")):
            drafts.extend(found)
            assert callable(signal.getsignal(number)), "the signal would end the process at once"
            signal.raise_signal(number)

    monkeypatch.setattr(os, "fsync", stop)
    monkeypatch.setattr(sys, "argv", ["dshw", "--home", str(home), "export", session, "-o", str(folder / "run.md")])
    before = signal.signal(number, signal.SIG_DFL)
    try:
        with pytest.raises(SystemExit) as stopped:
            main()
    finally:
        signal.signal(number, before)
    assert (stopped.value.code, len(drafts), list(folder.iterdir())) == (128 + number, 1, [])
