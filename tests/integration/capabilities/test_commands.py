"""`dshw cap`."""

import json
import shutil

import pytest

from tests.support.capabilities import skill, write
from tests.support.cli import dshw, dshw_json
from tests.support.logs import HOSTILE


@pytest.fixture
def shop(demo, monkeypatch, write_config):
    monkeypatch.setenv("DSH_HOME", str(demo))
    write_config("capabilities: {machine: false}")
    return demo


def test_find_for_people_and_for_scripts(shop):
    text = dshw("cap", "find", "read", "a", "scanned", "invoice").stdout
    assert text.startswith("✓ Confident")
    assert "Type /read-receipts" in text
    answer = dshw_json("cap", "find", "deploy to production", "--type", "skill,mcp", "--limit", 1)
    (result,) = answer["results"]
    assert (result["name"], result["type"], result["warnings"][0]["code"]) == ("ship-it", "skill", "restricted")

    lines = "\ufeff" + '{"query": "sql"}\r\n\n[]\n' + json.dumps({"query": HOSTILE}) + '\n{"query": ""}'
    done = dshw("cap", "find", "--jsonl", input=lines)
    first, bad, hostile, empty = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, bad["error"]["code"]) == (1, "bad_line")
    assert first["results"][0]["call"] == "mcp__orders__run_query"
    assert (hostile["verdict"], empty["verdict"]) == ("missing", "missing")
    assert "Say what you want" in dshw("cap", "find", "").stdout


def test_wrong_usage_names_the_cause(shop, tmp_path):
    assert "Try: skill." in dshw_json("cap", "find", "x", "--type", "skills", code=2)["error"]["message"]
    assert "Did you mean 'ship-it'" in dshw_json("cap", "alias", "shipit", "x", code=1)["error"]["message"]
    assert dshw_json("--home", tmp_path / "no", "cap", "list", code=1)["error"]["code"] == "no_home"


def test_scan_stale_changes_and_marks(shop):
    assert dshw_json("cap", "scan")["counts"]["skill"] == 7
    assert dshw_json("cap", "alias", "flame-graph", "why so slow", "卡")["aliases"] == ["why so slow", "卡"]
    dshw_json("cap", "mark", "flame-graph", "--note", "Mine", "--priority", -2, "--hide")
    shutil.rmtree(shop / "skills/ship-it")
    skill(shop / "skills", "hostile", HOSTILE.replace("\ud83d", ""))
    stale = dshw_json("cap", "stale")
    assert [(change["kind"], change["name"]) for change in stale] == [("added", "hostile"), ("removed", "ship-it")]
    assert "removed ship-it" in dshw("cap", "scan").stdout
    assert (dshw_json("cap", "stale"), len(dshw_json("cap", "changes"))) == ([], 2)
    kept = dshw_json("cap", "alias", "flame-graph", "--clear", "lag")
    assert [kept[field] for field in ("aliases", "note", "priority", "hidden")] == [["lag"], "Mine", -2, True]
    assert "\x1b" not in dshw("cap", "list").stdout + dshw("cap", "guide", "hostile").stdout


def test_list_guide_and_doctor(shop):
    assert next(each for each in dshw_json("cap", "list") if each["name"] == "bash")["use"]["calls"] > 3
    unused = [each["name"] for each in dshw_json("cap", "list", "--unused")]
    assert "flame-graph" in unused
    assert "bash" not in unused
    assert "mapping values are not allowed" in " ".join(dshw("cap", "guide", "schema-check").stdout.split())
    assert "install" in [tip["code"] for tip in dshw_json("cap", "guide", "pandoc")["advice"]]
    write(shop / "storages/dsh_automation.json", "{")
    health = dshw_json("doctor", code=1)
    assert health["capabilities"]["warnings"] == {"dropped": 1, "deprecated": 1}
    assert "bad_json" in [problem["code"] for problem in health["problems"]]
