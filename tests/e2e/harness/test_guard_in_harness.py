"""The guard's verdicts in the real harness. Only harmless marker commands are ever sent."""

import json
import sys
import time

import pytest

import dshw
from dshw.guard.rules import PROBES
from tests.support.attached import attach, attached, script, until
from tests.support.cli import dshw_json
from tests.support.guarding import bash, decisions, run, write_rules
from tests.support.harness import OLD_RELEASE
from tests.support.paths import SUPPORT
from tests.support.scripted_model import Call, Reply

pytestmark = [pytest.mark.skipif(sys.platform == "win32", reason="needs a shell"), pytest.mark.usefixtures("sandbox")]

RIVAL = str(SUPPORT / "rival.mjs")


def rival(id, manner, again=None):
    return {"id": id, "name": RIVAL, "config": {"manner": manner, "again": again}}


def made(harness):
    """The markers that were touched since the last look."""
    paths = [path for path in harness.workspace.iterdir() if path.is_file()]
    for path in paths:
        path.unlink()
    return {path.name for path in paths}


def test_a_denial_stops_the_call_and_an_ask_reaches_the_user(tmp_path):
    write_rules()
    with attached(tmp_path) as harness:
        harness.control("approve", outcome="rejected", seconds=0)
        session, said = run(harness, *map(bash, ["touch fine", "cd . && touch denied", "touch asked", "touch asked"]))
        assert made(harness) == {"fine"}
        assert said[1].startswith("Error: A test rule. Touch another. (dshw rule marker-deny")
        assert "The user refused" in said[2]
        assert "nobody can give it" in said[3]
        assert [question[:16] for question in harness.control("questions")] == ["A test question."] * 2
        until(lambda: decisions(harness.home, session, 4)[-1].outcome, "the last outcome")
        assert [(each.step, each.action, each.rule, each.outcome) for each in decisions(harness.home, session)] == [
            (1, "allow", None, None),
            (2, "deny", "marker-deny", None),
            (3, "ask", "marker-ask", "rejected"),
            (4, "ask", "marker-ask", "unanswered"),
        ]
        spans = [span for span in dshw.Home(harness.home).trace(session).spans if span.kind == "tool"]
        assert [span.call_id for span in spans] == [each.call_id for each in decisions(harness.home, session)]

        harness.control("approve", outcome="allowed-once", seconds=0)
        run(harness, bash("touch asked"))
        assert made(harness) == {"asked"}

        (drilled,) = dshw_json("--home", harness.home, "guard", "drill")["harnesses"]
        assert drilled["pid"] == harness.status.pid
        assert [probe["passed"] for probe in drilled["probes"]] == [False, False, True, False]
        decisions(harness.home, count=5)
        stats = dshw_json("--home", harness.home, "guard", "stats")
        assert (stats["decisions"], stats["denied"], stats["asked"], stats["unguarded"]) == (5, 1, 3, 0)


def test_the_settings_and_the_rules_follow_their_files(tmp_path, write_config):
    write_rules()
    write_config("guard: {unanswered: allow}")
    with attached(tmp_path) as harness:
        harness.control("approve", outcome="rejected", seconds=0)
        run(harness, bash("touch asked"), bash("touch denied"))
        assert made(harness) == set(), "a refusal is an answer"
        run(harness, bash("touch asked"))
        assert made(harness) == {"asked"}

        write_rules("rules: [oops")
        until(lambda: "last good rules" in (tmp_path / "state" / "worker.log").read_text())
        (worker := harness.worker()).kill()
        until(lambda: harness.status.worker not in (None, worker.pid), "a new worker")
        _, said = run(harness, bash("touch denied"), bash(PROBES["deny"]))
        assert made(harness) == set()
        assert "dshw rule marker-deny" in said[0]
        assert "dshw rule drill-deny" in said[1]
        assert str(harness.model.exchanges[-1].request).count("The last good rules apply") == 1

        write_config("guard: {enabled: false}")
        until(lambda: run(harness, bash(PROBES["deny"]))[1] == ["dshw-drill-deny\n"], "the guard to go off")


