"""Spans, time and money in sound logs."""

import pytest

import dshw
from dshw.sessions.entries import read_entries
from dshw.sessions.outline import Outline
from dshw.sessions.timescale import Timescale
from dshw_tui.demo import stories
from dshw_tui.demo.writer import Call
from tests.support import format_zero
from tests.support.logs import NOW_MS, codes, first, framed, plain, put, simple, spans, trace_of, writer

HOUR_MS = 3_600_000


def test_the_shape_of_a_turn(home):
    trace = trace_of(home, simple())
    shape = [(s.kind, s.parent and trace.span(s.parent).kind, s.status) for s in trace.spans if s.kind != "note"]
    assert shape == [
        ("turn", None, "ok"),
        ("step", "turn", "ok"),
        ("model", "step", "ok"),
        ("tool", "step", "ok"),
        ("tool", "step", "failed"),
        ("step", "turn", "ok"),
        ("model", "step", "ok"),
    ]
    command = spans(trace, "tool")[1]
    assert (command.detail, command.exit_code, command.duration_ms, trace.session.tool_errors) == ("make", 2, 700, 0)
    assert spans(trace, "turn")[0].spend == trace.session.own


@pytest.mark.parametrize("version", [0, 1])
def test_formats_with_deltas_as_lines(home, version):
    records = [format_zero.RECORDS[0] | {"version": version}, *format_zero.RECORDS[1:]]
    (path := home / "copy.jsonl.zstd").write_bytes(framed(records))
    trace = dshw.Home(home).trace(path)
    session, (attempt,), model = trace.session, spans(trace, "attempt"), spans(trace, "model")[0]
    assert (session.format, session.cwd, codes(session)) == (version, "C:\\Users\\李\\my shop", [])
    assert (session.input_tokens, session.cache_read_tokens, session.output_tokens, session.reasoning_tokens) == (
        186,
        128,
        10,
        3,
    )
    assert (attempt.outcome, session.failed_attempts.usage.input) == ("TRANSPORT", 100)
    assert (model.first_token_ms - model.start_ms, model.duration_ms) == (800, 1000)
    assert spans(trace, "tool")[0].exit_code == 1


def test_the_first_token_is_the_same_however_the_stream_is_spelt(home):
    log = simple()
    run = first(log, "assistant/message")["data"]["stream"][1]
    spaced = dshw.Home(home).trace(put(home, writer("spaced"), plain(log.records), "session.v4.jsonl"))
    assert (
        spans(trace_of(home, log), "model")[0].first_token_ms
        == spans(spaced, "model")[0].first_token_ms
        == run["time0"]
    )
    run["texts"][0] = ""
    assert spans(trace_of(home, log), "model")[0].first_token_ms == run["time0"] + run["dt"][0]


def test_usage_streamed_before_a_crash_counts(home):
    cut = [record["type"] for record in format_zero.RECORDS].index("assistant/message")
    session = (
        dshw.Home(home).trace(put(home, writer(), framed(format_zero.RECORDS[:cut]), "session.jsonl.zstd")).session
    )
    assert (session.input_tokens, session.status) == (136, "stopped")


def test_format_2_names_nested_calls_its_own_way(home):
    log = writer(version=2)
    log.turn("Go")
    log.begin_step()
    log.answer("", outer := Call("run_code", {"code": "hang()"}))
    log.start(outer)
    nested = {"parentCallId": outer.id, "name": "read", "arguments": {"file_path": "a"}}
    log.emit("tool/code-dispatch-start", nested | {"subCallId": "1"})
    log.emit("tool/code-dispatch", nested | {"subCallId": "1", "isError": False, "content": []}, 30)
    log.emit("tool/code-dispatch-start", nested | {"subCallId": "2"})
    trace = trace_of(home, log)
    run_code, done, hung = spans(trace, "tool")
    assert [(span.parent, span.detail, span.duration_ms) for span in (done, hung)] == [
        (run_code.id, "a", 30),
        (run_code.id, "a", None),
    ]
    assert (hung.status, trace.session.tool_calls, trace.session.tools) == ("unfinished", 1, ("run_code", "read"))


