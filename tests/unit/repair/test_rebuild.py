"""What a rebuilt log keeps, changes and loses, fault by fault."""

import copy
import io
import json
import random

import pytest
import zstandard

from dshw.sessions.dsh.rebuild import rebuild
from dshw.sessions.dsh.writer import frame
from dshw_tui.demo import stories
from dshw_tui.demo.writer import Call
from tests.support import damage, format_zero
from tests.support.logs import NOW_MS, first, framed, plain, simple, writer


class Rebuilt:
    def __init__(self, path, **options):
        done = rebuild(path, file := io.BytesIO(), **options)
        self.records = [json.loads(line) for line in file.getvalue().splitlines()]
        self.kept, self.fixes = done.kept, {fix.what.code: fix.what.params for fix in done.fixes}
        self.said = damage.said(self.records)
        assert [record["seq"] for record in self.records] == list(range(done.events))
        damage.assert_a_provider_would_take(self.records)

    def data(self, kind):
        return [record["data"] for record in self.records if record["type"] == kind]


@pytest.fixture
def rebuilt(tmp_path):
    def of(source, name="session.v4.jsonl.zstd", **options):
        (path := tmp_path / name).write_bytes(source if isinstance(source, bytes) else framed(source))
        return Rebuilt(path, **options)

    return of


def without(records, *kinds):
    return [record for record in records if record["type"] not in kinds]


def two_turns():
    log = simple()
    log.turn("Again")
    log.step("Once more.", Call("read", {"file_path": "b"}, "bee"))
    log.step("Done.")
    return log


def compacted():
    log = two_turns()
    log.compact("They looked twice.")
    log.turn("And now?")
    log.step("Nothing.")
    return log


def test_a_sound_log_comes_through_unchanged(rebuilt):
    for log in (compacted(), stories.fix_a_test(NOW_MS)):
        done = rebuilt(log.records)
        assert (done.records, done.fixes) == (log.records[1:], {})


def test_a_lost_result_is_an_error_and_never_a_success(rebuilt):
    log = simple()
    log.records.remove(first(log, "tool/result"))
    done = rebuilt(log.records)
    kept, lost = (data["message"] for data in done.data("tool/result"))
    assert (lost["isError"], lost["toolCallId"]) == (True, first(log, "tool/call")["data"]["callId"])
    assert "not known whether it ran" in lost["content"][0]["text"]
    assert (kept["isError"], done.kept.results) == (False, 1)
    assert done.fixes == {"hole": {"turn": 1, "step": 1, "count": 1}, "result_missing": {"count": 1}}


@pytest.mark.parametrize("change", [{"isError": "no"}, {"isError": None}, {"content": None}])
def test_a_result_whose_outcome_cannot_be_read_is_an_error(rebuilt, change):
    log = simple()
    first(log, "tool/result")["data"]["message"] |= change
    id = first(log, "tool/call")["data"]["callId"]
    results = {data["message"]["toolCallId"]: data["message"] for data in rebuilt(log.records).data("tool/result")}
    assert results[id]["isError"] is True


def test_a_lost_answer_is_restored_from_its_calls_so_that_their_results_are_kept(rebuilt):
    log = simple()
    log.records.remove(first(log, "assistant/message"))
    done = rebuilt(log.records)
    assert done.said == ["Prompt of test", "all:", "no rule\n[exit code: 2]", "It has no rule."]
    assert [block["name"] for block in done.data("assistant/message")[0]["message"]["content"]] == ["read", "bash"]


def test_results_with_neither_answer_nor_call_are_reported_as_lost(rebuilt):
    log = simple()
    log.records.remove(first(log, "assistant/message"))
    assert rebuilt(without(log.records, "tool/call")).fixes["stray_call"] == {"count": 2}


@pytest.mark.parametrize("edges", [("step/start", "step/end"), ("turn/start", "turn/end"), ("turn/end", "step/end")])
def test_lost_edges_are_supplied_where_they_were(rebuilt, edges):
    log = two_turns()
    done = rebuilt(without(log.records, *edges))
    places = [(data["turn"], data["step"]) for data in done.data("assistant/message")]
    assert (places, done.said) == ([(1, 1), (1, 2), (2, 1), (2, 2)], damage.said(log.records))


def queue(log, id, text):
    message = {"id": id, "role": "user", "source": {"kind": "user"}, "content": [{"type": "text", "text": text}]}
    log.emit("agent/inbox/spliced", {"target": "next-turn", "start": 0, "inserted": [message]})


def test_a_lost_prompt_is_restored_from_the_queue_and_an_unsent_one_is_not_run(rebuilt):
    log = simple()
    queue(log, "queued", "Again")
    log.turn("Again")
    log.emit("agent/inbox/spliced", {"target": "next-turn", "start": 0, "removedCount": 1, "inserted": []})
    log.step("Done.")
    queue(log, "waiting", "Drop the table")
    done = rebuilt(
        [each for each in log.records if each.get("data", {}).get("content", [{}])[0].get("text") != "Again"]
    )
    assert done.said[-2:] == ["Again", "Done."]
    assert (done.data("agent/inbox/spliced"), done.fixes["unsent_prompt"]) == ([], {"text": "Drop the table"})


def test_the_model_is_told_of_a_prompt_that_is_lost_for_good(rebuilt):
    done = rebuilt(without(simple().records, "user/message", "system/message"))
    assert "A message is missing here" in done.said[0]
    assert [message["role"] for message in damage.context_of(done.records)][:3] == ["system", "user", "assistant"]


