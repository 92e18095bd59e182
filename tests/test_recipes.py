"""The examples of `docs/architecture.md` still work."""

import textwrap

import pytest

from dshw.base.settings import Config
from dshw.guard.rules import load_rulebook
from dshw.harness.tools import table
from dshw.harness.tools.tool import ToolCall
from dshw_tui.layout import Desk
from tests.support.guarding import write_rules
from tests.support.manual import blocks
from tests.support.screen import running

pytestmark = pytest.mark.anyio

PAGE = "docs/architecture.md"


def example(name):
    (code,) = [code for code in blocks(PAGE, "python") if name in code]
    exec(code, made := {"__name__": __name__})
    return made[name]


async def test_a_pane(demo, monkeypatch):
    add, pane = Desk.add, example("FailuresPane")
    pane.KEY_SCOPES = ()  # the class outlives this test, and the table of keys does not have its scope
    monkeypatch.setattr(Desk, "add", lambda desk, panes, *rest: add(desk, [*panes, pane()], *rest))
    async with running(demo, (80, 24)) as screen:
        await screen.settled()
        await screen.press("1", "shift+tab")
        await screen.sees("─ 7 Failures", "Read the roof sensor")


async def test_an_agent_tool(home, tmp_path, monkeypatch):
    monkeypatch.setattr(table, "TOOLSETS", [example("TOOLSET")])
    (tmp_path / "notes.txt").write_text("abc")
    call = ToolCall(home, Config(), workspace=tmp_path)
    assert await table.ToolTable(Config()).run("file_size", {"path": "notes.txt"}, call) == {"bytes": 3}


def test_a_guard_rule():
    (rule,) = blocks(PAGE, "yaml")
    write_rules("rules:\n" + textwrap.indent(rule, "  "))
    verdict = load_rulebook().check("sudo mamba env remove -n lab", "posix", "/home/dev/project", "/home/dev")
    assert (verdict.decision, verdict.rule) == ("ask", "remove-environment")
