"""`dshw replay` on input that never gets as far as a working harness."""

import json
import sys
from xml.etree import ElementTree

import pytest

from dshw_tui.demo.writer import Call
from tests.support.cli import dshw, dshw_json
from tests.support.logs import plain, simple, writer
from tests.support.plugins import snapshot, write


def test_one_bad_file_does_not_stop_the_others(home, tmp_path):
    log = writer()
    log.turn("Go.")
    log.step("", Call("workflow", {}))
    log.save(home)
    simple("sound").save(home)
    write(tmp_path, {"junk.zip": b"PK\x03\x04junk"})
    report = tmp_path / "report.xml"
    references = tmp_path / "junk.zip", "nobody", log.id, simple("sound").id
    # Python is no harness, and exits at once.
    results = dshw_json("--home", home, "replay", *references, "--harness", sys.executable, "--junit", report, code=1)
    assert [each["problem"]["code"] for each in results] == ["bad_zip", "no_session", "not_replayable", "load_crashes"]
    assert ElementTree.parse(report).getroot().get("errors") == "4"


@pytest.mark.parametrize(
    ("options", "code"),
    [
        (["--patch", "missing.yml"], "unreadable_file"),
        (["--patch", "map.yml"], "bad_patch"),
        (["--profile", "nope"], "no_profile"),
        (["--plugin", "."], "unreadable_file"),
        (["--accept"], "not_a_bundle"),
        (["--junit", "run.zip"], "exists"),
        (["--keep", "../home/sessions"], "unwritable_file"),
    ],
)
def test_a_wrong_option_is_named_and_nothing_is_written(home, tmp_path, options, code):
    (log := simple()).save(home)
    before = snapshot(write(tmp_path / "user", {"map.yml": "id: x", "run.zip": "mine"})), snapshot(home)
    assert dshw_json("--home", home, "replay", log.id, *options, code=1)["error"]["code"] == code
    assert (snapshot(tmp_path / "user"), snapshot(home)) == before


def test_an_empty_folder_does_not_pass(home, tmp_path):
    (folder := tmp_path / "replays").mkdir()
    done = dshw("--home", home, "replay", folder)
    assert (done.returncode, "no bundles" in done.stderr) == (1, True)


def test_a_file_s_calls_are_listed_and_not_run_unless_confirmed(home, tmp_path):
    (file := tmp_path / "session.v4.jsonl").write_bytes(plain(simple().records))
    done = dshw("--home", home, "replay", file, "--tools", "live", "--json")
    assert (done.returncode, json.loads(done.stdout)["problem"]["code"]) == (1, "not_confirmed")
    assert [word in done.stderr for word in ("file_path=Makefile", "make\n", "--yes")] == [True] * 3
