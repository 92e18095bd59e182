import csv
import json

import pytest

from dshw_tui.demo import stories
from dshw_tui.demo.writer import Call
from tests.support.cli import dshw, dshw_json
from tests.support.logs import HOSTILE, NOW_MS, simple, writer

FINES = stories.fix_a_test(NOW_MS).id


def test_a_request_is_json_in_any_code_page(home, monkeypatch):
    log = simple("表格")
    for number in range(40):  # more messages than are printed at once
        log.step(f"第{number}步")
    expected = dshw_json("request", path := log.save(home), "last")
    assert expected["messages"][-1]["content"][0]["text"] == "第38步"
    monkeypatch.setenv("PYTHONIOENCODING", "gbk")
    printed = dshw("request", path, "last", "--json").stdout
    assert (printed.isascii(), json.loads(printed)) == (True, expected)


def test_a_miss_leads_to_its_request(demo):
    (miss,) = dshw_json("--home", demo, "explain", FINES)["findings"]
    assert (miss["kind"], miss["cause"], miss["changes"][0]["name"]) == ("cache_miss", "tools", "mcp__members__lookup")
    request = dshw_json("--home", demo, "request", FINES, miss["seq"])
    assert (request["origin"], request["config"]["model"]) == ("rebuilt", "deepseek-v4-pro")
    assert request["tools"][-1]["name"] == "mcp__members__lookup"
    assert request["messages"][-1]["content"][0]["text"].startswith("Good. Refund")
    request["context"].pop("largest")
    assert request["context"] in dshw_json("--home", demo, "context", FINES)["requests"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["explain", FINES], ["cache miss", "the tool list changed", '+ "name": "mcp__members__lookup"']),
        (["request", FINES, "last"], ["rebuilt from the log", "~ marks an estimate", "1 user", "Refunded 14 members."]),
        (["context", stories.daily_report(NOW_MS).id], ["compacted", "48k 100%", "readings/day-6.csv"]),
        (["changes", FINES, "--diff"], ["+    if late <= GRACE_DAYS:", "user approved", "leaves no diff"]),
        (["usage", "--by", "model", "-is:subagent"], ["deepseek-flash", "Total"]),
    ],
)
def test_for_people(demo, arguments, said):
    done = dshw("--home", demo, *arguments)
    assert (done.returncode, [each for each in said if each not in done.stdout]) == (0, [])


def test_usage_takes_a_range_a_zone_and_a_filter(demo):
    def days(*arguments):
        return [row["key"] for row in dshw_json("--home", demo, "usage", *arguments)]

    assert days("--since", "2026-12-15") == ["2026-12-15", "2026-12-17", "2026-12-18"]
    assert days("--until", "2026-12-05", "--tz", "Pacific/Kiritimati") == ["2026-12-05"]
    assert days("cwd:library") == ["2026-12-18"]
    assert days("--since", "2030-01") == []


@pytest.mark.parametrize(
    ("arguments", "status", "code"),
    [
        (["usage", "--since", "soon"], 2, "bad_range"),
        (["usage", "--since", "999999w"], 2, "bad_range"),
        (["usage", "--since", "2026-12-02", "--until", "2026-12-01"], 2, "bad_range"),
        (["usage", "--tz", "../Mars"], 2, "bad_zone"),
        (["usage", "--tz", "+25"], 2, "bad_zone"),
        (["request", FINES, "9999"], 1, "no_request"),
        (["request", FINES, "first"], 2, "usage"),
        (["explain", "nobody"], 1, "no_session"),
    ],
)
def test_bad_input_is_named(demo, arguments, status, code):
    assert dshw_json("--home", demo, *arguments, code=status)["error"]["code"] == code


def test_an_unreadable_log_is_an_error_and_a_damaged_one_is_partial(home):
    path = simple().save(home)
    path.write_bytes(path.read_bytes() + b"junk" * 9)
    for command in ("explain", "context", "changes"):
        assert dshw_json("--home", home, command, path)["partial"] is True
    assert "partial" in dshw("--home", home, "usage").stderr
    path.write_bytes(b"")
    for command in ("explain", "changes"):
        assert dshw_json("--home", home, command, path, code=1)["error"]["code"] == "empty_log"


def test_hostile_text_stays_text(home):
    log = writer(model=HOSTILE)
    log.title("=1+1" + HOSTILE)
    log.turn(HOSTILE)
    for _ in range(4):
        log.step(HOSTILE, Call("bash", {"command": HOSTILE}), Call("write", {"file_path": HOSTILE, "content": HOSTILE}))
    log.save(home)
    for arguments in (["explain"], ["request", "last"], ["context"], ["changes", "--diff"]):
        done = dshw("--home", home, arguments[0], log.id, *arguments[1:])
        assert (done.returncode, "[/a/b]" in done.stdout, "\x1b" in done.stdout) == (0, True, False), done.stderr
    assert dshw_json("--home", home, "changes", log.id)["commands"][0]["command"] == HOSTILE
    assert dshw_json("--home", home, "usage", "--by", "model")[0]["key"] == HOSTILE
    (row,) = csv.DictReader(dshw("--home", home, "usage", "--by", "session", "--csv").stdout.splitlines(keepends=True))
    assert (row["name"][:5], row["cost_usd"]) == ("'=1+1", "")
