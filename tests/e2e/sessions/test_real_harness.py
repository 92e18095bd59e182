"""The real harness, against the scripted model."""

import copy

import pytest

import dshw
from dshw.sessions.dsh.writer import frame
from dshw_tui.demo import stories
from tests.support.guarding import bash
from tests.support.harness import Harness
from tests.support.logs import NOW_MS, codes, framed, put, simple, spans
from tests.support.screen import running
from tests.support.scripted_model import Call, Reply, ScriptedModel


@pytest.fixture
def workspace(tmp_path):
    path = tmp_path / "workspace"
    path.mkdir()
    (path / "notes.txt").write_text("Buy milk.\n")
    return path


@pytest.fixture
def model():
    with ScriptedModel(pace=0) as scripted:
        yield scripted


@pytest.fixture
def dsh(model, home, workspace):
    with Harness(model, home, workspace) as harness:
        yield harness


def test_totals_equal_what_the_server_reported(dsh, model, home):
    model.on("Count the notes.", Reply("One."))
    delegate = Call("subagent", {"description": "Count", "prompt": "Count the notes."})
    look = Reply(reasoning="Read it.", calls=(Call("read", {"file_path": "notes.txt"}), delegate))
    parent = dsh.start("What is in my notes?", Reply("Busy", status=429), look, Reply("Milk."), title="Notes")
    fork = dsh.control("fork", id=parent, after="turn/end")
    dsh.say(fork, "And now?", Reply("Still milk."))
    dsh.control("command", id=parent, line="/compact")
    dsh.control("settle")

    sessions = dshw.Home(home).sessions()
    assert sorted((s.kind, s.status, s.problems) for s in sessions) == [
        (k, "done", ()) for k in ("fork", "root", "subagent")
    ]
    for session in sessions:
        billed = [e.usage for e in model.exchanges if e.session_id == session.id and e.usage and e.purpose != "title"]
        usage = session.own.usage
        assert (usage.input, usage.cache_read, usage.output) == tuple(
            sum(getattr(each, kind) for each in billed) for kind in ("input", "cache_read", "output")
        )
    trace = dshw.Home(home).trace(parent)
    assert [len(spans(trace, kind)) for kind in ("retry", "subagent", "compaction")] == [1, 1, 1]


@pytest.mark.anyio
@pytest.mark.usefixtures("sandbox")
async def test_the_workbench_follows_a_run_through_approval_failure_and_a_crash(dsh, home, workspace, write_config):
    write_config("bell: true")
    outside = {"sandbox_permissions": "danger-full-access", "justification": "Just a test"}
    command = Call("bash", {"command": "exit 3", "description": "Fail"} | outside)
    dsh.control("approve", outcome="allowed-once", seconds=600)
    async with running(home) as screen:
        await screen.sees("No sessions found")
        steps = Reply(calls=(bash("until [ -e seen ]; do sleep 0.02; done"),)), Reply(calls=(command,))
        dsh.start("Run it.", *steps, Reply("Thinking", ending="hang"), title="A live run", wait=False)
        await screen.sees("1 running")  # what is already so at the workbench's first look is no news
        (workspace / "seen").touch()
        await screen.sees("A live run", "waiting for you", "Just a test")
        await screen.until(lambda: any("waiting for you" in toast for toast in screen.toasts))
        dsh.control("answerNow")
        await screen.sees("exit 3", "approved", "● running", "following")
        dsh.await_hang()
        dsh.kill()
        await screen.sees("■ stopped", "unfinished")


def test_the_harness_resumes_a_demo_session(dsh, model, home, workspace):
    story = stories.fix_a_test(NOW_MS, str(workspace))
    story.save(home)
    dsh.control("resume", id=story.id)
    dsh.say(story.id, "Anything else?", Reply("No."))
    assert "Fourteen members were refunded" in str(model.exchanges[-1].request["messages"])
    session = dshw.Home(home).trace(story.id).session
    assert (session.turns, session.status, session.problems) == (3, "done", ())


def with_event(records, index, **changes):
    return framed([*records[:index], copy.deepcopy(records[index]) | changes, *records[index + 1 :]])


def flip_a_checksum(records):
    before = bytearray(framed(records[:5]))
    before[-1] ^= 1
    return before + framed(records[5:])


DAMAGE = {
    "none": (framed, []),
    "torn tail": (lambda records: framed(records)[:-9], ["torn_tail"]),
    "bad checksum": (flip_a_checksum, ["bad_frame"]),
    "zeros at the end": (lambda records: framed(records) + bytes(4096), ["bad_frame"]),
    "not an event": (lambda records: framed(records[:5]) + frame(["?"]) + framed(records[5:]), ["bad_line"]),
    "seq steps back": (lambda records: framed(records[:9] + records[7:]), ["seq_break"]),
    "seq skips": (lambda records: framed(records[:7] + records[8:]), ["seq_break"]),
    "surplus key": (lambda records: with_event(records, 1, extra=1), ["bad_envelope"]),
    "time as text": (lambda records: with_event(records, 1, time="noon"), ["bad_envelope"]),
    "ignorable is false": (lambda records: with_event(records, 1, ignorable=False), ["bad_envelope"]),
    "unknown event": (lambda records: with_event(records, 1, type="plugin:x"), ["unknown_event"]),
    "ignorable event": (lambda records: with_event(records, 1, type="plugin:x", ignorable=True), []),
    "newer format": (lambda records: with_event(records, 0, version=5), ["newer_format"]),
}


def test_we_say_the_harness_refuses_a_log_exactly_when_it_does(dsh, home, workspace):
    ours, theirs = {}, {}
    for name, (damage, expected) in DAMAGE.items():
        log = simple(name, cwd=str(workspace))
        path = put(home, log, damage(log.records), f"session.v{5 if name == 'newer format' else 4}.jsonl.zstd")
        session = dshw.Home(home).trace(path).session
        assert (codes(session), session.steps) == (expected, 2), name
        ours[name] = session.harness_refuses
        try:
            dsh.control("resume", id=log.id)
            theirs[name] = False
        except RuntimeError:
            theirs[name] = True
    assert ours == theirs
