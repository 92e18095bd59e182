"""Whatever happens to dshw, the real harness finishes its turn, and the doctor says what went wrong."""

import sqlite3
import sys
import time
from contextlib import closing

import pytest

import dshw
from dshw.capture.diff import readable
from dshw.capture.store import CaptureStore
from tests.support.attached import attach, attached, is_gone, script, until
from tests.support.cli import dshw_json
from tests.support.scripted_model import Call, Reply

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and a shell")


def finishes_a_turn(harness, *first):
    session = harness.start(f"Task {len(harness.model.exchanges)}.", *first, Reply("Finished."), title="Task")
    until(lambda: dshw.Home(harness.home).trace(session).session.status == "done", "the turn to finish")
    return session


def diagnosis(harness):
    return {
        found["code"]: found["message"] for found in dshw_json("--home", harness.home, "doctor", code=1)["problems"]
    }


def stored(harness):
    with CaptureStore(harness.home) as store:
        return [(call.state, readable(store.response(call.id).blocks)) for call in store.calls() if call.step]


def start_hanging(harness):
    session = harness.start("Go on.", Reply("Half of it", ending="hang"), title="Go", wait=False)
    until(lambda: ("streaming", "Half of it") in stored(harness), "the call in flight")
    return session


def test_the_worker_is_killed_in_the_middle_of_a_call(tmp_path):
    with attached(tmp_path) as harness:
        finishes_a_turn(harness)
        session = start_hanging(harness)
        harness.worker().kill()
        until(lambda: harness.status.restarts and harness.status.worker, "a new worker")
        harness.control("cancel", id=session)
        harness.control("settle")
        harness.say(session, "Once more.", Reply("All of it"))
        expected = [("ok", "Finished."), ("interrupted", "Half of it"), ("ok", "All of it")]
        until(lambda: stored(harness) == expected, "capture to go on")
        with CaptureStore(harness.home) as store:
            assert "Go on." in str(store.payload(store.last_id()).request["messages"]), "the new worker gets it all"
        assert "The worker ended with SIGKILL." in diagnosis(harness)["calls_lost"]


def test_a_worker_that_is_told_twice_to_end_stores_what_it_holds(tmp_path):
    with attached(tmp_path) as harness:
        finishes_a_turn(harness)
        harness.captured()
        with closing(sqlite3.connect(tmp_path / "state" / "capture.sqlite")) as other:
            other.execute("BEGIN IMMEDIATE")
            finishes_a_turn(harness)
            until(lambda: harness.status.fault, "the call to wait in memory")
            (worker := harness.worker()).terminate()
            time.sleep(0.1)  # it is now waiting for the lock
            worker.terminate()
        until(lambda: is_gone(worker), "the worker to leave")
        assert stored(harness) == [("ok", "Finished.")] * 2


def test_the_worker_hangs(tmp_path):
    with attached(tmp_path) as harness:
        (worker := harness.worker()).suspend()
        session = finishes_a_turn(harness, Reply(calls=(Call("dshw_debugger", {"op": "sessions"}),)))
        assert "stopped answering" in harness.results(session)[0].text
        until(lambda: is_gone(worker))
        assert harness.worker() != worker
        assert harness.status.lost >= 1
        assert harness.ask("dshw_debugger", op="sessions")["total"] == 2


def test_the_worker_prints_rubbish(tmp_path):
    rubbish = r"""printf 'hello\n\377\376\nnull\n{"method":"recorded","params":{}}\n\036[\n\036null\nno line break'"""
    attach(tmp_path / "home", python=script(tmp_path / "python", f'{rubbish}\nexec "$PYTHON" "$@"'))
    with attached(tmp_path, attaching=False) as harness:
        finishes_a_turn(harness)
        until(lambda: stored(harness) == [("ok", "Finished.")], "a capture")
        assert harness.ask("dshw_debugger", op="sessions")["total"] == 2
        assert harness.status.restarts == 0


