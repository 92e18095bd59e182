"""`dshw_debugger` through the tool table, and over MCP with the official client."""

import asyncio
import json
import os
import sys
import time
from contextlib import AsyncExitStack

import pytest
from mcp import Client, StdioServerParameters

from dshw.base.errors import DshwError
from dshw.extension.tools import ToolContext
from dshw.harness.tool_table import ToolTable
from dshw.settings.loading import load_config
from dshw_tui.demo.writer import Call, SessionWriter
from tests.support.calls import recording
from tests.support.logs import HOSTILE, simple, writer

pytestmark = pytest.mark.anyio


@pytest.fixture
def workspace(tmp_path):
    (path := tmp_path / "shop").mkdir()
    return path


@pytest.fixture
def log(home, workspace):
    (log := simple("ours", cwd=str(workspace))).save(home)
    return log


@pytest.fixture
def ask(home, workspace):
    async def ask(**arguments):
        config = load_config()
        answer = await ToolTable(config).run("dshw_debugger", arguments, ToolContext(home, config, workspace))
        assert len(json.dumps(answer, separators=(",", ":"))) < 9_000, "too much for a model's context"
        return answer

    return ask


async def refusal(asking):
    with pytest.raises(DshwError) as raised:
        await asking
    return f"{raised.value.code}: {raised.value}"


async def test_a_summary_leads_to_the_failure(ask, log):
    summary = await ask(op="summary")
    assert (summary["id"], summary["steps"], summary["captured_calls"]) == (log.id, 2, 0)
    assert [(row["name"], row["exit_code"]) for row in summary["latest_troubles"]] == [("bash", 2)]
    assert (await ask(op="waterfall", filter="is:problem"))["rows"] == summary["latest_troubles"]


async def test_pages_cover_a_long_run_once_and_hold_no_secret(ask, home, workspace):
    log = writer(cwd=str(workspace))
    log.turn("Go.")
    for step in range(150):
        log.step("x" * 185 + " sk-Zq8x3Lm9Vt2Kd7Rw5Yp1", Call("bash", {"command": f"make {step}"}))
    log.save(home)
    rows, page = [], {"next_offset": 0}
    while "next_offset" in page:
        page = await ask(op="waterfall", offset=page["next_offset"])
        rows += page["rows"]
    assert [row["detail"] for row in rows if row["kind"] == "tool"] == [f"make {step}" for step in range(150)]
    assert "Zq8x" not in json.dumps(rows)


async def test_explain_usage_and_search_come_in_pages_and_hold_no_secret(ask, home, workspace):
    log = writer(cwd=str(workspace))
    log.turn("Go.")
    for _ in range(45):
        log.step("", Call("bash", {"command": "x" * 185 + " sk-Zq8x3Lm9Vt2Kd7Rw5Yp1"}, "对账 sk-Zq8x3Lm9Vt2Kd7Rw5Yp1"))
    log.add_tool("lookup", "Use the key sk-Zq8x3Lm9Vt2Kd7Rw5Yp1")
    log.step("", Call("dshw_debugger", {"op": "search", "text": "对账"}))
    log.step("Done.")
    log.save(home)
    explained, usage = await ask(op="explain"), await ask(op="usage", by="model")
    loop, miss = explained["findings"]
    assert (loop["kind"], miss["cause"], miss["changes"][0]["name"]) == ("loop", "tools", "lookup")
    assert usage["rows"][0]["cost_usd"] == usage["sum"]["cost_usd"] == (await ask(op="summary"))["cost_usd"]
    hits, page = [], {"next_offset": 0}
    while "next_offset" in page:
        page = await ask(op="search", text="对账", offset=page["next_offset"])
        hits += page["hits"]
    assert [hit["step"] for hit in hits] == list(range(1, 46))
    assert "Zq8x" not in json.dumps([explained, hits])


async def test_watch_gives_only_what_is_new(ask, log, home):
    cursor = (await ask(op="watch"))["cursor"]
    assert (await ask(op="watch", after=cursor))["rows"] == []
    log.turn("Next.")
    log.step("Later.")
    log.save(home)
    assert [row["detail"] for row in (await ask(op="watch", after=cursor))["rows"]] == ["Next.", "Later."]


@pytest.mark.parametrize(("is_hidden", "run", "row"), [(True, "unknown", "unknown"), (False, "stopped", "unfinished")])
async def test_a_run_that_may_only_be_waiting_is_not_called_stopped(
    ask, home, workspace, monkeypatch, is_hidden, run, row
):
    monkeypatch.setattr("dshw.sessions.liveness.may_have_hidden_holder", lambda *_: is_hidden)
    log = SessionWriter("quiet", str(workspace), int((time.time() - 3600) * 1000))
    log.turn("Go")
    log.begin_step()
    log.save(home)
    watched, summary, explained, listed = [await ask(op=op) for op in ("watch", "summary", "explain", "sessions")]
    assert [each["status"] for each in (watched, summary, explained, *listed["sessions"])] == [run] * 4
    assert {each["status"] for each in (*watched["rows"], *(await ask(op="waterfall"))["rows"])} == {row}
    assert bool(summary["trouble_count"]) == bool(summary["latest_troubles"]) == (not is_hidden)


