import asyncio
import codecs
import json
import re
import shutil

import pytest
import yaml

from dshw.extension.tools import ToolContext
from dshw.harness.tool_table import ToolTable
from dshw.plugins.check import check
from dshw.plugins.skill_rules import check_skills, skill_files
from dshw.settings.loading import load_config
from tests.support.attached import attached
from tests.support.cli import dshw, dshw_json
from tests.support.paths import ROOT
from tests.support.plugins import PATIENT, bundle, codes, said, write
from tests.support.scripted_model import Call, Reply, ScriptedModel

SKILLS = ROOT / "skills"
KIT = ["build-a-plugin", "design-a-plugin", "fix-a-plugin", "release-a-plugin", "match-the-user"]
PAGES = [page for name in KIT for page in sorted((SKILLS / name).rglob("*.md"))]
QUERIES = "evals/trigger-queries.json"


def edited(parent, pattern="", replacement="", name="match-the-user"):
    """A copy of one of our skills, with one change to its SKILL.md."""
    path = shutil.copytree(SKILLS / "match-the-user", parent / name) / "SKILL.md"
    text = path.read_text("utf-8").replace("name: match-the-user", f"name: {name}")
    path.write_text(re.sub(pattern, replacement, text, count=1), "utf-8")
    return path.parent


def checked(folder):
    return check_skills(skill_files(folder))


def test_our_skills_pass_with_not_even_advice():
    report = dshw_json("skill", "check", SKILLS, "--strict")
    assert (report["problems"], len(report["skills"])) == ([], len(list(SKILLS.iterdir())))


@pytest.mark.parametrize(
    ("pattern", "replacement", "errors", "advice"),
    [
        ("name: match", "name: please", ["name_differs"], []),
        (
            "description: ",
            "description: Do it. " + "Really. " * 120,
            ["long_description"],
            ["description_when", "description_when_not"],
        ),
        ("description: ", "description: |\n  Explain.\n  ", [], ["description_lines"]),
        ("description: Explain", "description: This skill explains", [], ["description_mood"]),
        ("description: Explain", "description: Explains", [], ["description_mood"]),
        (" Not for .*", "", [], ["description_when_not"]),
        ("description: .*", "description: 用浅显的话解释。当用户是新手时使用，不适用于普通任务。", [], []),
        ("description: Explain", "description: Explain:", ["bad_front_matter", "dropped"], []),
        ("---", "--- ", ["no_front_matter", "dropped"], []),
        ("description: .*", "description: ' '", ["missing_field"], []),
        ("metadata:", "compatibility: Needs git.\nmetadata:", [], []),
        ("metadata:", f"compatibility: {'x' * 501}\nmetadata:", ["bad_compatibility"], []),
        ("metadata:", "metadata: mine\nother:", ["bad_metadata"], []),
        ("  author: dshw\n", "", [], ["no_metadata"]),
        ("## Always", "line\n" * 480, [], ["long_body"]),
        ("# Match the user\n", "Words.\n" * 7, [], ["no_table"]),
        ("plain-words.md", "gone.md", [], ["dead_reference"]),
    ],
)
def test_each_rule_is_held(tmp_path, pattern, replacement, errors, advice):
    report = checked(edited(tmp_path, pattern, replacement))
    assert (codes(report), codes(report, "advice")) == (errors, advice)


def test_a_minimal_skill_has_no_error_unless_the_check_is_strict(tmp_path):
    text = "---\nname: brew\ndescription: Brew tea. Use when asked for tea. Not for coffee.\n---\nBoil water.\n"
    folder = write(tmp_path / "brew", {"SKILL.md": text, QUERIES: "{"})
    usual, strict = dshw_json("skill", "check", folder), dshw_json("skill", "check", folder, "--strict", code=1)
    assert [each["severity"] for each in usual["problems"]] == ["advice"] * 4
    assert strict["problems"] == [each | {"severity": "error"} for each in usual["problems"]]


