"""The public surface."""

import json
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

import dshw
from dshw.analysis.changes.activity import changes_record
from dshw.analysis.compare.comparison import comparison_record
from dshw.analysis.findings.detector import Detector
from dshw.analysis.findings.finding import Finding, finding_record
from dshw.analysis.search.scanner import hit_record
from dshw.analysis.usage.report import row_record
from dshw.base import jsontext
from dshw.base.errors import problem
from dshw.extension.feature import Feature
from dshw.extension.tools import ToolContext
from dshw.guard.session_decisions import SessionDecisions
from dshw.guard.store import Decision, DecisionStore
from dshw.harness.tool_table import ToolTable
from dshw.home import FullHome
from dshw.pricing.usage import Spend, Usage
from dshw.sessions.dsh.writer import frame
from dshw.sessions.records import session_record, trace_record
from dshw.sessions.reviews import Review
from dshw.sessions.span_refs import SpanRef
from dshw.settings.loading import load_config
from dshw.settings.steering import Steering
from dshw.steering.store import ReviewStore
from dshw_tui.demo.stories import bash
from tests.promises.names import API
from tests.support.cli import dshw_json
from tests.support.logs import NOW_MS, append, simple, writer


def loaded_by(code, *args):
    script = f"import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); {code}"
    done = subprocess.run([sys.executable, "-c", script, *map(str, args)], capture_output=True, text=True, check=True)
    return set(done.stderr.split())


def test_the_public_names_are_those_promised():
    assert [getattr(dshw, name).__name__ for name in dshw.__all__] == sorted(API)


def review(home, log, id):
    """Store a rejection of the log's work, which cost a cent."""
    spent = {"judge": Spend(Usage(input=900, output=40), priced_usd=0.01, requests=1)}
    found = Review(id=id, kind="acceptance", time_ms=log.time_ms, session=log.id, task="one", turn=1, spent=spent)
    with closing(ReviewStore(home)) as store:
        store.commit(Steering(), replace(found, outcome="rejected", score=0.4))


@pytest.fixture
def judged(home):
    """The id of a run that only the stores find fault with: the guard denied a call, and the judge rejected it."""
    log = writer("judged")
    log.turn("Tidy up")
    log.step("", call := bash("git clean -fdx", "", 5))
    log.step("Tidied.")
    log.save(home)
    simple("other").save(home)
    review(home, log, "first")
    place = {"session": log.id, "turn": 1, "step": 1, "call_id": call.id, "tool": "bash"}
    with closing(DecisionStore(home)) as store:
        store.add([Decision(feature="rules", action="deny", time_ms=log.time_ms, rule="git-clean", **place)])
    return log.id


def as_json(record):
    return json.loads(jsontext.dumps(record))


def test_the_library_and_the_commands_list_the_same_sessions(home, judged):
    (session,) = dshw.Home(home).sessions("is:problem")
    assert (session.id, session.judge.usd) == (judged, 0.01)
    assert dshw_json("--home", home, "sessions", "is:problem") == as_json([session_record(session)])


def test_the_library_and_the_commands_give_the_same_trace(home, judged):
    trace = dshw.Home(home).trace(judged)
    assert [(span.outcome, span.spend.usd) for span in trace.spans if span.kind == "judge"] == [("rejected", 0.01)]
    assert trace.session.judge.usd == 0.01
    assert dshw_json("--home", home, "trace", judged) == as_json(trace_record(trace))
    assert next(dshw.Home(home).follow(judged)) == trace


def test_the_library_and_the_commands_give_the_same_findings(home, judged):
    findings = dshw.Home(home).findings(judged)
    assert {finding.kind for finding in findings} == {"guard_stopped", "judge_rejected"}
    assert dshw_json("--home", home, "explain", judged)["findings"] == as_json(list(map(finding_record, findings)))


def test_the_library_and_the_commands_give_the_same_changes(home, judged):
    changes = dshw.Home(home).changes(judged)
    assert [(command.text, command.ruling.action) for command in changes.commands] == [("git clean -fdx", "denied")]
    assert dshw_json("--home", home, "changes", judged) == as_json(changes_record(changes))


