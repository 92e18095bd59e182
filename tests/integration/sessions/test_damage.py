"""Logs that are cut, corrupt, reordered, oversized or saved by hand."""

import copy
import os
import sys

import pytest
import zstandard

import dshw
from dshw.base.limits import MIB
from dshw.sessions.dsh.writer import frame
from dshw.sessions.entries import read_entries
from dshw.sessions.problems import RELEASE
from dshw_tui.demo.writer import Call
from tests.support.cli import dshw_json
from tests.support.logs import codes, first, framed, plain, put, simple, spans, trace_of, writer

PLAIN = "session.v4.jsonl"


def read(home, log, data, name="session.v4.jsonl.zstd"):
    return dshw.Home(home).trace(put(home, log, data, name))


def figures(session):
    return session.id, session.title, session.steps, session.tool_calls, session.own, session.llm_ms, session.partial


def test_a_bad_frame_is_placed_and_the_rest_is_read(home):
    log = simple()
    at = log.records.index(first(log, "request/context"))
    before, broken = framed(log.records[:at]), bytearray(frame([log.records[at]]))
    broken[-1] ^= 1
    trace = read(home, log, before + broken + framed(log.records[at + 1 :]))
    assert [(p.code, p.params["offset"], p.params["size"], p.params["release"]) for p in trace.session.problems] == [
        ("bad_frame", len(before), len(broken), RELEASE)
    ]
    assert (trace.session.steps, trace.session.partial, trace.session.status) == (2, True, "done")
    assert trace.span(spans(trace, "damage")[0].parent).kind == "step"


def test_a_frame_that_claims_to_run_past_the_end_does_not_hide_the_rest(home):
    log = simple()
    liar = b"\x28\xb5\x2f\xfd\x04\x58" + (100_000 << 3 | 1).to_bytes(3, "little")
    session = read(home, log, framed(log.records[:3]) + liar + framed(log.records[3:])).session
    assert (codes(session), session.steps) == (["bad_frame"], 2)


def test_the_magic_number_inside_a_frame_is_not_a_frame(home):
    log = simple()
    line = b'{"type":"plugin:x","seq":%d,"time":1897595200000,"ignorable":true,"data":"%s"}\n' % (
        len(log.records) - 1,
        b"\x28\xb5\x2f\xfd" * 30_000,
    )
    stored = b"\x28\xb5\x2f\xfd\x00\x58" + (len(line) << 3 | 1).to_bytes(3, "little") + line  # one raw block
    padding = b"\x50\x2a\x4d\x18" + (20_000).to_bytes(4, "little") + bytes(20_000)  # a skippable frame
    trace = read(home, log, framed(log.records) + padding + stored)
    assert (codes(trace.session), spans(trace, "event")[0].name) == (["bad_framing"], "plugin:x")


