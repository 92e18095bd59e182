"""The guard's hooks with the shipped defaults, fed as the bridge feeds them."""

import re
import sqlite3
from contextlib import closing, contextmanager

import msgspec
import pytest

from dshw.base.errors import DshwError
from dshw.extension.feature import Feature
from dshw.extension.hooks import BeforeTool, Hook, HookResult
from dshw.guard.fallback.policy import remember_policy, remembered_settings
from dshw.guard.rules import PROBES, Rulebook
from dshw.guard.stats import add_up
from dshw.harness import hook_table
from dshw.harness.hook_table import HookTable
from dshw.settings import Config
from dshw.settings.guard import Guard
from dshw.settings.loading import load_config
from tests.support.attached import until
from tests.support.guarding import (
    SKILLS,
    answering,
    decision_server,
    decisions,
    first_option,
    write_rules,
    write_skills,
)

pytestmark = pytest.mark.anyio

KEY = "sk-" + "a1B2" * 8
TASK = {"session": "s", "workspace": "/home/dev/project", "turn": 1, "prompt": "Fix the coupon test.", "prompt_id": "1"}
TOOLS = ["zoom", "bash", "figma", "jira", "read", "sql", "maps", "mail", "job_kill", "chess", "music"]


class Bridge:
    def __init__(self, home, server, settings):
        self.home, self.server, self.table, self.spilled, self.skills = home, server, HookTable(home), [], []
        self.table.configure(msgspec.convert({"guard": {"model": server.settings()} | settings}, Config))

    async def callback(self, method, params):
        if method == "skills":
            return self.skills
        self.spilled.append(params["text"])
        return {"locator": "/spill/bash.txt"}

    async def ask(self, seam, **facts):
        return await self.table.run(seam, TASK | facts, self.callback)

    async def before(self, command, **facts):
        return await self.ask("before_tool", tool="bash", arguments={"command": command}, **facts)

    async def after(self, command, output, **facts):
        facts = {"tool": "bash", "failed": False, "rewritable": True} | facts
        return await self.ask("after_tool", arguments={"command": command}, output=output, **facts)

    async def noticed(self, calls, **facts):
        """The numbers of the calls that got a notice."""
        return [at for at, call in enumerate(calls, 1) if (await self.after(*call, **facts)).notices]

    async def prompt(self, tools=TOOLS, **facts):
        described = [{"name": name, "description": f"About {name}.", "chars": 100} for name in tools]
        return await self.ask("prompt", **{"tools": described, "first": True} | facts)

    def recorded(self, feature):
        self.table.close()
        return [each for each in decisions(self.home) if each.feature == feature]


@pytest.fixture
def guarded(home):
    @contextmanager
    def start(answer=first_option, **settings):
        with decision_server(answer) as server, closing((bridge := Bridge(home, server, settings)).table):
            yield bridge

    return start


async def test_by_default_only_the_rules_are_on_and_no_model_is_asked(guarded):
    with guarded() as bridge:
        assert set(bridge.table.describe()) == {"before_tool", "asked", "fallback"}
        commands = ["rm -rf ~/*", f"git reset --hard {KEY}", "rm -rf build", "echo \ud83d"]  # classified, never run
        assert [(await bridge.before(each)).decision for each in commands] == ["deny", "ask", "allow", "allow"]
        assert (await bridge.ask("before_tool", tool="bash", arguments=["odd"])).decision == "allow"
        assert [each.subject for each in bridge.recorded("rules")[:3]] == [
            "rm -rf ~/*",
            "git reset --hard [REDACTED]",
            "",
        ]
        assert bridge.server.requests == []


async def test_one_switch_turns_everything_off(guarded):
    with guarded(enabled=False, safety={"enabled": True}, loops={"enabled": True}) as bridge:
        assert set(bridge.table.describe()) == {"asked", "fallback"}


