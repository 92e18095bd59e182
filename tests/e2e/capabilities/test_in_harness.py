"""The inventory against the real harness, and the agent's tool in it."""

import json
import shutil
from pathlib import Path

from dshw.capabilities.use import read_usage
from tests.support.attached import attached, until
from tests.support.capabilities import inventory, skill, write
from tests.support.cli import dshw_json
from tests.support.scripted_model import Call, Reply

FRONT_MATTERS = {
    "Bad_Name": "description: x",
    "colon": "description: Use when: x",
    "camel": "description: x\nuserInvocable: true",
    "maybe": "description: x\nuser-invocable: maybe",
    "blank-flag": "description: x\nuser-invocable:",
    "one": "description: x\ndisable-model-invocation: 1",
    "off": "description: no\nuser-invocable: OFF",
    "number": "description: 1.5",
    "clock": "description: 1:30",
    "date": "description: 2026-01-01",
    "list": "description: [x]",
    "empty": "description: ''",
    "twice": "description: x\ndescription: y",
    "tagged": "description: !mine x",
    "tabbed": "description: x\nmetadata:\n\ta: b",
    "at-sign": "description: @x",
    "comment": "description: x # y",
}


def assert_same_skills(tmp_path, **places):
    file, home = tmp_path / "skills.json", tmp_path / "home"
    plugin = shutil.copy(Path(__file__).with_name("skill_list.mjs"), tmp_path)
    with attached(
        tmp_path, patch=[{"insert": [{"id": "list", "name": str(plugin), "config": {"file": str(file)}}]}]
    ) as harness:
        harness.start("Hello.", Reply("Hi."))
        until(file.exists)
    theirs = {
        each["name"]: (each["invocation"]["modelInvocable"], each["invocation"]["userInvocable"], each["description"])
        for each in json.loads(file.read_text("utf-8"))
    }
    ours = [entry for entry in inventory(home, project=tmp_path / "workspace", **places).entries if entry.loadable]
    assert sorted(entry.name for entry in ours) == sorted(theirs)
    for entry in ours:
        by_model, by_user, description = theirs[entry.name]
        assert (entry.warns("restricted"), entry.warns("model_only")) == (not by_model, not by_user), entry.name
        assert entry.description.startswith(" ".join(description.split())), entry.name
    return ours


def test_we_load_what_the_harness_loads_in_the_corpus(tmp_path, corpus, monkeypatch):
    shutil.copytree(corpus / "capabilities/home", tmp_path / "home")
    monkeypatch.setenv("DSH_AGENTS_HOME", str(agents := corpus / "capabilities/agents-home"))
    assert len(assert_same_skills(tmp_path, agents_home=agents)) > 45


def test_we_drop_and_shadow_what_the_harness_does(tmp_path):
    root = tmp_path / "home/skills"
    for name, front in FRONT_MATTERS.items():
        write(root / name / "SKILL.md", f"---\nname: {name}\n{front}\n---\n")
    fine = "---\nname: %s\ndescription: x\n---\n"
    write(root / "late/SKILL.md", "\n" + fine % "late")
    write(root / "spaced/SKILL.md", (fine % "spaced").replace("---", "--- "))
    write(root / "wide/SKILL.md", (fine % "wide").encode("utf-16"))
    write(root / "flat.md", fine % "flat")
    for folder in (".dotted", ".system", "kit/skills/nested"):
        skill(root, folder, name=Path(folder).name.strip("."))
    for folder in ("same-2", "same", "Same-1"):
        skill(root, folder, folder, name="same")
    skill(root, "ranked", "Of the home")
    skill(tmp_path / "workspace/.agents/skills", "ranked", "Of the project")
    assert {"clock", "dotted", "off"} < {entry.name for entry in assert_same_skills(tmp_path)}


def test_the_agent_asks_and_its_use_is_counted(tmp_path, write_config):
    write_config("capabilities: {machine: false}")
    home, workspace = tmp_path / "home", tmp_path / "workspace"
    skill(home / "skills", "subs", "下载B站视频的字幕。")
    skill(workspace / ".dsh/skills", "captions", "Burns subtitles into a video.")
    with attached(tmp_path) as harness:
        answer = harness.ask("capability_query", query="抓B站字幕", types=["skill"])
        assert (answer["verdict"], answer["results"][0]["how"][:10]) == ("confident", "Type /subs")
        command = dshw_json("--home", home, "cap", "find", "抓B站字幕", "--type", "skill", cwd=workspace)
        assert [each["name"] for each in answer["results"]] == [each["name"] for each in command["results"]]
        assert "captions" in [each["name"] for each in answer["results"]]
        request = json.dumps(next(each.request for each in harness.model.exchanges if each.purpose == "step"))
        assert "look it up with the capability_query tool" in request
        assert "find-a-capability" in request

        assert harness.ask("capability_query", query="tune a piano")["verdict"] == "missing"
        skill(home / "skills", "piano", "Tunes a piano.")
        assert harness.ask("capability_query", query="tune a piano")["results"][0]["name"] == "piano"

        harness.start("/subs please", Reply(calls=(Call("skill", {"name": "subs"}),)), Reply("Done."))
    shelf = inventory(home)
    assert read_usage(home, shelf.entries).of(shelf.named("subs")[0]).calls == 2
