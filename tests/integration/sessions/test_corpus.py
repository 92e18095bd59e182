"""Logs written by real releases of the harness."""

import json
import shutil

import msgspec
import pytest

import dshw
from dshw.sessions.entries import read_entries
from dshw.sessions.outline import Outline
from dshw.sessions.records import session_record
from tests.support.logs import codes, spans

HOMES = ["current", "v3", "v0", "v0-early", "uncompressed", "upgraded", "damaged"]
# Their expected totals stop at the damage, and we read on.
BAD_CHECKSUM, BAD_LINE = "session-3e9dbfc0-b343-448e-83e2-484ffedee939", "session-be03fd15-629d-47c6-a8cb-2eff23080aa0"


def totals(session, expected):
    record = session_record(session) | {"reasoning_tokens": session.reasoning_tokens or 0}
    return {field: record[field] for field in expected}


def expected_in(home):
    return {record["id"]: record for record in json.loads((home / "expected.json").read_bytes())}


def titled(corpus, name, text):
    home = dshw.Home(corpus / "homes" / name)
    return home.trace(home.sessions(f'is:root "{text}"')[0].id)


@pytest.mark.parametrize("name", HOMES)
def test_totals_are_as_expected(corpus, name):
    home = corpus / "homes" / name
    expected = expected_in(home)
    for _ in ("from the logs", "from the index"):
        found = {session.id: session for session in dshw.Home(home).sessions("-is:unreadable")}
        assert found.keys() == expected.keys()
        for id in expected.keys() - ({BAD_CHECKSUM, BAD_LINE} if name == "damaged" else set()):
            assert totals(found[id], expected[id]) == expected[id]


@pytest.mark.parametrize("name", HOMES)
def test_the_trace_agrees_with_the_totals(corpus, name):
    home = dshw.Home(corpus / "homes" / name)
    for session in home.sessions("-is:unreadable"):
        trace = home.trace(session.id)
        wall, *parts = msgspec.structs.astuple(trace.time)
        assert (sum(parts), min(parts) >= 0) == (wall, True)
        assert trace.session == session
        assert all(span.parent is None or span.parent < span.id for span in trace.spans)
        assert len(Outline(trace).rows) == 1 + len(trace.spans) - len(spans(trace, "step"))
        assert sum(span.spend.priced_usd for span in trace.spans if span.request) == pytest.approx(
            session.own.priced_usd
        )
        if not session.partial:
            calls = [span for span in spans(trace, "tool") if trace.span(span.parent).kind == "step"]
            assert (len(spans(trace, "turn")), len(spans(trace, "step"))) == (session.turns, session.steps)
            assert (len(calls), sum(call.duration_ms or 0 for call in calls)) == (session.tool_calls, session.tool_ms)
            for span in trace.spans:
                assert len(read_entries(session, span.places)) == len(set(span.places))


@pytest.mark.parametrize("name", ["current", "v3", "v0", "v0-early", "uncompressed", "upgraded"])
def test_sound_logs_raise_no_alarm(corpus, name):
    found = {code for session in dshw.Home(corpus / "homes" / name).sessions() for code in codes(session)}
    assert found == ({"lone_surrogate"} if name == "current" else set())


def test_each_fault_is_named(corpus):
    found = {
        s.id.removeprefix("session-")[:4]: (s.status, codes(s)) for s in dshw.Home(corpus / "homes/damaged").sessions()
    }
    assert found == {
        "3d1d": ("stopped", []),
        "e85c": ("stopped", []),
        "9ce4": ("done", []),
        "10ab": ("stopped", []),
        "f097": ("done", ["torn_tail"]),
        "7249": ("stopped", ["torn_tail", "mixed_compression"]),
        "3e9d": ("done", ["bad_frame"]),
        "2e4d": ("done", ["bad_frame"]),
        "be03": ("done", ["bad_line"]),
        "c71a": ("done", ["unknown_event"]),
        "6f4f": ("done", ["newer_format"]),
        "5b34": ("unreadable", ["empty_log"]),
        "ea9c": ("unreadable", ["not_zstd"]),
        "780f": ("unreadable", ["no_log"]),
    }