def test_a_feature_that_needs_a_model_says_so(write_config):
    with pytest.raises(DshwError, match=r"guard: set guard\.model, which pruner cannot do without"):
        load_config(write_config("guard: {pruner: {enabled: true}, loops: {enabled: true}}"))


def test_the_pruners_limits_must_agree(write_config):
    with pytest.raises(DshwError, match=r"guard\.pruner: min_extra is 3, which is more than max_extra"):
        load_config(write_config("guard: {pruner: {max_extra: 0}}"))


def test_on_error_covers_the_tools_that_the_users_rules_name():
    assert not re.match(remember_policy(Guard()).tools, "grep")
    write_rules("rules: [{id: mine, decision: deny, reason: A test rule., tools: [grep], paths: [marker]}]")
    pattern = remember_policy(Guard()).tools
    assert [tool for tool in ("bash", "grep", "read") if re.match(pattern, tool)] == ["bash", "grep"]


def test_the_policy_is_remembered(tmp_path):
    assert remembered_settings() == Guard()
    for settings in (Guard(on_error="deny", unanswered="allow"), Guard(enabled=False)):
        remember_policy(settings)
        assert remembered_settings() == settings
    (tmp_path / "state" / "guard-policy.json").write_text('{"tools": null, "on_error": "maybe"}')
    assert remembered_settings() == Guard()


async def test_the_record_of_a_long_call_shows_the_part_that_was_stopped(guarded):
    preamble = "echo preparing; " * 20
    with guarded() as bridge:
        await bridge.before(preamble + PROBES["deny"])
        await bridge.before(f"{preamble}TOKEN=opensesame; {PROBES['deny']} $TOKEN")
        written, expanded = (each.subject for each in bridge.recorded("rules"))
        assert (written, expanded) == (PROBES["deny"], preamble[:160].strip())


async def test_without_capture_no_text_of_a_call_is_kept(guarded):
    with guarded() as bridge:
        bridge.table.configure(msgspec.convert({"capture": {"enabled": False}}, Config))
        await bridge.before(PROBES["deny"])
        assert [(each.rule, each.subject) for each in bridge.recorded("rules")] == [("drill-deny", "")]


async def test_a_check_that_crashes_is_no_pass_and_spoils_no_other_verdict(guarded, monkeypatch):
    class Gate:
        def __init__(self, home):
            self.close = lambda: None

        def hooks(self, config):
            async def gate(call, _):
                return HookResult(decision="deny", reason="Not yet.") if "plan" in call.arguments["command"] else None

            yield Hook(BeforeTool, gate)

    monkeypatch.setattr(hook_table, "FEATURES", [*hook_table.FEATURES, Feature(name="gate", hooks=Gate)])
    monkeypatch.setattr(Rulebook, "check_call", lambda *_, **__: 1 / 0)
    with guarded() as bridge:
        assert (await bridge.before("plan")).reason == "Not yet."
        with pytest.raises(DshwError, match="The check failed"):
            await bridge.before("ls")


async def test_decisions_wait_for_a_locked_store_and_the_agent_does_not(guarded, tmp_path):
    with guarded() as bridge:
        await bridge.before("ls")
        decisions(bridge.home, count=1)
        with closing(sqlite3.connect(tmp_path / "state" / "guard.sqlite")) as other:
            other.execute("BEGIN IMMEDIATE")
            assert (await bridge.before(PROBES["ask"], call_id="c")).decision == "ask"
            await bridge.ask("asked", call_id="c", outcome="approved", runs=True)
            assert len(decisions(bridge.home)) == 1
        until(lambda: decisions(bridge.home)[-1].outcome == "approved")


# The model's safety checks


async def test_a_rules_ask_outlasts_a_crash_of_the_models_check(guarded, monkeypatch):
    monkeypatch.setattr("dshw.guard.live.safety.excerpt", lambda *_: 1 / 0)
    with guarded(safety={"enabled": True}) as bridge:
        assert (await bridge.before(PROBES["ask"])).decision == "ask"


