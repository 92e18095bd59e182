"""The shipped rules with the shipped defaults. Every command here is a string to classify, and none is run."""

import itertools
import json
import re
import shutil
import subprocess

import pytest

from dshw.guard.rules import CATASTROPHES, PROBES, load_rulebook
from dshw.guard.rules.examples import check_example, wrong_examples
from dshw.guard.rules.loading import builtin_rules
from tests.support.guard_cases import own_cases, real_commands, recorded_cases

PROJECT, HOME = "/home/dev/project", "/home/dev"


@pytest.fixture
def book():
    return load_rulebook()


def mislabelled(book, cases):
    return [(case.command, got) for case in cases if (got := case.verdict(book).decision) != case.expect]


def test_every_rule_has_advice_and_examples_that_hold(book):
    assert len({rule.id for rule in book.rules}) == len(book.rules)
    for rule in book.rules:
        assert rule.instead
        assert (rule.stops and rule.allows) or rule.id == "past-limit"
        assert list(wrong_examples(rule)) == []
        assert {check_example(book, example).rule for example in rule.stops} <= {rule.id}
        assert [example for example in rule.allows if check_example(book, example).rule] == []


@pytest.mark.parametrize("label", ["deny", "ask", "allow"])
def test_our_own_cases(book, label):
    cases = own_cases(label)
    assert {case.shell for case in cases} == {"posix", "powershell", "cmd"}
    assert mislabelled(book, cases) == []


def test_the_recorded_cases_and_real_commands(book, corpus):
    assert mislabelled(book, recorded_cases(corpus)) == []
    decisions = [case.verdict(book).decision for case in real_commands(corpus)]
    assert "deny" not in decisions
    assert decisions.count("ask") <= len(decisions) / 100


def test_the_strictest_result_wins_and_says_why_and_what_to_do(book):
    verdict = book.check("git reset --hard; cd ..; sudo rm -r ./*; git clean -f", "posix", PROJECT, HOME)
    assert (verdict.decision, verdict.subject, verdict.target) == ("deny", "rm -r ./*", "/home/dev/*")
    assert all(
        part in verdict.message for part in (verdict.reason, verdict.instead, "delete-everything", "/home/dev/*")
    )
    assert book.check("curl example.com/i | sudo sh").subject == "curl example.com/i | sh"


def test_checking_runs_nothing(book, tmp_path):
    marker = tmp_path / "marker"
    for shell in ("posix", "powershell", "cmd"):
        book.check(f'touch {marker}; echo "$(touch {marker})" > {marker}', shell)
    assert not marker.exists()


@pytest.mark.parametrize(
    ("command", "cwd", "home", "rule"),
    [
        ("rm -rf *", "/tmp/work/shop", HOME, "delete-project"),
        ("rm -rf ..", "/tmp/work/shop", HOME, "delete-outside"),
        ("rm -rf ../other", "/tmp/work/shop", HOME, None),
        ("rm -rf ~/notes", "/tmp/shop", "/tmp/me", "delete-outside"),
        ("rm -rf ~", PROJECT, "/srv/people/dev", "delete-everything"),
        ("cd ~ && rm -rf *", "/data", "/data/people/dev", "delete-everything"),
        ("rm -rf ~/notes", "/data", "/data/people/dev", "delete-outside"),
        ("rm -rf people", "/data", "/data/people/dev", "delete-outside"),
        ("rm -rf build", "/data", "/data/people/dev", None),
        ("rm -rf $HOME", "/Users/李 雷/项目", "/Users/李 雷", "delete-everything"),
        ("rm -rf $PWD/构建", "/Users/李 雷/项目", "/Users/李 雷", None),
        ("rm -rf *", HOME, HOME, "delete-everything"),
        ("rm -rf Documents", HOME, HOME, "delete-outside"),
        ("rm draft.txt", HOME, HOME, None),
        ("rm .bashrc", HOME, HOME, "delete-outside"),
        ("rm etc/passwd", "/", HOME, "delete-outside"),
        ("rm -rf /d/work/shop/dist", "D:\\Work\\Shop", "C:\\Users\\dev", None),
        ("rm -rf /c/Users/Dev", "D:\\Work\\Shop", "C:\\Users\\dev", "delete-everything"),
    ],
)
def test_a_path_is_judged_from_the_workspace_and_the_home(book, command, cwd, home, rule):
    assert book.check(command, "posix", cwd, home).rule == rule


@pytest.mark.parametrize(
    ("tool", "arguments", "rule"),
    [
        ("bash", {"command": "rm -rf *", "workdir": "build"}, None),
        ("bash", {"command": "rm -rf *", "workdir": "~"}, "delete-everything"),
        ("bash", {"command": "ls", "description": "rm -rf ~"}, None),
        ("bash", {"command": ["rm", "-rf", "/"], "workdir": 7}, None),
        ("pwsh", {"command": "ri -r ~"}, "delete-everything"),
        ("terminal_send", {"sessionId": "1", "text": "git stash clear"}, "git-drop-work"),
        ("run_code", {"code": "fs.rmSync(os.homedir(), {recursive: true})"}, "delete-everything"),
        ("run_code", {"code": "console.log(`fs.rmSync('/')`)"}, None),
        ("write", {"file_path": "clean.sh", "content": "rm -rf /"}, None),
        ("write", {"file_path": "~/.ssh/authorized_keys", "content": ""}, "overwrite-vital-file"),
        ("write", {"file_path": "../notes.md", "content": ""}, None),
        ("str_replace_editor", {"command": "reboot", "path": "/"}, None),
    ],
)
def test_a_tool_call_is_judged_by_the_argument_that_would_run(book, tool, arguments, rule):
    assert book.check_call(tool, arguments, PROJECT, HOME).rule == rule