def test_whole_lines_in_a_torn_frame_are_kept(home):
    log = writer()
    log.turn("Go")
    for step in range(6):
        log.step("", Call("read", {}, os.urandom(60_000).hex() + str(step)))
    body = frame(log.records[1:])
    session = read(home, log, frame(log.records[:1]) + body[: len(body) // 2]).session
    assert codes(session) == ["torn_tail"]
    assert 2 <= session.steps < 6
    assert not session.harness_refuses


def test_a_lost_header_does_not_lose_the_session(home):
    log = simple()
    session = read(home, log, b"garbage" + framed(log.records[1:])).session
    assert (session.id, session.steps, codes(session)) == (log.id, 2, ["bad_frame", "no_header"])


def test_seq_stepping_back_shows_both_sides(home):
    log = simple()
    log.turn("Again")
    log.step("Done.")
    for record in log.records[-4:]:
        record["seq"] -= 4
    trace = trace_of(home, log)
    (problem,) = trace.session.problems
    assert (problem.code, problem.params["expected"] - problem.params["found"]) == ("seq_break", 4)
    assert "will refuse" in problem.message
    assert [span.status for span in spans(trace, "turn")] == ["ok", "ok"]
    assert len(spans(trace, "damage")) == 1


def test_the_real_tail_wins_over_crash_recovery(home):
    log = writer()
    log.turn("Build")
    log.step("", Call("bash", {"command": "make"}, "built", 5000))
    log.step("Built.")
    at = log.records.index(result := first(log, "tool/result"))
    invented = copy.deepcopy([result, log.records[at + 1], log.records[-1]])
    invented[0]["data"] |= {"error": {"code": "TOOL_OUTCOME_UNKNOWN"}}
    invented[0]["data"]["message"]["isError"] = True
    invented[2] |= {"seq": invented[1]["seq"] + 1, "data": {"turn": 1, "reason": {"kind": "interrupted"}}}
    log.records[at:at] = [record | {"time": log.records[at - 1]["time"]} for record in invented]
    trace = trace_of(home, log)
    (call,), (turn,) = spans(trace, "tool"), spans(trace, "turn")
    assert (call.status, call.duration_ms, turn.status, trace.session.status) == ("ok", 5000, "ok", "done")
    assert (trace.session.tool_errors, trace.session.tool_ms) == (0, 5000)
    assert "seq_break" in codes(trace.session)


@pytest.mark.parametrize(("envelope", "expected"), [({"ignorable": True}, []), ({}, ["unknown_event"])])
def test_an_unknown_event_is_a_generic_row(home, envelope, expected):
    log = simple()
    seq = log.emit("plugin:meter", {"reading": 7}, **envelope)
    trace = trace_of(home, log)
    (row,) = spans(trace, "event")
    assert (row.name, row.seq, row.detail) == ("plugin:meter", seq, '{"reading": 7}')
    assert (codes(trace.session), trace.session.harness_refuses, trace.session.partial) == (
        expected,
        bool(expected),
        False,
    )


def test_half_a_surrogate_pair_is_read_and_pointed_at(home):
    log = writer()
    log.title("\ud83d")
    log.turn("Go")
    log.step("Here: \ud83d")
    trace = trace_of(home, log)
    (model,) = spans(trace, "model")
    assert ([p.code for p in model.problems], model.spend.requests, trace.session.partial) == (
        ["lone_surrogate"],
        1,
        False,
    )
    for _ in ("from the log", "from the index"):
        assert dshw_json("--home", home, "sessions")[0]["title"] == "\ud83d"


def test_a_fork_whose_marker_is_lost_is_still_not_billed_for_its_parent(home):
    fork = simple().fork("fork", 1000)
    fork.turn("More")
    fork.step("Yes.")
    intact = trace_of(home, fork).session
    fork.records.remove(first(fork, "session/end-seed"))
    damaged = trace_of(home, fork).session
    assert (damaged.own, damaged.inherited, codes(damaged)) == (intact.own, intact.inherited, ["seq_break"])
    cut_short = read(home, fork, framed(fork.records[:12]))
    assert (cut_short.session.own.requests, cut_short.session.inherited.requests) == (0, 1)
    assert [span.name for span in cut_short.spans] == ["bad_header"]


def test_a_flood_of_faults_is_summed_up(home):
    log = simple()
    log.emit("from/the-future", {})
    trace = read(home, log, plain(log.records[:-1]) + b"?\n" * 500 + plain(log.records[-1:]), PLAIN)
    assert codes(trace.session) == ["bad_line"] * 20 + ["unknown_event", "more_problems"]
    assert len(spans(trace, "damage")) == 500


@pytest.mark.parametrize(
    "save",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\n\n"),
        lambda data: data.rstrip(),
        lambda data: data + b"  ",
    ],
    ids=["bom", "crlf", "blank lines", "no final newline", "trailing spaces"],
)
def test_a_log_saved_by_an_editor_reads_the_same(home, tmp_path, save):
    log = simple()
    (saved := tmp_path / PLAIN).write_bytes(save(plain(log.records)))
    trace = dshw.Home(home).trace(saved)
    assert codes(trace.session) == []
    assert figures(trace.session) == figures(read(home, log, plain(log.records), PLAIN).session)


@pytest.mark.parametrize("frame_bytes", [50, 10**9])
def test_a_log_recompressed_without_regard_for_lines_reads_the_same(home, frame_bytes):
    log = simple()
    data = plain(log.records)
    expected = figures(trace_of(home, log).session)
    trace = read(
        home, log, b"".join(zstandard.compress(data[i : i + frame_bytes]) for i in range(0, len(data), frame_bytes))
    )
    assert figures(trace.session) == expected
    assert read_entries(trace.session, spans(trace, "tool")[0].places)[-1].event.text == "all:"


@pytest.mark.parametrize("depth", [201, 100_000])
def test_a_line_nested_too_deep_is_refused_alone(home, depth):
    log = simple()
    deep = b'{"type":"x","seq":2,"time":1,"data":' + b"[" * depth + b"]" * depth + b"}\n"
    session = read(home, log, plain(log.records[:3]) + deep + plain(log.records[3:]), PLAIN).session
    assert (codes(session), session.steps) == (["too_deep"], 2)


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
@pytest.mark.parametrize("shape", ["one huge frame", "one endless line", "a huge declared size"])
def test_an_oversized_item_is_refused_under_a_memory_cap(home, shape):
    import resource

    if shape == "one huge frame":
        packer = zstandard.ZstdCompressor(level=1).compressobj()
        bomb = b"".join(packer.compress(b"x" * (8 * MIB)) for _ in range(128)) + packer.flush()
    elif shape == "one endless line":
        bomb = zstandard.compress(b"x" * (8 * MIB)) * 128 + zstandard.compress(b"\n")
    else:
        bomb = b"\x28\xb5\x2f\xfd\xc0\x58" + (1 << 40).to_bytes(8, "little") + b"\x09\x00\x00x"
    log = simple()
    put(home, log, framed(log.records[:5]) + bomb + framed(log.records[5:]))
    simple("bystander").save(home)

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (512 * MIB, 512 * MIB))

    found = {session["id"]: session for session in dshw_json("--home", home, "sessions", preexec_fn=cap)}
    assert [session["steps"] for session in found.values()] == [2, 2]
    assert [p["code"] for p in found[log.id]["problems"]] == ["bad_frame" if "declared" in shape else "too_large"]


def test_unreadable_logs_are_listed_and_hide_nothing(home):
    simple("sound").save(home)
    put(home, writer("empty"), b"")
    put(home, writer("text"), b"hello\n")
    put(home, writer("other json"), frame([{"hello": 1}]))
    put(home, writer("leftover"), b"", "session.v4.jsonl.zstd.12ab.tmp")
    (writer("folder").folder(home) / "session.v4.jsonl.zstd").mkdir(parents=True)
    put(home, writer("only a lock"), b"", "session.lock")
    (home / "sessions" / ".DS_Store").touch()
    sessions = dshw.Home(home).sessions()
    assert sorted(code for session in sessions for code in codes(session)) == [
        "empty_log",
        "no_header",
        "no_log",
        "not_zstd",
        "unreadable_file",
    ]
    assert sorted((session.status, session.cost_usd is None) for session in sessions) == [
        ("done", False),
        *[("unreadable", True)] * 5,
    ]
