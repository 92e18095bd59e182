"""Requests that log no usage, captured usage, copies of a folder, and the history of deleted sessions."""

import shutil
from contextlib import closing

import pytest

import dshw
from dshw.analysis.usage.report import row_record, usage_of
from dshw.base.paths import data_dir
from dshw.capture.calls import CapturedCall, PendingCall, Response
from dshw.capture.store import CaptureStore
from dshw.home import FullHome
from dshw.pricing.usage import Usage
from dshw.sessions.spend_history import SpendHistory
from dshw_tui.text import figures
from tests.support.logs import trace_of
from tests.support.money import add_request, billed

NOON, LATER, NEXT_DAY = "2026-12-01T12:00", "2026-12-01T13:00", "2026-12-02T12:00"
ROUTE = {"provider": "deepseek-official", "model": "deepseek-v4-pro"}


def report(path, by="month"):
    home = FullHome(path)
    return usage_of(home.spending().sessions, by)


def total(path):
    return row_record(report(path).total)


def capture(home, session, purpose, started_ms, tokens, state="ok"):
    usage = Usage(input=tokens) if tokens else None
    call = CapturedCall(session=session, purpose=purpose, state=state, started_ms=started_ms, usage=usage, **ROUTE)
    with CaptureStore(home) as store:
        store.save([PendingCall(call, None, None, Response())])
    return call


def fail_to_compact(log):
    """Returns a moment at which its request was under way."""
    log.emit("compaction/start", {"compactionId": "c"}, 100)
    log.emit("compaction/end", {"compactionId": "c", "error": "not smaller"}, 5000)
    return log.time_ms - 4000


def test_a_web_search_makes_the_cost_a_floor(home):
    log = billed("research", NOON)
    log.emit("web/deepseek-search-llm-request", {"body": {"model": "deepseek-flash"}})
    session = trace_of(home, log).session
    assert (figures.cost(session.own), session.own.unmetered, session.models) == ("≥$0.660", 1, ("deepseek-v4-pro",))
    assert (total(home)["floor"], report(home).total.searches) == (True, 1)


def test_an_answer_of_all_zeros_is_not_free(home):
    session = trace_of(home, billed("silent", NOON, usage={"inputTokens": 0, "outputTokens": 0})).session
    assert (session.cost_usd, session.own.unmetered, session.context_tokens) == (None, 1, None)


@pytest.mark.parametrize(
    ("name", "usd", "cny", "estimated", "unmetered"),
    [("signed-in", 0.21, 1.4, 1, 0), ("august", 0.286, 1.95, 0, 0), ("research", 0.00093, 0.00621, 0, 12)],
)
def test_the_recorded_faults(corpus, name, usd, cny, estimated, unmetered):
    own = dshw.Home(corpus / "faults" / "cost").trace(name).session.own
    assert (own.usd, own.cny) == pytest.approx((usd, cny), rel=0.01)
    assert (own.estimated, own.unmetered) == (estimated, unmetered)


def test_captured_usage_counts_once_and_outlasts_the_capture_store(home):
    log = billed("long", NOON)
    log.emit("session/title-llm-request", {"route": ROUTE})
    titled_ms, failed_ms = log.time_ms + 1, fail_to_compact(log)
    log.compact("Short.")
    summary = next(each for each in log.records if each["type"] == "compaction/summary")
    log.save(home)
    watching = dshw.Home(home)
    (before,) = watching.sessions()
    assert (before.uncounted_titles, before.compaction.unmetered) == (1, 1)

    capture(home, log.id, "title", titled_ms, 200)
    capture(home, log.id, "compaction", failed_ms, 30_000)
    capture(home, log.id, "compaction", summary["time"] - 1, summary["data"]["usage"]["inputTokens"])
    capture(home, log.id, "auto-review", log.time_ms, 4)
    for counted_elsewhere in ("step", "alternative", "judge", "rewrite"):
        capture(home, log.id, counted_elsewhere, log.time_ms, 1)
    (after,) = watching.sessions()
    assert after.own.usage.total - before.own.usage.total == 30_204
    assert (after.uncounted_titles, after.own.unmetered, after.own.requests) == (0, 0, 5)

    for path in data_dir().glob("capture.sqlite*"):
        path.unlink()
    assert dshw.Home(home).trace(log.id).session.own == after.own
    capture(home, None, "embedding", log.time_ms, 50)  # with an id that the old store had used
    assert report(home).total.spend.usage.total == after.own.usage.total + 50


