"""When the rules are loaded and saved, and which tools the bridge is told to ask about."""

import re
from unittest import mock

from dshw.base.paths import data_dir
from dshw.extension.hooks import tool_pattern
from dshw.guard.hooks import LiveGuard
from dshw.guard.rules import last_good
from dshw.settings import Config
from tests.support.cli import dshw_json
from tests.support.guarding import write_rules


def test_checking_a_command_writes_nothing():
    write_rules()
    assert dshw_json("guard", "check", "touch fine")["decision"] == "allow"
    assert [path.name for path in data_dir().iterdir()] == ["guard-rules.yaml"]


def test_the_hook_and_the_fallback_share_one_load_and_one_pattern(home):
    write_rules("rules: [{id: db, decision: deny, tools: ['db_[dr]?op'], reason: A test rule.}]")
    guard = LiveGuard(home)
    with mock.patch.object(last_good, "load_rulebook", wraps=last_good.load_rulebook) as load:
        hook = list(guard.hooks(Config()))[-1]
        pattern = guard.bridge_settings([])["policy"].tools
    guard.close()
    assert load.call_count == 1
    assert pattern == tool_pattern(hook.tools)
    assert [bool(re.match(pattern, tool)) for tool in ("db_drop", "grep")] == [True, False]
