"""No program is found or run from the current folder, or through a relative entry of PATH."""

import os
import subprocess
from pathlib import Path

import pytest

import dshw
from dshw.base import programs
from dshw.base.programs import find_program, restrict_search_path
from dshw.capabilities.probes import programs as inventory
from dshw.capabilities.probes.probe import output_of
from dshw_tui.console import external
from tests.support import cli

posix = pytest.mark.not_on_windows("the planted programs are shell scripts")
RELATIVE = ["", ".", "bin", "./bin"]


def plant(path):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f'#!/bin/sh\necho ran > "{Path.cwd()}/ran"\necho 1.0\n')
    path.chmod(0o755)
    return str(path)


@pytest.fixture
def planted(tmp_path, monkeypatch):
    """The current folder and its `bin` have programs of these names. Gives an empty folder that is properly on PATH."""
    for name in ("git", "less", "vim", "powershell.bat"):
        plant(Path.cwd() / name), plant(Path.cwd() / "bin" / name)
    monkeypatch.setenv("PATH", os.pathsep.join([*RELATIVE, str(tmp_path / "installed")]))
    return tmp_path / "installed"


@posix
def test_only_absolute_entries_are_searched(planted):
    assert [find_program(name) for name in ("git", "./git", "bin/git", "", ".")] == [None] * 5
    assert (output_of("git", "--version"), list(inventory.sources({}, everyday=True))) == ("", [])
    assert not Path("ran").exists()
    real = plant(planted / "git")
    assert find_program("git") == find_program(real) == find_program(Path(real)) == real


def test_windows_adds_suffixes_and_does_not_begin_in_the_current_folder(planted, monkeypatch):
    monkeypatch.setattr(programs, "_WINDOWS", True)
    monkeypatch.setenv("PATHEXT", ".EXE;.BAT;")
    monkeypatch.setenv("PATH", os.pathsep.join([*RELATIVE, f'"{planted}"']))
    assert find_program("powershell") is None
    plant(planted / "powershell"), plant(planted / "powershell.bat")
    real = plant(planted / "powershell.exe")
    assert find_program("powershell") == find_program("powershell.exe") == find_program(planted / "powershell") == real


@posix
@pytest.mark.parametrize("path", [None, ".", ""])
def test_libraries_and_children_are_held_to_the_same_rule(planted, monkeypatch, path):
    if path is not None:
        monkeypatch.setenv("PATH", path)
    restrict_search_path()
    with pytest.raises((FileNotFoundError, NotADirectoryError)):
        subprocess.run(["git"], check=False)


@posix
def test_the_editor_and_the_pager_are_not_taken_from_the_current_folder(planted):
    assert "There is no program" in cli.dshw("config", "edit").stderr
    with pytest.raises(dshw.DshwError, match="There is no program less"):
        external.pager_command()
    assert not Path("ran").exists()


@posix
def test_an_editors_path_keeps_its_spaces_and_on_windows_its_backslashes(tmp_path, monkeypatch):
    monkeypatch.setenv("EDITOR", editor := plant(tmp_path / "Program Files" / "edit"))
    assert external.editor_command() == [editor]
    monkeypatch.setattr(external, "_WINDOWS", True)
    monkeypatch.setenv("EDITOR", rf'"{editor}" -u C:\me\rc')
    assert external.editor_command() == [editor, "-u", r"C:\me\rc"]
