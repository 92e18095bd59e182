"""The examples of `docs/architecture.md` still work."""

import textwrap

import pytest

from dshw.extension.tools import ToolCall
from dshw.guard.rules import load_rulebook
from dshw.harness import tool_table
from dshw.settings import Config
from dshw_tui.ui.layout import PaneLayout
from tests.support.guarding import write_rules
from tests.support.manual import blocks
from tests.support.screen import running

pytestmark = pytest.mark.anyio

PAGE = "docs/dev/architecture.md"


def example(name):
    (code,) = [code for code in blocks(PAGE, "python") if name in code]
    exec(code, made := {"__name__": __name__})
    return made[name]


async def test_a_pane(demo, monkeypatch):
    add, pane = PaneLayout.add, example("FailuresPane")
    pane.KEY_SCOPES = ()  # the class outlives this test, and the table of keys does not have its scope
    monkeypatch.setattr(PaneLayout, "add", lambda desk, panes, *rest: add(desk, [*panes, pane()], *rest))
    async with running(demo, (80, 24)) as screen:
        await screen.settled()
        await screen.press("1", "shift+tab")
        await screen.sees("─ 7 Failures", "Read the roof sensor")


async def test_an_agent_tool(home, tmp_path, monkeypatch):
    monkeypatch.setattr(tool_table, "TOOLSETS", [example("TOOLSET")])
    (tmp_path / "notes.txt").write_text("abc")
    call = ToolCall(home, Config(), workspace=tmp_path)
    assert await tool_table.ToolTable(Config()).run("file_size", {"path": "notes.txt"}, call) == {"bytes": 3}


def test_a_guard_rule():
    (rule,) = blocks(PAGE, "yaml")
    write_rules("rules:\n" + textwrap.indent(rule, "  "))
    verdict = load_rulebook().check("sudo mamba env remove -n lab", "posix", "/home/dev/project", "/home/dev")
    assert (verdict.decision, verdict.rule) == ("ask", "remove-environment")
