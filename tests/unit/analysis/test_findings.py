import time
from contextlib import closing

import pytest

import dshw
from dshw.home import FullHome
from dshw.live.interventions import Intervention, InterventionStore
from dshw.sessions.dsh.writer import frame
from dshw.sessions.locks import holding
from dshw.sessions.outline import Outline
from dshw.sessions.span_refs import position_of
from dshw_tui.demo import stories
from dshw_tui.demo.stories import bash, privileged
from dshw_tui.demo.writer import Call
from tests.support.logs import NOW_MS, append, framed, put, simple, writer

BUSY = {"message": "Slow down", "code": "RATE_LIMIT", "status": 429}


def findings(home, log):
    """Each with the span that it leads to."""
    path = log.save(home)
    outline = Outline(dshw.Home(home).trace(path))
    return [
        (each, outline.rows[position_of(each.span_ref, outline)].span) for each in FullHome(home).explain(path).findings
    ]


def messages(home, log):
    return [finding.problem.message for finding, _ in findings(home, log)]


def running(*calls, **options):
    log = writer(**options)
    log.turn("Go.")
    for call in calls:
        log.step("", call)
    return log


def finished(*calls, **options):
    log = running(*calls, **options)
    log.step("Done.")
    return log


def status(text, code=1):
    return bash("./status", f"{text}\n[exit code: {code}]", 10)


def test_one_failed_command_is_no_finding(home):
    assert findings(home, simple()) == []


def test_the_error_comes_first_and_the_loop_costs_its_later_requests(home):
    log = stories.loop(NOW_MS)
    (error, attempt), (loop, call) = findings(home, log)
    assert (error.kind, error.severity, attempt.kind, attempt.outcome) == ("error", "fatal", "attempt", "402 QUOTA")
    assert error.problem.message == "Turn 1 failed with 402 QUOTA: The account has no credit left"
    assert (loop.kind, loop.problem.params["count"], call.step, call.seq) == ("loop", 8, 1, loop.seq)
    costs = [span.spend.usd for span in dshw.Home(home).trace(log.id).spans if span.kind == "model" and span.spend]
    assert loop.cost_usd == pytest.approx(sum(costs[1:]))


def test_an_error_that_the_session_got_over_ranks_below_a_loop(home):
    log = running()
    log.begin_step()
    log.fail(BUSY)
    log.turn("Again.")
    for _ in range(4):
        log.step("", status("down"))
    log.step("It is down.")
    assert [(each.kind, each.severity) for each, _ in findings(home, log)] == [("loop", "high"), ("error", "medium")]


def test_a_loop_on_an_unpriced_model_has_no_cost(home):
    ((loop, _),) = findings(home, finished(*(status("down") for _ in range(5)), model="mine"))
    assert loop.cost_usd is None


@pytest.mark.parametrize(
    ("outputs", "loops"),
    [("12345678", 0), ("111112222233333+", 0), ("11111", 1), ("1" * 12 + "+", 1), ("11111222222", 1)],
    ids=["moving", "moving slowly", "stuck", "stuck for long", "stuck in the end"],
)
def test_polling_is_a_loop_only_where_it_stands_still(home, outputs, loops):
    assert len(findings(home, finished(*(status(f"{each} ready", each != "+") for each in outputs)))) == loops


def test_cycles_and_like_failures_are_one_finding_each(home):
    there_and_back = [Call("edit", {"file_path": "a.py", "new_string": word}, "Changed.") for word in "ab" * 5]
    assert messages(home, finished(*there_and_back)) == ["edit → edit went round 5 times with the same results: a.py"]
    in_turn = [bash(command, "same", 5) for command in ["make", "./run"] * 3]
    assert messages(home, finished(*in_turn)) == ["bash → bash went round 3 times with the same results: make → ./run"]
    tries = [Call("edit", {"old_string": word}, "No match in a.py", error="NO_MATCH") for word in "abcdeeeee"]
    assert messages(home, finished(*tries)) == ["edit failed 9 times in the same way: No match in a.py"]


