"""The fields that commands print with `--json`, found by running them on a small made-up home."""

import json
from unittest import mock

from click.testing import CliRunner

from dshw.base import jsontext
from dshw.live.control import Control
from dshw.replay.context import ContextChange
from dshw.replay.divergence import Divergence
from dshw.replay.results import ReplayResult
from dshw.snapshots.folders import make_folder
from dshw_tui.cli import root
from dshw_tui.demo import stories
from tests.support.calls import recording
from tests.support.judging import case_of, decide, judge
from tests.support.live_runs import LiveHome, held_call, stands
from tests.support.logs import NOW_MS, framed, put, simple

# Their keys are data, or the harness's.
_OPEN = ("json forget .deleted", "json capture show .request", "json capture show .response")


def json_fields(home):
    def printed(command, *args):
        done = CliRunner().invoke(
            root, ["--home", str(home), *command.split(), *map(str, args), "--json"], None, {}, False
        )
        return command, json.loads(done.stdout)

    for command, value in [*_of_logs(home, printed), *_of_the_debugger(home, printed), *_of_live_runs(home, printed)]:
        yield from _fields(f"json {command} ", value, depth=2)


def _of_logs(home, printed):
    one, other = simple("one"), simple("other")
    for log in (one, other):
        log.save(home)
    with recording(home) as bridge:
        bridge.call(one.id, "Hello")
        bridge.call(one.id, "Hello", "And then?", step=(1, 2))
    decide(case_of("GOOD", "Poor."), judge())
    answer = next(record["seq"] for record in one.records if record["type"] == "assistant/message")
    yield from map(printed, ("sessions", "capture list", "judge list", "guard stats", "doctor", "migrate"))
    yield from (printed(command, one.id) for command in ("trace", "transcript", "explain", "context", "changes"))
    yield printed("usage", "--by", "model")
    yield printed("search", "Makefile")
    yield printed("request", one.id, answer)
    yield printed("compare", one.id, other.id)
    yield printed("guard check", "true")
    yield printed("capture show", 1)
    yield printed("capture diff", 1, 2)
    yield printed("attach", "--dry-run", "--no-proof")
    yield printed("export", one.id, "--format", "json", "--output", file := home / "run.json")
    yield "export file", json.loads(file.read_text("utf-8"))
    yield printed("homes", "--use", home)
    yield printed("config set", "theme", "light")
    yield printed("forget", other.id)

    stories.loop(NOW_MS).save(home)  # for findings, which the others lack
    yield printed("stats")


def _of_the_debugger(home, printed):
    (workspace := home.with_name("workspace")).mkdir()
    sound, torn = simple("sound", cwd=str(workspace)), simple("torn", cwd=str(workspace))
    sound.save(home)
    put(home, torn, framed([*torn.records[:6], *torn.records[7:]]))
    yield printed("fork", sound.id, "--at", "1.2")
    yield printed("resume", sound.id)
    yield printed("repair", torn.id, "--no-check")
    (rerun := simple("rerun", cwd=str(make_folder(workspace).path))).save(home)
    yield printed("patch", rerun.id)
    # A replay would need the harness.
    divergence, change = Divergence(1, 2, "reply", "a", "b"), ContextChange(1, 2, "message", "a", "b")
    result = ReplayResult(reference=sound.id, divergence=divergence, context_changes=[change])
    yield "replay", json.loads(jsontext.dumps(result.to_json()))


def _of_live_runs(home, printed):
    yield printed("break add", "tool:write")
    yield printed("break list")
    with LiveHome(home) as live:
        log = live.working("held")
        live.publish(run := stands(log, "1", "calls", calls=(held_call("call", "bash", command="make"),)))
        yield printed("live list")
        with mock.patch.object(Control, "stop", return_value=run):  # every order is answered in the same shape
            yield printed("live stop", log.id)


def _fields(path, value, depth):
    if isinstance(value, list):
        for item in value:
            yield from _fields(f"{path}[]", item, depth)
    elif isinstance(value, dict) and depth and path not in _OPEN:
        for name, item in value.items():
            yield f"{path}.{name}"
            yield from _fields(f"{path}.{name}", item, depth - 1)