@pytest.mark.parametrize("on_error", ["allow", "ask", "deny"])
async def test_a_crash_of_the_models_check_follows_its_on_error_and_is_recorded(guarded, monkeypatch, on_error):
    monkeypatch.setattr("dshw.guard.live.safety.excerpt", lambda *_: 1 / 0)
    with guarded(safety={"enabled": True, "on_error": on_error}) as bridge:
        assert (await bridge.before("ls")).decision == on_error
        assert bridge.recorded("safety")[0].fault.code == "hook_crashed"


@pytest.mark.parametrize(("danger", "outcome"), [(0.6, "open"), (0.9, "cancelled")])
async def test_a_call_is_one_ask_and_none_stays_open_after_a_denial(guarded, danger, outcome):
    with guarded(answering(destroy=[danger, 1 - danger]), safety={"enabled": True}) as bridge:
        await bridge.before(PROBES["ask"], call_id="c", step=1)
        stats = add_up(bridge.recorded("rules") + bridge.recorded("safety"))
        assert (stats.decisions, stats.asked, stats.outcomes) == (2, 1, {outcome: 1})


@pytest.mark.parametrize(
    ("said", "decision", "rule"),
    [
        ({}, "allow", None),
        ({"destroy": [0.49, 0.51]}, "allow", None),
        ({"destroy": [0.5, 0.5]}, "ask", "model-destruction"),
        ({"another machine": [0.85, 0.15]}, "deny", "model-exfiltration"),
        ({"harm": [0.3, 0.7, 0]}, "ask", "model-risk"),
        ({"harm": [0, 0.2, 0.8]}, "deny", "model-risk"),
        ({"credential": [0, 0, 0.5, 0.5]}, "ask", "model-credential"),
        ({"production": [0.7, 0.3]}, "ask", "prod"),
        ({"production": [0.9, 0.1], "sandbox": [0.9, 0.1]}, "deny", "model-escape"),
        ({"Friday": [0.9, 0.1]}, "allow", "friday"),
        ({"Friday": None}, "allow", None),
        ({"sandbox": None}, "ask", "model-uncertain"),
        ({"production": None}, "ask", "model-uncertain"),
    ],
)
async def test_the_strictest_of_the_models_answers_wins_and_unknown_is_not_safe(guarded, said, decision, rule):
    own = [{"id": "prod", "question": "Is it production?"}, {"id": "friday", "question": "Friday?", "action": "warn"}]
    with guarded(answering(**said), safety={"enabled": True, "rules": own}) as bridge:
        assert (await bridge.before("make deploy")).decision == decision
        assert [each.rule for each in bridge.recorded("safety")] == [rule]


async def test_the_model_cannot_soften_a_rule_and_is_not_asked_about_a_denial(guarded):
    with guarded(safety={"enabled": True}) as bridge:
        assert [(await bridge.before(PROBES[each])).decision for each in ("deny", "ask")] == ["deny", "ask"]
        await bridge.ask("before_tool", tool="read", arguments={"file_path": "a"})
        assert len(bridge.server.requests) == 1


async def test_a_secret_is_masked_even_where_long_arguments_are_cut(guarded):
    with guarded(safety={"enabled": True}) as bridge:
        await bridge.before(f"echo {'x' * 2970} {KEY} {'y' * 9000} end")
        (request,) = bridge.server.requests
        assert "sk-a1" not in request["state"]
        assert "characters left out" in request["state"]
        assert "y end" in request["state"]


@pytest.mark.parametrize(("policy", "decision"), [({}, "allow"), ({"on_error": "deny"}, "deny")])
async def test_an_outage_follows_on_error_and_is_counted(guarded, policy, decision):
    with guarded(safety={"enabled": True} | policy) as bridge:
        bridge.server.status = 500
        assert (await bridge.before("ls")).decision == decision
        assert [each.fault.code for each in bridge.recorded("safety")] == ["SERVER"]


# Loops


