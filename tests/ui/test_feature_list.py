"""The list of features agrees with their folders, and costs a command nothing."""

import json
import subprocess
import sys
from pathlib import Path

import click
import pytest

import dshw_tui
from dshw_tui.cli import root
from dshw_tui.features import FEATURES
from dshw_tui.keys import ACTIONS

PACKAGE = Path(dshw_tui.__file__).parent
COMMANDS = [command for feature in FEATURES for command in feature.commands]


def run_python(script):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8")


def modules_loaded_by(script):
    done = run_python(f"import atexit, json, sys\natexit.register(lambda: print(json.dumps([*sys.modules])))\n{script}")
    assert done.returncode == 0, done.stderr
    return set(json.loads(done.stdout.splitlines()[-1]))


@pytest.mark.parametrize("listed", COMMANDS, ids=lambda command: command.name)
def test_a_summary_is_the_first_line_of_its_commands_help(listed):
    command = root.get_command(click.Context(root), listed.name)
    assert (command.name, command.help.splitlines()[0]) == (listed.name, listed.summary)


def test_no_folder_or_command_is_listed_twice():
    assert len({feature.folder for feature in FEATURES}) == len(FEATURES)
    assert len({command.name for command in COMMANDS}) == len(COMMANDS)


@pytest.mark.parametrize("role", ["pane", "actions", "watch"])
def test_every_folder_with_such_a_file_is_listed(role):
    found = {path.parent.name for path in PACKAGE.glob(f"*/{role}.py")} - {"ui"}
    assert {feature.folder for feature in FEATURES if getattr(feature, role)} == found


def test_the_panes_are_numbered_from_one_and_each_has_its_digit():
    numbers = sorted(getattr(feature.load("pane"), feature.pane).NUMBER for feature in FEATURES if feature.pane)
    assert numbers == list(range(1, len(numbers) + 1))
    assert [action.verb for action in ACTIONS if action.verb.startswith("pane_")] == [f"pane_{n}" for n in numbers]


def test_the_root_help_loads_no_command():
    loaded = modules_loaded_by("from dshw_tui.cli import main; main(['--help'])")
    modules = {f"dshw_tui.{feature.folder}.{command.module}" for feature in FEATURES for command in feature.commands}
    assert "dshw_tui.features" in loaded
    assert loaded & modules == set()


def test_the_app_loads_no_screen_and_no_pane_but_the_picker():
    loaded = modules_loaded_by("import dshw_tui.app")
    modules = {f"dshw_tui.{feature.folder}.{role}" for feature in FEATURES for role in ("pane", "screen", "watch")}
    assert loaded & modules == {"dshw_tui.sessions.pane"}


def test_the_key_table_does_not_load_textual():
    assert "textual" not in modules_loaded_by("import dshw_tui.keys")


@pytest.mark.parametrize(("verbs", "clash"), [({"failures": ("q",)}, "quit"), ({"open": ("E",)}, "open")])
def test_a_feature_cannot_take_a_key_or_a_verb_that_is_in_use(verbs, clash):
    done = run_python(f"from dshw_tui.findings import actions; actions.VERBS = {verbs}; import dshw_tui.keys")
    assert done.returncode == 1
    assert f"clashes with {clash}" in done.stderr
