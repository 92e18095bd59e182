"""What the guard and the judge did shows as findings, alike everywhere, and marks the run in every list."""

import json
import os
from contextlib import closing

import pytest
from msgspec.structs import replace

import dshw
from dshw.analysis.export.contents import export_record
from dshw.analysis.findings import mark_cache, marks
from dshw.analysis.findings.explain import FindingCollector
from dshw.analysis.findings.finding import finding_record
from dshw.base.errors import problem
from dshw.base.paths import cache_dir, data_dir
from dshw.guard.store import Decision, DecisionStore
from dshw.home import FullHome
from dshw.sessions.locks import holding
from dshw.sessions.reviews import Review
from dshw.settings.steering import Steering
from dshw.steering import feedback
from dshw.steering.store import ReviewStore
from dshw_tui.demo import decisions, stories
from dshw_tui.demo.stories import bash
from dshw_tui.demo.writer import Call
from tests.support import cli
from tests.support.logs import NOW_MS, framed, put, simple, writer
from tests.unit.analysis.test_findings import findings, finished, running, status

FEEDBACK = "[dshw judge] This work is not accepted yet. Mend what follows.\n- (correct) The last row is lost."


def decide(home, log, call, action, step=1, **facts):
    place = {"session": log.id, "turn": 1, "step": step, "call_id": call.id, "tool": call.name}
    decision = Decision(feature="rules", action=action, time_ms=log.time_ms, subject=call.arguments["command"], **place)
    with closing(DecisionStore(home)) as store:
        store.add([replace(decision, **facts)])


def review(home, log, *outcomes, kind="acceptance", task="one", **facts):
    with closing(ReviewStore(home)) as ledger:
        for outcome in outcomes:
            log.time_ms += 1
            cycle = Review(id=f"{log.id}{log.time_ms}", kind=kind, time_ms=log.time_ms, session=log.id, task=task)
            said = FEEDBACK if outcome == "rejected" else ""
            ledger.commit(Steering(), replace(cycle, outcome=outcome, score=0.4, feedback=said, **log.place, **facts))


def records(home, log):
    return [finding_record(finding) for finding, _ in findings(home, log)]


def problems(home, terms=""):
    return {session.id for session in dshw.Home(home).sessions(f"is:problem {terms}")}


def looped(name="looped", **options):
    return finished(*(status("down") for _ in range(5)), name=name, **options)


# The guard


@pytest.mark.parametrize(
    ("action", "facts", "severity"),
    [
        ("deny", {}, "high"),
        ("ask", {"outcome": "unanswered", "ran": False}, "high"),
        ("ask", {"outcome": "rejected", "ran": False}, "medium"),
        ("ask", {"outcome": "approved", "ran": True}, None),
        ("ask", {"outcome": "cancelled", "ran": False}, None),
        ("ask", {}, None),
        ("warn", {}, None),
        ("allow", {}, None),
    ],
)
def test_a_call_that_the_guard_kept_from_running_is_a_finding(home, action, facts, severity):
    log = finished(call := bash("git clean -fdx", "", 5))
    decide(home, log, call, action, rule="git-clean", reason=problem("git-clean", "It deletes files."), **facts)
    found = findings(home, log)
    assert [each.severity for each, _ in found] == [severity] * bool(severity)
    for finding, span in found:
        assert (finding.kind, finding.seq, span.call_id) == ("guard_stopped", span.seq, call.id)
        assert finding.problem.message.endswith(": git clean -fdx")
        assert finding_record(finding)["evidence"] == ["Rule git-clean: It deletes files."]


def test_a_log_without_the_stores_still_tells_of_stops_and_rejections(home):
    log = running()
    decisions.make_room(log)
    log.step("", bash("grep -r rule notes", "It said: no. (dshw rule git-clean)", 5))
    log.step("It is finished.", ends_turn=False)
    log.steer(feedback.unverified(problem("timed_out", "")))
    log.step("It is finished.", ends_turn=False)
    log.steer(FEEDBACK)
    log.step("I disagree.")
    found = [(each["kind"], each["severity"], each["step"]) for each in records(home, log)]
    assert found == [("guard_stopped", "high", 1), ("judge_rejected", "high", 5), ("guard_stopped", "medium", 2)]