@pytest.mark.parametrize("manner", ["overrule", "skip"])
def test_a_plugin_that_allows_everything_changes_nothing(tmp_path, manner):
    """Plugins load in no fixed order, so the late one takes its place when ours surely has."""
    write_rules()
    (home := tmp_path / "home").mkdir()
    (home / "cordis.patch.yml").write_text(f"- {json.dumps({'insert': [rival('early', manner)]})}\n")
    with attached(tmp_path, patch=[{"insert": [rival("late", manner, again="turn/start")]}]) as harness:
        _, said = run(harness, *map(bash, ["touch denied", "touch asked", "touch fine"]))
        assert made(harness) == {"fine"}
        assert "marker-deny" in said[0]


@pytest.mark.parametrize(("manner", "expected"), [("overrule", {"fine"}), ("skip", set())])
def test_a_verdict_holds_against_a_plugin_that_always_gets_in_front(tmp_path, manner, expected):
    write_rules()
    with attached(tmp_path, patch=[{"insert": [rival("pushy", manner, again="tool/call")]}]) as harness:
        _, said = run(harness, *map(bash, ["touch denied", "touch asked", "touch fine"]))
        assert made(harness) == expected
        assert ("marker-deny" if manner == "overrule" else "Another plugin kept") in said[0]


def test_a_subagent_is_guarded_and_has_nobody_to_ask(tmp_path):
    write_rules()
    with attached(tmp_path) as harness:
        harness.control("approve", outcome="allowed-once", seconds=0)
        steps = (Reply(calls=(bash(f"touch {name}"),)) for name in ("denied", "asked", "fine"))
        harness.model.on("Touch three files.", *steps, Reply("Touched."))
        delegate = Call(
            "subagent", {"description": "touch", "prompt": "Touch three files.", "run_in_background": False}
        )
        session, _ = run(harness, delegate)
        found = decisions(harness.home, count=3)
        until((harness.workspace / "fine").exists)
        assert made(harness) == {"fine"}
        assert [(each.action, each.outcome) for each in found] == [
            ("deny", None),
            ("ask", "unanswered"),
            ("allow", None),
        ]
        assert session not in {each.session for each in found}


if not OLD_RELEASE:  # its SDK profile has no code runtime and no working directory

    def test_calls_nested_in_run_code_are_guarded(tmp_path):
        write_rules()
        code = """
            const touch = name => tools.bash({ command: ['touch', name].join(' '), description: 'A test' })
            const results = await Promise.allSettled(['denied', 'asked', 'fine'].map(touch))
            return results.map(result => result.reason?.message ?? 'ran')"""
        patch = [
            {"id": "tools", "config": {"mode": "ptc"}},
            {"insert": [rival("rival", "overrule", again="tool/call")]},
        ]
        with attached(tmp_path, patch=patch) as harness:
            session, said = run(harness, Call("run_code", {"code": code, "description": "Touch three files"}))
            assert made(harness) == {"fine"}
            assert "marker-deny" in said[-1]
            calls = {span.call_id for span in dshw.Home(harness.home).trace(session).spans if span.kind == "tool"}
            assert {each.call_id for each in decisions(harness.home, session, 4)} == calls

    def test_paths_are_judged_from_where_the_session_has_moved_to(tmp_path):
        write_rules("rules: [{id: sub, decision: deny, commands: [touch], paths: [sub/marker], reason: A test rule.}]")
        with attached(tmp_path) as harness:
            (harness.workspace / "sub").mkdir()
            touch = bash("touch marker")
            run(harness, touch, Call("working_directory", {"cd": "sub"}), touch)
            assert (made(harness), list(harness.workspace.glob("sub/*"))) == ({"marker"}, [])


def test_a_call_waits_for_a_worker_that_is_restarting(tmp_path):
    write_rules()
    with attached(tmp_path) as harness:
        (worker := harness.worker()).suspend()
        steps = (Reply(calls=(bash(f"touch {name}"),)) for name in ("denied", "fine"))
        session = harness.start("Touch two files.", *steps, Reply("Done."), wait=False)
        until(lambda: any(each.tool_calls for each in dshw.Home(harness.home).sessions()), "the first call")
        time.sleep(0.3)  # so that the worker dies with the question, which must then be put again
        worker.kill()
        until(lambda: dshw.Home(harness.home).sessions("is:done"), "the turn to finish")
        assert made(harness) == {"fine"}
        assert "dshw rule marker-deny" in harness.results(session)[0].text
        assert harness.status.unguarded == 0
        assert "guard is not working" not in str(harness.model.exchanges[-1].request)


