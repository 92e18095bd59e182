"""`dshw replay` on input that never gets as far as a working harness."""

import sys
from xml.etree import ElementTree

import pytest

from dshw_tui.demo.writer import Call
from tests.support.cli import dshw, dshw_json
from tests.support.logs import simple, writer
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
