import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from rich.cells import cell_len

from dshw_tui.demo.writer import Call
from tests.support.cli import dshw, dshw_json
from tests.support.logs import HOSTILE, put, simple, writer


def test_sessions_as_json(demo):
    (session,) = dshw_json("--home", demo, "sessions", "roof", "-is:done", "-tool:grep")
    contract = {"id", "format", "cwd", "parent", "title", "turns", "steps", "tool_calls", "tool_errors", "input_tokens"}
    contract |= {"cache_read_tokens", "output_tokens", "reasoning_tokens", "llm_ms", "tool_ms", "status", "cost_usd"}
    assert contract < session.keys()
    assert (session["status"], session["steps"], session["reasoning_tokens"], session["problems"]) == (
        "failed",
        9,
        None,
        [],
    )
    costs = [session["cost_usd"] for session in dshw_json("--home", demo, "sessions", "--sort", "cost")]
    assert costs == sorted(costs, reverse=True)


def test_trace_as_json_leaves_an_open_call_without_an_end():
    (waiting,) = dshw_json("--demo", "sessions", "is:waiting")
    trace = dshw_json("--demo", "trace", waiting["id"][8:14])
    assert [span["kind"] for span in trace["spans"] if span["end_ms"] is None] == ["turn", "step", "tool", "approval"]
    assert trace["time"].pop("wall_ms") == sum(trace["time"].values())
    assert [*trace["time"]] == [
        f"{part}_ms" for part in ("approval", "retry", "compaction", "tool", "model", "idle", "other", "held")
    ]


def test_columns_line_up_with_chinese(demo):
    rows = [line for line in dshw("--home", demo, "sessions").stdout.splitlines() if "$" in line]
    assert (len(rows), len({cell_len(row) for row in rows})) == (10, 1)


def test_hostile_text_reaches_the_terminal_as_text(home):
    log = writer(cwd=HOSTILE[:40])
    log.title(HOSTILE)
    log.turn(HOSTILE)
    log.step(HOSTILE, Call(HOSTILE, {"command": HOSTILE}, HOSTILE, error=HOSTILE))
    log.save(home)
    for args in (["sessions"], ["trace", log.id]):
        done = dshw("--home", home, *args)
        assert (done.returncode, "[/a/b] [bold]x[/]" in done.stdout) == (0, True)
        assert not set(done.stdout) & set("\x1b\x07\x00\x9b\u202e")


def test_ascii_glyphs_and_a_terminal_that_is_not_utf8(demo, write_config):
    (session,) = dshw_json("--home", demo, "sessions", "overdue")
    legacy = dshw("--home", demo, "trace", session["id"], env=os.environ | {"PYTHONIOENCODING": "ascii"})
    write_config("glyphs: ascii")
    assert "exit 1" in legacy.stdout
    assert dshw("--home", demo, "trace", session["id"]).stdout.isascii()


@pytest.mark.parametrize(
    ("args", "exit_code", "code"),
    [
        (["trace", "nobody"], 1, "no_session"),
        (["trace", "session-"], 1, "ambiguous_session"),
        (["trace"], 2, "usage"),
        (["sessions", "is:nonsense"], 2, "bad_filter"),
        (["sessions", "--jsno"], 2, "usage"),
        (["--demo", "sessions"], 2, "usage"),
    ],
)
def test_failures(demo, args, exit_code, code):
    assert dshw_json("--home", demo, *args, code=exit_code)["error"]["code"] == code
    for_people = dshw("--home", demo, *args)
    assert (for_people.returncode, for_people.stdout, "Traceback" in for_people.stderr) == (exit_code, "", False)


def test_an_unreadable_log_is_listed_but_has_no_trace(home):
    put(home, log := writer(), b"")
    assert "The log file is empty." in dshw("--home", home, "sessions").stdout
    assert dshw_json("--home", home, "trace", log.id, code=1)["error"]["code"] == "empty_log"


def test_a_missing_home_and_a_mistyped_command(tmp_path, demo):
    assert (
        str(tmp_path / "nowhere") in dshw_json("--home", tmp_path / "nowhere", "sessions", code=1)["error"]["message"]
    )
    assert "Did you mean sessions?" in dshw("--home", demo, "sesions").stderr
    assert "Did you mean sessions?" in dshw_json("--home", demo, "sesions", code=2)["error"]["message"]
    assert "No command 'show'" in dshw("--home", demo, "show", "b794").stderr
    assert "needs a terminal" in dshw("--home", demo).stderr


def test_a_log_outside_any_home(home, tmp_path):
    loose = shutil.copy(simple().save(home), tmp_path / "from a colleague.jsonl.zstd")
    assert dshw_json("trace", loose)["session"]["steps"] == 2


def test_config(write_config, tmp_path):
    assert dshw_json("config")["theme"] == "dark"
    assert dshw_json("config", "path") == {"path": str(tmp_path / "state" / "config.yaml")}
    assert dshw_json("config", "keys")["quit"] == ["q", "ctrl+c"]
    bundled = dshw_json("config", "prices")["prices"]
    assert "$0.66      $0.022" in dshw("config", "prices").stdout
    write_config(dshw("config", "prices", "--json").stdout)
    assert dshw_json("config")["prices"] == bundled


def test_config_edit_works_on_a_broken_file_and_checks_the_result(write_config):
    def editor(text):
        return os.environ | {
            "EDITOR": shlex.join([sys.executable, "-c", f"import sys; open(sys.argv[1], 'w').write({text!r})"])
        }

    assert "Did you mean 'bell'" in dshw("config", "edit", env=editor("bel: true")).stderr
    assert dshw_json("config", code=1)["error"]["code"] == "bad_config"
    assert dshw("config", "edit", env=editor("bell: true")).returncode == 0
    assert json.loads(dshw("config", "--json").stdout)["bell"] is True


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(
    ("typed", "offered"), [("ses", "sessions"), ("sessions is:w", "is:waiting"), ("trace b79", "b7942a36")]
)
def test_completion_in_bash(demo, typed, offered):
    script = f"""eval "$(dshw completion bash)"
    COMP_WORDS=(dshw {typed}); COMP_CWORD={len(typed.split())}; _dshw_completion dshw; echo "${{COMPREPLY[@]}}" """
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "DSH_HOME": str(demo)}
    assert offered in subprocess.run(["bash", "-c", script], env=env, capture_output=True, text=True, check=True).stdout


def test_completion_in_powershell():
    assert "Register-ArgumentCompleter" in dshw("completion", "powershell").stdout
    asked = {"_DSHW_COMPLETE": "powershell_complete", "COMP_WORDS": "dshw sessions is:w", "COMP_CWORD": "2"}
    assert "is:waiting" in dshw(env=os.environ | asked).stdout


def test_a_tilde_that_names_no_user_is_part_of_the_folders_name(tmp_path):
    simple().save(tmp_path / "user" / "~nouser")
    assert [session["title"] for session in dshw_json("--home", "~nouser", "sessions")] == ["Title of test"]
