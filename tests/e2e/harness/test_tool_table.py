"""Holds the table of tools, and the list of events, to the installed harness."""

import mmap
import re

import pytest
from deepseek_harness_runtime import bundled_runtime_path

from dshw.sessions.dsh import wire
from dshw.sessions.dsh.tools import TOOLS
from tests.support.attached import attached
from tests.support.cli import dshw_json
from tests.support.presets import MINIMAL, needs_the_packages
from tests.support.scripted_model import Reply
from tests.support.steering import use


def source_after(opening, length):
    """The runtime is one executable with its JavaScript inside, so this also reaches tools that no preset loads."""
    with bundled_runtime_path().open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as runtime:
        at = -1
        while (at := runtime.find(opening, at + 1)) >= 0:
            yield runtime[at + len(opening) : at + length].decode(errors="replace")


def test_the_table_has_every_tool_that_the_harness_defines():
    definitions = (re.match(r"""\s*name: ["'](\w+)["']""", text) for text in source_after(b"defineTool({", 100))
    defined = {match[1] for match in definitions if match}
    assert {"bash", "read", "todo_write"} <= defined
    assert defined - set(TOOLS) == set()


def test_every_event_that_the_harness_knows_is_known():
    lists = [text.partition("]")[0] for text in source_after(b"KNOWN_SESSION_EVENT_TYPES = new Set([", 9_000)]
    known = {name for text in lists for name in re.findall(r"""["'](.+?)["']""", text)}
    assert "turn/start" in known
    assert known - set(wire.PAYLOADS) - wire.BOOKKEEPING == set()


@needs_the_packages
@pytest.mark.parametrize("patch", [[], MINIMAL], ids=["usual", "minimal"])
def test_the_table_has_every_tool_on_offer_with_its_real_arguments(tmp_path, patch):
    with attached(tmp_path, attaching=False, patch=patch) as harness:
        harness.start("Hello.", Reply("Hi."))
        offered = harness.offered()
    assert ("terminal_send" in offered) == bool(patch)
    assert set(offered) - set(TOOLS) == set()
    for name, schema in offered.items():
        tool, real = TOOLS[name], set((schema.get("parameters") or schema["input_schema"]).get("properties", {}))
        named = {tool.runs, tool.path, tool.content, tool.old, tool.new, tool.job, tool.action} - {""}
        assert named <= real, name
        assert not tool.shows or real.intersection(tool.shows), name


@needs_the_packages
def test_the_minimal_shell_the_editor_and_a_terminal(tmp_path):
    with attached(tmp_path, attaching=False, patch=MINIMAL) as harness:
        path = str(harness.workspace / "list.txt")
        session = harness.start(
            "Shop.",
            use("terminal_open", type="shell"),
            use("terminal_send", sessionId="pty-1", text="false"),
            *(use("bash", command=command) for command in ("true", "(exit 2)", "exit 9")),
            use("str_replace_editor", command="create", path=path, file_text="eggs\nmilk\n"),
            use("str_replace_editor", command="str_replace", path=path, old_str="milk", new_str="oat milk"),
            use("str_replace_editor", command="insert", path=path, insert_line=1, new_str="bread"),
            use("str_replace_editor", command="view", path=path),
            Reply("Over."),
        )
    changes = dshw_json("--home", harness.home, "changes", session)
    commands = [(each["command"], each["status"], each["exit_code"]) for each in changes["commands"]]
    assert commands == [("false", "ok", None), ("true", "ok", 0), ("(exit 2)", "failed", 2), ("exit 9", "failed", 9)]
    assert [(each["path"], each["added"], each["removed"]) for each in changes["files"]] == [("list.txt", 4, 1)]