def test_a_captured_call_counts_when_it_ends_and_a_refused_one_is_free(home):
    log = billed("slow", NOON)
    first_ms, second_ms = fail_to_compact(log), fail_to_compact(log)
    log.save(home)
    slow = capture(home, log.id, "compaction", first_ms, 0, "streaming")
    capture(home, log.id, "compaction", second_ms, 0, "failed")
    assert total(home)["unmetered_requests"] == 1
    slow.state, slow.usage = "ok", Usage(input=7)
    with CaptureStore(home) as store:
        store.save([PendingCall(slow, None, None, Response())])
    assert [total(home)[field] for field in ("unmetered_requests", "requests", "compaction_tokens")] == [0, 2, 7]


def test_a_copied_folder_counts_once_even_if_both_copies_went_on(home):
    parent = billed("parent", NOON)
    child = billed("child", NOON, origin="subagent", parentSession=parent.id)
    for log in (parent, child):
        folder = log.save(home).parent
        shutil.copytree(folder, folder.with_name(f"{folder.name} - Copy"))
    assert total(home)["cost"] == pytest.approx(1.32)
    assert {each.with_subagents.requests for each in dshw.Home(home).sessions("is:root")} == {2}

    elsewhere = billed("parent", NOON, NEXT_DAY)
    shutil.copytree(elsewhere.save(home.with_name("other")).parent, home / "sessions" / "moved" / parent.id)
    add_request(parent, LATER)
    parent.save(home)
    assert (total(home)["requests"], total(home)["sessions"]) == (4, 2)


def test_a_deleted_session_stays_in_the_month_until_it_is_forgotten(home):
    kept, gone = billed("kept", NOON), billed("gone", NOON, NEXT_DAY)
    kept.save(home)
    folder = gone.save(home).parent
    dshw.Home(home).trace(gone.id)
    shutil.rmtree(folder)
    assert [total(home)[field] for field in ("cost", "sessions", "deleted_sessions")] == pytest.approx([1.98, 2, 1])
    assert [row.key for row in report(home, "workspace").rows] == ["/work/shop"]
    assert [each.id for each in dshw.Home(home).sessions()] == [kept.id]
    stored = b"".join(path.read_bytes() for path in data_dir().glob("spend.sqlite*"))
    assert gone.id.encode() in stored
    assert [text for text in (b"Title", b"private", b"shop") if text in stored] == []

    with closing(SpendHistory()) as history:
        assert history.forget([gone.id]) == 1
    assert total(home)["cost"] == pytest.approx(0.66)


def test_a_deleted_session_takes_a_price_that_is_added_later(home, write_config):
    folder = billed("gone", NOON, NOON + ":30", provider="relay", model="house").save(home).parent
    assert total(home)["cost"] is None
    shutil.rmtree(folder)
    write_config("prices: [{model: house, input: 2, output: 2}]")
    assert (total(home)["cost"], total(home)["unpriced_tokens"]) == (4, 0)


@pytest.mark.parametrize("left", [0, 0.6])
def test_a_log_that_is_cut_short_loses_nothing_and_counts_nothing_twice(home, left):
    path = billed("cut", NOON, LATER, NEXT_DAY).save(home)
    assert total(home)["requests"] == 3
    path.write_bytes(path.read_bytes()[: int(left * path.stat().st_size)])
    assert dshw.Home(home).sessions()[0].own.requests < 3
    assert total(home)["cost"] == pytest.approx(1.98)


def test_a_damaged_history_is_named_and_the_logs_still_count(home):
    billed("kept", NOON).save(home)
    data_dir().mkdir()
    (data_dir() / "spend.sqlite").write_bytes(b"not a database" * 100)
    reading = FullHome(home)
    spending = reading.spending()
    assert ([fault.code for fault in spending.faults], spending.sessions[0].cost_usd) == (["store_damaged"], 0.66)
