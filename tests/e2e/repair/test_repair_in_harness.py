"""Repaired copies in the real harness: they load, resume, and send their earlier messages."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest

import dshw
from dshw.base.text import encodable
from dshw.home import FullHome
from dshw.repair.faults import faults_of
from dshw.repair.repairer import Repairer
from dshw.repair.strays import aside_folder, move_aside
from dshw_tui.demo import stories
from dshw_tui.demo.refused import write_refused
from tests.support import damage, harness, scripted_model
from tests.support.cli import dshw_json
from tests.support.logs import NOW_MS, simple
from tests.support.mutations import records_of
from tests.support.scripted_model import Reply, ScriptedModel

SEED = int(os.environ.get("REPAIR_SEED", "1"))
MUTANTS, RESUMED = 150, 15


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    """A harness, its home, and the logs of some real runs."""
    home, workspace = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("workspace")
    (workspace / "notes.txt").write_text("Buy milk.\n")
    calls = (
        scripted_model.Call("read", {"file_path": "notes.txt"}),
        scripted_model.Call("bash", {"command": "exit 3", "description": "Fail"}),
        scripted_model.Call("subagent", {"description": "Count", "prompt": "Count the notes."}),
    )
    with ScriptedModel(pace=0) as model, harness.Harness(model, home, workspace) as dsh:
        id = dsh.start("My notes?", Reply("Busy", status=429), Reply(calls=calls), Reply("Milk."), title="Notes")
        dsh.control("command", id=id, line="/compact")
        dsh.say(id, "And now?", Reply("Still milk."))
        yield dsh, home, sorted((records_of(path) for path in home.glob("sessions/*/*/*.zstd")), key=len)


@pytest.fixture
def dsh(started):
    return started[0]


@pytest.fixture
def home(started):
    shutil.rmtree(started[1] / "sessions")
    (started[1] / "sessions").mkdir()
    return started[1]


def texts_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from texts_in(each)


def assert_each_finishes_a_turn(dsh, home, expected):
    """`expected` has, by a copy's id, the texts that its next request must hold."""
    for id in expected:
        dsh.control("resume", id=id)
        dsh.say(id, f"Go on, {id}.", Reply("Going on."), wait=False)
    dsh.control("settle")
    sessions = {session.id: session for session in dshw.Home(home).sessions()}
    requests = {each.session_id: each.request for each in reversed(dsh.model.exchanges) if each.purpose == "step"}
    endings = {id: (sessions[id].status, sessions[id].steps, faults_of(sessions[id])) for id in expected}
    assert endings == {id: ("done", 1, []) for id in expected}
    for id, texts in expected.items():
        sent = "\n".join(texts_in(requests[id]["messages"]))
        assert [text for text in (*texts, f"Go on, {id}.") if text not in sent] == [], id
    assert dsh.control("refusals", ids=list(expected)) == [None] * len(expected)


def repaired(home, **options):
    repairs = Repairer(FullHome(home), **options).all()
    folder = aside_folder(home)
    for stray in (stray for each in repairs for stray in each.movable):
        move_aside(home, stray, folder)
    return repairs


@pytest.mark.parametrize(
    ("name", "readable"),
    [("homes/damaged", 7), ("faults/refused", 6), ("homes/v0", 16), ("homes/v0-early", 2), ("homes/v3", 12)],
)
def test_every_repaired_recorded_log_resumes_with_its_earlier_messages(dsh, home, corpus, name, readable):
    shutil.copytree(corpus / name / "sessions", home / "sessions", dirs_exist_ok=True)
    is_sound = name.startswith("homes/v")
    repairs = [each for each in repaired(home, check=False) if not each.has_nothing_to_save]
    assert [each.state for each in repairs] == ["written"] * readable
    expected, resumed = {}, {each.session_id for each in dsh.model.exchanges}
    for each in (each for each in repairs if each.copy_id not in resumed):  # one log is in two of these homes
        texts = damage.said(records_of(Path(each.source.log if is_sound else each.copy_log)))
        expected[each.copy_id] = list(map(encodable, texts))
        assert each.kept.prompts or not each.source.turns
    assert_each_finishes_a_turn(dsh, home, expected)


def test_every_copy_of_a_log_that_is_damaged_at_random_loads(dsh, home, started):
    chance = random.Random(SEED)
    sources = [*started[2] * 3, *(story.records for story in stories.stories(NOW_MS))]
    for records in sources:  # as real logs have them
        if records[-1]["type"] != damage.DELIVERY:
            marker = {"sessionFormatVersion": 4, "throughSeq": 0, "sessionId": records[0]["id"]}
            records.append({"type": damage.DELIVERY, "seq": len(records) - 1, "time": NOW_MS, "data": marker})
    for number in range(MUTANTS):
        damage.damaged(chance.choice(sources), f"mutant-{number}", chance).save(home)
    repairs = [each for each in repaired(home, check=False) if not each.has_nothing_to_save]
    assert len(repairs) > 0.9 * MUTANTS
    assert dsh.control("refusals", ids=[each.copy_id for each in repairs]) == [None] * len(repairs)
    copies = {each.copy_id: records_of(Path(each.copy_log)) for each in repairs}
    for records in copies.values():
        damage.assert_a_provider_would_take(records)
    assert_each_finishes_a_turn(dsh, home, {id: damage.said(copies[id]) for id in sorted(copies)[:RESUMED]})


def test_the_installed_harness_checks_a_whole_home_and_a_refused_copy_is_made_barer(dsh, home, tmp_path):
    demo = write_refused(home, NOW_MS).parent.name
    log = simple("odd to-dos", cwd=str(tmp_path))
    log.emit("notes/added", {})
    log.emit("todo/write", {"todos": 1})  # a rule that we do not copy
    log.save(home)
    done = {each["source"]: each for each in dshw_json("--home", home, "repair", "--all")}
    assert {id: (each["checked"], "bare" in json.dumps(each["fixes"])) for id, each in done.items()} == {
        demo: (True, False),
        log.id: (True, True),
    }
    assert_each_finishes_a_turn(dsh, home, {done[demo]["session"]: ["31.4 mm"], done[log.id]["session"]: ["all:"]})