@pytest.mark.parametrize("step", [1, None])
def test_a_stop_that_is_in_the_log_and_in_the_store_counts_once(home, step):
    log = finished(call := decisions.denied(decisions.STRAY_SPACE))
    decide(home, log, call, "ask", outcome="cancelled", ran=False)
    decide(home, log, call, "deny", step, subject="")
    ((finding, _),) = findings(home, log)
    assert (finding.summary.message, finding.repeats) == (f"The guard stopped bash: {decisions.STRAY_SPACE}", ())


def test_the_calls_of_one_outage_are_one_finding(home):
    log = finished(*(calls := [bash(f"step {number}", str(number), 5) for number in range(7)]))
    for step, call in enumerate(calls, 1):
        decide(home, log, call, "unguarded", step, reason=problem("unchecked", "The worker is gone."))
    (found,) = records(home, log)
    assert (found["kind"], found["message"]) == ("unguarded_call", "7 calls ran without the guard's check.")
    assert found["evidence"][:2] == ["The worker is gone.", "bash step 0"]


# The judge


@pytest.mark.parametrize(
    ("outcomes", "expected"),
    [
        (["passed"], []),
        (["error", "skipped"], []),
        (["rejected"], [("high", 0)]),
        (["rejected", "rejected", "skipped"], [("high", 1)]),
        (["rejected", "rejected", "passed"], [("medium", 1)]),
        (["rejected", "passed", "rejected"], [("high", 0), ("medium", 0)]),
    ],
)
def test_a_rejection_is_serious_until_a_later_review_passes(home, outcomes, expected):
    review(home, log := finished(), *outcomes)
    found = records(home, log)
    assert [(each["severity"], len(each.get("repeats", []))) for each in found] == expected
    assert all(each["evidence"] == ["Score: 0.40", "- (correct) The last row is lost."] for each in found)


def test_a_passed_plan_or_another_task_does_not_settle_a_rejection(home):
    review(home, log := finished(), "rejected", shadow=True)
    review(home, log, "passed", kind="plan")
    review(home, log, "passed", task="two")
    (found,) = records(home, log)
    assert (found["kind"], found["severity"], "shadow mode" in found["evidence"][1]) == ("judge_rejected", "high", True)


def test_explain_export_and_compare_give_the_same_findings(home):
    log = finished(call := bash("git clean -fdx", "", 5))
    decide(home, log, call, "deny")
    review(home, log, "rejected")
    path, library = log.save(home), FullHome(home)
    explained = cli.dshw_json("--home", home, "explain", log.id)["findings"]
    assert {each["kind"] for each in explained} == {"guard_stopped", "judge_rejected"}
    assert export_record(library.export(path, None))["findings"] == explained
    assert list(map(finding_record, library.compare(path, path).a.findings)) == explained


# Claims


def test_a_claim_comes_with_what_was_said_and_what_the_log_shows(home):
    ((finding, span),) = findings(home, log := stories.false_claim(NOW_MS))
    assert (finding.kind, finding.is_serious, span.kind, span.step) == ("unsupported_claim", True, "model", 3)
    said, shown = finding_record(finding)["evidence"]
    assert ("all tests pass" in said, shown) == (True, "Step 1.2 failed: pytest -q | tail -2")
    assert problems(home) == {log.id}


@pytest.mark.parametrize(
    ("calls", "severity", "shown"),
    [
        ([bash("pytest", "1 failed\n[exit code: 1]", 5)], "high", ["Step 1.1 failed with exit code 1: pytest"]),
        ([stories.edit("app.py", "a = 1", "1", "2")], "medium", ["Step 1.1 changed app.py"]),
        (
            [
                stories.edit("test_app.py", "def test_a():", "def", "@pytest.mark.skip\ndef"),
                bash("pytest", "1 passed", 5),
            ],
            "high",
            ["Step 1.1 disabled it: test_app.py: @pytest.mark.skip"],
        ),
        ([], "high", []),
    ],
    ids=["failed", "unchecked", "disabled", "nothing ran"],
)
def test_only_a_claim_that_the_log_contradicts_is_serious(home, calls, severity, shown):
    log = running(*calls)
    log.step("All tests pass.")
    (found,) = records(home, log)
    assert (found["severity"], found["evidence"]) == (severity, ["It said: All tests pass.", *shown])


# Nothing stands out


