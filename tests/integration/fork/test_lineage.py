"""Forks of forks and of repaired copies, and what becomes of a session once it has a copy."""

import pytest

import dshw
from dshw.base import clock
from dshw.fork.forks import write_forks
from dshw.fork.plan import Edits, Plan
from dshw.fork.point import Point
from dshw.fork.site import read_site
from dshw.home import FullHome
from dshw.privacy.forget import forget
from dshw.repair.repairer import Repairer
from dshw.snapshots.baseline import baselines_dir
from dshw.snapshots.recorder import SnapshotRecorder
from dshw.snapshots.store import SnapshotMoment
from dshw_tui.demo.writer import Call
from tests.support.cli import dshw as run_dshw
from tests.support.logs import writer
from tests.support.workspaces import fill


@pytest.fixture
def log(home, tmp_path, monkeypatch):
    """One turn of four steps. Before each, the file `step` held its number."""
    workspace = fill(tmp_path / "workspace", {"step": "0"})
    log, recorder = writer(cwd=str(workspace)), SnapshotRecorder(home)
    log.turn("Count.")

    def take(step):
        with monkeypatch.context() as patch:
            patch.setattr(clock, "now_ms", lambda: log.time_ms)
            recorder.take(workspace, SnapshotMoment(log.id, 1, step))

    for step in (1, 2, 3, 4):
        (workspace / "step").write_text(str(step))
        take(step)
        log.step(f"Step {step}.", Call("bash", {"command": f"count {step}"}, "ok"))
    (workspace / "step").write_text("end")
    take(None)
    (workspace / "step").write_text("today")
    recorder.close()
    log.step("Done.")
    log.save(home)
    return log


@pytest.fixture
def fork(home, tmp_path):
    """Gives the fork, and what its file `step` holds."""

    def run(source, at, result=None):
        site = read_site(FullHome(home), source, Point.parse(at))
        plan = Plan(site, Edits(results={site.calls[0].id: result} if result else {}))
        folder = tmp_path / f"fork-{len(list(tmp_path.glob('fork-*')))}"
        (made,) = write_forks(FullHome(home), plan, folder=folder)
        return made, (folder / "step").read_text()

    return run


def repair(home, log):
    log.save(home)
    return Repairer(FullHome(home), check=False).one(log.id).copy_id


def test_a_copied_step_has_the_files_of_the_session_that_ran_it(log, fork):
    child, _ = fork(log.id, "1.4")
    grandchild, _ = fork(child.id, "1.3")
    assert fork(grandchild.id, "1.2")[1] == "2"
    assert fork(grandchild.id, "1.2", result="changed")[1] == "3"


def test_a_step_that_a_repair_renumbered_never_gets_the_files_of_another(home, log, fork):
    log.records[1:] = [each for each in log.records[1:] if each["data"].get("step") != 2]
    log.save(home)
    with pytest.raises(dshw.DshwError, match="dshw repair"):
        fork(log.id, "1.1")
    copy = repair(home, log)
    assert fork(log.id, "1.1")[1] == "1"
    made, held = fork(copy, "1.2")  # which was step 3
    assert (held, [note.code for note in made.notes]) == ("today", ["no_snapshot"])
    with pytest.raises(dshw.DshwError, match="numbers the steps differently"):
        fork(log.id, "1.3")


def test_a_repaired_session_names_its_copy_until_it_goes_on(home, log):
    log.emit("notes/added", {})
    copy, seen = repair(home, log), FullHome(home)
    trace = seen.trace(log.id)
    listed = next(each for each in seen.sessions() if each.id == log.id)
    assert (listed.repaired_as, listed.harness_refuses, seen.sessions("is:problem")) == (copy, True, [])
    for each in (listed, trace.session, seen.explain(log.id).session, *(span for span in trace.spans if span.problems)):
        assert [problem.message[:20] for problem in each.problems] == [f"Repaired as {copy[8:16]}"]
    assert copy in run_dshw("--home", home, "resume", log.id).stderr
    assert "its earlier turns" in run_dshw("--home", home, "trace", copy).stdout
    log.add_event("notes/added", {}, clock.now_ms() + 1)
    log.save(home)
    assert [each.id for each in dshw.Home(home).sessions("is:problem")] == [log.id]


def test_a_reruns_baseline_is_forgotten_with_it(home, log, fork):
    (first, _), _ = fork(log.id, "1.2"), fork(log.id, "1.3")
    assert forget(home, first.id).deleted["snapshots"] == 1
    assert len(list(baselines_dir().iterdir())) == 1


def test_a_comparison_has_what_commands_changed_and_all_of_a_repaired_copy(home, log):
    log.emit("notes/added", {})
    comparison = dshw.Home(home).compare(log.id, repair(home, log))
    a, b = comparison.a, comparison.b
    assert (b.session.steps, b.session.tool_calls, b.session.own, b.partial) == (5, 4, a.session.own, False)
    assert (b.time.model_ms, b.time.tool_ms) == (a.time.model_ms, a.time.tool_ms)
    assert b.time.wall_ms - b.time.idle_ms == a.time.wall_ms - a.time.idle_ms > 0
    assert [(file.path, file.b.added, file.same) for file in comparison.files] == [("step", 4, True)]
    assert (a.observed, b.observed) == (True, True)


def test_a_search_names_the_copy_of_a_damaged_session(home, log):
    del log.records[8]
    copy = repair(home, log)
    said = run_dshw("--home", home, "search", "Count").stderr
    assert (f"Repaired as {copy[8:16]}" in said, "dshw repair" in said) == (True, False)


@pytest.mark.parametrize(("other", "same"), [(b"\0one", True), (b"\0two", False)])
def test_a_comparison_tells_binary_files_apart(home, tmp_path, monkeypatch, other, same):
    def run(name, content):
        workspace = fill(tmp_path / name, {"notes": ""})
        log, recorder = writer(name, cwd=str(workspace)), SnapshotRecorder(home)
        monkeypatch.setattr(clock, "now_ms", lambda: log.time_ms)
        log.turn("Draw.")
        recorder.take(workspace, SnapshotMoment(log.id, 1, 1))
        log.step("Drawing.", Call("bash", {"command": "draw"}, "ok"))
        (workspace / "logo.png").write_bytes(content)
        recorder.take(workspace, SnapshotMoment(log.id, 1, None))
        recorder.close()
        log.save(home)
        return log.id

    comparison = dshw.Home(home).compare(run("first", b"\0one"), run("second", other))
    assert [(file.path, file.same) for file in comparison.files] == [("logo.png", same)]
