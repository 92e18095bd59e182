"""The user's own rules and exemptions, and the commands that use them. No command given to the rules is run."""

import json
import re

import pytest

from dshw.guard.rules import load_rulebook, rules_path
from dshw.guard.rules.lint import review_rule
from dshw.guard.rules.loading import builtin_rules
from dshw_tui.demo.writer import Call
from tests.support import manual
from tests.support.cli import dshw, dshw_json
from tests.support.logs import HOSTILE, put, writer

PROJECT, HOME = "/home/dev/project", "/home/dev"
PAGE = manual.read("docs/reference/json.md")
EXAMPLE = manual.blocks("docs/guide/guard.md", "yaml")[0]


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


def rule_with(conditions):
    return f"rules:\n  - {{id: mine, decision: deny, reason: r, {conditions}}}\n"


@pytest.mark.parametrize(
    ("conditions", "tool", "arguments"),
    [
        ("tools: [Bash], commands: [make]", "bash", {"command": "make"}),
        ("tools: [Shell], commands: [make]", "terminal_send", {"text": "make"}),
        ("tools: [PowerShell]", "pwsh", {"command": "ls"}),
        ("tools: [WebFetch]", "web_fetch", {"url": "x"}),
        ("tools: [Terminal_*]", "terminal_open", {}),
        ("tools: [Write|Edit]", "edit", {"file_path": "a"}),
        ("tools: [edit], paths: [db]", "str_replace_editor", {"command": "insert", "path": "db/a"}),
        ("tools: [write], paths: [db]", "str_replace_editor", {"command": "create", "path": "db/a"}),
        *(
            (f"paths: ['{path}']", "bash", {"command": "rm ~/keep/a.pem"})
            for path in (
                *("$HOME/keep", "${HOME}/keep/", "%USERPROFILE%\\keep", "$env:USERPROFILE\\keep", "～/keep", "$HOME"),
                *("~dev/keep", "*.{key,pem}", "*.key|*.pem", "~/keep/**/a.pem", " ~/keep ", ".."),
            )
        ),
        ("paths: [$PWD/db]", "read", {"file_path": "db/a"}),
        ("paths: [./]", "read", {"file_path": "a"}),
        ("paths: ['app/[id]']", "read", {"file_path": "app/[id]/page.tsx"}),
        ("commands: [rm ~/keep]", "bash", {"command": "rm -r $HOME/keep/"}),
        ("commands: [rm $HOME/keep/*]", "bash", {"command": "rm ~/keep/a"}),
        ("commands: [$ npm publish]", "bash", {"command": "npm publish"}),
        ("commands: ['[gm]ake']", "bash", {"command": "make"}),
    ],
)
def test_a_rule_works_where_its_meaning_is_plain(conditions, tool, arguments):
    book = book_of(rule_with(conditions))
    assert (book.problems, book.inert, book.unknown_tools) == ((), (), ())
    assert book.watches(tool)
    assert book.check_call(tool, arguments, PROJECT, HOME).rule == "mine"


def test_a_rule_on_the_file_tools_leaves_the_editors_view_alone():
    book = book_of(rule_with("tools: [write, edit], paths: [db]"))
    assert book.check_call("str_replace_editor", {"command": "view", "path": "db/a"}, PROJECT, HOME).rule is None


def test_an_exemption_works_where_its_meaning_is_plain():
    book = book_of("exempt: [{rule: delete-outside, paths: [$HOME/.cache], workspaces: ['${HOME}/project']}]")
    assert (rule_for(book, "rm -r ~/.cache/pip"), rule_for(book, "rm -r ~/.config")) == (None, "delete-outside")


@pytest.mark.parametrize(
    ("entry", "named"),
    [
        ("tools: [bsah]", "Did you mean 'bash'"),
        ("tools: ['Bash(rm:*)']", "not a tool's name"),
        ("tools: [write], commands: [rm]", "None of these tools"),
        ("tools: [web_fetch], paths: [a]", "None of these tools"),
        ("tools: [edit], effects: [delete-tree]", "None of these tools"),
        ("paths: [$DATA/keep]", "value of $DATA"),
        ("paths: ['%DATA%/keep']", "value of %DATA%"),
        ("paths: ['!keep']", "negated"),
        ("paths: ['~/a, ~/b']", "not one path"),
        ("paths: ['.*\\.pem$']", "regular expression"),
        ("commands: [rm $OUT]", "value of $OUT"),
        ("commands: ['^git push']", "regular expression"),
        ("commands: [CI=1 make]", "'CI=1' is none"),
        ("commands: [export PATH=*]", "'export' is none"),
        ("commands: [npm publish --dry-run]", "with --dry-run"),
        ("commands: [make -j !-j]", "both required and ruled out"),
        ("commands: [make 2>/dev/null]", "never holds"),
        ("effects: [erase-data], paths: [db]", "None of these effects"),
        ("effects: [delete-tree], places: [first-disk]", "None of these effects"),
        ("rule: git-force-push, commands: [sudo git push]", "does not judge sudo"),
        ("rule: erase-data, paths: [test.db]", "does not judge paths"),
        ("rule: past-limit, commands: [cat]", "does not judge single commands"),
        ("rule: delete-outside, paths: [$CACHE]", "value of $CACHE"),
        ("rule: delete-outside, workspaces: [code/play]", "must start at the root"),
    ],
)
def test_what_can_never_take_effect_is_named_with_its_line_and_costs_nothing_else(entry, named):
    rules, exempt = ["id: sound, decision: deny, reason: r, commands: [touch]"], ["rule: git-clean"]
    if entry.startswith("rule:"):
        exempt.append(entry)
    else:
        rules.append(f"id: mine, decision: deny, reason: r, {entry}")
    lines = ["rules:", *(f"  - {{{each}}}" for each in rules), "exempt:", *(f"  - {{{each}}}" for each in exempt)]
    book = book_of("\r\n".join(lines).encode("utf-16"))
    (fault,) = book.inert
    assert named in fault.message
    assert f"{rules_path()}, line {5 if entry.startswith('rule:') else 3}:" in fault.message
    assert (book.problems, rule_for(book, "touch a"), rule_for(book, "git clean -f")) == ((), "sound", None)


def test_the_commands_name_a_dead_entry_and_only_note_a_tool_that_a_plugin_may_have():
    book_of("rules:\n- id: mine\n  decision: deny\n  reason: r\n  paths:\n  - keep\n  - $DATA/keep\n")
    done = dshw("guard", "check", "rm keep")
    assert (done.stdout.split()[:2], "line 7" in done.stderr, "Until" in done.stderr) == (["deny", "mine"], True, False)
    assert [each["code"] for each in dshw_json("guard", "rules", code=1)["problems"]] == ["inert_rule"]
    book_of(rule_with("tools: [deploy_site]"))
    listed = dshw_json("guard", "rules")
    assert (listed["problems"], [each["code"] for each in listed["notes"]]) == ([], ["unknown_tool"])


def test_no_built_in_rule_has_a_part_that_never_takes_effect():
    assert [(rule.id, remark) for rule in builtin_rules() for remark in review_rule(rule)] == []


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
