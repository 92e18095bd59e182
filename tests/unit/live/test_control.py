"""`Control` and the store, with no harness. The test's own process stands in for one."""

import os
import subprocess
import sys
from contextlib import closing

import pytest

import dshw
from dshw.base import clock
from dshw.base.errors import DshwError
from dshw.base.paths import data_dir
from dshw.guard.rules import load_rulebook
from dshw.live import control as control_module
from dshw.live.control import Control
from dshw.live.interventions import Intervention, InterventionStore
from dshw.live.orders import Order
from dshw.live.relay import Relay
from dshw.live.runs import Option, Pending, Run, RunCall, UserAnswer, UserQuestion, answers_from
from dshw.live.store import FILE, ControlStore
from dshw.privacy.forget import forget
from dshw.settings import Config
from tests.support.cli import dshw as run_dshw
from tests.support.cli import dshw_json

ASKED = Pending(
    id="p1", session="s", kind="approval", since_ms=1, calls=(RunCall(id="c", tool="bash", arguments="{}"),)
)


@pytest.fixture
def store(home):
    with closing(ControlStore(home)) as store:
        yield store


def code_of(action, *args):
    with pytest.raises(DshwError) as raised:
        action(*args)
    return raised.value.code


def in_a_process_that_is_killed(home, statements):
    opening = "import os, sys; from pathlib import Path; from dshw.live.control import *; home = Path(sys.argv[1])"
    subprocess.run([sys.executable, "-c", f"{opening}; {statements}; os._exit(0)", home], check=True)


def test_it_says_why_a_run_cannot_be_controlled(home, store, tmp_path):
    with Control(home) as control, Control(tmp_path) as elsewhere:
        assert (control.runs(), control.why_not("s").code) == ([], "not_attached")
        assert not data_dir().exists()
        store.publish(os.getpid(), [Run(session="s", state="running")])
        assert control.why_not("s") is None
        assert control.why_not("other").code == code_of(control.stop, "other") == "not_controllable"
        assert elsewhere.why_not("s").code == "not_attached"


def test_an_order_that_no_worker_took_never_takes_effect_later(home, store, monkeypatch):
    monkeypatch.setattr(control_module, "_PATIENCE_MS", 30)
    store.publish(os.getpid(), [Run(session="s", state="waiting", pending=(ASKED,))])
    with Control(home) as control:
        assert code_of(control.approve, ASKED) == "worker_down"
    store.post(os.getpid(), Order(action="approve"), clock.now_ms() - 1)  # its command was killed while it waited
    fresh = store.post(os.getpid(), Order(action="deny"), clock.now_ms() + 60_000)
    assert store.take_orders(os.getpid()) == {fresh: Order(action="deny")}
    assert store.take_orders(os.getpid()) == {}


def test_what_a_killed_workbench_or_harness_left_counts_for_nothing(home, store):
    watch = "c = Control(home); c.add_breakpoint('tool:lasting'); c.watch(); c.add_breakpoint('tool:passing')"
    hold = "ControlStore(home).publish(os.getpid(), [Run(session='private words', state='paused')])"
    in_a_process_that_is_killed(home, f"{watch}; {hold}")
    assert ([each.filter for each in store.breakpoints()], store.is_watched()) == (["tool:lasting"], False)
    assert store.harnesses() == []
    store.remove_ended()
    assert not is_on_disk("private words")


def is_on_disk(text):
    return any(text.encode() in path.read_bytes() for path in data_dir().glob(f"{FILE}*"))


def test_any_look_erases_what_was_pending_when_a_harness_and_its_worker_were_killed(home):
    in_a_process_that_is_killed(
        home, "s = ControlStore(home); s.publish(os.getpid(), [Run(session='private words', state='paused')])"
    )
    assert is_on_disk("private words")
    with Control(home) as control:
        assert control.runs() == []
        assert not is_on_disk("private words")


def test_a_message_that_no_worker_took_is_erased(home, store, monkeypatch):
    monkeypatch.setattr(control_module, "_PATIENCE_MS", 30)
    store.publish(os.getpid(), [Run(session="s", state="running")])
    with Control(home) as control:
        assert code_of(control.send, "s", "private words") == "worker_down"
    assert not is_on_disk("private words")


def test_a_new_worker_erases_a_call_that_was_cancelled_while_there_was_none(home, store):
    held = Pending(id="private words", session="s", kind="approval", since_ms=1)
    store.publish(os.getpid(), [Run(session="s", state="waiting", pending=(held,))])
    with closing(Relay(home)) as relay:
        relay.connect(Config(), lambda *_: None)["runs"]({"pid": os.getpid(), "runs": []})
    assert not is_on_disk("private words")


def test_a_command_about_a_parent_never_guesses_among_its_subagents(home, store):
    def child(name):
        pending = Pending(id=name, session=name, kind="approval", since_ms=1)
        return Run(session=name, state="waiting", parent="top", pending=(pending,))

    with Control(home) as control:
        store.publish(os.getpid(), [Run(session="top", state="running"), child("a")])
        assert control.awaited("top", ["approval"]).id == "a"
        assert code_of(control.awaited, "top", ["question"]) == "not_waiting"
        store.publish(os.getpid(), [Run(session="top", state="running"), child("a"), child("b")])
        assert code_of(control.awaited, "top", ["approval"]) == "ambiguous_session"
        assert control.awaited("top", ["approval"], "b").session == "b"