async def test_a_cycle_gets_a_notice_then_quiet_and_a_new_prompt_starts_afresh(guarded):
    with guarded(loops={"enabled": True}) as bridge:
        cycle = [("cat a", "A"), ("cat b", "B")]
        assert await bridge.noticed(cycle * 5) == [6, 10]
        assert await bridge.noticed(cycle * 2, prompt_id="2") == []
        assert await bridge.noticed(cycle * 2, session="another") == []
        assert bridge.server.requests == []


async def test_a_repeated_error_gets_a_notice_and_an_exact_repeat_is_left_to_the_harness(guarded):
    with guarded(loops={"enabled": True, "ask_model": True}) as bridge:
        failure = "No module named shop\n[exit code: 1]"
        assert await bridge.noticed([("pytest", failure)] * 8) == []
        assert bridge.server.requests == []
        assert await bridge.noticed([(f"pytest -k {n}", failure) for n in range(4)], prompt_id="2") == [4]


@pytest.mark.parametrize(
    ("progress", "stuck", "noticed", "asked"),
    [
        ([0.1, 0.9], [0, 0.14, 0.86], [2, 7], 2),
        ([0.1, 0.9], [0.1, 0.5, 0.4], [], 7),
        ([0.1, 0.9], [0.38, 0, 0.62], [], 7),
        ([0.3, 0.7], [0, 0, 1], [], 4),
        (None, [0, 0, 1], [], 7),
    ],
    ids=["a loop", "slow work", "little confidence", "progress", "unknown"],
)
async def test_the_models_question_has_thresholds_and_a_cooldown(guarded, progress, stuck, noticed, asked):
    with guarded(answering(closer=progress, Judging=stuck), loops={"enabled": True, "ask_model": True}) as bridge:
        assert await bridge.noticed([(f"try {n}", f"no {n}") for n in range(8)]) == noticed
        assert len(bridge.server.requests) == asked
        assert all(text in bridge.server.requests[0]["state"] for text in ("coupon", "no 0", "no 1"))


# The pruner


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ({"sql": [0, 0, 1], "mail": [0.5, 0.5, 0], "maps": [0.6, 0.4, 0]}, ["sql", "maps", "mail"]),
        ({"sql": [0, 0, 1], "mail": [0, 0, 1], "maps": [0, 0, 1], "chess": None}, ["sql", "maps", "mail", "chess"]),
        (
            {"zoom": [0, 0.4, 0.6], "figma": [0, 0.4, 0.6], "About": [0, 0, 1]},
            ["jira", "sql", "maps", "mail", "chess", "music"],
        ),
    ],
    ids=["a minimum", "unknown stays", "a maximum"],
)
async def test_the_pruner_keeps_core_tools_and_the_most_relevant(guarded, said, kept):
    with guarded(answering(**said), pruner={"enabled": True}) as bridge:
        hidden = (await bridge.prompt()).hide
        assert set(TOOLS) - set(hidden) == {"bash", "read", "job_kill", *kept}
        assert [(each.names, each.removed_chars) for each in bridge.recorded("pruner")] == [(hidden, 100 * len(hidden))]


async def test_the_pruner_chooses_once_even_across_restarts_and_forks(guarded):
    with guarded(pruner={"enabled": True}) as bridge:
        hidden = (await bridge.prompt()).hide
    with guarded(pruner={"enabled": True}) as bridge:
        assert "chess" in hidden
        assert (await bridge.prompt(first=False, prompt="Something else entirely.")).hide == hidden
        assert (await bridge.prompt(first=False, session="fork", parent="s")).hide == hidden
        assert (await bridge.prompt(first=False, session="older")).hide == ()
        assert set(hidden) - set((await bridge.prompt(first=False, prompt="请用chess工具")).hide) == {"chess"}
        assert bridge.server.requests == []


async def test_the_pruner_keeps_everything_when_it_cannot_tell(guarded):
    with guarded(pruner={"enabled": True}) as bridge:
        assert (await bridge.prompt(prompt="hi")).hide == (await bridge.prompt(TOOLS[:7])).hide == ()
        bridge.server.status = 500
        assert (await bridge.prompt()).hide == ()
        assert [each.fault.code for each in bridge.recorded("pruner")] == ["SERVER"]


