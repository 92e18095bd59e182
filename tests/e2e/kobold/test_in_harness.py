"""The local model's tools, called by the agent in the real harness and by the official MCP client."""

import base64
import io
import json
import os
import sys

import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client
from PIL import Image

from tests.support.attached import attached, is_gone, until
from tests.support.canned import Answer, canned
from tests.support.cli import dshw_json
from tests.support.kobold import picture
from tests.support.scripted_model import Call, Reply


def test_exit_stops_it_when_the_last_of_two_harnesses_has_gone(rig, tmp_path):
    rig.configure(stop_behavior="exit")
    with attached(tmp_path) as staying:
        assert not rig.processes()
        answer = staying.ask("koboldcpp_run", prompt="#say hello", system="Be brief.", max_tokens=9, stop=["!"])
        assert answer.pop("elapsedMs") >= 0
        usage = {"promptTokens": 15, "completionTokens": 1}
        assert answer == {"text": "hello", "model": "koboldcpp/tiny", "usage": usage}
        (second := tmp_path / "second").mkdir()
        with attached(second) as leaving:
            assert leaving.ask("koboldcpp_run", prompt="#say two")["text"] == "two"
            worker = leaving.worker()
        until(lambda: is_gone(worker))
        assert staying.ask("koboldcpp_run", prompt="#write 3")["usage"]["completionTokens"] == 3
        assert len(rig.calls("launch")) == 1
        staying.kill()
    until(lambda: not rig.processes())


def test_idle_stops_it_after_the_harness_has_gone(rig, tmp_path):
    rig.configure(stop_behavior="idle", idle_stop_minutes=0.05)
    with attached(tmp_path) as harness:
        assert harness.ask("koboldcpp_run", prompt="#say hello")["text"] == "hello"
        harness.kill()
    until(lambda: not rig.processes())


def test_never_leaves_it_and_it_is_still_ours(rig, tmp_path):
    rig.configure(stop_behavior="never", idle_stop_minutes=0.001)
    with attached(tmp_path) as harness:
        assert harness.ask("koboldcpp_run", prompt="#say hello")["text"] == "hello"
        worker = harness.worker()
    until(lambda: is_gone(worker))
    status = dshw_json("kobold", "status")
    assert (status["state"], status["owned"]) == ("ready", True)
    dshw_json("kobold", "stop")
    assert not rig.processes()


def test_an_external_server_outlives_all_three(rig, tmp_path):
    external = rig.start_external()
    for behaviour in ("exit", "idle", "never"):
        rig.configure(stop_behavior=behaviour, idle_stop_minutes=0.001)
        with attached(tmp_path) as harness:
            assert harness.ask("koboldcpp_run", prompt=f"#say {behaviour}")["text"] == behaviour
            worker = harness.worker()
        until(lambda: is_gone(worker))  # noqa: B023
    assert dshw_json("kobold", "status")["state"] == "ready"
    assert [process.pid for process in rig.processes()] == [external.pid]


def test_the_tools_appear_once_configured_and_reach_a_real_model(llama, tmp_path, write_config):
    with attached(tmp_path) as harness:
        harness.start("Hello.")
        assert not any("kobold" in name for name in harness.offered())
        override = {"koboldcpp_run": {"name": "local", "description": "Asks."}, "koboldcpp_vision": {"enabled": False}}
        write_config(json.dumps({"kobold": {"base_url": llama}, "tools": {"override": override}}))
        until(lambda: harness.start("Hello.") and "local" in harness.offered())
        assert [name for name in harness.offered() if "kobold" in name] == ["koboldcpp_batch"]
        assert (
            "Paris" in harness.ask("local", prompt="What is the capital of France?", temperature=0, stop=["."])["text"]
        )
        refused = harness.use("local", prompt="filler " * 5000)
        assert (refused.is_error, "CONTEXT_WINDOW_EXCEEDED" in refused.text) == (True, True)


