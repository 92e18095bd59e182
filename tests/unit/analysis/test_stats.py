"""Stats across sessions: what counts as a failure, how errors are grouped, and what the cache may hold."""

import json
import shutil
from collections import Counter
from contextlib import closing

import pytest

import dshw
from dshw.analysis.findings.marks import MarkFinder
from dshw.analysis.stats.figures import MOST_PERIODS, Periods
from dshw.analysis.stats.records import stats_record
from dshw.analysis.stats.shapes import shape_of
from dshw.analysis.stats.words import error_words
from dshw.base.paths import cache_dir
from dshw.home import FullHome
from dshw.live.interventions import Intervention, InterventionStore
from dshw.privacy.forget import forget
from dshw.redaction import Redactor
from dshw_tui.demo.writer import Call
from tests.support.logs import HOSTILE, NOW_MS, simple, writer

DAY_MS = 86_400_000


def stats(home, filter=""):
    found = FullHome(home).stats(filter)
    return stats_record(found, [error_words(row, Redactor()) for row in found.errors])


def tool(home, name):
    return next(row for row in stats(home)["tools"] if row["name"] == name)


def errors(home):
    return {row["message"]: row["count"] for row in stats(home)["errors"]}


def bash(output, **options):
    return Call("bash", {"command": "make"}, output, **options)


def run_of(*calls, name="run", **options):
    log = writer(name, **options)
    log.turn("Go.")
    for call in calls:
        log.step("", call)
    log.step("Done.")
    return log


@pytest.fixture
def examined(monkeypatch):
    ids, examine = [], MarkFinder._examine
    monkeypatch.setattr(MarkFinder, "_examine", lambda self, *given: ids.append(given[0].id) or examine(self, *given))
    return ids


def test_a_failure_is_an_error_or_a_bad_exit_and_never_a_file_that_looks_like_one(home):
    run_of(
        bash("fine"),
        bash("boom\n[exit code: 2]"),
        bash("[killed by signal: SIGKILL]"),
        bash("[timed out after 5ms]\n[exit code: null]"),
        bash("[Command finished with exit code 0]"),
        bash("Error: not allowed", error="DENIED"),
        bash("aborted", error="ABORTED"),
        Call("read", {"file_path": "log"}, "boom\n[exit code: 2]"),
    ).save(home)
    row = tool(home, "bash")
    assert (row["calls"], row["failures"], row["unknown"], row["failure_rate"]) == (7, 4, 1, 4 / 6)
    assert tool(home, "read")["failures"] == 0
    assert errors(home) == {"boom": 1, "SIGKILL": 1, "timed out": 1, "Error: not allowed": 1}


def test_a_command_in_the_background_has_the_outcome_of_its_job(home):
    started = [bash(f"started background job bash-{number}") for number in (1, 2, 3)]
    polls = [
        Call("job_output", {"job_id": f"bash-{number}"}, f"fatal: no disk\n[status: completed, exit code: {code}]")
        for number, code in ((1, 0), (2, 7), (2, 7))
    ]
    run_of(*started, *polls).save(home)
    assert [tool(home, "bash")[figure] for figure in ("calls", "failures", "unknown")] == [3, 1, 1]
    assert (tool(home, "job_output")["failures"], errors(home)) == (0, {"fatal: no disk": 1})


def test_latency_leaves_out_the_wait_for_approval(home):
    run_of(*(bash("", ms=ms) for ms in range(10, 200, 10)), bash("", ms=200, approval=(60_000, "allowed-once"))).save(
        home
    )
    assert (tool(home, "bash")["median_ms"], tool(home, "bash")["p95_ms"]) == (105, 190)


def test_what_is_unknown_is_not_zero(home):
    log = writer(model="nobody-prices-this")
    log.turn("Go.")
    log.begin_step()
    log.answer("", call := bash(""))
    log.start(call)
    log.save(home)
    row, found = tool(home, "bash"), stats(home)
    assert [row[figure] for figure in ("calls", "unknown", "failure_rate", "median_ms", "p95_ms")] == [
        1,
        1,
        *[None] * 3,
    ]
    assert {each["cost_usd"] for each in found["findings"] + found["unused_tools"]} == {None}
    assert all(each["tokens"] > 0 for each in found["unused_tools"])


