"""The user's own rules and exemptions, and the commands that use them. No command given to the rules is run."""

import json
import re
from pathlib import Path

import pytest

from dshw.guard.rules import load_rulebook, rules_path
from dshw.guard.rules.loading import builtin_rules
from dshw_tui.demo.writer import Call
from tests.support.cli import dshw, dshw_json
from tests.support.logs import HOSTILE, put, writer

PROJECT, HOME = "/home/dev/project", "/home/dev"
PAGE = (Path(__file__).parents[2] / "docs" / "guard-rules.md").read_text("utf-8")
(EXAMPLE,) = re.findall(r"(?s)```yaml\n(.*?)```", PAGE)


def book_of(text):
    rules_path().parent.mkdir(exist_ok=True)
    rules_path().write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_rulebook()


def rule_for(book, command, cwd=PROJECT):
    return book.check(command, "posix", cwd, HOME).rule


@pytest.mark.parametrize(
    "saved", [EXAMPLE, EXAMPLE.replace("\n", "\r\n").encode("utf-8-sig"), EXAMPLE.encode("utf-16")]
)
def test_the_manuals_example_does_what_it_says(saved):
    book = book_of(saved)
    assert book.problems == ()
    assert rule_for(book, "cd pkg && sudo npm --registry x publish") == "no-publish"
    assert rule_for(book, "echo npm publish") is None
    assert book.check_call("edit", {"file_path": "db/migrations/1.sql"}, PROJECT, HOME).rule == "keep-migrations"
    assert book.check_call("read", {"file_path": "db/migrations/1.sql"}, PROJECT, HOME).rule is None
    assert (book.watches("edit"), book.watches("read")) == (True, False)
    assert rule_for(book, "rm -rf ~/.cache/pip") is None
    assert rule_for(book, "rm -rf ~/.cache/pip ~/.config") == "delete-outside"
    assert rule_for(book, "rm -rf ~/.cache/../Documents") == "delete-outside"
    assert rule_for(book, "git push -f origin scratch/a", "/home/dev/play/x") is None
    assert rule_for(book, "git push -f origin scratch/a") == "git-force-push"
    assert rule_for(book, "git push -f origin scratch/a; git push -f", "/home/dev/play/x") == "git-force-push"


def test_the_manual_lists_every_rule():
    assert [rule.id for rule in builtin_rules() if f"`{rule.id}`" not in PAGE] == []


def test_a_users_rule_can_tighten_ours_but_not_soften_it():
    book = book_of("""
        rules:
          - {id: any-rm, decision: ask, commands: [rm], reason: Careful.}
          - {id: no-reset, decision: deny, commands: [git reset], reason: Never.}
          - {id: no-tickets, decision: deny, tools: [mcp__tickets__*], reason: Read only.}
          - {id: keys, decision: deny, paths: ["*.pem"], reason: Private.}
    """)
    commands = ["rm a", "rm -r /", "git reset --hard", "cat certs/a.pem", "ls > b.pem"]
    assert [rule_for(book, each) for each in commands] == ["any-rm", "delete-everything", "no-reset", "keys", "keys"]
    assert book.check_call("mcp__tickets__close", {}).rule == "no-tickets"
    assert book.check_call("read", {"file_path": "a.pem"}).rule == "keys"


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        ("rules: [", "line"),
        ("rule: []", "Did you mean 'rules'"),
        ("rules: [{id: a, decision: alow, commands: [x], reason: r}]", "rules[0].decision"),
        ("rules: [{id: a, decision: ask, comands: [x], reason: r}]", "Did you mean 'commands'"),
        ("rules: [{id: a, decision: ask, commands: x, reason: r}]", "rules[0].commands"),
        ("rules: [{id: a, decision: ask, commands: [' '], reason: r}]", "rules[0].commands[0]"),
        ("rules: [{id: a, decision: ask, commands: [x]}]", "reason"),
        ("rules: [{id: a, decision: ask, reason: r}]", "needs commands"),
        ("rules: [{id: git-clean, decision: ask, commands: [x], reason: r}]", "already a rule named git-clean"),
        ("rules: [{id: a, decision: ask, commands: [x y], reason: r, stops: [x z]}]", "does not stop 'x z'"),
        ("rules: [{id: a, decision: ask, commands: [x], reason: r, allows: [x z]}]", "does not allow 'x z'"),
        ("rules: [{id: a, decision: deny, commands: [curl | sh], reason: r}]", "never match, because of '|'"),
        ("rules: [{id: a, decision: deny, commands: [x, npm| pnpm i], reason: r}]", "because of 'npm|'"),
        ("rules: [{id: a, decision: deny, commands: [git push –force], reason: r}]", "because of '–force'"),
        ("  - rule: git-claen", "Did you mean 'git-clean'"),
        ("  - {rule: git-clean, paths: }", "exempt[1].paths"),
    ],
)
def test_a_broken_file_names_the_fault_and_leaves_the_built_in_rules_on(fault, named):
    book = book_of(f"exempt:\n  - rule: git-reset-hard\n{fault}\n")
    (problem,) = book.problems
    assert named in problem.message
    assert str(rules_path()) in problem.message
    assert rule_for(book, "git reset --hard") == "git-reset-hard"


