"""From the bridge's reports to the store, and what is kept there."""

import random
import sqlite3
import time
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dshw.capture.diff import diff, readable
from dshw.capture.providers import unmatched_entries
from dshw.capture.store import CaptureStore
from dshw.capture.tail import follow
from dshw.settings import Capture
from tests.support.attached import files_holding, until
from tests.support.calls import TOOLS, message, recording
from tests.support.logs import HOSTILE


@pytest.fixture
def store(home):
    with CaptureStore(home) as store:
        yield store


def rows(store, table):
    with closing(sqlite3.connect(store.path)) as db:
        return db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def noise(seed, size=20_000):
    return random.Random(seed).randbytes(size).hex()


def test_reading_makes_no_file(store):
    assert (store.calls(), store.sessions(), store.prune(Capture())) == ([], {}, 0)
    assert not store.path.exists()


def test_a_message_is_stored_once_whichever_call_or_session_holds_it(home, store):
    with recording(home) as bridge:
        bridge.call("a", noise(1))
        bridge.call("a", noise(1), "more")
        bridge.call("b", "before", noise(1))
    options = len(["provider", "model", "tools", "session a", "session b"])
    assert rows(store, "parts") == 3 + options
    assert store.payload(3).request["messages"] == [message("before"), message(noise(1))]


def test_any_text_comes_back_as_it_was(home, store):
    with recording(home) as bridge:
        bridge.call(HOSTILE, HOSTILE, answer=HOSTILE, model=HOSTILE, purpose=HOSTILE)
    payload = store.payload(1)
    assert (readable(payload.request["messages"][0]), readable(payload.response.blocks)) == (HOSTILE, HOSTILE)


def test_homes_do_not_see_each_others_calls(home, tmp_path, store):
    with recording(tmp_path / "other") as bridge:
        bridge.call("a", "hello")
    assert store.calls() == []


def test_long_strings_are_cut_after_they_are_redacted(home, store, write_config):
    write_config("capture: {max_string: 20}")
    with recording(home) as bridge:
        bridge.call("a", "the key is sk-Zq8x3Lm9Vt2Kd7Rw5Yp1 and so on")
    assert readable(store.payload(1).request["messages"][0]) == "the key is [REDACTED…[11 more characters]"


def test_a_report_that_makes_no_sense_costs_that_call_only(home, store):
    with recording(home) as bridge:
        bridge.end(99)
        bridge.call("a", "hello")
    assert (sum(receipt.lost for receipt in bridge.receipts), len(store.calls())) == (1, 1)


def test_deleting_a_session_leaves_no_trace_and_harms_no_other(home, store, tmp_path):
    with recording(home) as bridge:
        bridge.call("a", "shared", "only-in-a", answer="said-in-a")
        bridge.call("b", "shared", "only-in-b")
        assert store.delete_session("a") == 1
        assert files_holding(tmp_path / "state", "-in-a") == []
        assert store.payload(2).request["messages"] == [message("shared"), message("only-in-b")]
        bridge.call("a", "shared", "only-in-a", "it goes on")
    assert len(store.payload(3).request["messages"]) == 3


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from("ab"), st.lists(st.sampled_from("xyz"), max_size=4)), min_size=1, max_size=8))
def test_pruning_keeps_the_rest_whole_and_finally_leaves_nothing(tmp_path_factory, conversations):
    with CaptureStore(home := tmp_path_factory.mktemp("home")) as store:
        with recording(home) as bridge:
            for session, texts in conversations:
                bridge.call(session, *texts, wait=False)
        for kept in range(len(conversations), 0, -1):
            store.prune(Capture(max_calls=kept))
            found = [list(map(readable, store.payload(call.id).request["messages"])) for call in store.calls()]
            assert found == [texts for _, texts in conversations[-kept:]]
        store.delete_session(conversations[-1][0])
        assert [rows(store, table) for table in ("calls", "links", "parts")] == [0, 0, 0]