def test_the_queries_are_held_to_their_mix(tmp_path):
    folder = edited(tmp_path)
    few = [{"query": "a", "should_trigger": True}, {"query": "b", "should_trigger": False}]
    write(folder, {QUERIES: {"train_queries": few * 2, "validation_queries": few[:1]}})
    for words in (
        "has 5 queries",
        "80% are for training",
        "validation queries need both",
        "'a' is there more",
        "multi-step",
        "0 have the kind near",
    ):
        assert words in said(checked(folder))
    assert "trigger-queries.json, line 2" in said(checked(write(folder, {QUERIES: "{\n,"})))
    (folder / QUERIES).unlink()
    assert codes(checked(folder), "advice") == ["no_queries"]
    assert codes(checked(edited(tmp_path, name="a" * 65))) == ["long_name"]


def test_a_folder_of_skills_hides_none_that_the_harness_would_drop(tmp_path):
    sound = edited(tmp_path, name="sound")
    edited(sound, name="an-example")
    edited(tmp_path / "group", name="deep")
    (edited(tmp_path, name="lower") / "SKILL.md").rename(tmp_path / "lower" / "skill.md")
    write(tmp_path, {"README.md": "# Mine", "flat.md": "---\nname: flat\ndescription: Use when: asked\n---\n"})
    report = checked(tmp_path)
    dropped = [each.at for each in report.findings if each.problem.code == "dropped"]
    assert (dropped, len(report.facts["skills"])) == (["flat.md", "group/deep/SKILL.md", "lower/skill.md"], 4)


def test_a_skill_saved_on_windows_reads_the_same(tmp_path):
    for path in (folder := edited(tmp_path)).rglob("*.*"):
        path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    assert checked(folder).findings == []


def test_the_real_harness_lists_and_loads_ours_and_drops_those_that_the_check_says(tmp_path, write_config):
    write_config("skills: {disabled: [match-the-user]}")
    root = tmp_path / "home" / "skills"
    theirs = {
        "sound": ("", ""),
        "bad_name": ("", ""),
        "colon": ("description: Explain", "description: Explain: "),
        "camel": ("metadata:", "userInvocable: true\nmetadata:"),
        "no-description": ("description: .*\n", ""),
        "late": ("---", "\n---"),
    }
    kept = {name for name, edit in theirs.items() if "dropped" not in codes(checked(edited(root, *edit, name)))}
    ours = sorted({folder.name for folder in SKILLS.iterdir()} - {"match-the-user"})
    with attached(tmp_path) as harness:
        session = harness.start("Load them.", Reply(calls=tuple(Call("skill", {"name": name}) for name in ours)))
        request = next(each.request for each in harness.model.exchanges if each.purpose == "step")
        listed = set(re.findall(r"- `([\w-]+)`: ", json.dumps(request["messages"])))
        results = harness.results(session)
    assert (kept, listed) == ({"sound"}, {"sound", *ours})
    for name, result in zip(ours, results, strict=True):
        assert (SKILLS / name / "SKILL.md").read_text("utf-8").strip().rpartition("\n")[2] in result.text


def test_a_skill_is_switched_off_and_on_again(home, write_config):
    def attach_with(disabled, code=0):
        write_config(f"skills: {{disabled: [{disabled}]}}")
        outdated = "bridge_outdated" in dshw("--home", home, "doctor", "--json").stdout
        return outdated, dshw_json("--home", home, "attach", code=code)

    assert "fix-a-plugin" in attach_with("")[1]["skills"]
    outdated, done = attach_with("fix-a-plugin")
    assert (outdated, "fix-a-plugin" in done["skills"]) == (True, False)
    assert sorted(folder.name for folder in (home / "dshw" / "skills").iterdir()) == done["skills"]
    assert "Did you mean 'fix-a-plugin'" in attach_with("fix-plugin", code=1)[1]["error"]["message"]