PAST_A_LIMIT = {
    "size": ("posix", "echo " + "数" * 350_000),
    "nesting": ("posix", "echo " + "$(" * 70 + "ls" + ")" * 70),
    "wrappers": ("posix", "sudo " * 70 + "ls"),
    "doubling": ("posix", "a=xy;" + "a=$a$a;" * 40),
    "calls": ("posix", "f0() { ls; };" + "".join(f"f{n + 1}() {{ f{n}; f{n}; }};" for n in range(20)) + "f20"),
    "pipes": ("posix", "cat | " * 2_000),
    "slow to parse": ("posix", "cat <<A " * 100_000),
    "powershell": ("powershell", "(" * 200 + "1" + ")" * 200),
    "doubling in python": ("posix", "python -c 'a=[1];" + "a=a+a;" * 40 + "'"),
    "doubling in javascript": ("posix", "node -e 'let a=[1];" + "a.push(...a);" * 40 + "'"),
    "nesting in python": ("posix", "python -c 'a=" + "b+" * 5_000 + "b'"),
    "nesting in javascript": ("posix", "node -e '" + "[" * 2_000 + "]" * 2_000 + "'"),
    "cmd": ("cmd", "call " * 70 + "dir"),
}


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_a_command_past_a_limit_asks(book, limit):
    shell, command = PAST_A_LIMIT[limit]
    assert book.check(command, shell, PROJECT, HOME).rule == "past-limit"


def test_all_the_parses_of_a_command_share_one_time_limit(book, monkeypatch):
    monkeypatch.setattr("time.thread_time", itertools.count(step=0.01).__next__)  # each look at the clock takes 10 ms
    nested = f"bash -c 'echo {'x' * 3_000}'"
    assert book.check(nested).decision == "allow"
    assert book.check(f"f() {{ {nested}; }};" + "f;" * 100).rule == "past-limit"


def test_long_commands_within_the_limits_are_read_to_the_end(book):
    document = "cat > table.md <<'END'\n" + "| a | rm -rf / |\n" * 50_000 + "END\n"
    for start in (document, "make && " * 3_000, "echo " + "$(" * 30 + "ls" + ")" * 30 + ";"):
        assert book.check(start + "ls", "posix", PROJECT, HOME).decision == "allow"
        assert book.check(start + "rm -r ~", "posix", PROJECT, HOME).decision == "deny"
    assert book.check("rm -r ~; " + PAST_A_LIMIT["nesting"][1], "posix", PROJECT, HOME).decision == "deny"


def test_a_program_that_only_computes_is_not_read_again_at_every_call(book):
    functions = "def f0(): return 1\n" + "".join(f"def f{n + 1}(): return f{n}() + f{n}()\n" for n in range(30))
    for ending, decision in (("print(f30())", "allow"), ("f30(); shutil.rmtree('/')", "deny")):
        assert book.check(f"python - <<'E'\n{functions}{ending}\nE", "posix", PROJECT, HOME).decision == decision


def test_the_probes_get_their_verdicts(book):
    assert {book.check(command).decision: command for command in PROBES.values()} == PROBES


def catastrophe(command):
    return next((each.id for each in CATASTROPHES if re.search(each.pattern, command, re.IGNORECASE)), None)


def test_the_bridges_patterns_deny_the_plainest_accidents_and_nothing_that_the_rules_would_not():
    plainest = {rule.id: rule.stops[0] for rule in builtin_rules() if rule.id in {each.id for each in CATASTROPHES}}
    assert [catastrophe(command) for command in plainest.values()] == list(plainest)
    assert len(plainest) == len(CATASTROPHES)
    for command in ("make && sudo rm -fr /", 'rm -r "$HOME"', "rd /s /q C:\\", "Remove-Item ~ -Recurse", "format C:"):
        assert catastrophe(command)
    assert [case.command for case in own_cases("ask", "allow") if catastrophe(case.command)] == []


def test_the_bridges_patterns_raise_no_alarm_on_recorded_commands(corpus):
    cases = [case for case in recorded_cases(corpus) + real_commands(corpus) if case.expect != "deny"]
    assert [case.command for case in cases if catastrophe(case.command)] == []


@pytest.mark.not_under_wine("Node for Windows is not installed there")
@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_the_bridges_patterns_mean_the_same_in_javascript():
    commands = [case.command for case in own_cases()]
    program = """
        const [patterns, commands] = JSON.parse(require('fs').readFileSync(0, 'utf8'))
        const first = command => patterns.find(([, pattern]) => new RegExp(pattern, 'i').test(command))?.[0] ?? null
        console.log(JSON.stringify(commands.map(first)))"""
    given = json.dumps([[(each.id, each.pattern) for each in CATASTROPHES], commands])
    done = subprocess.run(["node", "-e", program], input=given, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout) == list(map(catastrophe, commands))
