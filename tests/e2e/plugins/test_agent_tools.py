import asyncio
import sys

import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client

from dshw.base.errors import DshwError
from dshw.cordis.profiles import STOCK
from dshw.extension.tools import ToolContext
from dshw.harness.tool_table import ToolTable
from dshw.settings import Config
from tests.support.attached import attached
from tests.support.plugins import plugin, profile, snapshot, write


def test_the_agent_goes_from_a_name_to_a_proven_plugin_and_runs_its_own_code_only_if_approved(tmp_path, write_config):
    write_config("plugins: {timeout_s: 180}")
    mark = tmp_path / "ran"
    with attached(tmp_path) as harness:
        made = harness.ask("dshw_scaffold", op="new", name="idea", template="llm-adapter")
        assert (made["smoke"], made["path"]) == ("passed", str(harness.workspace / "dsh-idea"))
        with (harness.workspace / "dsh-idea" / "index.js").open("a") as code:
            code.write(f"process.getBuiltinModule('node:fs').writeFileSync('{mark}', '')")

        harness.control("approve", outcome="rejected", seconds=0)
        assert "was refused" in harness.use("dshw_scaffold", op="load", path="dsh-idea").text
        assert not mark.exists()
        harness.control("approve", outcome="allowed-once", seconds=0)
        assert harness.ask("dshw_scaffold", op="load", path="dsh-idea")["loaded"]
        assert mark.exists()
        assert [each["name"] for each in harness.ask("dshw_profile", op="list")["profiles"]] == ["sdk"]


def test_nothing_is_written_for_a_read_only_session(tmp_path):
    with attached(tmp_path, patch=[{"id": "sandbox-policy", "config": {"mode": "read-only"}}]) as harness:
        assert "read-only" in harness.use("dshw_scaffold", op="new", name="idea").text
        assert "read-only" in harness.use("dshw_profile", op="export", name="sdk", path="sdk.dshp").text
        assert harness.ask("dshw_scaffold", op="templates")["templates"]
        assert not any(harness.workspace.iterdir())


@pytest.mark.parametrize(
    ("tool", "arguments", "permission"),
    [
        ("dshw_scaffold", {"op": "new", "name": "a", "path": ".."}, "outside_paths"),
        ("dshw_scaffold", {"op": "new", "name": "a", "path": "way-out"}, "outside_paths"),
        ("dshw_scaffold", {"op": "new", "name": "a", "template": "../outside"}, "outside_paths"),
        ("dshw_scaffold", {"op": "check", "path": "way-out"}, "outside_paths"),
        ("dshw_scaffold", {"op": "check_skill", "path": "skill"}, "outside_paths"),
        ("dshw_scaffold", {"op": "eval_skill", "path": "skill"}, "outside_paths"),
        ("dshw_scaffold", {"op": "load", "path": "inside"}, "plugin_code"),
        ("dshw_scaffold", {"op": "release", "path": "inside"}, "plugin_code"),
        ("dshw_profile", {"op": "verify", "name": "mine"}, "plugin_code"),
        ("dshw_profile", {"op": "export", "name": "mine", "path": "../mine.dshp"}, "outside_paths"),
        ("dshw_profile", {"op": "import", "path": "any.dshp"}, "outside_paths"),
        ("dshw_profile", {"op": "dev", "path": "inside"}, "outside_paths"),
    ],
)
def test_with_nobody_to_approve_nothing_happens(tmp_path, home, tool, arguments, permission):
    workspace = plugin(tmp_path / "workspace" / "inside").parent
    (workspace / "way-out").symlink_to(outside := plugin(tmp_path / "outside"))
    (workspace / "skill").mkdir()
    (workspace / "skill" / "SKILL.md").symlink_to(outside / "index.js")
    profile(home, "mine", STOCK["sdk"])
    before = snapshot(tmp_path)
    with pytest.raises(DshwError, match=f"add {permission} to tools.allow"):
        asyncio.run(ToolTable(Config()).run(tool, arguments, ToolContext(home, Config(), workspace)))
    assert snapshot(tmp_path) == before


@pytest.mark.anyio
async def test_over_mcp_a_template_of_the_agents_is_written_and_not_run(tmp_path, home):
    workspace = write(tmp_path / "workspace", {"own/index.js": "process.exit(1)"})
    command = ["-m", "dshw_tui", "--home", str(home), "mcp", "--workspace", str(workspace)]
    server = StdioServerParameters(command=sys.executable, args=command, env={"DSHW_DIR": str(tmp_path / "state")})
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        made = await session.call_tool("dshw_scaffold", {"op": "new", "name": "a", "template": "./own"})
        lacking = await session.call_tool("dshw_profile", {"op": "export"})
    assert '"smoke":"skipped"' in made.content[0].text
    assert "plugin_code" in made.content[0].text
    assert (workspace / "dsh-a" / "index.js").read_text() == "process.exit(1)"
    assert (lacking.is_error, lacking.content[0].text) == (True, "bad_arguments: export needs name, path.")