def test_cancelling_the_turn_aborts_the_job(rig, tmp_path):
    rig.configure()
    with attached(tmp_path) as harness:
        session = harness.start("Go.", Reply(calls=(Call("koboldcpp_run", {"prompt": "#hold"}),)), wait=False)
        [sent] = until(lambda: rig.calls("completions"))
        harness.control("cancel", id=session)
        assert until(lambda: rig.calls("abort")) == [{"genkey": sent["genkey"]}]


def test_pasted_images_reach_the_local_model_under_a_text_only_main_model(rig, tmp_path):
    def paste(width):
        return {"type": "image", "mimeType": "image/png", "data": base64.b64encode(picture(size=(width, 64))).decode()}

    def widths():
        parts = rig.calls("completions")[-1]["messages"][0]["content"][1:]
        return [
            Image.open(io.BytesIO(base64.b64decode(part["image_url"]["url"].split(",")[1]))).width for part in parts
        ]

    rig.set_kcpps(mmproj=rig.projector, contextsize=4096)
    rig.configure()
    with attached(tmp_path) as harness:
        assert "no_images" in harness.use("koboldcpp_vision").text
        look, compare = (Reply(calls=(Call("koboldcpp_vision", {"mode": mode}),)) for mode in ("ocr", "compare"))
        session = harness.start("First.", Reply("Seen."), extra=[paste(100)])
        harness.start("Read it.", look, Reply("Done."), extra=[paste(200)], session_id=session)
        assert widths() == [200]
        harness.say(session, "Compare them.", compare, Reply("Done."))
        assert widths() == [100, 200]
        assert not any("base64" in json.dumps(exchange.request["messages"]) for exchange in harness.model.exchanges)


def test_paths_and_urls_from_the_agent_need_trust(rig, tmp_path):
    rig.set_kcpps(mmproj=rig.projector)
    rig.configure()
    (outside := tmp_path / "outside.png").write_bytes(picture())
    with attached(tmp_path) as harness, canned(Answer(picture())) as private:
        (harness.workspace / "inside.png").write_bytes(picture())
        (harness.workspace / "link.png").symlink_to(outside)
        for path in (str(outside), "../outside.png", "link.png"):
            assert "outside_paths" in harness.use("koboldcpp_vision", image_paths=[path]).text
        assert "private_urls" in harness.use("koboldcpp_vision", image_urls=[private.url]).text
        assert "bad_image_url" in harness.use("koboldcpp_vision", image_urls=[outside.as_uri()]).text
        assert private.requests == rig.processes() == []

        batch = harness.ask("koboldcpp_batch", prompt="Say", inputs=["#say a"], paths=["link.png", "inside.png"])
        assert [result.get("text") for result in batch["results"]] == ["a", None, "I read: Say"]
        assert (batch["failed"], "outside_paths" in batch["results"][1]["error"]) == (1, True)

        harness.control("approve", outcome="allowed-once", seconds=0)
        assert harness.ask("koboldcpp_vision", image_paths=["link.png"])["images"] == 1
        harness.control("approve", outcome="allowed-once", seconds=0)
        assert harness.ask("koboldcpp_vision", image_urls=[private.url])["images"] == 1


@pytest.mark.anyio
async def test_over_mcp(rig):
    rig.configure(stop_behavior="exit")
    command = StdioServerParameters(command=sys.executable, args=["-m", "dshw_tui", "mcp"], env=dict(os.environ))
    async with stdio_client(command, sys.__stderr__) as pipes, ClientSession(*pipes) as client:
        await client.initialize()
        schemas = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
        sampling = {"temperature", "max_tokens", "stop"}
        assert schemas["koboldcpp_run"]["properties"].keys() == {"prompt", "system", *sampling}
        assert schemas["koboldcpp_vision"]["properties"].keys() == {
            "prompt",
            "mode",
            "image_paths",
            "image_urls",
            *sampling,
        }
        answer = await client.call_tool("koboldcpp_run", {"prompt": "#say hello"})
        assert json.loads(answer.content[0].text)["text"] == "hello"
        assert (await client.call_tool("koboldcpp_run", {"prompt": "hi", "temperature": 3})).is_error
        assert "no_images" in (await client.call_tool("koboldcpp_vision", {})).content[0].text
    until(lambda: not rig.processes())