def test_every_block_of_code_runs_in_the_real_harness(tmp_path):
    blocks = [block for page in PAGES for block in re.findall(r"(?s)```(\w*)\n(.*?)```", page.read_text("utf-8"))]
    assert re.fullmatch(r"(js (yaml )?json )+", "".join(f"{language} " for language, _ in blocks))
    modules, overrides, steps = {}, [], []
    for language, code in blocks:
        if language == "js":
            modules[f"sample{len(modules)}"] = code
        elif language == "yaml":
            overrides += [row | {"id": list(modules)[-1]} for row in yaml.safe_load(code)]
        else:
            steps += json.loads(code)["smoke"]
    patches = {"bundle": {"patch": ["cordis.patch.yml", "users.yml"]}}
    folder = write(bundle(tmp_path / "samples", modules, steps, dsh=patches), {"users.yml": overrides})
    report = asyncio.run(check(folder, PATIENT, "load"))
    assert (codes(report), codes(report, "advice")) == ([], ["config_replaced"]), said(report)
    assert codes(report, "passed").count("step") == len(steps)


@pytest.mark.skipif(not shutil.which("node"), reason="a plugin's own tests need Node")
def test_every_tool_call_that_they_show_works(tmp_path, home, write_config):
    config = load_config(write_config("tools: {allow: [plugin_code, outside_paths]}\nplugins: {timeout_s: 180}"))
    (tmp_path / "workspace").mkdir()
    samples = dict.fromkeys(each for page in PAGES for each in re.findall(r"`({.*?})`", page.read_text("utf-8")))
    table, call = ToolTable(config), ToolContext(home, config, tmp_path / "workspace")
    for arguments in map(json.loads, samples):
        tool = "dshw_profile" if arguments["op"] in ("list", "export", "import", "dev", "verify") else "dshw_scaffold"
        answer = asyncio.run(table.run(tool, arguments, call))
        assert answer.get("ok", "profiles" in answer), (arguments, answer)
    assert len(samples) == 15


class Chooser(ScriptedModel):
    """Takes the skill for whatever speaks of terms or beginners, and rambles about DNS."""

    def _choose(self, session_id, purpose, request):
        asked = re.search(r"(?s)<request>(.*)</request>", request["messages"][0]["content"])[1]
        chosen = "fix-a-plugin, `match-the-user`" if re.search("beginner|terms", asked) else "not-match-the-user"
        return Reply("I wonder." if "DNS" in asked else f"Not <skills>none</skills> but <skills>{chosen}</skills>")


def test_eval_asks_the_configured_model_and_keeps_the_splits_apart(tmp_path, write_config):
    folder = edited(tmp_path / "skills", "description: .*", "description: " + "Explain. " * 60 + "UNSEEN")
    edited(tmp_path / "skills", name="a-neighbour")
    with Chooser(0) as model:
        write_config(f"judge: {{models: [{{model: chooser, base_url: '{model.url}'}}]}}")
        report = dshw_json("skill", "eval", folder, code=1)
    (prompt, *_) = prompts = [each.request["messages"][0]["content"] for each in model.exchanges]
    assert (len(prompts), "- a-neighbour: " in prompt, "- fix-a-plugin: " in prompt, "UNSEEN" in prompt) == (
        20,
        True,
        True,
        False,
    )
    assert (report["proxy"], report["model"]) == (False, "chooser")
    counts = ("positives", "triggered", "negatives", "false_triggers", "unanswered", "accuracy")
    assert [report["train"][count] for count in counts] == [6, 1, 6, 0, 0, 0.583]
    assert [report["validation"][count] for count in counts] == [4, 1, 3, 1, 1, 0.429]
    assert [each["code"] for each in report["problems"]] == ["missed"] * 5 + ["unanswered"]


def test_eval_with_no_model_says_that_it_is_a_proxy_and_follows_the_description(tmp_path):
    done = dshw("skill", "eval", SKILLS / "fix-a-plugin")
    assert (done.returncode, "only a proxy" in done.stdout) == (0, True)
    good = dshw_json("skill", "eval", edited(tmp_path / "a"))
    vague = dshw_json("skill", "eval", edited(tmp_path / "b", "description: .*", "description: Bake bread."))
    assert good["proxy"]
    assert good["train"]["triggered"] > vague["train"]["triggered"]
    hidden = edited(tmp_path / "c", "metadata:", "disable-model-invocation: true\nmetadata:")
    assert dshw_json("skill", "eval", hidden, code=1)["error"]["code"] == "never_offered"