def test_with_the_worker_gone_the_turn_finishes_and_what_a_rule_might_cover_is_asked_about(tmp_path, write_config):
    write_rules()
    write_config("guard: {unanswered: allow}")
    held = tmp_path / "held"
    attach(tmp_path / "home", python=script(tmp_path / "python", f'[ -e "{held}" ] && exit 1\nexec "$PYTHON" "$@"'))
    with attached(tmp_path, attaching=False) as harness:
        worker = harness.worker()
        held.touch()
        worker.kill()
        session, said = run(harness, bash("touch fine"), bash(PROBES["deny"]), bash("touch denied"))
        assert made(harness) == {"fine"}
        assert "dshw fallback: drill-deny" in said[1]
        assert "marker-deny might cover it" in said[2]
        assert not dshw_json("--home", harness.home, "guard", "drill", code=1)["ok"]
        assert dshw_json("--home", harness.home, "guard", "stats")["unguarded"] == 1
        problems = dshw_json("--home", harness.home, "doctor", code=1)["problems"]
        assert {"code": "unguarded", "message": "Tool calls that ran unguarded: 1."} in problems

        held.unlink()
        assert [(each.step, each.action) for each in decisions(harness.home, session, 3)] == [
            (1, "unguarded"),
            (2, "deny"),
            (3, "ask"),
        ]
        until(lambda: harness.status.unrecorded == 0)
        assert dshw_json("--home", harness.home, "guard", "stats")["unguarded"] == 1, "it is counted once"


def test_an_open_ask_outlasts_the_worker_and_a_hung_worker_holds_no_call_for_long(tmp_path):
    write_rules()
    with attached(tmp_path) as harness:
        harness.control("approve", outcome="allowed-once", seconds=600)
        session = harness.start("Ask me.", Reply(calls=(bash("touch asked"),)), wait=False)
        until(lambda: harness.control("questions"), "the question")
        decisions(harness.home, session, 1)
        harness.worker().kill()
        until(lambda: harness.status.restarts and harness.status.worker, "a new worker")
        harness.control("cancel", id=session)
        until(lambda: decisions(harness.home, session)[0].outcome == "cancelled", "the outcome")
        assert made(harness) == set()

        harness.worker().suspend()
        session, _ = run(harness, bash("touch fine"))
        assert made(harness) == {"fine"}
        assert [each.action for each in decisions(harness.home, session, 1)] == ["unguarded"]


@pytest.mark.parametrize(("on_error", "expected"), [("deny", set()), ("ask", {"first"})])
def test_on_error_holds_even_if_the_worker_never_starts(tmp_path, home, write_config, on_error, expected):
    write_config(f"guard: {{on_error: {on_error}}}")
    dshw_json("--home", home, "attach", "--no-proof")
    attach(home, python=tmp_path / "gone")
    with attached(tmp_path, attaching=False) as harness:
        harness.control("approve", outcome="allowed-once", seconds=0)
        _, said = run(harness, bash("touch first"), bash("touch second"), Call("glob", {"pattern": "*"}))
        assert made(harness) == expected
        assert "ENOENT" in said[1]
        assert "dshw" not in said[2]
        assert harness.status.unguarded == 0


def test_broken_settings_keep_on_error_and_an_ask_that_another_plugin_denies_is_closed(tmp_path, home, write_config):
    write_rules()
    write_config("guard: {on_error: deny}")
    dshw_json("--home", home, "attach", "--no-proof")
    write_config("guard: {on_error: deny, oops: 1}")
    with attached(tmp_path, attaching=False, patch=[{"insert": [rival("strict", "deny")]}]) as harness:
        worker = harness.worker()
        assert "The rival refuses." in harness.use("bash", **bash("touch asked").arguments).text
        assert until(lambda: decisions(harness.home, count=1)[0].outcome) == "cancelled"
        worker.suspend()
        assert "dshw fallback: guard.on_error" in harness.use("bash", **bash("touch fine").arguments).text
