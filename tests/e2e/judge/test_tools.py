"""The five tools, called by the agent in the real harness."""

import asyncio
import json
from contextlib import closing

import pytest

from dshw.base.errors import DshwError
from dshw.extension.tools import ToolContext
from dshw.harness.tool_table import ToolTable
from dshw.judge.store import JudgeStore
from dshw.settings.loading import load_config
from tests.support.attached import attached, until
from tests.support.judging import judge_server, shown, tagged
from tests.support.kobold import picture
from tests.support.scripted_model import Call, Reply

NAMES = {f"verifier_{name}" for name in ("compare", "select", "track", "current_session", "best_of_n")}
OWN = [{"name": "Right", "description": "Is it right?"}]


def test_the_agent_calls_each_tool(tmp_path, write_config, sandbox):
    with judge_server() as server, attached(tmp_path) as harness, closing(JudgeStore()) as store:
        harness.start("Hello.")
        assert not NAMES & harness.offered().keys()
        write_config(server.config())
        until(lambda: harness.start("Hello again.") and harness.offered().keys() >= NAMES, "the tools")

        (harness.workspace / "shot.png").write_bytes(picture())
        pair = {"problem": "Add.", "candidate_a": "bad", "candidate_b": "GOOD"}
        compared = harness.ask("verifier_compare", **pair, images=["shot.png"])
        assert (compared["winner"], compared["channels"]) == ("b", {"logprobs": 12})
        assert server.requests[0]["messages"][0]["content"][1]["image_url"]["url"].startswith("data:image/png")
        selected = harness.ask("verifier_select", problem="Add.", candidates=["x", "GOOD", "y"], criteria=OWN)
        assert (selected["ranking"], selected["usage"]["requests"]) == ([1, 0, 2], 6)
        tracked = harness.ask("verifier_track", problem="Add.", steps=["read", "edit", "test"], checkpoints=[1, 3])
        assert tracked["scores"][0] < tracked["scores"][1]

        harness.model.on("one best, complete answer", Reply("A plain draft."), Reply("A GOOD draft."))
        best = harness.ask("verifier_best_of_n", task="Plan a picnic.", n=2)
        assert (best["best"], best["accepted"], best["usage"]["requests"]) == ("A GOOD draft.", True, 14)

        work = [
            Call("write", {"file_path": "made.txt", "content": "internal-4711\n"}),
            Call("bash", {"command": "echo GO''OD", "description": "Check"}),
            Call("verifier_current_session", {"redact_patterns": [r"internal-\d+"]}),
        ]
        session = harness.start("Make a file.", *(Reply(calls=(call,)) for call in work), Reply("Done."))
        accepted = json.loads(until(lambda: harness.results(session)[2:])[0].text)
        assert (accepted["accepted"], accepted["winner"]) == (True, "a")
        stored = store.load(accepted["id"])
        assert (stored.case.task, stored.origin.caller, stored.origin.session) == ("Make a file.", "agent", session)
        assert "[changes to made.txt]\n  +[REDACTED]" in stored.case.candidates[0].text

        server.answer = lambda _: tagged("quite good", "B")
        failed = harness.use("verifier_compare", **pair | {"problem": "Subtract."})
        assert failed.is_error
        assert "no_score: <score_A> holds 'quite good'" in failed.text
        assert len(store.briefs()) == 6


def test_the_sessions_own_model_judges_with_no_second_key(tmp_path, write_config):
    write_config("judge: {models: [{via: session, effort: none}], repeats: 1}")
    pair = {"candidate_a": "four", "candidate_b": "five", "criteria": OWN}
    with attached(tmp_path) as harness:
        harness.model.on("<<<TASK", Reply("Slow down", status=429), Reply(tagged("C", "R"), reasoning="Hm."))
        verdict = harness.ask("verifier_compare", problem="Two and two?", **pair)
        assert (verdict["scores"], verdict["channels"]) == ({"a": 17 / 19, "b": 2 / 19}, {"letter": 2})
        sent = [each for each in harness.model.exchanges if not each.session_id][-1]
        content = sent.request["messages"][0]["content"]  # plain text in the older harness
        assert shown(content if isinstance(content, str) else content[0]["text"]) == ("four", "five")
        assert (sent.request["model"], sent.request["thinking"]) == ("deepseek-v4-pro", {"type": "disabled"})
        assert (verdict["usage"]["output"], verdict["cost_usd"] > 0) == (sent.usage.output, True)
        assert [call.purpose for call in harness.captured()].count("judge") == 2

        for reply, cause in (
            (Reply(reasoning="Let me think", ending="max-tokens"), "while still thinking"),
            (Reply("Bad key", status=401), "Bad key"),
        ):
            harness.model.on("<<<TASK", reply)
            failed = harness.use("verifier_compare", problem="Three and three?", **pair)
            assert (failed.is_error, cause in failed.text) == (True, True), failed.text


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("compare", {"candidate_b": " "}, "candidate_b is blank"),
        ("compare", {"criteria": "/etc/passwd"}, "Expected `array`"),
        ("compare", {"criteria": [{"description": " "}]}, "has no text"),
        ("compare", {"images": ["../outside.png"]}, "Approval is needed"),
        ("compare", {"images": ["SERVER/x.png"]}, "Approval is needed"),
        ("compare", {"images": ["data:image/png;base64,AAAA"]}, "is not a PNG"),
        ("current_session", {"redact_patterns": ["(a+)+$"]}, "repeats a group"),
        ("current_session", {"redact_patterns": ["["]}, "not a regular expression"),
    ],
)
def test_bad_arguments_reach_no_judge(home, tmp_path, write_config, tool, arguments, cause):
    usual = {"problem": "Add.", "candidate_a": "x", "candidate_b": "y"} if tool == "compare" else {}
    with judge_server() as server:
        config = load_config(write_config(server.config()))
        asked = json.loads(json.dumps(usual | arguments).replace("SERVER", server.url))
        call = ToolContext(home, config, tmp_path / "user", "session-1")
        with pytest.raises(DshwError, match=cause):
            asyncio.run(ToolTable(config).run(f"verifier_{tool}", asked, call))
    assert server.requests == []


def test_with_no_harness_the_main_judge_drafts_and_there_is_no_current_session(home, write_config):
    with judge_server() as server:
        config = load_config(write_config(server.config()))
        table, call = ToolTable(config), ToolContext(home, config, None)
        assert asyncio.run(table.run("verifier_best_of_n", {"task": "Plan.", "n": 2}, call))["best"] == "A GOOD draft."
        with pytest.raises(DshwError, match="only inside the harness"):
            asyncio.run(table.run("verifier_current_session", {}, call))
