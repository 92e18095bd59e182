import json

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import dshw
from dshw.analysis.requests.content import largest, request_at, request_content
from dshw.analysis.requests.history import RequestHistory
from dshw.analysis.requests.reading import skim_requests
from dshw.base import jsontext
from dshw.home import FullHome
from dshw.pricing.usage import Request, Usage
from dshw.sessions import events as ev
from dshw_tui.demo import stories
from tests.support.logs import HOSTILE, NOW_MS, framed, put, simple, writer


def last_seen(home, path):
    found = FullHome(home).explain(path)
    return request_content(found.session, found.history, found.requests[-1])


@given(st.lists(st.none() | st.just("ask") | st.tuples(st.integers(0, 30), st.integers(0, 5)), max_size=60))
def test_history_agrees_with_a_plain_list(moves):
    history, surface, expected = RequestHistory(), [], []
    for seq, move in enumerate(moves):
        blocks = [ev.Block("text", "four" * seq)]
        if move == "ask":
            history.add([ev.Answer("", seq, 0, seq, 1, 1, blocks, Request("", "", 0, Usage(input=999)), None, False)])
            expected.append(surface[:])
            surface.append(seq)
        elif move and (gone := surface[move[0] : move[0] + move[1]]):
            history.add([ev.Message("", seq, 0, seq, "user", "user", blocks, (gone[0], gone[-1]))])
            surface[move[0] : move[0] + move[1]] = [seq]
        else:
            history.add([ev.Message("", seq, 0, seq, "user", "user", blocks, None)])
            surface.append(seq)
    assert [[item.seq for item in history.items_of(sent)] for sent in history.requests] == expected
    assert [sum(sent.estimates) for sent in history.requests] == list(map(sum, expected))
    assert not history.lost_track


def test_the_parts_add_up_to_the_reported_size_and_the_preamble_holds_still(home):
    found = FullHome(home).explain(stories.daily_report(NOW_MS).save(home))
    assert [sum(sent.parts.values()) for sent in found.requests] == [sent.reported for sent in found.requests]
    sizes = [sent.parts["tools"] for sent in found.requests]
    assert max(sizes) - min(sizes) <= 2
    peak = max(found.requests, key=lambda sent: sent.tokens)
    large = largest(found.session, found.history, peak)[0]
    assert (large.part, large.name, large.detail, large.turn) == ("results", "read", "readings/day-4.csv", 4)


def test_a_request_is_found_by_its_answer_its_failure_or_its_step(home):
    path = stories.fix_a_test(NOW_MS).save(home)
    requests = FullHome(home).explain(path).requests
    for span in dshw.Home(home).trace(path).spans:
        if span.kind in ("model", "attempt"):
            sent = request_at(requests, span.seq)
            assert (sent.turn, sent.step, sent.answered) == (span.turn, span.step, span.kind == "model")
            assert request_at(requests, sent.seq) is sent
    with pytest.raises(dshw.DshwError, match=r"at seq 0\. The nearest are at 7, "):
        request_at(requests, 0)


def test_a_request_that_is_still_out_can_be_read_and_its_text_is_exact(home):
    log = simple()
    log.turn(HOSTILE)
    log.begin_step()
    seen = last_seen(home, log.save(home))
    assert [each["role"] for each in seen.messages] == [
        "system",
        "user",
        "assistant",
        "tool",
        "tool",
        "assistant",
        "user",
    ]
    assert (seen.messages[-1]["content"][0]["text"], seen.problems) == (HOSTILE, ())


def test_an_answer_with_no_content_is_not_sent(home):
    log = writer()
    for _ in range(2):
        log.turn("Hello?")
        log.step("")
    assert [each["role"] for each in last_seen(home, log.save(home)).messages] == ["system", "user", "user"]


def test_a_request_from_a_damaged_log_says_that_it_may_be_incomplete(home):
    log = simple()
    seen = last_seen(home, put(home, log, framed(log.records[:5]) + b"junk" + framed(log.records[6:])))
    assert ([each.code for each in seen.problems], len(seen.messages)) == (["partial"], 4)


def last_skimmed(home, path):
    """The last request as `dshw request --json` reads it."""
    read = skim_requests(FullHome(home), path)
    seen = request_content(read.session, read.history, read.requests[-1], encoded=True)
    return replace(seen, messages=[json.loads(jsontext.dumps(each)) for each in seen.messages])


@pytest.mark.parametrize(
    ("old", "new", "problems"),
    [
        (b"all:", "数据 \\ud83d".encode(), []),
        (b"all:", b"{[" * 300, []),
        (b'"id":"', b'"id":"\xff', []),
        (b'"role":"tool"', b'"role":"user"', []),
        (b'"type":"step/end"', b'"type":"step/start"', []),  # which the harness refuses
        (b'"content":[{"type":"text","text":"all:"}]', b'"content":7', ["partial"]),
        (b'"stream":[', b'"stream":[[', ["partial"]),
        (b'"turn/end"', b'"turn/end', ["partial"]),
    ],
)
def test_skimming_a_log_gives_the_same_request_as_reading_it(home, old, new, problems):
    log = simple()
    data = zstandard.ZstdDecompressor().stream_reader(framed(log.records), read_across_frames=True).read()
    assert old in data
    path = put(home, log, data.replace(old, new), "session.v4.jsonl")
    seen = last_seen(home, path)
    assert (last_skimmed(home, path), [each.code for each in seen.problems]) == (seen, problems)


def test_skimming_a_log_notices_a_damaged_end_and_names_why_none_can_be_read(home):
    log = simple()
    path = put(home, log, framed(log.records) + b"junk" * 9)
    assert [each.code for each in last_skimmed(home, path).problems] == ["partial"]
    with pytest.raises(dshw.DshwError) as raised:
        last_skimmed(home, put(home, log, b""))
    assert raised.value.code == "empty_log"


@pytest.mark.parametrize("name", ["v0", "v0-early", "v3", "current"])
def test_every_format_gives_messages_of_one_shape(corpus, name):
    home = FullHome(corpus / "homes" / name)
    results = 0
    for session in home.sessions():
        found = home.explain(session.log)
        seen = request_content(found.session, found.history, found.requests[-1])
        assert (seen.messages[0]["role"], seen.problems) == ("system", ())
        assert seen.config["model"]
        assert last_skimmed(home.path, session.log) == seen
        calls = {block["id"] for each in seen.messages for block in each["content"] if block["type"] == "tool-call"}
        for result in (each for each in seen.messages if each["role"] == "tool"):
            assert result["toolCallId"] in calls
            assert {block["type"] for block in result["content"]} <= {"text", "image"}
            results += 1
    assert results