def test_the_library_and_the_commands_give_the_same_usage(home, judged):
    rows = dshw.Home(home).usage("is:problem", by="session").rows
    assert [(row.key, row.judge.usd) for row in rows] == [(judged, 0.01)]
    assert dshw_json("--home", home, "usage", "is:problem", "--by", "session") == as_json(list(map(row_record, rows)))


def test_the_library_and_the_commands_find_the_same_text(home, judged):
    hits = list(dshw.Home(home).search("t", "is:problem"))
    assert {hit.session for hit in hits} == {judged}
    assert dshw_json("--home", home, "search", "t", "--filter", "is:problem") == as_json(list(map(hit_record, hits)))


def test_the_library_and_the_commands_give_the_same_comparison(home, judged):
    other = simple("other").id
    comparison = dshw.Home(home).compare(judged, other)
    assert (comparison.a.session.judge.usd, len(comparison.a.findings), comparison.first_difference) == (0.01, 2, 0)
    assert dshw_json("--home", home, "compare", judged, other) == as_json(comparison_record(comparison))


@pytest.mark.anyio
async def test_the_agent_sees_the_judge_too(home, judged):
    config, session = load_config(), dshw.Home(home).trace(judged).session
    call = ToolContext(home, config, Path(session.cwd))
    rows = (await ToolTable(config).run("dshw_debugger", {"op": "waterfall", "session": judged}, call))["rows"]
    assert [row["outcome"] for row in rows if row["kind"] == "judge"] == ["rejected"]


def test_following_yields_a_review_while_the_log_stands_still(home):
    log = simple()
    log.save(home)
    traces = dshw.Home(home).follow(log.id, interval=0.01)
    assert "judge" not in {span.kind for span in next(traces).spans}
    review(home, log, "late")
    assert next(traces).spans[-1].kind == "judge"


def test_a_watched_run_joins_the_log_with_the_stores_and_survives_deletion(home, judged):
    library = FullHome(home)
    log = Path(library.trace(judged).session.log)
    watch = library.watch_run(log)
    assert watch.poll(NOW_MS)
    run = watch.run
    assert (run.trace, run.explanation.findings) == (library.trace(judged), library.explain(judged).findings)
    assert [decision.rule for decision in run.records(SessionDecisions).decisions] == ["git-clean"]
    assert not watch.poll(NOW_MS)
    log.unlink()
    assert watch.poll(NOW_MS)
    assert (watch.problem.code, watch.run) == ("log_gone", run)


def test_a_feature_adds_a_kind_of_finding_by_its_record_alone(home, monkeypatch):
    class ShortRunDetector(Detector):
        def _start_over(self):
            pass

        def findings(self, run):
            yield Finding("short_run", "high", 1, problem("short", "It was short."), SpanRef(""))

    log = simple()
    log.save(home)
    monkeypatch.setattr("dshw.home.FEATURES", (Feature(name="brevity", detectors=(ShortRunDetector,)),))
    assert [(each.kind, each.message) for each in dshw.Home(home).findings(log.id)] == [("short_run", "It was short.")]
    assert [session.id for session in dshw.Home(home).sessions("is:problem")] == [log.id]


def test_following_yields_each_change(home):
    log = simple()
    path, traces = log.save(home), dshw.Home(home).follow(log.id, interval=0.01)
    assert next(traces).session.title == "Title of test"
    log.title("Renamed")
    append(path, frame(log.records[-1:]))
    assert next(traces).session.title == "Renamed"


def test_a_warm_listing_loads_neither_the_screen_nor_the_reader(demo):
    dshw.Home(demo).sessions()
    loaded = loaded_by("from dshw_tui.cli import main; main()", "--home", demo, "sessions", "--json")
    assert "dshw.sessions.index" in loaded
    assert not loaded & {"textual", "rich", "yaml", "zstandard", "dshw.sessions.dsh.reader"}
    assert not loaded & {"dshw.analysis.findings.explain", "dshw.guard.store", "dshw.steering.store"}
