"""Capture in the real harness, checked against what the model's server received."""

import json
from collections import Counter

import pytest

import dshw
from dshw.capture.diff import readable
from dshw.capture.joins import span_of_call
from dshw.capture.store import CaptureStore
from dshw.harness.attach import apply, plan_detach
from dshw.redaction import MASK
from dshw.sessions.outline import Outline
from dshw.sessions.span_refs import position_of
from tests.support.attached import attach, attached, files_holding, until
from tests.support.cli import dshw_json
from tests.support.harness import OLD_RELEASE
from tests.support.scripted_model import Call, Reply

READ = Call("read", {"file_path": "notes.txt"})


def texts_in(value):
    """The text of a request's messages, in the harness's form or in either of the wire's."""
    if isinstance(value, list):
        return "".join(map(texts_in, value))
    if isinstance(value, dict):
        return "" if value.get("type") == "reasoning" else texts_in(value.get("text") or value.get("content"))
    return "".join((value or "").split())


def test_every_call_is_captured_whole_and_on_its_step(tmp_path):
    with attached(tmp_path, pace=0.05) as harness:
        (harness.workspace / "notes.txt").write_text("milk 牛奶\n" * 400)
        harness.model.on("Count the lines.", Reply("child 1.1"))
        delegate = Call("subagent", {"description": "count", "prompt": "Count the lines."})
        first = [
            Reply("a 1.1", "Hm.", (READ,)),
            Reply("busy", status=500),
            Reply("a 1.2", calls=(delegate,)),
            Reply("a 1.3"),
        ]
        a = harness.start("First task.", *first, title="First", wait=False)
        b = harness.start("Second task.", Reply("b 1.1", calls=(READ,)), Reply("b 1.2"), title="Second")
        harness.say(b, "And more.", Reply("b 2.1"))
        harness.control("command", id=b, line="/compact")
        harness.say(b, "After that.", Reply("b 3.1"))
        calls = harness.captured()
        assert dshw_json("--home", harness.home, "doctor")["alive"]

    exchanges = harness.model.exchanges
    with CaptureStore(harness.home) as store:
        payloads = {call.id: store.payload(call.id) for call in calls}

    def as_captured(call):
        request = payloads[call.id].request
        text = texts_in([request.get("system"), request["messages"]])
        return call.session, call.purpose, call.ok, sorted(tool["name"] for tool in request.get("tools", ())), text

    def as_received(exchange):
        request = exchange.request
        tools = sorted(tool.get("function", tool)["name"] for tool in request.get("tools", ()))
        text = texts_in([request.get("system"), request["messages"]])
        return exchange.session_id, exchange.purpose, exchange.status == 200, tools, text

    assert sorted(map(as_captured, calls)) == sorted(map(as_received, exchanges))
    purposes = Counter(call.purpose for call in calls)
    assert (purposes["title"], purposes["compaction"]) == (0 if OLD_RELEASE else 2, 1)

    said = {" ".join(call.gist.split()[:2]): call for call in calls}
    for name in ("a 1.1", "a 1.2", "a 1.3", "b 1.1", "b 1.2", "b 2.1", "b 3.1", "child 1.1"):
        call = said[name]
        assert f"{({a: 'a', b: 'b'}).get(call.session, 'child')} {call.turn}.{call.step}" == name
    assert (said["500 busy"].session, said["500 busy"].turn, said["500 busy"].step) == (a, 1, 2)
    assert readable(payloads[said["a 1.1"].id].response.blocks).startswith("(reasoning) Hm.\na 1.1\nread {")

    def row_of(call):
        outline = Outline(dshw.Home(harness.home).trace(call.session))
        return outline.rows[position_of(span_of_call(call), outline)].span

    assert (row_of(said["500 busy"]).kind, row_of(said["b 2.1"]).detail) == ("attempt", "b 2.1")
    summary = next(call for call in calls if call.purpose == "compaction")
    assert (summary.gist, row_of(summary).kind) == (harness.model.summary, "compaction")
    assert said["b 2.1"].usage == row_of(said["b 2.1"]).spend.usage


