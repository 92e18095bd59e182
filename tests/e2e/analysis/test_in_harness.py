"""Rebuilt requests and the causes of cache misses, against what the real harness sent to the scripted server."""

import json

from dshw.analysis.requests.cache_misses import changes_behind
from dshw.analysis.requests.content import compaction_content, request_content
from dshw.capture.store import CaptureStore
from dshw.home import FullHome
from tests.support.attached import attached
from tests.support.cli import dshw_json
from tests.support.harness import Harness
from tests.support.paths import SUPPORT
from tests.support.scripted_model import Call, Reply, ScriptedModel

OVERFLOW = "This model's maximum context length is 1048576 tokens. However, you requested 1051002 tokens."


def said(messages):
    """Each block in order, in words common to the harness's messages and the provider's."""
    for message in messages:
        if message["role"] == "tool":
            yield "result", message["toolCallId"], [block["text"] for block in message["content"]]
            continue
        for block in message["content"]:
            if block["type"] == "tool_result":
                yield "result", block["tool_use_id"], [inner["text"] for inner in block["content"]]
            elif block["type"] in ("tool-call", "tool_use"):
                yield "call", block["id"], block["name"], block.get("input") or json.loads(block["arguments"])
            else:
                yield message["role"], block.get("text") or block["thinking"]


def received(request):
    system = request["system"]
    opening = {"role": "system", "content": [{"type": "text", "text": system}] if isinstance(system, str) else system}
    tools = [(tool["name"], tool["description"], tool["input_schema"]) for tool in request["tools"]]
    return request["model"], request["max_tokens"], tools, list(said([opening, *request["messages"]]))


def shown(seen):
    tools = [(tool["name"], tool["description"], tool["parameters"]) for tool in seen.tools]
    return seen.config["model"], seen.config["maxTokens"], tools, list(said(seen.messages))


def read(name):
    return Call("read", {"file_path": name})


def test_requests_equal_what_the_server_received_across_forks_pruning_and_compaction(tmp_path):
    with attached(tmp_path) as dsh:
        for day in "123":
            (dsh.workspace / f"day{day}.log").write_text(
                "".join(f"第{day}天 line {n} is fine\n" * 2 for n in range(400))
            )
        looking = Reply(reasoning="Oldest first.", calls=(read("day1.log"), read("day2.log")))
        parent = dsh.start("Read the logs.", Reply("Busy", status=429), looking, Reply("Fine."), title="Logs")
        early = dsh.control("fork", id=parent, after="tool/call")
        dsh.say(
            parent, "Day three?", Reply(calls=(read("day3.log"),)), Reply(OVERFLOW, status=400), Reply("Also fine.")
        )
        dsh.say(parent, "Sure?", Reply("Yes."))
        dsh.control("command", id=parent, line="/compact")
        dsh.say(parent, "In one word?", Reply("Fine."))
        late = dsh.control("fork", id=parent, after="turn/end")
        dsh.say(early, "Stop there.", Reply("Stopped."))
        dsh.say(late, "In Chinese?", Reply("正常。"))
        dsh.captured()
        asked = dsh.ask("dshw_debugger", op="explain", session=parent)
        exchanges, home = dsh.model.exchanges, FullHome(dsh.home)

    with CaptureStore(home.path) as store:
        for id, count in ((parent, 8), (early, 1), (late, 1)):
            found = home.explain(id)
            sent = [received(each.request) for each in exchanges if (each.session_id, each.purpose) == (id, "step")]
            assert len(sent) == count
            for origin, source in (("rebuilt", None), ("captured", store)):
                seen = [request_content(found.session, found.history, each, source) for each in found.own_requests]
                assert [(each.origin, each.problems) for each in seen] == [(origin, ())] * count
                assert list(map(shown, seen)) == sent
        found = home.explain(parent)
        assert {rewrite.how for each in found.requests for rewrite in each.rewrites} == {"pruning", "compaction"}
        last_compaction = [span for span in home.trace(parent).spans if span.kind == "compaction"][-1]
        summarising = [each.request for each in exchanges if each.purpose == "compaction"][-1]
        assert shown(compaction_content(found.session, last_compaction.end_ms, store)) == received(summarising)
    assert "oversized_output" not in {finding["kind"] for finding in asked["findings"]}
    assert {finding["cause"] for finding in asked["findings"]} <= {"pruning", "compaction"}
    record = dshw_json("--home", home.path, "request", late, "last")
    assert (record["origin"], record["messages"][-1]["content"][0]["text"]) == ("captured", "In Chinese?")


class CachePerModel(ScriptedModel):
    """As at a real provider."""

    def _usage(self, session_id, purpose, request, reply):
        return super()._usage(f"{session_id} {request['model']}", purpose, request, reply)

    def forget(self):
        self._last_prompt.clear()


def test_the_cause_of_each_miss_is_named(tmp_path, home):
    (workspace := tmp_path / "workspace").mkdir()
    (wishes := tmp_path / "wishes.json").write_text("{}")
    plugin = SUPPORT / "meddler.mjs"
    patch = [{"insert": [{"id": "meddler", "name": str(plugin), "config": {"file": str(wishes)}}]}]
    with CachePerModel(pace=0) as model:
        with Harness(model, home, workspace, patch=patch) as dsh:
            session = dsh.start("Turn one.", Reply("One."), title="Misses")
            dsh.say(session, "Turn two.", Reply("Two."))
            wishes.write_text('{"without": "edit"}')
            dsh.say(session, "Turn three.", Reply("Three."))
            wishes.write_text('{"without": "edit", "rule": "Always answer in verse."}')
            dsh.say(session, "Turn four.", Reply("Four."))
            model.forget()
            dsh.say(session, "Turn five.", Reply("Five."))
        with Harness(model, home, workspace, patch=patch, model_id="deepseek-flash") as dsh:
            dsh.control("resume", id=session)
            dsh.say(session, "Turn six.", Reply("Six."))
            dsh.say(session, "Turn seven.", Reply("Seven."))
        usages = [each.usage for each in model.exchanges if each.purpose == "step"]

    found = FullHome(home).explain(session)
    misses = {finding.span_ref.turn: finding.miss for finding in found.findings}
    assert {turn: miss.cause for turn, miss in misses.items()} == {3: "tools", 4: "system", 5: "nothing", 6: "model"}
    diffs = {
        turn: [(c.kind, c.name, c.lines()) for c in changes_behind(miss, found.session)]
        for turn, miss in misses.items()
    }
    assert [change[:2] for change in diffs[3]] == [("removed", "edit")]
    assert "+Always answer in verse." in diffs[4][0][2]
    assert diffs[5] == []
    assert diffs[6][0] == ("changed", "model", ["-deepseek-v4-pro", "+deepseek-flash"])
    assert misses[5].tokens == usages[3].input + usages[3].cache_read