@pytest.mark.parametrize(
    ("line", "shape"),
    [
        ('Error: cannot read "/a/b c.py": not found', "Error: cannot read <text>: not found"),
        (r"open C:\Users\me\a.txt: denied", "open <path>: denied"),
        ("cat: notes.md: No such file", "cat: <path>: No such file"),
        ("src/a.c:12:5: error: it can't and won't", "<path>:<n>:<n>: error: it can't and won't"),
        ("FAILED tests/a.py::test_b[1] - assert 5 == 0", "FAILED <path> - assert <n> == <n>"),
        ("json.decoder.JSONDecodeError: bad utf8", "json.decoder.JSONDecodeError: bad utf8"),
        ("job 3f9a61c2-77aa-4b1e-9c55-0e2d4f6a8b10 has 2/3 ready", "job <id> has <n>/<n> ready"),
        ("429 RATE_LIMIT: wait 20s, see https://a.test/b?c=1", "429 RATE_LIMIT: wait <n>s, see <url>"),
        ("找不到文件“问卷.csv”，第12行", "找不到文件<text>，第<n>行"),
        ("exit code 127", "exit code 127"),
    ],
)
def test_a_shape_keeps_the_words_and_drops_what_varies(line, shape):
    assert shape_of(line) == shape


def test_errors_are_grouped_across_sessions_by_their_telling_line(home):
    trace = "Traceback (most recent call last):\n  File \"a.py\", line 3\nKeyError: '{}'\ncleaning up\n[exit code: 1]"
    logs = [run_of(bash(trace.format(key)), bash("(no output)\n[exit code: 1]"), name=key) for key in "ab"]
    logs[0].turn("Again.")
    logs[0].begin_step()
    logs[0].fail({"message": "No credit", "code": "QUOTA", "status": 402})
    for log in logs:
        log.save(home)
    assert errors(home) == {"KeyError: <text>": 2, "exit code 1": 2, "402 QUOTA: No credit": 1}
    assert set(stats(home)["errors"][0]["sessions"]) == {log.id for log in logs}


def test_what_was_forked_or_copied_counts_once(home):
    log = simple()
    folder = log.save(home).parent
    before = stats(home)
    log.fork("fork", 1_000).save(home)
    shutil.copytree(folder, home / "sessions" / "--elsewhere--" / folder.name)
    for table, figures in ("tools", ("calls", "failures")), ("errors", ("count",)), ("unused_tools", ("tokens",)):
        then, now = ([[row[name] for name in figures] for row in each[table]] for each in (before, stats(home)))
        assert then == now != []


def test_findings_and_calls_agree_with_explain_and_the_trace(demo):
    library, found = dshw.Home(demo), stats(demo)
    readable = [session for session in library.sessions() if session.status != "unreadable"]
    findings = [finding for session in readable for finding in library.findings(session.log)]
    for row in found["findings"]:
        own = [finding for finding in findings if finding.kind == row["kind"]]
        assert row["count"] == sum(1 + len(finding.repeats) for finding in own)
        assert (row["cost_usd"] or 0) == pytest.approx(sum(finding.cost_usd or 0 for finding in own))
    assert {row["kind"] for row in found["findings"]} == {finding.kind for finding in findings}
    spans = [span for session in readable for span in library.trace(session.log).spans if span.kind == "tool"]
    assert {row["name"]: row["calls"] for row in found["tools"]} == Counter(span.name for span in spans)
    assert sum(row["failures"] for row in found["tools"]) == sum(span.status == "failed" for span in spans)


def test_a_tool_is_unused_only_if_no_matching_session_called_it(home):
    run_of(bash(""), name="a", cwd="/work/a").save(home)
    run_of(Call("grep", {"pattern": "x"}), name="b", cwd="/work/b").save(home)
    both, one = ({row["name"]: row for row in stats(home, filter)["unused_tools"]} for filter in ("", "cwd:work/a"))
    assert (set(both), set(one)) == ({"edit", "read", "subagent"}, {"edit", "read", "subagent", "grep"})
    assert both["edit"]["tokens"] == pytest.approx(2 * one["edit"]["tokens"], rel=0.05)
    session = dshw.Home(home).sessions("cwd:work/a")[0]
    assert 0 < sum(row["tokens"] for row in one.values()) < session.own.usage.prompt
    assert 0 < sum(row["cost_usd"] for row in one.values()) < session.cost_usd