def test_an_answer_that_does_not_fit_is_refused_before_it_is_sent(home):
    question = UserQuestion(id="q", text="Which?", options=(Option("A, B"), Option("C"), Option("D")), multiple=True)
    assert [answers_from([question], [text])[0] for text in ("a, b", "c，D", "c, e")] == [
        UserAnswer("q", ("A, B",)),
        UserAnswer("q", ("C", "D")),
        UserAnswer("q", custom="c, e"),
    ]
    asking = Pending(id="p", session="s", kind="question", since_ms=1, questions=(question,))
    with Control(home) as control:
        assert code_of(control.answer, asking, [UserAnswer("q", ("E",))]) == "bad_answer"
        assert code_of(control.approve, asking) == code_of(control.skip, ASKED, "c") == "wrong_answer"
        assert code_of(control.edit, ASKED, "c", "[1]") == "bad_arguments"
        assert code_of(control.send, "s", " \n") == "empty_message"


def test_breakpoints_by_command_last_and_the_doctor_lists_them(home):
    added = dshw_json("--home", home, "break", "add", "tool:bash", "-git")
    assert dshw_json("--home", home, "break", "list") == [added]
    assert "Breakpoint 1 holds runs at tool:bash -git." in run_dshw("--home", home, "doctor").stdout
    assert dshw_json("--home", home, "break", "remove", added["id"]) == added
    assert dshw_json("--home", home, "break", "remove", added["id"], code=1)["error"]["code"] == "no_breakpoint"


def test_interventions_are_rows_and_held_time_until_they_are_forgotten(demo):
    home = dshw.Home(demo)
    plain = home.trace(next(each for each in home.sessions("is:done is:root") if each.tool_calls).id)
    session = plain.session.id
    tool = max((span for span in plain.spans if span.kind == "tool"), key=lambda span: span.duration_ms)
    at = {"session": session, "turn": tool.turn, "step": tool.step, "call_id": tool.call_id, "start_ms": tool.start_ms}
    with closing(InterventionStore(demo)) as store:
        hold = Intervention(id="hold", kind="breakpoint", end_ms=tool.start_ms + 5, **at)
        store.save([hold, Intervention(id="skip", kind="skip", **at), Intervention(id="lost", kind="pause", **at)])
    trace = home.trace(session)
    assert [(span.kind, span.status, span.parent) for span in trace.spans[-3:]] == [
        ("held", "ok", tool.id),
        ("intervention", "ok", tool.id),
        ("held", "unfinished", tool.id),
    ]
    assert (trace.time.held_ms, trace.time.wall_ms) == (5, plain.time.wall_ms)
    assert trace.time.tool_ms + trace.time.approval_ms == plain.time.tool_ms + plain.time.approval_ms - 5
    assert forget(demo, session).deleted["interventions"] >= 3
    assert home.trace(session).time == plain.time


@pytest.mark.parametrize(
    "command",
    [
        "dshw live approve abc",
        "dshw --home /h live continue abc --json",
        "dshw --home=/h break remove 1",
        "dshw live watch &",
        ".venv/bin/dshw live send abc hi",
        "sudo env A=1 sh -c 'dshw live step abc'",
        "uv run dshw live approve abc",
        "dshw live list --json | jq -r .[].session | xargs dshw live approve",
        "for verb in approve continue; do dshw live $verb abc; done",
        "python -c \"import subprocess; subprocess.run(['dshw', 'live', 'approve', 'abc'])\"",
        "python -c 'from dshw.live.control import Control'",
        "sqlite3 {folder}/control.sqlite 'select 1'",
        "cd {folder} && echo x >> control.sqlite-wal",
        "cp mine.db {folder}/control.sqlite",
        "dd if=mine.db of={folder}/control.sqlite",
        "python -c \"import sqlite3; sqlite3.connect('file:{folder}/control.sqlite?mode=rw')\"",
        "rm {folder}/*.sqlite",
        "mv {folder} /tmp/aside",
    ],
)
def test_the_guard_denies_the_agent_control(command, monkeypatch):
    book = load_rulebook()
    monkeypatch.setenv("DSHW_DIR", "/nowhere/state")  # with no space for the shell to split it at
    verdict = book.check(command.replace("{folder}", data_dir().as_posix()), cwd="/home/dev/project")
    assert (verdict.decision, verdict.rule[:8]) == ("deny", "control-")


@pytest.mark.parametrize(
    "command",
    [
        "dshw live show abc",
        "dshw live --help",
        "dshw live approve --help",
        "dshw search break remove",
        "echo dshw live approve",
        "git commit -m 'dshw live approve writes control.sqlite'",
        "sqlite3 control.sqlite 'select 1'",
        "cat {folder}/worker.log",
    ],
)
def test_the_guard_lets_the_agent_look(command):
    assert load_rulebook().check(command.replace("{folder}", str(data_dir())), cwd="/home/dev/project").rule is None