def test_planted_secrets_are_in_no_file_that_we_write(tmp_path, write_config):
    write_config("capture: {deltas: true}")
    secrets = {where: f"{where}8x3Lm9Vt2Kd7Rw5Yp1Nc6Hb4" for where in ("Prompt", "Output", "Reply", "Thought", "Cut")}
    with attached(tmp_path, pace=0.5) as harness:
        (harness.workspace / "notes.txt").write_text(f"DB_PASSWORD={secrets['Output']}\ntoken = lexer.next()\n")
        answer = Reply(f"Use sk-{secrets['Reply']} then.", f"Bearer {secrets['Thought']}", ttft=0)
        session = harness.start(f"Key sk-{secrets['Prompt']} please.", Reply(calls=(READ,), ttft=0), answer)
        harness.say(session, "Again.", Reply(f"It is sk-{secrets['Cut'][:12]}", ending="hang", ttft=0), wait=False)
        harness.await_hang()
        with CaptureStore(harness.home) as store:
            until(lambda: "It is" in readable(store.response(store.last_id()).blocks), "the text in flight")
        harness.control("cancel", id=session)
        calls = harness.captured()
        assert secrets["Prompt"][:10] not in json.dumps(harness.ask("dshw_debugger", op="waterfall", session=session))
        dshw_json("--home", harness.home, "sessions")
        assert {where: files_holding(tmp_path / "state", secret[:10]) for where, secret in secrets.items()} == {
            where: [] for where in secrets
        }
    assert files_holding(tmp_path / "state", "token = lexer.next()")
    assert calls[-1].state == "cancelled"
    shown = dshw_json("--home", harness.home, "capture", "show", next(call.id for call in calls if call.step == 2))
    deltas = [chunk["text"] for chunk in shown["response"]["deltas"] if chunk["type"] == "text-delta"]
    assert len(deltas) > 4
    assert "".join(deltas) == f"Use {MASK} then."


def test_settings_apply_without_a_restart_and_retention_holds_across_one(tmp_path, write_config):
    def kept():
        return [call["gist"] for call in dshw_json("--home", tmp_path / "home", "capture", "list", "purpose:step")]

    with attached(tmp_path) as harness:
        session = harness.start("One.", Reply("first"))
        write_config("capture: {providers: [another]}\ntools: {override: {dshw_debugger: {name: renamed}}}")
        until(lambda: harness.say(session, "Probe.") or "renamed" in harness.offered(), "the new settings")
        harness.say(session, "Two.", Reply("second"))
        assert "first" in kept()
        assert "second" not in kept()
        codes = [each["code"] for each in dshw_json("--home", harness.home, "doctor", code=1)["problems"]]
        assert codes == ["unknown_provider"], "a provider left out is not silence"
    write_config("capture: {max_calls: 2}")
    with attached(tmp_path) as harness:
        session = harness.start("Three.", Reply("third"))
        harness.say(session, "Four.", Reply("fourth"))
        harness.say(session, "Five.", Reply("fifth"))
    until(lambda: kept() == ["fourth", "fifth"], "the older calls to go")


@pytest.mark.parametrize("written", ["# mine\n[]\n", '[{"id": "tool-web", "disabled": true}]'])
def test_one_profile_is_attached_and_detached(tmp_path, written):
    with attached(tmp_path, attaching=False) as harness:
        pass  # which creates the profile
    patch = harness.home / "profiles" / "sdk" / "cordis.patch.yml"
    patch.write_text(written)
    attach(harness.home, "sdk")
    with attached(tmp_path, attaching=False) as harness:
        harness.start("Hello.", Reply("Hi."))
        assert "Hi." in [call.gist for call in harness.captured()]
    apply(harness.home, plan_detach(harness.home))
    assert patch.read_text() == written