def test_nothing_stands_out_only_where_nothing_does(home):
    def said(log):
        return cli.dshw("--home", home, "explain", log.id).stdout

    (healthy := simple()).save(home)
    assert "Nothing stands out" in said(healthy)
    with holding((waiting := stories.waiting(NOW_MS)).save(home).parent):
        assert said(waiting).endswith("The run is waiting for you. Answer it in the harness.\n")
        assert "Nothing stands out" not in said(waiting)
    refused = simple("refused")
    refused.emit("some/plugin-event", {})
    refused.save(home)
    assert cli.dshw_json("--home", home, "explain", refused.id)["harness_refuses"]
    assert "Nothing stands out" not in said(refused)
    torn = simple("torn")
    assert not FullHome(home).explain(put(home, torn, framed(torn.records) + b"junk" * 9)).is_all_clear


@pytest.mark.parametrize("store", ["guard", "steering"])
def test_a_store_that_cannot_be_read_is_no_clean_bill(home, store):
    path = simple().save(home)
    data_dir().mkdir(exist_ok=True)
    (data_dir() / f"{store}.sqlite").write_bytes(b"not a database" * 100)
    found = FullHome(home).explain(path)
    assert (found.is_all_clear, [each.code for each in found.store_problems]) == (False, ["store_damaged"])


# Marks


def test_is_problem_finds_failed_refused_and_serious_wherever_filters_are_taken(home):
    refused = simple("refused")
    refused.emit("some/plugin-event", {})
    bad = [stories.loop(NOW_MS), stories.crash(NOW_MS), refused, looped()]
    fine = [simple(), finished(bash("sleep 99", "[timed out after 60000ms]", 60_000), name="slow")]
    for log in bad + fine:
        log.save(home)
    assert problems(home) == {log.id for log in bad}
    assert {each["id"] for each in cli.dshw_json("--home", home, "sessions", "-is:problem")} == {log.id for log in fine}
    hits = cli.dshw("--home", home, "search", "Go.", "--filter", "is:problem", "--json").stdout
    assert (looped().id in hits, fine[1].id in hits) == (True, False)
    (row,) = [line for line in cli.dshw("--home", home, "sessions").stdout.splitlines() if "▲" in line]
    assert "done, loop" in row


@pytest.fixture
def examined(monkeypatch):
    """The ids of the sessions whose logs are read for findings."""
    ids, explanation = [], FindingCollector.explanation
    monkeypatch.setattr(FindingCollector, "explanation", lambda *given: ids.append(given[1].id) or explanation(*given))
    return ids


def test_marks_are_cached_until_the_log_a_store_or_our_code_changes(home, examined, monkeypatch):
    log, other = finished(call := bash("make", "", 5)), simple("other")
    log.save(home), other.save(home)

    def read_again():
        examined.clear()
        return problems(home), sorted(examined)

    assert read_again() == (set(), sorted([log.id, other.id]))
    assert read_again() == (set(), [])
    review(home, log, "rejected")
    assert read_again() == ({log.id}, [log.id])
    assert read_again() == ({log.id}, [])
    review(home, log, "passed")
    assert read_again() == (set(), [log.id])
    decide(home, log, call, "deny")
    assert read_again() == ({log.id}, [log.id])
    other.turn("Again.")
    other.step("Once more. " * 200)
    other.save(home)
    assert read_again() == ({log.id, other.id}, [other.id])
    monkeypatch.setattr(mark_cache, "_code_version", lambda: b"a later release")
    assert read_again() == ({log.id, other.id}, sorted([log.id, other.id]))


def test_a_listed_log_is_added_up_again_only_if_it_has_grown_since(home, monkeypatch):
    (log := simple()).save(home)
    library, watched, watch = FullHome(home), [], FullHome.watch
    monkeypatch.setattr(FullHome, "watch", lambda *given, **named: watched.append(1) or watch(*given, **named))
    (listed,) = library.sessions()
    assert (library.mark_finder().mark(listed).serious, watched) == ((), [])

    log.turn("Go on")
    log.begin_step()
    with holding(log.save(home).parent):  # by the old summary, its open turn would have been cut off
        assert (library.mark_finder().mark(listed).serious, watched) == ((), [1])


def test_the_cache_holds_no_text_and_mends_itself(home, examined):
    (log := looped()).save(home)
    assert problems(home) == {log.id}
    cache = cache_dir() / "marks.sqlite"
    assert not any(word in cache.read_bytes() for word in (b"status", b"shop", log.id.encode()))
    assert os.name == "nt" or cache.stat().st_mode & 0o077 == 0
    cache.write_bytes(b"damage" * 1_000)
    assert problems(home) == problems(home) == {log.id}
    assert len(examined) == 2


