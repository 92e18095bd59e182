"""The commands on Windows."""

import json
import locale
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from dshw.base.long_paths import reachable
from dshw.launcher.locate import harness_command
from dshw.sessions.dsh.layout import folder_for
from dshw_tui.console.external import editor_command, pager_command
from dshw_tui.demo.writer import Call, SessionWriter
from tests.support.logs import NOW_MS
from tests.support.platforms import WINE

TITLE = "表格与功能"  # read as code page 936, its last byte in UTF-8 would swallow the quote after it
DEEP = "C:\\项目\\" + "客户关系管理系统" * 6


ONE = SessionWriter("one", None, NOW_MS).id


def saved(home, name="one", cwd="C:\\work"):
    log = SessionWriter(name, cwd, NOW_MS)
    log.title(TITLE)
    log.turn(TITLE)
    log.step("", Call("pwsh", {"command": "dir"}, "notes.txt"))
    log.step("好了。")
    return log.save(home)


def test_json_is_the_same_in_any_code_page(piped):
    saved(piped.home)
    for command in (["sessions"], ["transcript", ONE], ["search", "表格"], ["export", ONE, "--format", "json"]):
        printed = piped.text(*command, "--json")
        assert printed.isascii()
        assert TITLE in json.dumps(json.loads(printed), ensure_ascii=False)


def test_piped_text_keeps_its_marks_apart(piped, demo):
    piped.home = demo
    listed = piped.text("sessions")
    assert " + Fix the overdue fine" in listed
    assert re.search(r" x .* failed", listed)


def test_the_tier_has_a_chinese_user_where_it_can_choose():
    assert not WINE or (locale.getencoding(), "张 三" in tempfile.gettempdir()) == ("cp936", True)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_help_and_errors_are_in_the_code_page(piped, write_config, language):
    write_config(f"language: {language}")
    assert "sessions" in piped.text("--help")
    assert piped.json("trace", "没有", code=1)["error"]["message"].endswith("'没有'.")


def test_stdin_may_be_in_the_code_page_or_in_utf8(piped):
    word = "资料" if locale.getencoding() == "cp936" else "données"
    line = json.dumps({"command": f"Remove-Item -Recurse -Force ~\\{word}"}, ensure_ascii=False) + "\r\n"
    answers = piped.text("guard", "check", "--jsonl", input=line.encode(locale.getencoding()) + line.encode())
    first, second = map(json.loads, answers.splitlines())
    assert first == second
    assert word in json.dumps(first, ensure_ascii=False)


def test_guard_check_reads_powershell_and_expands_nothing(piped):
    Path("a.txt").touch()
    for command in ("*", "ri -r -fo C:\\Users"):
        assert piped.json("guard", "check", command) == piped.json("guard", "check", "--shell", "powershell", command)
    assert piped.json("guard", "check", command)["decision"] != "allow"


def test_wildcards_are_expanded_in_the_names_of_files(piped, write_config):
    write_config("judge: {models: [{model: any, base_url: 'http://127.0.0.1:9'}]}")
    (notes := Path("notes [1]")).mkdir()
    for name in ("一.md", "二.md", "三.md", "other.txt"):
        (notes / name).write_bytes(name.encode())
    planned = piped.json("judge", "select", "notes [1]\\*.md", "--task", "Count.", "--dry-run")
    assert planned == piped.json("judge", "select", *sorted(notes.glob("*.md")), "--task", "Count.", "--dry-run")
    missing = piped.json("judge", "select", "*.no", "*.none", "--task", "Count.", "--dry-run", code=1)
    assert "*.no" in missing["error"]["message"]


def test_a_filter_takes_a_relative_folder(piped):
    saved(piped.home, cwd=str(Path("项目").resolve() / "src"))
    saved(piped.home, "two")
    assert [session["id"] for session in piped.json("sessions", "cwd:.\\项目")] == [ONE]


def test_a_session_past_the_path_limit_is_like_any_other(piped):
    log = saved(piped.home, cwd=DEEP)
    plain = piped.home / "sessions" / folder_for(DEEP, ONE) / log.name
    opening = subprocess.run([sys.executable, "-c", "import sys; open(sys.argv[1])", plain], capture_output=True)
    assert b"too long" in opening.stderr
    (session,) = piped.json("sessions")
    assert (session["status"], session["cwd"], session["problems"]) == ("done", DEEP, [])
    for name in (ONE, plain, plain.parent):
        assert piped.json("trace", name)["session"]["log"] == session["log"]
    assert piped.json("search", "notes.txt")
    assert piped.json("resume", ONE)["commands"][0]["env"] == {"DSH_HOME": str(piped.home)}
    piped.json("export", ONE, "-o", "one.zip")
    assert piped.json("transcript", "one.zip") == piped.json("transcript", ONE)


def test_a_stray_past_the_path_limit_is_set_aside(piped):
    log = saved(piped.home, cwd=DEEP)
    (log.parents[1] / "old.jsonl").write_bytes(b"{}\n")
    piped.text("repair", "--all", "--yes")
    (moved,) = Path("\\\\?\\" + str(piped.home), "set-aside").rglob("old.jsonl")
    assert (moved.parent.name, log.exists()) == (log.parents[1].name, True)


def test_a_share_is_reached_too():
    assert reachable(f"\\\\server\\share\\{'a' * 200}") == f"\\\\?\\UNC\\server\\share\\{'a' * 200}"
    assert reachable("\\\\?\\UNC\\server\\share\\a") == "\\\\server\\share\\a"


def test_the_inventory_runs_nothing_from_the_current_folder(piped):
    for name in ("powershell", "pwsh", "git", "nvidia-smi"):
        Path(f"{name}.bat").write_bytes(b'@echo ran > "%~dp0ran.txt"\r\n')
    piped.json("cap", "scan")
    assert not Path("ran.txt").exists()
    assert "The harness runs commands in PowerShell" in piped.text("cap", "find", "Shell", "--json")


def test_the_editor_keeps_its_backslashes_and_there_is_a_pager(monkeypatch):
    notepad = str(Path(os.environ["SYSTEMROOT"], "notepad.exe"))
    monkeypatch.setenv("EDITOR", f"{notepad} /a")
    assert editor_command() == [notepad, "/a"]
    Path("more.com").touch()  # Wine has none
    monkeypatch.setenv("PATH", str(Path.cwd()))
    assert pager_command() == [str(Path("more.com").absolute())]


def test_the_harness_may_be_named_as_npm_installs_it(monkeypatch):
    (shim := Path("dsh.cmd").absolute()).touch()
    monkeypatch.setenv("PATH", str(shim.parent))
    assert harness_command("dsh") == [str(shim)]


def test_the_demo_leaves_nothing_behind(tmp_path):
    (temporary := tmp_path / "temp").mkdir()
    command = [sys.executable, "-m", "dshw_tui", "--demo", "sessions", "is:waiting", "--json"]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"TEMP": str(temporary), "TMP": str(temporary)}
    )
    assert (len(json.loads(done.stdout)), list(temporary.iterdir())) == (1, [])
