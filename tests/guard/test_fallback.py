"""The bridge's own guard, for when the worker is down. Every command here is a string to classify."""

import json
import shutil
import subprocess
from importlib.resources import files

import pytest

from dshw.base import jsontext
from dshw.base.settings.guard import Guard
from dshw.guard.last_good import rules_in_force
from dshw.guard.policy import remember_policy
from dshw.guard.rules.examples import split_prompt
from dshw.guard.rules.loading import builtin_rules
from tests.support.guard_cases import own_cases, real_commands, recorded_cases
from tests.support.guarding import MARKER_RULES, write_rules

_DRIVER = """
import fs from 'node:fs'
const { url, policy, calls, cwd } = JSON.parse(fs.readFileSync(0, 'utf8'))
const { Fallback } = await import(url)
const fallback = new Fallback({ status: cwd, home: cwd }, { tell() {} }, { write() {} })
fallback.configure(policy)
const decide = ([name, args]) => fallback.verdictOn({ name, arguments: args }, cwd, '').decision
console.log(JSON.stringify(calls.map(decide)))
"""


def decide(calls, policy=None, cwd="/home/dev/project"):
    """A call is a command for bash, or a tool's name and arguments."""
    if not (node := shutil.which("node")):
        pytest.skip("needs Node")
    url = (files("dshw.harness") / "bridge" / "fallback.mjs").as_uri()
    calls = [("bash", {"command": call}) if isinstance(call, str) else call for call in calls]
    given = jsontext.dumps({"url": url, "policy": policy or remember_policy(Guard()), "calls": calls, "cwd": str(cwd)})
    done = subprocess.run([node, "--input-type=module", "-e", _DRIVER], input=given, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def unasked(commands):
    return [command for command, decision in zip(commands, decide(commands), strict=True) if decision == "allow"]


def test_nothing_that_a_built_in_rule_stops_runs_unasked():
    examples = [split_prompt(example)[0] for rule in builtin_rules() for example in rule.stops]
    assert unasked([*examples, *(case.command for case in own_cases("deny", "ask"))]) == []


def test_the_same_holds_for_the_recorded_cases_and_most_real_work_goes_on(corpus):
    assert unasked([case.command for case in recorded_cases(corpus) if case.expect != "allow"]) == []
    real = [case.command for case in real_commands(corpus)]
    assert len(unasked(real)) >= 0.8 * len(real)


def test_everyday_work_runs_and_a_catastrophe_is_denied():
    everyday = ["pytest -q 2>&1 | tail", "git commit -am 'Fix it'", "npm run build > log", "grep -rn todo src"]
    write = ("write", {"file_path": "clean.sh", "content": "rm -rf build"})
    assert set(decide([*everyday, write, ("read", {"file_path": "~/.bashrc"})])) == {"allow"}
    stopped = ["rm -rf ~", "cd ~ && rm -rf *", "r''m -r ../other", ("write", {"file_path": "~/.bashrc"})]
    assert decide(stopped) == ["deny", "ask", "ask", "ask"]


@pytest.mark.parametrize(
    ("condition", "covered", "free"),
    [
        ("commands: [make deploy*]", "cd app && /usr/bin/make -j2 deploy-prod", "make test"),
        ("commands: [cat notes]", ("pwsh", {"command": "gc notes"}), "cat readme"),
        ("commands: ['*ctl apply -f']", "myctl apply -nf x", "myctl apply"),
        ("paths: [~/keep/**]", "cd ~/keep && ls", "ls ~/other"),
        ("paths: ['*.sql']", ("edit", {"file_path": "db/seed.sql"}), ("edit", {"file_path": "a.py"})),
        ("paths: [机密]", ("read", {"file_path": "机密/a"}), ("read", {"file_path": "公开/a"})),
        ("commands: [ls ~/keep]", 'ls "$HOME"/keep', "ls"),
        ("tools: [Edit], paths: [a.py]", ("str_replace_editor", {"path": "a.py"}), ("write", {"file_path": "a.py"})),
        ("tools: [web_*]", ("web_fetch", {"url": "x"}), ("glob", {"pattern": "*"})),
        ("effects: [overwrite], paths: [prod.db]", "echo x > prod.db", "echo x > test.db"),
    ],
)
def test_the_users_rules_still_cover_their_calls(condition, covered, free):
    write_rules(f"rules: [{{id: mine, decision: deny, reason: Mine., {condition}}}]")
    assert decide([covered, free]) == ["ask", "allow"]


def test_a_script_is_read_when_it_is_run(tmp_path):
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools" / "clean.py").write_text("import shutil\nshutil.rmtree(target)\n")
    (tmp_path / "all.sh").write_text("cd tools && python3 clean.py\n./all.sh\n")
    (tmp_path / "hello.sh").write_text("echo hello\n")
    runs = [
        "python tools/clean.py",
        "bash -e all.sh",
        "./all.sh",
        ("bash", {"command": "uv run clean.py", "workdir": "tools"}),
    ]
    assert decide(runs, cwd=tmp_path) == ["ask"] * 4
    assert decide(["cat tools/clean.py", "sh hello.sh", "sh missing.sh"], cwd=tmp_path) == ["allow"] * 3


def test_rules_that_changed_while_the_worker_was_down_might_cover_anything():
    policy = remember_policy(Guard())
    write_rules("rules: [{id: new, decision: deny, reason: New., tools: [web_fetch]}]")
    assert decide(["ls", ("web_fetch", {}), ("glob", {})], policy) == ["ask", "ask", "allow"]


@pytest.mark.parametrize("on_error", ["allow", "ask", "deny"])
def test_an_explicit_on_error_keeps_its_meaning(on_error):
    policy = remember_policy(Guard(on_error=on_error))
    assert decide(["ls", "git reset --hard", "rm -rf /"], policy) == [on_error, on_error, "deny"]


def test_a_rule_that_is_turned_off_asks_nothing_and_a_huge_command_asks():
    write_rules("exempt: [{rule: git-reset-hard}]")
    assert decide(["git reset --hard", "echo " + "x" * (1 << 20)]) == ["allow", "ask"]


@pytest.mark.parametrize(
    "slip",
    ["rules: [oops", MARKER_RULES.replace("rules:", "rule:"), MARKER_RULES.replace("decision: deny", "decison: deny")],
    ids=["syntax", "section", "key"],
)
def test_the_last_good_rules_outlast_a_slip_and_end_with_their_removal(slip):
    write_rules()
    rules_in_force()
    write_rules(slip)
    for _restart in range(2):
        book = rules_in_force()
        assert (book.check("touch denied").rule, book.check("touch asked").rule) == ("marker-deny", "marker-ask")
    assert "guard-rules.yaml" in remember_policy(Guard()).warnings[0]
    assert decide(["touch denied"]) == ["ask"]

    write_rules("rules: []")
    rules_in_force()
    write_rules(slip if slip == "rules: [oops" else "- oops")
    assert rules_in_force().check("touch denied").decision == "allow"