def test_a_trend_has_every_period_and_a_call_counts_when_it_was_made(home):
    log = run_of(bash("[exit code: 1]"), ago_ms=3 * DAY_MS)
    log.turn("Later.", after_ms=2 * DAY_MS)
    log.step("", bash(""))
    log.save(home)
    trend = [(each["calls"], each["failure_rate"]) for each in tool(home, "bash")["trend"]]
    assert trend == [(1, 1.0), (0, None), (1, 0.0)]


@pytest.mark.parametrize(("days", "period"), [(0, 1), (15, 1), (16, 7), (200, 30), (10**7, 91)])
def test_a_longer_history_has_longer_periods(days, period):
    periods = Periods.spanning(NOW_MS - days * DAY_MS, NOW_MS)
    assert (periods.days, 0 < len(periods.starts) <= MOST_PERIODS) == (period, True)


def test_the_marks_reading_serves_the_stats_until_the_log_changes(home, examined):
    (log := simple()).save(home)
    dshw.Home(home).sessions("is:problem")
    assert (tool(home, "bash")["calls"], examined) == (1, [log.id])
    log.turn("Again.")
    log.step("", bash(""))
    log.step("Done.")
    log.save(home)
    assert (tool(home, "bash")["calls"], tool(home, "bash")["calls"], examined) == (2, 2, [log.id] * 2)


def test_the_cache_holds_no_text_mends_itself_and_goes_with_its_session(home):
    key = "sk-" + "a1B2c3D4" * 4
    forgotten, deleted = run_of(bash(f"fatal: swordfish {key} {HOSTILE}\n[exit code: 1]")), simple()
    forgotten.save(home)
    folder = deleted.save(home).parent

    def stored():
        return b"".join(path.read_bytes() for path in cache_dir().glob("stats.sqlite*"))

    found = stats(home)
    assert (key in json.dumps(found), b"swordfish" in stored(), b"make" in stored()) == (False, False, False)
    (cache_dir() / "stats.sqlite").write_bytes(b"damage" * 1_000)
    assert stats(home) == stats(home) == found
    shutil.rmtree(folder)
    stats(home)
    assert (forgotten.id.encode() in stored(), deleted.id.encode() in stored()) == (True, False)
    forget(home, forgotten.id)
    assert forgotten.id.encode() not in stored()


def hold(home, session, start_ms, end_ms, kind="breakpoint", parents=()):
    times = {"start_ms": start_ms, "end_ms": end_ms}
    with closing(InterventionStore(home)) as store:
        store.save([Intervention(id=str(start_ms), session=session, parents=parents, kind=kind, **times)])


def times_of(log, kind):
    return [record["time"] for record in log.records if record["type"] == kind]


@pytest.mark.parametrize("kind", ["breakpoint", "pause", "ask"])
def test_the_time_for_which_the_user_held_a_call_is_not_the_tools(home, kind):
    log = run_of(bash("slow", ms=60_300), Call("read", {"file_path": "a"}, "text", ms=40))
    log.save(home)
    assert tool(home, "bash")["median_ms"] == 60_300
    ended_ms = times_of(log, "tool/result")[0]
    hold(home, log.id, ended_ms - 60_000, ended_ms, kind)  # stored after the tally was cached
    assert [tool(home, name)["median_ms"] for name in ("bash", "read")] == [300, 40]


@pytest.mark.parametrize("lineage", [("child",), ("grandchild", "child")])
def test_a_call_that_may_have_gone_on_during_a_hold_has_no_time(home, lineage):
    log = writer("run")
    log.turn("Go.")
    log.begin_step()
    log.answer("", first := Call("read", {}, "text", ms=60_000), second := Call("grep", {}, "text", ms=1))
    opened = [(call, log.start(call)) for call in (first, second)]
    for log._open_call in opened:
        log.finish()
    log.finish_step(ends_turn=False)
    log.begin_step()
    log.answer("", delegated := Call("subagent", {"prompt": "Look."}, "Seen.", ms=60_000))
    log.start(delegated)
    log.emit("subagent/catalog", {"version": 0, "childId": "child", "mode": "one-shot", "label": "Look"})
    log.finish()
    log.save(home)
    assert all(row["median_ms"] >= 60_000 for row in stats(home)["tools"])
    held_ms, _, child_ms = times_of(log, "tool/result")
    hold(home, log.id, held_ms - 50_000, held_ms)
    hold(home, lineage[0], child_ms - 50_000, child_ms, parents=(*lineage[1:], log.id))
    assert [(row["calls"], row["median_ms"]) for row in stats(home)["tools"]] == [(1, None)] * 3