@pytest.mark.parametrize(
    ("body", "cause"), [(None, "ENOENT"), ('exec "$PYTHON" -S "$@"', "No module named 'dshw'")], ids=["python", "dshw"]
)
def test_it_has_been_uninstalled(tmp_path, body, cause):
    attach(tmp_path / "home", python=script(tmp_path / "python", body) if body else tmp_path / "gone")
    with attached(tmp_path, attaching=False) as harness:
        finishes_a_turn(harness)
        until(lambda: harness.status.lost == len(harness.model.exchanges), "the lost calls to be counted")
        found = diagnosis(harness)
        assert cause in found["worker_down"]
        assert "Run dshw attach again" in found["worker_broken"]
        assert harness.status.restarts < 10, "it backs off"
    assert "silent" not in diagnosis(harness), "a restart would not help"


def test_the_bridge_file_is_gone(tmp_path):
    attach(tmp_path / "home")
    (tmp_path / "home" / "dshw" / "bridge.mjs").unlink()
    with attached(tmp_path, attaching=False) as harness:
        finishes_a_turn(harness)
        assert set(diagnosis(harness)) == {"bridge_missing", "silent"}


def test_a_part_of_the_copy_of_the_bridge_is_gone(tmp_path):
    attach(tmp_path / "home")
    (tmp_path / "home" / "dshw" / "bridge" / "gate.mjs").unlink()
    with attached(tmp_path, attaching=False) as harness:
        finishes_a_turn(harness)
        assert harness.captured(), "the installed bridge is used"
        assert set(diagnosis(harness)) == {"bridge_outdated"}


def test_attaching_to_a_running_harness_is_silent_until_it_restarts(tmp_path):
    with attached(tmp_path, attaching=False) as harness:
        finishes_a_turn(harness)
        attach(harness.home)
        before = dshw_json("--home", harness.home, "doctor")
        assert (before["attached"], before["loaded"], before["alive"]) == (True, False, False)
        finishes_a_turn(harness)
        assert "Restart the harness" in diagnosis(harness)["silent"]
    with attached(tmp_path) as harness:
        until(lambda: harness.status.worker)
        assert dshw_json("--home", harness.home, "doctor")["ok"], "the restart is enough, before any call"
        finishes_a_turn(harness)
        until(lambda: harness.status.calls)
        after = dshw_json("--home", harness.home, "doctor")
        assert (after["loaded"], after["alive"], after["problems"]) == (True, True, [])


def test_the_store_is_locked_for_a_while_and_then_for_good(tmp_path):
    with attached(tmp_path) as harness:
        finishes_a_turn(harness)
        harness.captured()
        other = sqlite3.connect(tmp_path / "state" / "capture.sqlite")
        other.execute("BEGIN IMMEDIATE")
        finishes_a_turn(harness)
        until(lambda: harness.status.fault)
        assert "locked by another program" in diagnosis(harness)["store_failing"]
        other.rollback()
        assert len(harness.captured()) == len(harness.model.exchanges), "they were only waiting"

        other.execute("BEGIN IMMEDIATE")
        before = len(harness.model.exchanges)
        finishes_a_turn(harness)
        until(lambda: harness.status.fault and harness.status.calls > before)
    with closing(other):
        assert dshw_json("--home", harness.home, "doctor", code=1)["lost"] == len(harness.model.exchanges) - before


def test_the_disk_is_full(tmp_path, sandbox):
    (disk := tmp_path / "disk").mkdir()
    mount = f'bwrap --die-with-parent --dev-bind / / --size 65536 --tmpfs "{disk}"'
    small = f'exec {mount} env DSHW_DIR="{disk}" "$PYTHON" "$@"'
    attach(tmp_path / "home", python=script(tmp_path / "python", small))
    with attached(tmp_path, attaching=False) as harness:
        finishes_a_turn(harness)
        until(lambda: harness.status.fault)
        assert "is full" in diagnosis(harness)["store_failing"]
    assert dshw_json("--home", harness.home, "doctor", code=1)["lost"] == len(harness.model.exchanges)


def test_no_worker_outlives_a_killed_harness_and_its_calls_are_kept(tmp_path):
    with attached(tmp_path) as harness:
        worker = harness.worker()
        finishes_a_turn(harness)
        start_hanging(harness)
        harness.kill()
        until(lambda: is_gone(worker), "the worker to leave")
    assert stored(harness) == [("ok", "Finished."), ("interrupted", "Half of it")]


def test_no_hung_worker_outlives_a_harness_that_is_closed(tmp_path):
    with attached(tmp_path) as harness:
        (worker := harness.worker()).suspend()
    until(lambda: is_gone(worker), "the worker to be killed")