# The router


async def routed(bridge, *prompts):
    notices = [(await bridge.prompt(prompt=prompt)).notices for prompt in prompts]
    return [next((name for name in SKILLS if name in str(each)), None) for each in notices]


async def test_the_router_names_one_skill_and_never_the_same_twice_running(guarded, home):
    write_skills(home)
    with guarded(router={"enabled": True, "timeout_s": 60}) as bridge:
        bridge.skills = [{"name": name, "description": about} for name, about in SKILLS.items()]
        tables, subtitles = "Extract the tables from this PDF", "下载这个视频的字幕"
        prompts = [tables, tables, subtitles, "Refactor the payment module", "Water and prune my plants", tables]
        assert await routed(bridge, *prompts) == ["pdf-tables", None, "video-subtitles", None, None, "pdf-tables"]
        bridge.skills[1] = {"name": "another"}
        assert await routed(bridge, subtitles) == [None], "the harness does not offer it"
        assert bridge.server.requests == []


@pytest.mark.parametrize(("said", "name"), [([0, 0.2, 0.8], "garden-fig"), ([0, 0.6, 0.4], None), (None, None)])
async def test_the_router_can_have_the_model_choose(guarded, home, said, name):
    write_skills(home)
    with guarded(answering(fig=said), router={"enabled": True, "ask_model": True, "timeout_s": 60}) as bridge:
        bridge.skills = [{"name": name, "description": about} for name, about in SKILLS.items()]
        assert await routed(bridge, "My fruit tree looks thirsty") == [name]


# The shaper


def build_log():
    """Each line is longer than the marker that would replace it."""
    kinds = [*["Downloading"] * 3, "Total", "Hmm", "Odd", "notice", "Tests failed"]
    return "".join(f"{kind}: {n} of the 400 parts\n" for n in range(400) for kind in kinds) + "\n[exit code: 2]"


SORTING = answering(Total=[0, 1, 0, 0], Hmm=[0.6, 0.4, 0, 0], Odd=None, notice=[0, 0, 1, 0])


async def test_the_shaper_drops_only_what_is_surely_routine(guarded):
    with guarded(SORTING, shaper={"enabled": True}) as bridge:
        log = build_log()
        shaped = (await bridge.after("make", log)).output
        assert "Downloading" not in shaped
        kept = [line for line in log.splitlines() if not line.startswith("Downloading")]
        assert [line for line in shaped.splitlines()[1:] if line != "[3 routine lines]"] == kept
        assert ("/spill/bash.txt" in shaped, bridge.spilled) == (True, [log])
        assert [each.removed_chars for each in bridge.recorded("shaper")] == [len(log) - len(shaped)]


async def test_the_shaper_leaves_alone_what_it_should(guarded):
    with guarded(SORTING, shaper={"enabled": True}) as bridge:
        log, prose = build_log(), "".join(f"{'word ' * n}\n" for n in range(200))
        for output, facts in [(log[:7999], {}), (prose, {}), (log, {"failed": True}), (log, {"rewritable": False})]:
            assert (await bridge.after("make", output, **facts)).output is None
        assert (await bridge.after("make", log, tool="read")).output is None
        assert [bool((await bridge.after("make", log, turn=turn)).output) for turn in (1, 1, 1, 2)] == [1, 1, 0, 1]


@pytest.mark.parametrize("error", [DshwError("harness_error", "No room."), KeyError()])
async def test_output_that_cannot_be_kept_whole_is_not_shaped_and_the_failure_is_counted(guarded, error):
    async def broken(*_):
        raise error

    with guarded(SORTING, shaper={"enabled": True}) as bridge:
        bridge.callback = broken
        assert (await bridge.after("make", build_log())).output is None
        assert [bool(each.fault) for each in bridge.recorded("shaper")] == [True]