async def test_browse_and_diff(ask, log, home):
    with recording(home) as bridge:
        bridge.call(log.id, "first")
        bridge.call(log.id, "first", "long " * 1000, answer="no", status=500)
    assert [call["gist"] for call in (await ask(op="browse", filter="is:failed"))["calls"]] == ["500 no"]
    assert [row["characters"] for row in (await ask(op="browse", call="2"))["messages"]] == [5, 5000]
    start = await ask(op="browse", call=2, message=-1)
    rest = await ask(op="browse", call=2, message=1, offset=start["next_offset"])
    assert start["text"] + rest["text"] == "long " * 1000
    added = (await ask(op="diff", call=1, other=2))["changes"][0]
    assert (added["kind"], added["b"], added["diff"][-5:]) == ("added", 1, "(cut)")


async def test_other_workspaces_stay_closed(ask, log, home, workspace, write_config):
    theirs = simple("theirs", cwd=f"{workspace}-other")
    path = theirs.save(home)
    with recording(home) as bridge:
        bridge.call(log.id, "ours")
        bridge.call(theirs.id, "theirs")
    assert [session["id"] for session in (await ask(op="sessions"))["sessions"]] == [log.id]
    assert [row["key"] for row in (await ask(op="usage", by="session"))["rows"]] == [log.id]
    assert (await ask(op="search", text="theirs"))["hits"] == []
    questions = [
        {"op": op, "session": theirs.id} for op in ("summary", "explain", "usage", "waterfall", "watch", "browse")
    ]
    questions += [
        *({"op": op, "text": "Prompt", "all_workspaces": True} for op in ("sessions", "usage", "search")),
        {"op": "browse", "call": 2},
        {"op": "diff", "call": 1, "other": 2},
    ]
    for question in questions:
        assert (await refusal(ask(**question))).startswith("not_approved")
    write_config("tools: {allow: [other_workspaces]}")
    for question in questions:
        assert await ask(**question)
    assert (await refusal(ask(op="summary", session=str(path)))).startswith("no_session"), "never a path"


async def test_a_path_that_leaves_the_workspace_needs_approval(home, workspace):
    (workspace / "link").symlink_to(home)
    call = ToolContext(home, load_config(), workspace)
    assert await call.path("a/../b.txt") == workspace.resolve() / "b.txt"
    for written in ("../shop-other/x", "link/x", str(home)):
        assert "outside_paths" in await refusal(call.path(written))


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({}, "missing required field `op`"),
        ({"op": "summary", "sesion": "x"}, "Try: session"),
        ({"op": "browse", "call": 10**30}, "$.call"),
        ({"op": "waterfall", "offset": -1}, "$.offset"),
        ({"op": "waterfall", "filter": "is:odd"}, "bad_filter"),
        ({"op": "usage", "since": "soon"}, "bad_range"),
        ({"op": "search"}, "search"),
        ({"op": "diff"}, "diff needs `call`"),
        ({"op": "browse", "message": 2}, "browse needs `call`"),
        ({"op": "summary", "session": ["a"]}, "Expected `str`"),
    ],
)
async def test_bad_arguments_are_explained(ask, log, arguments, said):
    assert said in await refusal(ask(**arguments))


async def test_over_mcp(home, workspace, log, write_config):
    log.title(HOSTILE)
    log.save(home)
    arguments = ["-m", "dshw_tui", "--home", str(home), "mcp"]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ), cwd=workspace)
    async with Client(server) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        schema = tools["dshw_debugger"].input_schema
        assert (schema["required"], schema["properties"]["call"]["type"]) == (["op"], "integer")
        result = await client.call_tool("dshw_debugger", {"op": "summary"})
        assert json.loads(result.content[0].text)["id"] == log.id
        refused = await client.call_tool("dshw_debugger", {"op": "sessions", "all_workspaces": True})
        assert refused.is_error
        assert "tools.allow" in refused.content[0].text

        write_config("judge: {models: [{via: local}]}")
        names = {tool.name for tool in (await client.list_tools()).tools}
        assert names & {"verifier_compare", "verifier_current_session"} == {"verifier_compare"}

        write_config("tools: {override: {dshw_debugger: {timeout_s: 0.000001}}}")
        assert "No answer within" in (await client.call_tool("dshw_debugger", {"op": "summary"})).content[0].text
        write_config("tools: {override: {dshw_debugger: {enabled: false}}}")
        assert "no_tool" in (await client.call_tool("dshw_debugger", {"op": "summary"})).content[0].text


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_an_mcp_host_is_told_when_the_tools_change(home, workspace, write_config, mode):
    arguments, told = ["-m", "dshw_tui", "--home", str(home), "mcp"], asyncio.Queue()
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ), cwd=workspace)
    async with Client(server, mode=mode, message_handler=told.put) as client, AsyncExitStack() as stack:
        assert client.server_capabilities.tools.list_changed
        assert "dshw_debugger" in [tool.name for tool in (await client.list_tools()).tools]
        if mode == "auto":
            await stack.enter_async_context(client.listen(tools_list_changed=True))
        write_config("tools: {override: {dshw_debugger: {name: inspect_run}}}")
        async with asyncio.timeout(60):
            while (await told.get()).method != "notifications/tools/list_changed":
                pass
        assert "inspect_run" in [tool.name for tool in (await client.list_tools()).tools]
