"""Which home is used when none is named."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import dshw
from dshw.base.errors import DshwError
from dshw.base.paths import choice_file, harness_home
from dshw.sessions.homes import is_undecided
from dshw_tui.cli import root
from dshw_tui.console.common import Invocation
from tests.support.homes import command_home, desktop_home


def homes(*options):
    done = CliRunner().invoke(root, ["homes", *map(str, options), "--json"], catch_exceptions=False)
    return [(home["kept_by"], home["sessions"], home["default"]) for home in json.loads(done.stdout)]


def test_with_no_home_it_is_where_the_command_will_make_one():
    assert (harness_home(), homes()) == (Path.home() / ".dsh", [])


def test_the_desktop_apps_home_is_found():
    (Path.home() / ".dsh" / "skills").mkdir(parents=True)  # no harness has run there
    desktop_home("one")
    assert ([session.title for session in dshw.Home().sessions()], is_undecided()) == (["Title of one"], False)


def test_of_several_the_commands_is_used_until_another_is_chosen(tmp_path):
    first, second = command_home("one"), desktop_home("two", "three")
    assert (homes(), is_undecided()) == ([("command", 1, True), ("desktop", 2, False)], True)
    assert homes("--use", "desktop") == [("command", 1, False), ("desktop", 2, True)]
    assert (harness_home(), harness_home(first), is_undecided()) == (second, first, False)
    (other := tmp_path / "另一个 home").mkdir()
    assert (homes("--use", other)[2], harness_home()) == ((None, 0, True), other)
    homes("--forget")
    assert (harness_home(), is_undecided()) == (first, True)


def test_the_variable_comes_first_unless_it_is_blank(home, monkeypatch):
    desktop = desktop_home()
    homes("--use", "desktop")
    monkeypatch.setenv("DSH_HOME", str(home))
    assert (harness_home(), homes()) == (home, [("desktop", 0, False), (None, 0, True)])
    monkeypatch.setenv("DSH_HOME", "  ")
    assert harness_home() == desktop


def test_a_chosen_home_that_has_gone_is_not_replaced_in_silence(home):
    command_home("one")
    homes("--use", home)
    shutil.rmtree(home)
    assert homes() == [("command", 1, False), (None, None, True)]
    for attempt in (dshw.Home().sessions, lambda: homes("--use", home)):
        with pytest.raises(DshwError) as raised:
            attempt()
        assert raised.value.code == "no_home"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_choice_may_have_been_saved_by_notepad(home, encoding):
    choice_file().parent.mkdir()
    choice_file().write_bytes(f"{home}\r\n".encode(encoding))
    assert harness_home() == home


@pytest.mark.not_on_windows("a symbolic link needs a privilege")
def test_a_link_to_the_other_home_is_no_second_home():
    (Path.home() / ".dsh").symlink_to(desktop_home("one"))
    assert (homes(), is_undecided()) == ([("command", 1, True)], False)


def test_a_command_tells_a_person_that_there_is_a_choice(capsys, monkeypatch):
    first, _ = command_home(), desktop_home()
    assert (Invocation(None, False).home_path, capsys.readouterr().err) == (first, "")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    assert (Invocation(first, False).home_path, capsys.readouterr().err) == (first, "")
    assert Invocation(None, False).home_path == first
    assert "dshw homes" in capsys.readouterr().err