def test_what_the_user_asks_for_again_or_one_answer_asks_at_once_is_no_loop(home):
    log = writer()
    for _ in range(6):
        log.turn("Look again.")
        log.step("", status("down"))
        log.step("Still down.")
    log.turn("Try it five times at once.")
    log.step("", *(status("down") for _ in range(5)))
    log.step("Down.")
    assert findings(home, log) == []


def test_filler_is_a_loop(home):
    log = writer()
    for ending in ".!。..":
        log.turn("continue")
        log.step(f"I will now make the change{ending}")
    log.turn("Well?")
    log.step("Let me think. " + "我马上就去修改这个文件。Let me do that now. " * 30)
    assert sorted(each.problem.code for each, _ in findings(home, log)) == ["ramble", "repeat"]


def test_a_storm_takes_three_retries_with_no_clean_request_between(home):
    log = running()
    for retries in (1, 0, 1, 0, 2, 2):
        log.begin_step()
        for number in range(retries):
            log.fail(BUSY, number + 1, 2000)
        log.answer("", call := bash(f"make {log.time_ms}", "", 5))
        log.finish_step(call)
    log.step("Made.")
    ((storm, span),) = findings(home, log)
    assert storm.problem.message == "4 retries in a row and 8.0s of waiting, the last after 429 RATE_LIMIT: Slow down"
    assert (span.step, storm.cost_usd) == (5, None)


def test_a_cut_off_answer_and_a_timeout(home):
    log = running(bash("sleep 99", "[timed out after 60000ms]", 60_000))
    log.begin_step()
    log.answer("It is a long st")
    log.end_turn("max-tokens")
    (cut, answer), (hung, call) = findings(home, log)
    assert (cut.kind, answer.detail) == ("cut_off", "It is a long st")
    assert (hung.problem.message, call.name) == ("bash timed out after 1m00s: sleep 99", "bash")


def test_of_nested_calls_the_one_that_hung_is_named(home):
    log = running()
    log.begin_step()
    log.answer("", code := Call("run_code", {"code": "await bash()"}))
    log.start(code)
    nested = {"parentCallId": code.id, "subCallId": "inner", "name": "bash", "arguments": {"command": "cat"}}
    log.emit("tool/ptc-dispatch-start", nested)
    stopped = "The log stops in the middle of turn 1, and no process that dshw can see is writing it."
    assert messages(home, log) == [stopped, "bash never returned: cat"]


@pytest.mark.parametrize(("minutes", "asking", "hung"), [(2, False, 0), (20, False, 1), (20, True, 0)])
def test_a_live_call_is_hung_once_overdue_unless_it_waits_for_the_user(home, minutes, asking, hung):
    log = running(ago_ms=NOW_MS - int(time.time() * 1000) + minutes * 60_000)
    log.begin_step()
    log.answer("", call := privileged("make", "why", "", 0, None))
    log.run(call) if asking else log.start(call)
    with holding(log.save(home).parent):
        found = messages(home, log)
    assert [each.partition(" for ")[0] for each in found] == ["bash has been running"] * hung


def test_so_is_a_request_that_stays_unanswered(home):
    log = running(ago_ms=NOW_MS - int(time.time() * 1000) + 20 * 60_000)
    log.begin_step()
    with holding(log.save(home).parent):
        ((hung, span),) = findings(home, log)
    assert (hung.kind, span.kind, span.status) == ("hung_call", "model", "open")


