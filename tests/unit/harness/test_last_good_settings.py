"""A slip in `config.yaml` lifts nothing, also for a worker that starts on it."""

import msgspec
import pytest

from dshw.base.paths import data_dir
from dshw.guard.doctor import guard_problems
from dshw.guard.fallback.policy import remember_policy
from dshw.guard.rules import rules_path
from dshw.harness.live_config import LiveConfig
from dshw.settings import Capture, Config
from dshw.settings.loading import config_path, load_config
from tests.support.doctor import attached_context

STRICT = """\
guard:
  model: {via: local}
  safety: {enabled: true, on_error: deny, rules: [{id: production, question: Is it live, action: deny}]}
budget: {day: 5, stop: true}
prices: [{model: house, input: 0.5, output: 2, since: 2026-01-31}]
redaction: {patterns: ['corp-\\d+']}
tools: {override: {dshw_scaffold: {enabled: false}}}
judge: {models: [{base_url: "http://127.0.0.1:1", model: 模型, extra: {top_k: 1}}]}
steering: {mode: smart}
keys: {zoom: [Z, 1]}
"""
SLIP = "langauge: en\n"
CLASH = b'{"tools": {"override": {"dshw_scaffold": {"name": "dshw_profile"}}}}'


def test_a_worker_that_starts_on_a_slip_keeps_the_safety_check_the_budget_and_all_else(write_config):
    write_config(STRICT)
    good = LiveConfig().config
    write_config(STRICT + SLIP)
    for _ in range(2):
        restarted = LiveConfig()
        assert restarted.config == msgspec.structs.replace(good, capture=Capture(enabled=False))
        assert "dshw_scaffold" not in restarted.tools.tools
        assert "guard.safety" in [trigger.rule for trigger in remember_policy(restarted.config.guard).triggers]


def test_settings_that_were_deleted_do_not_come_back(write_config):
    write_config(STRICT)
    LiveConfig()
    config_path().unlink()
    LiveConfig()
    write_config(SLIP)
    assert LiveConfig().config.budget == Config().budget


def test_the_user_is_told_what_really_applies(write_config):
    write_config(SLIP)
    (with_none,) = LiveConfig().warnings
    write_config(STRICT)
    running = LiveConfig()
    assert running.warnings == []
    write_config(STRICT + SLIP)
    running.refresh()
    assert running.warnings[0].endswith("'language'? The last good settings apply.")
    assert LiveConfig().warnings[0].endswith("The last good settings apply, but nothing is captured.")
    assert with_none.endswith("The guard's rules apply, but none of your other settings, and nothing is captured.")


@pytest.mark.parametrize("damage", [b"", b"[", b'{"of_a_later_release": 1}', CLASH])
def test_a_copy_that_cannot_be_used_leaves_the_guards_stance(write_config, damage):
    write_config("guard: {on_error: deny}")
    remember_policy(load_config().guard)
    (data_dir() / "last-config.json").write_bytes(damage)
    write_config(SLIP)
    assert LiveConfig().config.guard.on_error == "deny"


def test_a_slip_in_the_settings_does_not_hide_one_in_the_rules(write_config, tmp_path):
    write_config(SLIP)
    rules_path().write_text("rules: [")
    (found,) = guard_problems(attached_context(tmp_path))
    assert "guard-rules.yaml" in found.message


def test_a_parsers_message_is_ended_before_the_next_sentence(write_config):
    write_config("guard: [")
    rules_path().write_text("rules: [")
    settings = LiveConfig()
    warnings = remember_policy(settings.config.guard, settings.warnings).warnings
    assert ["'<stream end>'. The " in warning for warning in warnings] == [True, True]