def test_retention_by_size_and_by_age(home, store, monkeypatch):
    with recording(home) as bridge:
        for seed in range(40):
            bridge.call("a", noise(seed), wait=False)
    store.prune(Capture(max_mb=0.5))
    store._store.erase_deleted()
    assert 0.4 < store.path.stat().st_size / 2**20 <= 0.5
    assert store.calls()[-1].id == 40
    in_two_days = time.time() + 2 * 86_400
    monkeypatch.setattr(time, "time", lambda: in_two_days)
    assert store.prune(Capture(max_days=3)) == 0
    store.prune(Capture(max_days=1))
    assert store.calls() == []


def test_following_reports_each_call_once_as_it_ends(home, store):
    with recording(home) as bridge:
        bridge.call("a", "old", answer="too old")
        slow = bridge.begin("b", "slow")
        bridge.stream(slow, "so far")
        bridge.call("a", "recent", answer="recent")
        windows = follow(store, lambda call: True, backlog=1)
        first = next(windows)
        assert readable(first.in_flight[2].blocks) == "so far"
        bridge.call("a", "new", answer="new")
        seen = [first, next(windows), next(windows)]
        bridge.end(slow, "slow")
        seen += [next(windows), next(windows)]
    assert [call.gist for window in seen for call in window.calls if call.ok] == ["recent", "new", "slow"]


def test_text_in_flight_is_stored_without_half_a_secret(home, store):
    with recording(home) as bridge:
        bridge.stream(number := bridge.begin("a", "hello"), "Use sk-Zq8x3")
        until(lambda: store.responses([1]) and store.response(1).blocks)
        assert readable(store.response(1).blocks) == "Use "
        bridge.stream(number, "Lm9Vt2Kd7Rw5Yp1 now")
        until(lambda: readable(store.response(1).blocks) == "Use [REDACTED] now")


def test_a_diff_aligns_messages(home, store):
    history = [message(f"text {n}") | {"id": f"a{n}"} for n in range(6)]
    same_but_for_ids = [each | {"id": "other"} for each in history]
    with recording(home) as bridge:
        bridge.call("a", *history)
        bridge.call("b", *same_but_for_ids[:2], "inserted", *same_but_for_ids[2:])
        bridge.call("a", history[0], "text 1\nand more", *history[3:], model="flash", tools=[*TOOLS, {"name": "edit"}])

    inserted = diff(store.payload(1), store.payload(2))
    assert [(change.kind, change.b, change.lines()) for change in inserted.changes] == [("added", 2, ["+inserted"])]
    assert inserted.shared_messages == 2
    changes = diff(store.payload(1), store.payload(3)).changes
    assert [(change.kind, change.part, change.name, change.a) for change in changes] == [
        ("changed", "option", "model", None),
        ("added", "tool", "edit", None),
        ("changed", "message", "user", 1),
        ("removed", "message", "user", 2),
    ]
    assert changes[2].lines() == [" text 1", "+and more"]


@pytest.mark.parametrize(
    ("entries", "captured"),
    [
        ("[deepseek]", ["deepseek", "deepseek-official", "deepseek-account"]),
        ("[DeepSeek-Official, LOCAL]", ["deepseek-official", "Local"]),
        ("[deep]", []),
    ],
)
def test_providers_are_named_in_any_case_and_deepseek_stands_for_all_of_its_own(
    home, store, write_config, entries, captured
):
    write_config(f"capture: {{providers: {entries}}}")
    with recording(home) as bridge:
        for provider in ("deepseek", "deepseek-official", "deepseek-account", "Local", "local-2"):
            bridge.call("a", "hello", provider=provider, wait=False)
    assert [call.provider for call in store.calls()] == captured
    assert store.providers() == set(captured)


def test_an_entry_that_matches_no_provider_is_named_once_some_are_known():
    (problem,) = unmatched_entries(["DeepSeek", "deepsek"], {"deepseek-official", "local"})
    assert (problem.code, problem.params) == (
        "unknown_provider",
        {"entry": "deepsek", "providers": "deepseek-official, local"},
    )
    assert unmatched_entries(["deepsek"], set()) == []


def test_a_long_answer_is_written_less_often_but_its_end_still_comes(home, store):
    with recording(home) as bridge:
        bridge.stream(number := bridge.begin("a", "hello"), "A line of text.\n" * 5_000)
        until(lambda: store.responses([1]) and store.response(1).blocks)
        bridge.stream(number, "The end.\n")
        until(lambda: "The end." in readable(store.response(1).blocks))
