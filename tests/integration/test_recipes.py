"""Follows each recipe of `docs/dev/recipes.md` on a copy of the source, and then tries what it added."""

import json
import os
import re
import shutil
import subprocess
import sys
from textwrap import dedent

import pytest

from tests.support.cli import dshw_json
from tests.support.logs import framed, put, simple
from tests.support.manual import FENCED, ROOT, read

RECIPES = dict(section.split("\n", 1) for section in read("docs/dev/recipes.md").split("\n## ")[1:])


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Return a function that applies a recipe to a copy of the source. Child processes import that copy."""
    copy = tmp_path / "copy"
    for folder in ("core", "tui"):
        shutil.copytree(ROOT / folder, copy / folder)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, [copy / "core", copy / "tui", ROOT])))

    def apply(heading):
        recipe = RECIPES[heading]
        for block in FENCED.finditer(recipe):
            path = copy / re.findall(r"`([\w./]+)`:\n", recipe[: block.start()])[-1]
            language, code = block.groups()
            (apply_diff if language == "diff" else add_code)(path, code)

    return apply


def add_code(path, code):
    if not path.parent.exists():
        path.parent.mkdir()
        (path.parent / "__init__.py").touch()
    with path.open("a", encoding="utf-8") as file:
        file.write(f"\n{code}")


def apply_diff(path, diff):
    """Apply hunks that are separated by blank lines. Each must fit in exactly one place."""
    text = path.read_text("utf-8")
    for hunk in diff.split("\n\n"):
        before = "".join(f"{line[1:]}\n" for line in hunk.splitlines() if not line.startswith("+"))
        after = "".join(f"{line[1:]}\n" for line in hunk.splitlines() if not line.startswith("-"))
        assert text.count(before) == 1, f"{path.name} no longer has {before!r}"
        text = text.replace(before, after)
    path.write_text(text, "utf-8")


def run_python(script, *args):
    """Run a script in a new process, since the lists of features are read at import. Return what it prints."""
    command = [sys.executable, "-c", dedent(script), *map(str, args)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_kind_of_finding(follow, demo):
    follow("Add a kind of finding")
    findings = dshw_json("--home", demo, "explain", "ec6a")["findings"]
    added = [(each["message"], each["step"]) for each in findings if each["kind"] == "long_turn"]
    assert added == [("Turn 1 took over 8 steps.", 9)]
    script = """
        import asyncio, sys
        from pathlib import Path
        from tests.support.screen import running

        async def main(home):
            async with running(Path(home), (160, 45)) as screen:
                await screen.press("1", "/", *"roof", "enter")
                await screen.sees("long turn")

        asyncio.run(main(*sys.argv[1:]))
    """
    run_python(script, demo)


def test_an_agent_tool(follow, home, tmp_path):
    follow("Add an agent tool")
    (tmp_path / "notes.txt").write_text("abc")
    script = """
        import asyncio, json, sys
        from pathlib import Path
        from dshw.extension.tools import ToolContext
        from dshw.harness.tool_table import ToolTable
        from dshw.settings import Config

        call = ToolContext(Path(sys.argv[1]), Config(), workspace=Path(sys.argv[2]))
        print(json.dumps(asyncio.run(ToolTable(Config()).run("file_size", {"path": "notes.txt"}, call))))
    """
    assert json.loads(run_python(script, home, tmp_path)) == {"bytes": 3}


@pytest.mark.parametrize(("heading", "key"), [("Add a screen", "E"), ("Add a pane", "7")])
def test_a_screen_or_a_pane(follow, demo, heading, key):
    follow(heading)
    script = """
        import asyncio, sys
        from pathlib import Path
        from tests.support.screen import running

        async def main(home, key):
            async with running(Path(home), (80, 24)) as screen:
                await screen.settled()
                await screen.press(key)
                await screen.sees("Failures", "Read the roof sensor", "R reload")
                await screen.press("R", "?")
                await screen.sees("Help: Failures", "List again")

        asyncio.run(main(*sys.argv[1:]))
    """
    run_python(script, demo, key)


def test_a_guard_rule(follow):
    follow("Add a guard rule")
    verdict = dshw_json("guard", "check", "sudo mamba env remove -n lab")
    assert (verdict["decision"], verdict["rule"]) == ("ask", "remove-environment")


def test_a_log_format(follow, home):
    follow("Add a log format")
    log = simple()
    log.add_event("session/renamed", {"newTitle": "A new name"}, log.records[-1]["time"])
    log.records[0]["version"] = 5
    put(home, log, framed(log.records), name="session.v5.jsonl.zstd")
    (session,) = dshw_json("--home", home, "sessions")
    assert (session["format"], session["title"], session["problems"]) == (5, "A new name", [])