@pytest.mark.parametrize("stage", ["model", "call", "cancelled"])
@pytest.mark.parametrize(
    ("holds", "hung"),
    [([(1, None)], 0), ([(1, 19)], 0), ([(1, 9), (1, 9), (2, 9)], 1), ([(10, None)], 1), ([(-60, None)], 1)],
)
def test_the_time_for_which_the_user_held_a_run_is_no_hang(home, stage, holds, hung):
    log = running(ago_ms=NOW_MS - int(time.time() * 1000) + 20 * 60_000)
    start = log.records[-1]["time"]
    log.begin_step()
    if stage != "model":
        log.answer("", call := Call("bash", {"command": "make"}, "Stopped.", ms=20 * 60_000, error="ABORTED"))
        log.run(call) if stage == "cancelled" else log.start(call)
    with closing(InterventionStore(home)) as store:
        for at, (since, until) in enumerate(holds):
            times = {"start_ms": start + since * 60_000, "end_ms": until and start + until * 60_000}
            store.save([Intervention(id=str(at), session=log.id, kind="breakpoint", **times)])
    with holding((path := log.save(home)).parent):
        assert [each.kind for each in FullHome(home).explain(path).findings] == ["hung_call"] * hung


def test_large_output_costs_its_first_sending_and_each_later_one(home):
    log = finished(Call("read", {"file_path": "big"}, "word" * 10_000), bash("ls", "", 5), bash("pwd", "", 5))
    ((large, call),) = findings(home, log)
    assert (large.problem.message, call.name) == ("read returned about 10,000 tokens: big", "read")
    tariff = FullHome(home).prices.tariff(next(s.request for s in dshw.Home(home).trace(log.id).spans if s.request))
    assert (large.cost_usd, large.estimated) == (pytest.approx(0.01 * (tariff.input + 2 * tariff.cache_read)), True)


def test_a_fork_does_not_inherit_findings(home):
    fork = stories.loop(NOW_MS).fork("fork", 1000)
    assert findings(home, fork) == []
    fork.turn("Leave it.")
    fork.step("I will.")
    assert findings(home, fork) == []


def test_damage_gives_a_partial_answer(home):
    log = stories.loop(NOW_MS)
    path = put(home, log, framed(log.records[:30]) + b"junk" + framed(log.records[33:]))
    found = FullHome(home).explain(path)
    assert found.session.partial
    assert {"error", "loop"} <= {each.kind for each in found.findings}


def test_a_session_is_looping_only_while_it_runs_and_repeats_itself(home):
    log, finder = running(*(status("down") for _ in range(3))), FullHome(home).mark_finder()
    path = log.save(home)

    def looping():
        return finder.mark(*dshw.Home(home).sessions()).looping

    def looping_after(call):
        written = len(log.records)
        log.step("", call)
        append(path, frame(log.records[written:]))
        return looping()

    with holding(path.parent):
        assert not looping()
        assert looping_after(status("down"))
        assert not looping_after(status("up", 0))
        assert [looping_after(bash("ls", "", 5)) for _ in range(4)][-1]
    assert not looping()


def test_in_the_recordings_the_one_loop_is_the_rollout_and_every_finding_has_its_row(corpus):
    loops, count = [], 0
    for name in ("current", "v3", "v0", "v0-early", "upgraded", "damaged"):
        home = FullHome(corpus / "homes" / name)
        for session in home.sessions("-is:unreadable"):
            outline = Outline(home.trace(session.log))
            for finding in home.explain(session.log).findings:
                assert position_of(finding.span_ref, outline), (name, session.name, finding)
                loops += [(name, session.title)] * (finding.kind == "loop")
                count += 1
    assert loops == [("current", "Wait for rollout"), ("damaged", "Wait for rollout")]
    assert count > 30


def test_what_a_damaged_log_has_lost_is_not_taken_for_a_finding(home):
    log = running(bash("make", "built", 5))
    log.add_tool("lookup", "Look it up.")
    log.step("Done.")
    lost = [
        each for each in log.records if each["type"] == "tool/result" or each.get("data", {}).get("reason") == "change"
    ]
    assert len(lost) == 2
    path = put(home, log, b"".join(b"damage" if each in lost else frame([each]) for each in log.records))
    (miss,) = FullHome(home).explain(path).findings
    assert (miss.miss.cause, miss.problem.message.endswith("that is damaged.")) == ("unknown", True)
