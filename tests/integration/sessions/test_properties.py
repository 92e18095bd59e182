"""What must hold for any log, however it arrives and whatever has happened to it."""

import copy
from itertools import pairwise

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dshw
from dshw.base import jsontext
from dshw.pricing.table import PriceTable
from dshw.sessions.entries import read_entries
from dshw.sessions.outline import Outline
from dshw.sessions.records import trace_record
from dshw.sessions.timescale import Timescale
from dshw.sessions.watch import TraceWatch
from dshw_tui.demo import stories
from dshw_tui.text.lines import width_of
from dshw_tui.trace.text import details, summary
from dshw_tui.trace.text import rows as span_rows
from dshw_tui.trace.text.axis import Axis
from tests.support import format_zero
from tests.support.logs import NOW_MS, append, framed, plain, put, simple, writer

STORY = stories.fix_a_test(NOW_MS).records
LOGS = {
    "session.v4.jsonl.zstd": framed(STORY),
    "session.v4.jsonl": plain(STORY),
    "session.jsonl.zstd": framed(format_zero.RECORDS),
}
names = st.sampled_from(list(LOGS))
shares = st.floats(0, 1, exclude_max=True)


def outcome(trace):
    """Everything that a user can see, including the text behind each span."""
    texts = [[entry.raw for entry in read_entries(trace.session, span.places + span.inputs)] for span in trace.spans]
    return jsontext.dumps(trace_record(trace)), texts


def exercise(trace):
    """Put a trace through all that draws it."""
    wall, *parts = msgspec.structs.astuple(trace.time)
    assert (sum(parts), min(parts) >= 0) == (wall, True)
    jsontext.dumps(trace_record(trace))
    outline, scale = Outline(trace), Timescale(trace)
    axis = Axis(scale, (0, scale.at(trace.end_ms)), span_rows.bar_width(100), NOW_MS)
    assert width_of(span_rows.ruler_line(axis, 100, [])) == width_of(span_rows.time_strip(trace.time, 100)) == 100
    for position, row in enumerate(outline.rows):
        assert width_of(span_rows.span_line(outline, position, axis, 100, NOW_MS)) == 100
        if row.span.problems or not position:
            summary.summary_of(outline, position, PriceTable())
            details.input_of(trace, row.span)
            details.raw_of(trace, row.span)


@settings(max_examples=40)
@given(name=names, cuts=st.lists(shares, max_size=12), flip=st.none() | shares)
def test_a_log_fed_in_pieces_equals_the_whole(home, name, cuts, flip):
    data = bytearray(LOGS[name])
    if flip is not None and name.endswith(".zstd"):
        data[int(flip * len(data))] ^= 0x10
    path = put(home, writer(), b"", name)
    watch = TraceWatch(path, PriceTable())
    for start, end in pairwise([0, *sorted(int(cut * len(data)) for cut in cuts), len(data)]):
        append(path, data[start:end])
        watch.read()
    assert outcome(watch.poll()) == outcome(dshw.Home(home).trace(path))


@settings(max_examples=150)
@given(
    name=names, cut=shares, flips=st.lists(st.tuples(shares, st.integers(1, 255)), max_size=3), keep_all=st.booleans()
)
def test_no_cut_or_flipped_byte_raises(home, name, cut, flips, keep_all):
    data = bytearray(LOGS[name])
    for where, mask in flips:
        data[int(where * len(data))] ^= mask
    trace = dshw.Home(home).trace(put(home, writer(), data if keep_all else data[: int(cut * len(data))], name))
    exercise(trace)
    if keep_all and name == "session.v4.jsonl.zstd" and not trace.session.problems:
        assert trace.session.own == dshw.Home(home).trace(put(home, writer(), LOGS[name], name)).session.own


@settings(max_examples=60)
@given(picks=st.lists(st.sampled_from(STORY[1:] + format_zero.RECORDS[1:]), max_size=40))
def test_events_in_any_order_raise_nothing(home, picks):
    exercise(dshw.Home(home).trace(put(home, writer(), plain([STORY[0], *picks]), "session.v4.jsonl")))


def paths_in(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value[:2]) if isinstance(value, list) else ()
    for key, child in children:
        yield (*path, key)
        yield from paths_in(child, (*path, key))


def spoil(record, path, replacement):
    spoilt = holder = copy.deepcopy(record)
    for key in path[:-1]:
        holder = holder[key]
    if replacement == "missing":
        del holder[path[-1]]
    else:
        holder[path[-1]] = replacement
    return spoilt


def counts(session):
    tokens = session.input_tokens, session.cache_read_tokens, session.output_tokens
    return (
        session.turns,
        session.steps,
        session.tool_calls,
        session.tool_errors,
        session.llm_ms,
        session.tool_ms,
        tokens,
    )


@pytest.mark.parametrize("replacement", ["missing", None, "", [], {}, -1, 1.5, True, 10**30, [[None]]], ids=repr)
@pytest.mark.parametrize("records", [simple().records, format_zero.RECORDS], ids=["format 4", "format 0"])
def test_a_spoilt_field_never_changes_a_total_in_silence(home, records, replacement):
    def read(spoilt):
        return dshw.Home(home).trace(put(home, writer(), plain(spoilt), "session.v4.jsonl"))

    truth, tried = read(records).session, set()
    for index, record in enumerate(records):
        for path in paths_in(record):
            if (record["type"], path) in tried or (replacement is True and path[-1] == "isError"):
                continue
            tried.add((record["type"], path))
            trace = read([*records[:index], spoil(record, path, replacement), *records[index + 1 :]])
            exercise(trace)
            session = trace.session
            if not session.problems:
                assert counts(session) == counts(truth), (record["type"], path)
                assert session.cost_usd in (truth.cost_usd, None), (record["type"], path)
            elif session.status != "unreadable":
                assert any(span.problems for span in trace.spans), (record["type"], path)
