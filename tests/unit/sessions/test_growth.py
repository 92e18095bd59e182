"""What is kept up to date as a log grows must equal what is worked out afresh."""

import copy
import random

import pytest
from msgspec.structs import replace

from dshw.home import FullHome
from dshw.sessions.dsh.writer import LOG_NAME, frame
from dshw.sessions.outline import Outline
from dshw.sessions.spans import Span
from dshw.sessions.timescale import Timescale
from dshw.sessions.timing import split_time
from dshw_tui.demo.writer import Call
from tests.support.logs import append, writer


def eventful(home):
    log = writer()
    for turn in range(3):
        log.turn(f"Task {turn}", after_ms=60_000)
        log.step("Look.", Call("read", {"file_path": "a"}, "x"), Call("bash", {"command": "t"}, "no", error="BAD"))
        call = Call("subagent", {"description": f"Help {turn}"}, "Done.", ms=900)
        log.begin_step()
        log.answer("Delegate.", call)
        child = log.subagent(f"Help {turn}")
        child.turn("Help.")
        child.step("Helped.")
        child.save(home)
        log.finish_step(call)
        log.step("Ask.", Call("bash", {"command": "rm a"}, approval=(30_000, "allowed-once")))
        log.begin_step()
        log.fail({"message": "Busy", "code": "RATE_LIMIT"}, retry=1, delay_ms=2000)
        log.answer("Done.")
        log.finish_step()
    return log


def with_holds(trace):
    """As an annotator adds them: after the log's spans, so that their ids shift with every write."""
    anchors = [span for span in trace.spans if span.kind == "step" and span.step % 2]
    holds = [
        Span(id, step.id, "held", "pause", step.start_ms, step.start_ms + 9, "ok", step.seq, cycle=f"hold {step.id}")
        for id, step in enumerate(anchors, len(trace.spans) + 1)
    ]
    return replace(trace, spans=[*trace.spans, *holds])


def snapshots(home, log, records, rng):
    log.save(home)
    reader = FullHome(home)
    others = reader.sessions()
    path = log.folder(home) / LOG_NAME
    path.write_bytes(frame(records[:1]))
    watch, done = reader.watch(path), 1
    while done < len(records):
        count = rng.choice((1, 1, 2, 5))
        append(path, frame(records[done : done + count]))
        done += count
        yield watch.poll([each for each in others if each.created_ms <= records[done - count]["time"]])


def facts(outline, scale):
    moments = [row.span.start_ms for row in outline.rows]
    lists = outline.rows, outline.troubles, outline.outlasting, outline.open_spans, list(outline.visible())
    return lists, [outline.position(row.key) for row in outline.rows], list(map(scale.at, moments))


@pytest.mark.parametrize("seed", range(8))
def test_each_snapshot_is_as_if_read_afresh_and_stays_so(home, seed):
    rng, log = random.Random(seed), eventful(home)
    records = copy.deepcopy(log.records)
    for _ in range(seed * 3):  # events go missing or come out of turn, and the clock steps back
        record = records.pop(rng.randrange(1, len(records)))
        if rng.random() < 0.7:
            records.insert(rng.randrange(1, len(records)), record)
    outline, scale, seen = None, None, []
    for logged in snapshots(home, log, records, rng):
        assert logged.time == split_time(logged.spans, logged.start_ms, logged.end_ms)
        trace = with_holds(logged)
        outline, scale = Outline(trace, outline), Timescale(trace, scale)
        assert facts(outline, scale) == facts(Outline(trace), Timescale(trace))
        seen.append((logged.spans, list(map(copy.copy, logged.spans))))
    assert all(spans == as_they_were for spans, as_they_were in seen)


def test_the_rows_of_earlier_steps_are_reused_despite_subagents_and_holds(home):
    log, outline, reused = eventful(home), None, []
    for logged in snapshots(home, log, log.records, random.Random(0)):
        earlier, outline = outline, Outline(with_holds(logged), outline)
        if logged.session.turns > 1:
            reused.append(outline.rows[2] is earlier.rows[2])
    assert sum(reused) > 0.8 * len(reused)


def test_a_hold_is_not_counted_as_the_time_of_its_tool():
    tool, hold = Span(1, None, "tool", "bash", 10, 110, "ok", 0), Span(2, 1, "held", "breakpoint", 20, 90, "ok", 0)
    time = split_time([tool, hold], 10, 130)
    assert (time.held_ms, time.tool_ms, time.idle_ms) == (70, 30, 20)