def test_closers_that_a_live_run_overwrote_are_dropped(rebuilt):
    log = simple()
    at = log.records.index(result := first(log, "tool/result"))
    unknown = copy.deepcopy(result) | {"time": 1}
    unknown["data"]["error"] = {"name": "ToolOutcomeUnknownError", "code": "TOOL_OUTCOME_UNKNOWN"}
    unknown["data"]["message"] |= {"id": "interrupted", "isError": True}
    ends = [first(log, kind) | {"seq": at + n, "time": 1} for n, kind in enumerate(("step/end", "turn/end"))]
    done = rebuilt([*log.records[:at], unknown, *ends, *log.records[at:]])
    assert (done.records, done.fixes) == (log.records[1:], {"seq_break": {"count": 1}})


def test_a_stale_writer_does_not_cost_the_turns_that_it_never_saw(rebuilt):
    log, stale = two_turns(), simple()
    stale.time_ms += 60_000
    stale._random.seed(1)
    stale.turn("From another window")
    stale.step("Hello.")
    done = rebuilt([*log.records, *stale.records[len(simple().records) :]])
    assert done.said == [*damage.said(log.records), "From another window", "Hello."]


def test_a_batch_that_was_written_twice_is_there_once(rebuilt):
    records = two_turns().records
    done = rebuilt([*records[:15], *records[6:]])
    assert (done.records, done.fixes) == (records[1:], {"repeat_dropped": {"count": 9}})


@pytest.mark.parametrize("lost", ["user/message", "tool/result", "compaction/start", "compaction/end"])
def test_a_compaction_still_applies_when_part_of_it_is_lost(rebuilt, lost):
    log = compacted()
    log.records.remove(first(log, lost))
    assert rebuilt(log.records).said == ["They looked twice.", "Done.", "And now?", "Nothing."]


def test_half_a_surrogate_pair_is_replaced_and_a_whole_pair_is_not(rebuilt):
    log = writer()
    log.turn("Cut \ud83d and whole 😀")
    log.step("Yes.")
    first(log, "assistant/message")["data"]["stream"][1]["texts"] = ["\ud83d", "\ude00"]
    done = rebuilt(log.records)
    assert (done.said[0], done.fixes) == ("Cut \ufffd and whole 😀", {"lone_surrogate": {"count": 1}})


def test_unknown_events_are_kept_as_ignorable_and_delivery_markers_are_left_out(rebuilt):
    log = simple()
    log.emit("notes/added", {"text": "mine"})
    log.emit(damage.DELIVERY, {"sessionFormatVersion": 4, "throughSeq": 3, "sessionId": log.id})
    done = rebuilt(log.records)
    assert done.records[-1] == log.records[-2] | {"ignorable": True}
    assert set(done.fixes) == {"unknown_event", "delivery_dropped"}


@pytest.mark.parametrize("id", ["same", ""])
def test_calls_that_share_an_id_each_keep_their_own_result(rebuilt, id):
    log = simple()
    text = json.dumps(log.records)
    for record in log.records:
        if record["type"] == "tool/call":
            text = text.replace(record["data"]["callId"], id)
    done = rebuilt(json.loads(text))
    assert done.said == damage.said(log.records)
    assert len({data["callId"] for data in done.data("tool/call")}) == 2


SAVED = {
    "one frame": lambda records: frame(records),
    "plain under the name of zstd": plain,
    "a byte order mark and CRLF": lambda records: zstandard.compress(
        b"\xef\xbb\xbf" + plain(records).replace(b"\n", b"\r\n")
    ),
    "blank lines": lambda records: zstandard.compress(plain(records).replace(b"\n", b"\n\n")),
    "lines run together": lambda records: zstandard.compress(plain(records).replace(b"\n", b"", 6)),
    "zeros before a line": lambda records: zstandard.compress(plain(records[:5]) + bytes(9) + plain(records[5:])),
    "half a line before its repeat": lambda records: zstandard.compress(plain(records[:6])[:-30] + plain(records[5:])),
}


@pytest.mark.parametrize("way", SAVED)
def test_nothing_is_lost_however_the_file_was_saved(rebuilt, way):
    records = simple().records
    assert rebuilt(SAVED[way](records)).records == records[1:]


def test_format_0_gets_its_streams_results_and_system_prompt_as_format_4_has_them(rebuilt):
    done = rebuilt(format_zero.RECORDS, "session.jsonl.zstd")
    assert damage.context_of(done.records)[0]["content"] == [{"type": "text", "text": "Be brief."}]
    assert done.said == ["Try it", "[exit code: 1]", "It fails."]
    assert done.data("assistant/attempt")[0]["stream"][0]["texts"] == ["", "I ", "wi"]


def test_a_change_of_directory_is_kept_only_while_it_leads_somewhere(rebuilt, tmp_path):
    log = simple()
    for cwd in (tmp_path, tmp_path / "gone"):
        log.emit("working-directory/change", {"cwd": str(cwd)})
    assert rebuilt(log.records).data("working-directory/change") == [{"cwd": str(tmp_path)}]
    assert rebuilt(log.records, moved=True).data("working-directory/change") == []


def test_a_bare_copy_keeps_the_conversation_and_the_permissions(rebuilt):
    log = compacted()
    log.emit("sandbox/mode", {"mode": "read-only"})
    log.emit("todo/write", {"todos": 1})
    done = rebuilt(log.records, bare=True)
    assert done.said == damage.said(log.records)
    assert (done.data("sandbox/mode"), done.data("todo/write")) == ([{"mode": "read-only"}], [])


def test_no_random_damage_breaks_a_pair_or_makes_up_a_success(rebuilt):
    chance, sources = random.Random(21), [compacted().records, stories.fix_a_test(NOW_MS).records]
    for number in range(120):
        mutant = damage.damaged(chance.choice(sources), f"mutant-{number}", chance)
        logged = [each for each in mutant.records if each.get("type") == "tool/result"]
        assert len(damage.successes(rebuilt(mutant.data).records)) <= len(logged), mutant.change
