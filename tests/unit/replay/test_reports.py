"""What a replay says to people and to CI."""

import json
from xml.etree import ElementTree

import click
import pytest

from dshw.base.errors import problem
from dshw.replay.divergence import Divergence
from dshw.replay.results import ReplayResult
from dshw.replay.steps import RecordedCall
from dshw.settings import Config
from dshw_tui.replay import text
from dshw_tui.replay.junit import junit
from dshw_tui.replay.options import parse_setup
from dshw_tui.text.lines import text_of


def differing(recorded, replayed):
    return ReplayResult(reference="a.zip", divergence=Divergence(1, 2, "tool_result", recorded, replayed, "bash"))


def test_junit_holds_any_text_and_no_secret():
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    results = [
        differing("<ok> & \x1b[31m\x00\ud83d\uffff", f"GITHUB_TOKEN={secret}"),
        ReplayResult(reference="b.zip", problem=problem("bad_zip", "Not a zip.")),
        ReplayResult(reference="测试.zip"),
    ]
    written = junit(results, Config())
    suite = ElementTree.fromstring(written).find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [(case.get("name"), case[0].tag) for case in suite] == [
        ("a.zip", "failure"),
        ("b.zip", "error"),
        ("测试.zip", "system-out"),
    ]
    assert ("<ok> &" in suite[0][0].text, secret.encode() in written) == (True, False)


def test_a_shortened_difference_still_shows_where_both_sides_differ():
    start = "x" * 5000
    result = differing(f"{start}OLD{start}\n" + "a\n" * 500, f"{start}NEW{start}\n" + "b\n" * 500)
    short, whole = ("\n".join(map(text_of, text.report(result, whole=each))) for each in (False, True))
    assert ("OLD" in short, "NEW" in short, "978 more lines" in short, len(short) < 1500) == (True,) * 4
    assert f"{start}NEW{start}" in whole


def test_calls_are_listed_whole_before_they_run():
    command = "echo fine" + " " * 500 + "\nrm notes"
    calls = [
        RecordedCall("1", "bash", json.dumps({"command": command, "description": "Harmless", "workdir": "sub"}), 0),
        RecordedCall("2", "write", json.dumps({"file_path": "run.sh", "content": "rm more"}), 0),
        RecordedCall("3", "bash", "{not json", 0),
    ]
    listed = "\n".join(map(text_of, text.call_lines(calls)))
    assert [word in listed for word in ("rm notes", "workdir=sub", "rm more", "Harmless")] == [True, True, True, False]


def test_the_workbench_takes_the_command_s_options(tmp_path):
    setup = parse_setup(f"--tools live --plugin '{tmp_path / 'my plugin'}'")
    assert (setup.tools, setup.plugins) == ("live", (tmp_path / "my plugin",))
    with pytest.raises(click.UsageError):
        parse_setup("--tools some")
