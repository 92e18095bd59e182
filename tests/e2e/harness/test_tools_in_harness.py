"""The agent's tools, called by the agent in the real harness."""

import json

from tests.support.attached import attach, attached, is_gone, script, until
from tests.support.cli import dshw_json
from tests.support.logs import simple
from tests.support.scripted_model import Call, Reply


def test_the_agent_gets_the_skill_and_debugs_its_own_run(tmp_path):
    with attached(tmp_path) as harness:
        steps = [
            Call("skill", {"name": "debug-a-run"}),
            *(Call("dshw_debugger", {"op": op}) for op in ("browse", "fly")),
        ]
        session = harness.start("Look at yourself.", *(Reply(calls=(step,)) for step in steps))
        skill, browsed, refused = until(lambda: (results := harness.results(session))[2:] and results)
        requests = [each.request for each in harness.model.exchanges if each.purpose == "step"]
        assert "dshw_debugger" in harness.offered()
        assert requests[0]["tools"] == requests[-1]["tools"], "a tool that comes late breaks the cache"
        assert "Follow the symptom" in skill.text
        assert "calls" in json.loads(browsed.text)
        assert refused.is_error
        assert "bad_arguments: Invalid enum value 'fly'" in refused.text
        harness.captured()
        assert harness.ask("dshw_debugger", op="summary", session=session)["captured_calls"] >= 4


def test_the_doctor_names_a_tool_whose_name_is_taken(tmp_path, write_config):
    write_config("tools: {override: {dshw_debugger: {name: read}}}")
    with attached(tmp_path) as harness:
        until(lambda: harness.status.refused)
        (found,) = dshw_json("--home", harness.home, "doctor", code=1)["problems"]
        assert (found["code"], "the tools read." in found["message"]) == ("tool_refused", True)
        write_config("{}")
        until(lambda: not harness.status.refused, "the tool to be taken")


def test_another_workspace_needs_approval_or_a_setting(tmp_path, write_config):
    with attached(tmp_path) as harness:
        other = simple("theirs")
        other.save(harness.home)
        question = {"op": "summary", "session": other.id}
        assert [each["steps"] for each in harness.ask("dshw_debugger", op="sessions")["sessions"]] == [1]
        assert "add other_workspaces to tools.allow" in harness.use("dshw_debugger", **question).text
        harness.control("approve", outcome="rejected", seconds=0)
        assert "was refused" in harness.use("dshw_debugger", **question).text
        harness.control("approve", outcome="allowed-once", seconds=0)
        assert harness.ask("dshw_debugger", **question)["title"] == "Title of theirs"

        override = {"name": "look", "description": "Looks\u2028hard."}  # Node's `readline` would end a line there
        write_config(json.dumps({"tools": {"allow": ["other_workspaces"], "override": {"dshw_debugger": override}}}))
        until(lambda: harness.start("Hello.") and "look" in harness.offered(), "the new name")
        assert "dshw_debugger" not in harness.offered()
        assert harness.offered()["look"]["description"] == override["description"]
        assert harness.ask("look", **question)["title"] == "Title of theirs"

        write_config("tools: {allow: [everything]}")
        until(lambda: "Keeping the last good" in (tmp_path / "state" / "worker.log").read_text())
        assert harness.ask("look", **question)["title"] == "Title of theirs"
        assert harness.status.restarts == 0


SLOW_WORKER = """
import asyncio
from dshw.extension import tools as tool
from dshw.extension.feature import Feature
from dshw.harness import tool_table, worker

async def wait(arguments, call):
    print("a stray line")
    (call.workspace / "started").touch()
    try:
        await asyncio.Event().wait()
    finally:
        (call.workspace / f"ended-{call.session}").touch()

tools = [tool.Tool("slow", "Waits.", tool.Arguments, wait, 600), tool.Tool("late", "Waits.", tool.Arguments, wait, 1)]
tool_table.FEATURES += (Feature(name="slow", tools=lambda config: tools),)
worker.main()
"""


def test_a_slow_tool_holds_nothing_up_and_hears_of_its_deadline_and_of_a_cancel(tmp_path):
    (tmp_path / "slow.py").write_text(SLOW_WORKER)
    attach(tmp_path / "home", python=script(tmp_path / "python", f'exec "$PYTHON" "{tmp_path}/slow.py" "$7" "$8"'))
    with attached(tmp_path, attaching=False) as harness:
        worker = harness.worker()
        slow = harness.start("Take your time.", Reply(calls=(Call("slow", {}),)), wait=False)
        until((harness.workspace / "started").exists)
        harness.start("Meanwhile.", Reply("Here."), wait=False)
        until(lambda: "Here." in [call.gist for call in harness.captured()], "a capture beside the slow tool")
        harness.control("cancel", id=slow)
        until((harness.workspace / f"ended-{slow}").exists, "the cancel to reach the tool")

        # This comes second, so that the worker's first call, which loads its modules, cannot use up the deadline.
        assert "No answer within 1 s" in harness.use("late").text
        until(lambda: len(list(harness.workspace.glob("ended-*"))) == 2, "the late tool to be stopped")
        assert harness.status.restarts == 0
    until(lambda: is_gone(worker))