@pytest.mark.parametrize(
    ("tool", "output", "status", "code", "outcome"),
    [
        ("bash", "boom\n[exit code: 127]", "failed", 127, ""),
        ("pwsh", "[exit code: -1073741510]\r\n", "failed", -1073741510, ""),
        ("bash", "[killed by signal: SIGKILL]", "failed", None, "SIGKILL"),
        ("bash", "[timed out after 100ms]", "failed", None, "timed out"),
        ("bash", "[exit code: 1]\nbut then it went on", "ok", None, ""),
        ("bash", "it said [exit code: 1]", "ok", None, ""),
        ("read", "a file that ends so\n[exit code: 1]", "ok", None, ""),
    ],
)
def test_how_a_command_ended(home, tool, output, status, code, outcome):
    log = writer()
    log.turn("Go")
    log.step("", Call(tool, {}, output))
    (call,) = spans(trace_of(home, log), "tool")
    assert (call.status, call.exit_code, call.outcome) == (status, code, outcome)


def test_overlapping_calls_with_one_id_pair_in_order_and_count_once_on_the_clock(home):
    log = writer()
    log.turn("Go")
    log.step("", Call("read", {}, ms=100), Call("read", {}, ms=100))
    call, result, call_too, result_too, _ = log.records[-5:]
    log.records[-5:] = [
        record | {"seq": call["seq"] + place, "time": call["time"] + 100 * place}
        for place, record in enumerate([call, call_too, result, result_too])
    ]
    call_too["data"]["callId"] = result_too["data"]["message"]["source"]["callId"] = call["data"]["callId"]
    trace = trace_of(home, log)
    assert [span.duration_ms for span in spans(trace, "tool")] == [200, 200]
    assert (trace.session.tool_ms, trace.time.tool_ms, codes(trace.session)) == (400, 300, ["unpaired_call"])


def test_a_night_away_is_idle_or_approval_time_and_folds_out_of_the_axis(home):
    log = writer(ago_ms=48 * HOUR_MS)
    log.turn("Deploy")
    log.step("", Call("bash", {"command": "deploy"}, "ok", 3700, approval=(12 * HOUR_MS, "allowed-once")))
    log.step("Deployed.")
    log.turn("Thanks", after_ms=9 * HOUR_MS)
    log.step("Welcome.")
    trace = trace_of(home, log)
    assert (trace.time.approval_ms, trace.time.tool_ms, trace.time.idle_ms) == (12 * HOUR_MS, 3701, 9 * HOUR_MS)
    scale = Timescale(trace)
    assert 3700 < scale.at(trace.end_ms) < 20_000
    assert [round(hidden / HOUR_MS) for _, hidden in scale.folds(0, 20_000, NOW_MS)] == [12, 9]


def test_a_clock_that_steps_back_gives_no_negative_time(home):
    log = simple()
    first(log, "tool/result")["time"] -= 60_000
    trace = trace_of(home, log)
    assert (spans(trace, "tool")[0].duration_ms, trace.session.tool_ms, codes(trace.session)) == (
        0,
        700,
        ["clock_back"],
    )


def test_a_request_that_was_out_when_the_harness_died_makes_the_cost_a_lower_bound(home):
    log = simple()
    log.turn("More")
    log.begin_step()
    trace = trace_of(home, log)
    died, (prompt,) = trace.session.own, read_entries(trace.session, spans(trace, "model")[-1].inputs)
    assert prompt.event.blocks[0].text == "More"
    log.emit("step/end", {"turn": 2, "step": 1})
    log.end_turn("interrupted")
    assert (died.requests, died.unmetered) == (3, 1)
    assert trace_of(home, log).session.own == died


