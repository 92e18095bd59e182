"""The calls that the skill `debug-a-run` shows work, and answer with the fields that it tells the agent to read."""

import json
import re
from pathlib import Path

import pytest

from dshw.extension.tools import ToolContext
from dshw.harness.tool_table import ToolTable
from dshw.settings.loading import load_config
from dshw_tui.demo import stories
from dshw_tui.demo.stores import fill_stores
from tests.support.logs import NOW_MS
from tests.support.manual import quoted

pytestmark = pytest.mark.anyio

FIELDS = {"exit_code", "gist", "cost_usd", "cause", "changes", "pause_ms", "cursor", "open", "captured_calls"}


async def test_every_call_that_it_shows_works(demo):
    fill_stores(demo, NOW_MS)
    config, session = load_config(), stories.fix_a_test(NOW_MS).id
    table, context = ToolTable(config), ToolContext(demo, config, Path(stories.LIBRARY))

    async def ask(**arguments):
        return await table.run("dshw_debugger", arguments | {"session": session}, context)

    first, second, *_ = (call["id"] for call in (await ask(op="browse"))["calls"])
    ours = {41: first, 42: second}
    shown = quoted("skills/debug-a-run/SKILL.md")
    samples = [json.loads(text) for text in shown if text.startswith("{")]
    answers = [await ask(**{name: ours.get(value, value) for name, value in each.items()}) for each in samples]

    assert len(answers) > 10
    assert FIELDS - set(shown) == set()
    assert FIELDS - set(re.findall(r'"(\w+)":', json.dumps([*answers, await ask(op="summary")]))) == set()
