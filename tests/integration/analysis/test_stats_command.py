"""`dshw stats`."""

import json

from tests.support.cli import dshw
from tests.support.logs import framed, put, simple


def asked(home, *arguments):
    return json.loads(dshw("--home", home, "stats", *arguments, "--json").stdout)


def test_each_kind_of_row_leads_to_as_many_steps_as_it_counts(demo):
    found = asked(demo)
    tool, error, finding, unused = (found[table][0] for table in ("tools", "errors", "findings", "unused_tools"))
    calls = asked(demo, "--tool", tool["name"])
    assert (len(calls), sum(call["outcome"] == "failed" for call in calls)) == (tool["calls"], tool["failures"])
    assert {call["session"] for call in calls} == set(tool["sessions"])
    failures = asked(demo, "--error", error["id"])
    assert (len(failures), failures[-1]["text"]) == (error["count"], error["example"])
    losses = asked(demo, "--finding", finding["kind"])
    assert ["The cache missed" in loss["text"] for loss in losses] == [True] * finding["count"]
    assert sum(step["tokens"] for step in asked(demo, "--tool", unused["name"])) == unused["tokens"]
    fewer = asked(demo, "--top", "2")
    assert (fewer["errors"], fewer["errors_left_out"]) == (found["errors"][:2], len(found["errors"]) - 2)


def test_the_text_has_each_table_and_a_wrong_name_is_refused(demo):
    printed = dshw("--home", demo, "stats", "-is:subagent").stdout
    assert all(text in printed for text in ("Failures", "KeyError: <text>", "cache_miss", "mcp__members__lookup"))
    assert asked(demo, "--tool", "nothing")["error"]["code"] == "no_stats_row"
    assert asked(demo, "cwd:nowhere")["tools"] == []


def test_a_repaired_copy_adds_nothing(home):
    log = simple()
    put(home, log, framed([*log.records, log.records[-1]]))
    before = asked(home)["tools"]
    assert json.loads(dshw("--home", home, "repair", log.id, "--json").stdout)["session"]
    after = asked(home)
    assert (after["session_count"], [row["calls"] for row in after["tools"]]) == (2, [row["calls"] for row in before])
