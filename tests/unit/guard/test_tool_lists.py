"""A tool or a route that the settings name takes effect where its meaning is plain, and is named where it is not."""

import re
from contextlib import closing

import pytest

from dshw.extension.hooks import AfterTool, BeforeTool
from dshw.guard.doctor import guard_problems
from dshw.guard.fallback.policy import remember_policy
from dshw.guard.hooks import LiveGuard
from dshw.harness.tool_overrides import misspelt_overrides
from dshw.settings.loading import load_config
from dshw.steering.stream.routes import routes_pattern
from tests.support.doctor import attached_context


def test_another_agents_name_for_a_tool_reaches_the_features_and_the_fallback(write_config, tmp_path):
    write_config(
        "guard: {model: {via: local}, shaper: {enabled: true, tools: [Shell]},"
        " safety: {enabled: true, on_error: deny, tools: [WebFetch]}}"
    )
    config = load_config()
    with closing(LiveGuard(tmp_path)) as guard:
        watched = {hook.event: hook.tools for hook in guard.hooks(config)}
    assert "web_fetch" in watched[BeforeTool]
    assert {"bash", "pwsh"} <= set(watched[AfterTool])
    assert re.match(remember_policy(config.guard).triggers[-1].tools, "web_fetch")


@pytest.mark.parametrize("key", ["safety.tools", "shaper.tools", "pruner.keep", "loops.exclude"])
def test_a_misspelt_tool_is_named_and_a_plugins_is_not(write_config, tmp_path, key):
    write_config("guard: {{{}: {{{}: [bahs, deploy_to_moon, 'mcp__*', Bash]}}}}".format(*key.split(".")))
    (found,) = guard_problems(attached_context(tmp_path))
    assert found.message == f"guard.{key}: The harness has no tool 'bahs'. Did you mean 'bash'?"


def test_a_misspelt_override_is_named_and_one_for_a_feature_that_is_off_is_not(write_config):
    write_config("tools: {override: {dshw_debuger: {enabled: false}, dshw_profile: {name: p}, koboldcpp_run: {}}}")
    (found,) = misspelt_overrides(load_config())
    assert "'dshw_debuger'. Did you mean 'dshw_debugger'?" in found.message


@pytest.mark.parametrize(
    ("written", "matches"),
    [("deepseek/*", True), ("DeepSeek-Official/DeepSeek-Flash", True), ("deep/*", False), ("deepseek/other", False)],
)
def test_a_route_is_read_as_a_provider_is_elsewhere(written, matches):
    assert bool(routes_pattern([written]).match("deepseek-official/deepseek-flash")) == matches