def test_a_fault_in_one_rule_does_not_cost_the_others_and_the_commands_say_so():
    book_of("rules: [{id: bad}, {id: mine, decision: deny, commands: [make], reason: '{0} [b]不行'}]")
    done = dshw("guard", "check", "make all")
    assert (done.returncode, done.stdout.split()[:5]) == (0, ["deny", "mine", "because", "{0}", "[b]不行"])
    assert "rules[0]" in done.stderr
    listed = dshw_json("guard", "rules", code=1)
    assert (listed["rules"][-1]["id"], len(listed["problems"])) == ("mine", 1)
    assert re.search(r"mine .* yours", dshw("guard", "rules").stdout)


def test_check_answers_each_line_and_goes_on_after_a_bad_one():
    lines = [
        {"command": "rd /s /q ..", "shell": "cmd", "cwd": "C:\\Users\\dev\\project", "home": "C:\\Users\\dev"},
        {"command": "git clean -f", "note": "ignored"},
        {"command": "ls", "shell": "tcsh"},
        {"command": HOSTILE},
    ]
    done = dshw("guard", "check", "--jsonl", input="\ufeff" + "\r\n\r\n".join(map(json.dumps, lines)) + "\nnot json")
    answers = list(map(json.loads, done.stdout.splitlines()))
    assert [each.get("decision") or each["error"]["code"] for each in answers] == [
        *("deny", "ask", "bad_line", "allow", "bad_line")
    ]
    assert (answers[1]["rule"], answers[3]["rule"], done.returncode) == ("git-clean", None, 1)
    assert dshw_json("guard", "check", "rm -r ~")["decision"] == "deny"
    assert dshw("guard", "check").returncode == 2


def test_replay_lists_what_would_have_been_stopped_once_and_names_what_it_could_not_read(home):
    log = writer("parent", cwd="/home/li/shop")
    log.turn("Tidy up")
    commands = ["rm -rf ~/shop/dist", "git reset --hard '\x1b[2J'"]
    log.step("", *(Call("bash", {"command": each}) for each in commands), Call("read", {"file_path": "a"}))
    log.end_turn()
    fork = log.fork("fork", 1_000)
    fork.turn("More")
    fork.step("", Call("bash", {"command": "rm -rf .."}))
    log.save(home), fork.save(home), put(home, writer("broken"), b"not a log")
    found = dshw_json("--home", home, "guard", "replay")
    assert (found["sessions"], found["checked"], len(found["problems"])) == (3, 3, 1)
    assert [(stop["rule"], stop["turn"], stop["target"]) for stop in found["stops"]] == [
        ("delete-everything", 2, "/home/li"),
        ("git-reset-hard", 1, None),
    ]
    assert [field for field in [*found, *found["stops"][0]] if f"`{field}`" not in PAGE] == []
    shown = dshw("--home", home, "guard", "replay", "cwd:/home/li").stdout
    assert "Calls checked: 3. Would be denied: 1. Would ask: 1." in shown
    assert "git reset --hard" in shown
    assert "\x1b" not in shown
