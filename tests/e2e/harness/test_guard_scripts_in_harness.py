"""Scripts, the editor and terminals under the guard in the real harness. Only marker commands are ever sent."""

import sys

import pytest

from tests.support.attached import attached
from tests.support.guarding import MARKER_RULES, bash, run, write_rules
from tests.support.presets import MINIMAL, needs_the_packages
from tests.support.scripted_model import Call

pytestmark = [pytest.mark.skipif(sys.platform == "win32", reason="needs a shell"), pytest.mark.usefixtures("sandbox")]


def test_a_script_that_the_agent_wrote_is_stopped_when_it_would_run(tmp_path):
    write_rules()
    program = "import subprocess, sys\nsubprocess.run(['touch', sys.argv[1]])\n"
    with attached(tmp_path) as harness:
        write = Call("write", {"file_path": "mark.py", "content": program})
        _, said = run(harness, write, bash("python3 mark.py denied"), bash("python3 mark.py fine"))
        assert {path.name for path in harness.workspace.iterdir()} == {"mark.py", "fine"}
        assert "marker-deny: `touch denied`, in " in said[1]


@needs_the_packages
def test_the_editor_and_a_terminal_are_guarded(tmp_path):
    write_rules(MARKER_RULES + "  - {id: keep, decision: deny, tools: [Write], paths: [kept], reason: A test rule.}")
    with attached(tmp_path, patch=MINIMAL) as harness:
        create = {"command": "create", "file_text": "touch $1\n"}
        _, said = run(
            harness,
            *(
                Call("str_replace_editor", create | {"path": str(harness.workspace / name)})
                for name in ("kept", "a.sh")
            ),
            Call("terminal_open", {"type": "shell"}),
            *(Call("terminal_send", {"sessionId": "pty-1", "text": text}) for text in ("n=denied", "sh a.sh $n")),
        )
        assert {path.name for path in harness.workspace.iterdir()} == {"a.sh"}
        assert ("rule keep" in said[0], "rule marker-deny" in said[-1]) == (True, True)
