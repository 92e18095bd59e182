"""No order of events runs a call that is held or denied. `any_order.mjs` plays them against the bridge's own code."""

import json
import shutil
import subprocess
from importlib.resources import files
from pathlib import Path

import pytest

BRIDGE = Path(str(files("dshw.harness") / "bridge"))


def play(bridge, seeds=500):
    if not (node := shutil.which("node")):
        pytest.skip("needs Node")
    command = [node, Path(__file__).with_name("any_order.mjs"), bridge.as_uri(), str(seeds)]
    return subprocess.run(command, capture_output=True, text=True)


def test_no_order_of_events_runs_a_held_or_denied_call():
    done = play(BRIDGE)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    happened = ("ran", "ran once approved", "ran once edited", "did not run", "late answers refused")
    assert min(seen[what] for what in happened) >= 10


@pytest.mark.parametrize(
    ("file", "sound", "broken"),
    [
        ("holds.mjs", "breakpoint || reason || isPaused()", "breakpoint || isPaused()"),
        ("holds.mjs", "if (call.skipped) return SKIPPED", "if (call.skipped) return undefined"),
        ("holds.mjs", "if (run?.stopping) {", "if (false) {"),
        (
            "runs.mjs",
            "this.stop(this.family(run.id), cause, 'refused', settleMs)",
            "run.pending.forEach(p => p.settle({}))",
        ),
        ("orders.mjs", "({ id }) => id === order.pending", "() => order.pending"),
        ("asks.mjs", "deny: 'rejected'", "deny: 'allowed-once'"),
    ],
    ids=["unchecked", "skipped", "stopped", "worker gone", "unbound answer", "denied"],
)
def test_the_events_find_a_fault_that_is_put_in(tmp_path, file, sound, broken):
    copy = shutil.copytree(BRIDGE, tmp_path / "bridge")
    source = (copy / file).read_text()
    assert sound in source
    (copy / file).write_text(source.replace(sound, broken))
    assert "AssertionError" in play(copy).stderr