def test_a_job_that_never_settles_does_not_run_for_ever(home):
    log = writer()
    log.turn("Serve")
    log.begin_step()
    log.answer("", call := Call("bash", {}))
    log.start(call)
    log.emit("job/registered", {"jobId": "j", "label": "serve", "toolCall": {"callId": call.id}})
    log.emit(
        "tool/result",
        {"turn": 1, "step": 1, "message": {"source": {"callId": call.id}, "content": [], "isError": False}},
    )
    log.finish_step()
    (job,) = spans(trace_of(home, log), "job")
    assert (job.status, job.end_ms, job.reach_ms(NOW_MS), job.is_trouble) == ("unfinished", None, log.time_ms, False)


def test_own_inherited_and_subagent_spend_stand_apart(home):
    logs = stories.review_with_subagents(NOW_MS)
    grandchild = logs[1].subagent("Dig deeper")
    grandchild.turn("Dig")
    grandchild.step("Dug.")
    for log in (*logs, grandchild):
        log.save(home)
    found = {session.id: session for session in dshw.Home(home).sessions()}
    parent, queue, migration, fork, deepest = (found[log.id] for log in (*logs, grandchild))
    assert (fork.own.requests, fork.turns, fork.inherited, fork.subagents.requests) == (1, 1, parent.own, 0)
    assert parent.with_subagents.usd == pytest.approx(sum(s.cost_usd for s in (parent, queue, migration, deepest)))
    assert dshw.Home(home).trace(parent.id).session.subagents.usd == pytest.approx(parent.subagents.usd)


def test_a_subagent_whose_log_is_gone_still_has_its_row(home):
    parent, *_ = stories.review_with_subagents(NOW_MS)
    assert [(span.status, span.spend) for span in spans(trace_of(home, parent), "subagent")] == [
        ("unfinished", None)
    ] * 2


def test_compaction_counts_in_the_cost_but_not_in_the_harness_style_totals(home):
    log = simple()
    before = trace_of(home, log).session
    log.emit("compaction/start", {})
    log.emit("compaction/summary", {"summary": [], "usage": {"inputTokens": 1_000_000, "outputTokens": 0}}, 900)
    log.emit("compaction/end", {})
    after = trace_of(home, log)
    assert after.session.cost_usd == pytest.approx(before.cost_usd + 0.66)
    assert (after.session.input_tokens, after.time.compaction_ms) == (before.input_tokens, 901)


def test_an_unknown_model_is_unpriced_until_the_user_prices_it(home, write_config):
    log = simple(model="qwen3")
    assert trace_of(home, log).session.cost_usd is None
    assert [session.cost_usd for session in dshw.Home(home).sessions("is:unpriced")] == [None]
    write_config("prices: [{model: qwen3, input: 1, output: 1}]")
    (session,) = dshw.Home(home).sessions()
    assert session.cost_usd == pytest.approx(session.own.usage.total / 1e6)


def test_a_model_call_knows_what_was_new_to_it(home):
    trace = trace_of(home, simple())
    kinds = [
        [entry.event.type for entry in read_entries(trace.session, model.inputs)] for model in spans(trace, "model")
    ]
    assert kinds == [["system/message", "user/message"], ["tool/result", "tool/result"]]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("is:failed", ["bash", "attempt", "bash"]),
        ("tool:bash -is:problem", ["bash", "bash"]),
        ("kind:tool slower:2s", ["bash", "bash"]),
        ("GRACE_days", ["grep"]),
    ],
)
def test_filtering_an_outline(home, text, names):
    outline = Outline(trace_of(home, stories.fix_a_test(NOW_MS)))
    assert [outline.rows[position].span.name for position in outline.matching(text)] == names


def test_a_failed_turn_is_one_problem_not_three(home):
    outline = Outline(trace_of(home, stories.loop(NOW_MS)))
    assert [outline.rows[position].span.name for position in outline.troubles] == ["bash"] * 8 + ["attempt"]