def test_totals_up_to_a_bad_frame_are_as_expected_and_more_is_recovered(corpus, tmp_path):
    home = shutil.copytree(corpus / "homes/damaged", tmp_path / "copy", copy_function=shutil.copyfile)
    expected, intact = expected_in(home), expected_in(corpus / "homes/current")
    for id in (BAD_CHECKSUM, BAD_LINE):
        assert expected[id]["steps"] < dshw.Home(home).trace(id).session.steps <= intact[id]["steps"]
    whole = dshw.Home(home).trace(BAD_CHECKSUM).session
    with next(whole.folder.glob("*.zstd")).open("r+b") as log:
        log.truncate(whole.problems[0].params["offset"])
    assert totals(dshw.Home(home).trace(BAD_CHECKSUM).session, expected[BAD_CHECKSUM]) == expected[BAD_CHECKSUM]


@pytest.mark.parametrize("name", ["current", "v3", "v0"])
def test_every_format_gives_the_same_retries(corpus, name):
    trace = titled(corpus, name, "coupons are active")
    assert [span.outcome for span in spans(trace, "attempt")] == [
        "500 SERVER",
        "429 RATE_LIMIT",
        "TRANSPORT",
        "402 QUOTA",
    ]
    assert [span.status for span in spans(trace, "model")] == ["ok", "ok", "failed"]
    model, last_retry = spans(trace, "model")[0], spans(trace, "retry")[1]
    assert last_retry.end_ms < model.first_token_ms < model.end_ms
    assert trace.time.retry_ms == sum(span.duration_ms for span in spans(trace, "retry")) > 2000
    assert trace.session.status == "failed"


@pytest.mark.parametrize("name", ["current", "v3", "v0"])
@pytest.mark.parametrize(
    ("prompt", "labels"),
    [("Audit the checkout", ["Review pricing", "Check test coverage"]), ("round tax", ["Second opinion"])],
)
def test_subagents_hang_from_their_calls(corpus, name, prompt, labels):
    trace = titled(corpus, name, prompt)
    children = sorted(spans(trace, "subagent"), key=lambda span: span.parent)
    assert [(span.detail, trace.span(span.parent).detail) for span in children] == [(label, label) for label in labels]
    assert trace.session.subagents.priced_usd == pytest.approx(sum(span.spend.usd for span in children))


@pytest.mark.parametrize("name", ["current", "v0"])
def test_an_approval_wait_is_not_tool_time(corpus, name):
    trace = titled(corpus, name, "Publish the change list")
    assert [span.outcome for span in spans(trace, "approval")] == ["allowed-once", "rejected"]
    assert trace.time.tool_ms < 500 < 5000 < trace.time.approval_ms
    assert [(span.status, span.exit_code or 0) for span in spans(trace, "tool")] == [
        ("failed", 1),
        ("ok", 0),
        ("failed", 0),
    ]


def test_nested_calls_compaction_and_background_jobs(corpus):
    outer, *nested = spans(titled(corpus, "current", "Survey the shop"), "tool")
    assert [(span.parent, span.name, span.status) for span in nested] == [
        (outer.id, "read", "ok"),
        (outer.id, "read", "ok"),
        (outer.id, "read", "failed"),
        (outer.id, "bash", "ok"),
    ]
    trace = titled(corpus, "current", "Checkout returns 502")
    forced, asked_for = spans(trace, "compaction")
    assert (trace.span(forced.parent).kind, asked_for.parent) == ("model", None)
    assert trace.session.compaction.usage.input == 2182 + 491
    assert [job.detail for job in spans(titled(corpus, "current", "Raise the tax rate"), "job")] == ["sleep 5"]


def test_text_streamed_before_a_crash_can_be_read(corpus):
    trace = dshw.Home(corpus / "homes/damaged").trace("e85c")
    model = spans(trace, "model")[-1]
    streamed = [entry.event.block.text for entry in read_entries(trace.session, model.places[1:])]
    assert (model.status, model.end_ms, "".join(streamed)[:12]) == ("unfinished", None, "To roll back")