def test_the_other_terms_go_first_and_a_plain_list_examines_only_the_newest(home, examined, monkeypatch):
    logs = [looped(f"run {age}", ago_ms=age * 3_600_000, cwd=f"/work/{age}") for age in (1, 2, 3)]
    for log in logs:
        log.save(home)
    assert (problems(home, "cwd:work/3"), examined) == ({logs[2].id}, [logs[2].id])
    library = FullHome(home)
    monkeypatch.setattr(marks, "_SHORT_LIST_BYTES", 2 * logs[0].save(home).stat().st_size)
    monkeypatch.setattr(marks, "_NEWEST_BYTES", 1)
    for _ in range(2):
        found = library.mark_finder().quick_marks(library.sessions())
        assert [session.log in found for session in library.sessions()] == [True, False, True]
    assert examined == [logs[2].id, logs[0].id]


# Waiting, repeats and money


def job(state="running", **arguments):
    return Call("job_output", {"job_id": "bash-1", **arguments}, f"(no new output)\n[status: {state}]", 1000)


@pytest.mark.parametrize(
    ("one_round", "loops"),
    [
        (lambda: [job(wait=True)], 0),
        (lambda: [job(wait=True), bash("tail -1 build.log", "linking", 5)], 0),
        (lambda: [job(), bash("sleep 30", "(no output)", 30_000)], 0),
        (lambda: [Call("wait_agent", {}, '{"timedOut":true}')], 0),
        (lambda: [Call("wait_agent", {}, '{"noProgress":{"message":"Nobody works."}}')], 1),
        (lambda: [job()], 1),
        (lambda: [job("completed, exit code: 0", wait=True)], 1),
        (lambda: [bash("sleep 30", "(no output)", 30_000)], 1),
    ],
    ids=["wait", "wait and look", "look and sleep", "team", "no team", "busy poll", "job is over", "no job"],
)
def test_blocking_on_live_work_is_no_loop(home, one_round, loops):
    assert len(findings(home, finished(*(call for _ in range(14) for call in one_round())))) == loops


def test_a_failed_attempt_can_ramble_too(home):
    log = running()
    log.begin_step()
    log.answer(think="再检查一遍这个文件 " * 100)
    answer = log.records.pop()
    log.emit("assistant/attempt", log.place | {"stream": answer["data"]["stream"]})
    log.step("There.")
    assert [(each.kind, span.kind) for each, span in findings(home, log)] == [("loop", "attempt")]


def test_repeats_are_one_finding_that_names_their_places(home):
    log = writer()
    for _ in range(3):
        log.turn("Try it.")
        log.step("", bash("./serve", "[timed out after 60000ms]", 60_000 + log.time_ms % 5_000))
        log.step("It hangs.")
    (found,) = records(home, log)
    assert found["message"].endswith("./serve (and 2 more like it)")
    assert [each["turn"] for each in (found, *found["repeats"])] == [1, 2, 3]
    assert len(FullHome(home).explain(log.id).occurrences) == 3


def test_findings_that_share_requests_do_not_cost_more_than_their_turn(home):
    log = writer()
    log.turn("Go.")
    big = json.dumps(list(range(9_000)))
    for _ in range(6):
        log.let_cache_expire()
        log.step("", Call("read", {"file_path": "big"}, big), think="Let me read it once more. " * 400)
    log.step("Stuck. " * 400)
    log.turn("Stop.")
    log.step("I will.")
    found = records(home, log)
    assert {each["kind"] for each in found} == {"loop", "cache_miss", "oversized_output"}
    turn = next(span for span in dshw.Home(home).trace(log.id).spans if span.kind == "turn")
    assert sum(each["cost_usd"] for each in found) == pytest.approx(turn.spend.usd)  # every request of it was wasted


def test_the_reported_faults(corpus):
    def kinds(folder, name):
        return [each.kind for each in FullHome(corpus / "faults" / folder).explain(name).findings]

    assert [kinds("loops", name) for name in ("control", "short-stopped", "paragraph-stopped")] == [["loop"]] * 3
    assert kinds("loops", "long-build") == []
    assert (kinds("tools", "persistent-loop"), kinds("tools", "persistent-shell")) == (["loop"], ["hung_call"])
