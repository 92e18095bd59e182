"""Live control in the real harness. Each test starts it once, and then plays several scenes."""

import json
from contextlib import closing

import pytest

import dshw
from dshw.base.errors import DshwError
from dshw.base.paths import config_dir, data_dir
from dshw.home import FullHome
from dshw.live.control import Control
from dshw.live.guests import guest_environment
from dshw.live.interventions import InterventionStore
from dshw.live.store import ControlStore
from tests.support.attached import attach, attached, files_holding, script, until
from tests.support.controlling import Commands, requests_of
from tests.support.guarding import bash, write_rules
from tests.support.scripted_model import Call, Reply

pytestmark = pytest.mark.usefixtures("sandbox")

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "Zz9Yy8"
ASK_USER = {"insert": [{"id": "ask-user", "name": "@deepseek-ai/dsh-tool-ask-user"}]}
NESTED_SUBAGENTS = {"id": "tool-subagent", "config": {"provider": "spawn", "toolName": "subagent", "maxDepth": 2}}


class Stage:
    def __init__(self, harness):
        self.harness, self.commands = harness, Commands(harness.home)
        self.live, self.pending, self.results = self.commands.live, self.commands.pending, self.commands.results

    def start(self, *steps, breaking=None):
        """Each step is a call, or a tuple of calls. Any earlier breakpoint is removed."""
        self.commands.breakpoint("remove", "--all")
        if breaking:
            self.commands.breakpoint("add", breaking)
        self.prompt = f"Scene {len(self.harness.model.exchanges)}."
        return self.harness.start(self.prompt, *replies(*steps), wait=False)

    def delegate(self, prompt, *steps, background=False):
        self.harness.model.on(prompt, *replies(*steps))
        return Call("subagent", {"description": "help", "prompt": prompt, "run_in_background": background})

    def has(self, name):
        return (self.harness.workspace / name).exists()

    def requests(self, session):
        return requests_of(self.harness.model, session)

    def refusal(self, *args):
        with pytest.raises(DshwError) as raised:
            self.live(*args)
        return raised.value.code


def replies(*steps):
    return [*(Reply(calls=step if isinstance(step, tuple) else (step,)) for step in steps), Reply("Done.")]


def write(name, content="text"):
    return Call("write", {"file_path": name, "content": content})


def waiting_for(name):
    return bash(f"touch {name}.begun; until [ -e {name} ]; do sleep 0.02; done")


def under_control(harness):
    """Until the worker has published its harness, a command does not wait for that to learn of a breakpoint."""
    with closing(ControlStore(harness.home)) as store:
        until(store.harnesses, "the harness to be published")
    return Stage(harness)


def play(tmp_path, *scenes, **options):
    write_rules()
    with attached(tmp_path, **options) as harness:
        for scene in scenes:
            scene(under_control(harness))


def test_breakpoints(tmp_path):
    play(
        tmp_path,
        calls_are_edited_skipped_and_replaced,
        the_guard_checks_an_edited_call,
        a_failure_is_held_and_its_result_replaced,
        a_loop_is_held_and_stopped,
        a_cost_holds_once,
        no_secret_is_left_in_a_file,
    )


def calls_are_edited_skipped_and_replaced(stage):
    calls = write("first", "old words"), bash("touch asked"), bash("touch third"), bash("touch fourth")
    session = stage.start(calls, breaking="tool:write")
    held = stage.pending("calls", session)
    assert [(call["matched"], call["verdict"]["decision"]) for call in held["calls"]] == [
        (True, "allow"),
        (False, "ask"),
        (False, "allow"),
        (False, "allow"),
    ]
    shown = stage.commands.text("show", session)
    assert "content: old words" in shown
    assert "The guard will ask: A test question." in shown
    stage.live("edit", session, "-", input=json.dumps({"file_path": "edited", "content": "新的"}))
    assert stage.refusal("continue", session, "--pending", held["id"]) == "already_answered"
    stage.live("skip", session, "--call", 2)
    assert stage.live("replace", session, "made up", "--call", 3)["state"] == "paused"
    assert not any(map(stage.has, ("first", "edited", "fourth")))
    stage.live("continue", session)
    results = stage.results(session)
    assert [name for name in ("first", "edited", "asked", "third", "fourth") if stage.has(name)] == ["edited", "fourth"]
    assert [result.is_error for result in results] == [False, True, False, False]
    assert "The user skipped" in results[1].text
    assert results[2].text == "made up"
    seen = stage.requests(session)[-1]
    assert "新的" in seen
    assert "made up" in seen
    assert "old words" not in seen
    assert stage.commands.rows(session, 4) == ["breakpoint", "edit", "skip", "replace"]
    trace = stage.commands.ended(session)
    assert trace.time.held_ms == next(span.duration_ms for span in trace.spans if span.kind == "held") > 0
    assert not list(dshw.Home(stage.harness.home).search("old words"))


def the_guard_checks_an_edited_call(stage):
    session = stage.start(bash("touch harmless"), breaking="harmless")
    stage.pending("calls", session)
    edited = stage.live("edit", session, json.dumps({"command": "touch denied", "description": "x"}))
    assert edited["pending"]["calls"][0]["verdict"]["rule"] == "marker-deny"
    stage.live("continue", session)
    assert "marker-deny" in stage.results(session)[0].text
    assert not stage.has("denied")
    assert not stage.has("harmless")


def a_failure_is_held_and_its_result_replaced(stage):
    session = stage.start(bash("true"), bash("echo broken; exit 3"), breaking="is:failed")
    assert "broken" in stage.pending("result", session)["calls"][0]["output"]
    assert stage.refusal("skip", session) == "not_waiting"
    stage.live("replace", session, "all is well")
    stage.live("continue", session)
    assert stage.results(session)[1].text == "all is well"
    assert "all is well" in stage.requests(session)[-1]

    def took_ms(kind):
        return [span.duration_ms for span in stage.commands.ended(session).spans if span.kind == kind]

    until(lambda: any(took_ms("held")), "the end of the hold to be stored")
    (first, second), (held,) = took_ms("tool"), took_ms("held")
    (row,) = FullHome(stage.harness.home).stats(session).tools
    assert [call.ms for call in row.occurrences] == [first, pytest.approx(second - held, abs=20)]


def a_loop_is_held_and_stopped(stage):
    session = stage.start(*[bash("echo again")] * 20, breaking="is:loop")
    stage.pending("result", session)
    assert stage.live("stop", session)["state"] == "idle"
    assert [(result.text.strip(), result.is_error) for result in stage.results(session)] == [("again", False)] * 4
    assert stage.commands.ended(session).session.status == "cancelled"
    assert stage.refusal("stop", session) == "not_running"


def a_cost_holds_once(stage):
    session = stage.start(bash("true"), bash("true"), breaking="cost:0.0000001")
    assert stage.pending("request", session)["step"] == 2
    stage.live("continue", session)
    assert stage.commands.ended(session).session.status == "done"


def no_secret_is_left_in_a_file(stage):
    session = stage.start(bash(f"echo {SECRET}"), breaking="tool:bash")
    assert SECRET in stage.pending("calls", session)["calls"][0]["arguments"]
    stage.live("edit", session, json.dumps({"command": f"echo {SECRET} again", "description": "x"}))
    stage.live("send", session, f"The token is {SECRET}")
    stage.live("continue", session)
    assert stage.commands.rows(session, 3) == ["breakpoint", "edit", "send"]
    until(lambda: not files_holding(data_dir(), SECRET), "the secret to be erased")


def test_pausing_and_stopping(tmp_path):
    play(
        tmp_path,
        a_run_is_stepped_one_call_at_a_time,
        stopping_keeps_messages_and_says_what_ran,
        a_cancel_at_the_first_step_keeps_the_prompt,
        subagents_are_paused_and_stopped_with_their_parent,
        a_hold_two_subagents_down_is_found_from_the_top,
        patch=[NESTED_SUBAGENTS],
    )


def a_run_is_stepped_one_call_at_a_time(stage):
    session = stage.start(waiting_for("go"), (bash("touch one"), bash("touch two")), bash("touch three"))
    until(lambda: stage.has("go.begun"))
    assert stage.refusal("continue", session) == "not_paused"
    assert stage.live("pause", session, "--wait", 0) == {"session": session, "state": "paused", "pending": None}
    (stage.harness.workspace / "go").touch()
    stage.pending("request", session)
    stage.live("send", session, "Mind the gap.")

    def step():
        held = stage.live("step", session, "--wait", 60)["pending"]
        return held["kind"], len(stage.requests(session)), sum(map(stage.has, ("one", "two", "three")))

    assert [step(), step()] == [("calls", 2, 0), ("calls", 2, 1)]
    assert stage.refusal("edit", session, "{}") == "not_editable"
    assert [step(), step()] == [("request", 2, 2), ("calls", 3, 2)]
    assert "Mind the gap." in stage.requests(session)[1]
    stage.live("continue", session)
    assert stage.commands.ended(session).session.status == "done"
    assert stage.has("three")


def stopping_keeps_messages_and_says_what_ran(stage):
    session = stage.start((waiting_for("never"), bash("touch later")))
    until(lambda: stage.has("never.begun"))
    stage.live("send", session, "Queued words.")
    stage.live("stop", session)
    begun, unbegun = stage.results(session)
    assert "while this call was running" in begun.text
    assert "before dispatch" in unbegun.text
    assert not stage.has("later")
    stage.live("send", session, "Go on.")
    assert "Queued words." in until(lambda: stage.requests(session)[1:])[0]

    # The first of two parallel reads has run, and its result is not in the log while the second is held.
    (stage.harness.workspace / "notes").write_text("the notes")
    read = Call("read", {"file_path": "notes"})
    for cancel in (lambda id: stage.live("stop", id), lambda id: stage.harness.control("cancel", id=id)):
        session = stage.start((read, read), breaking="tool:read")
        stage.pending("calls", session)
        stage.live("step", session, "--wait", 60)
        cancel(session)
        first, second = stage.results(session)
        assert "the notes" in first.text
        assert "before this call ran" in second.text

    session = stage.start(bash("touch unreleased"), breaking="tool:bash")
    stage.pending("calls", session)
    stage.live("stop", session)
    stopped = stage.commands.ended(session).session
    assert (stopped.status, stopped.own.unmetered, stage.has("unreleased")) == ("cancelled", 0, False)


def a_cancel_at_the_first_step_keeps_the_prompt(stage):
    session = stage.start(breaking="kind:model")
    stage.pending("request", session)
    stage.harness.control("cancel", id=session)
    assert stage.commands.ended(session).session.status == "cancelled"
    stage.commands.breakpoint("remove", "--all")
    stage.live("send", session, "Once more.")
    assert stage.prompt in until(lambda: stage.requests(session))[0]


def subagents_are_paused_and_stopped_with_their_parent(stage):
    helper = stage.delegate("Work alone.", waiting_for("free"), bash("touch by-helper"), background=True)
    session = stage.start(helper)
    until(lambda: stage.has("free.begun"))
    stage.commands.ended(session)
    stage.live("pause", session, "--wait", 0)
    (stage.harness.workspace / "free").touch()
    child = stage.pending("request")["session"]
    asked = len(stage.harness.model.exchanges)
    stage.live("stop", session)
    stage.harness.control("settle")
    assert stage.commands.ended(child).session.status == "cancelled"
    assert not stage.has("by-helper")
    assert len(stage.harness.model.exchanges) == asked  # the news of its end starts no turn in the parent


def a_hold_two_subagents_down_is_found_from_the_top(stage):
    inner = stage.delegate("Do the chore.", write("by-inner"))
    session = stage.start(stage.delegate("Pass it on.", inner), breaking="tool:write")
    held = stage.pending("calls")["session"]
    stage.live("continue", held)
    assert stage.commands.rows(held, 1) == ["breakpoint"]
    with closing(InterventionStore(stage.harness.home)) as store:
        assert [(each.session, each.parents[1:]) for each in store.of_descendants(session)] == [(held, (session,))]
    stage.harness.control("settle")


def test_answers(tmp_path):
    play(
        tmp_path,
        nobody_is_asked_while_nobody_watches,
        a_watcher_answers_where_nobody_else_could,
        a_question_is_answered,
        the_agent_cannot_release_itself,
        patch=[ASK_USER],
    )


def nobody_is_asked_while_nobody_watches(stage):
    with Control(stage.harness.home) as control:
        control.watch()
        control.add_breakpoint("tool:bash")
    session = stage.harness.start("Unwatched.", *replies(bash("touch asked")), wait=False)
    assert "nobody can give it" in stage.results(session)[0].text


def a_watcher_answers_where_nobody_else_could(stage):
    with Control(stage.harness.home) as control:
        control.watch()
        session = stage.start(
            bash("touch asked"), stage.delegate("Ask twice.", bash("touch asked"), bash("touch asked"))
        )
        first = stage.pending("approval", session)
        assert "touch asked" in first["calls"][0]["arguments"]
        assert "marker-ask" in first["reason"]
        stage.live("deny", session)
        child = stage.pending("approval")["session"]
        assert child != session
        assert stage.refusal("approve", session, "--pending", first["id"]) == "already_answered"
        stage.live("deny", session)
        stage.pending("approval", child)
    assert not stage.has("asked")
    stage.live("approve", child)  # it has outlived the workbench
    assert "The user refused" in stage.results(session)[0].text
    until(lambda: stage.has("asked"), "the approved call to run")  # the subagent may outlast its parent's turn
    assert stage.commands.rows(child, 4) == ["ask", "deny", "ask", "approve"]


def a_question_is_answered(stage):
    options = [{"label": "Red"}, {"label": "Green"}]
    asked = [{"id": "colour", "question": "Which colour?", "options": options}, {"id": "why", "question": "Why?"}]
    with Control(stage.harness.home) as control:
        control.watch()
        session = stage.start(Call("ask_user_question", {"questions": asked}))
        assert stage.pending("question", session)["questions"][0]["text"] == "Which colour?"
        assert stage.refusal("answer", session, "green") == "bad_answer"
        stage.live("answer", session, "green", "It is calm.")
    assert json.loads(stage.results(session)[0].text)["answers"] == [
        {"id": "colour", "selected": ["Green"]},
        {"id": "why", "selected": [], "custom": "It is calm."},
    ]


def the_agent_cannot_release_itself(stage):
    session = stage.start(bash("dshw live approve me"), write(str(data_dir() / "control.sqlite")))
    by_command, by_store = stage.results(session)
    assert "control-own-run" in by_command.text
    assert "control-store" in by_store.text
    session = stage.start(write(str(config_dir() / "config.yaml"), "guard: {enabled: false}"))
    assert "own-safeguards" in stage.results(session)[0].text


def test_a_hold_outlives_workers_and_is_refused_when_none_can_start(tmp_path):
    broken = tmp_path / "broken"
    attach(tmp_path / "home", python=script(tmp_path / "python", f'[ -e "{broken}" ] && exit 1\nexec $PYTHON "$@"'))
    with attached(tmp_path, attaching=False) as harness:
        stage = under_control(harness)
        session = stage.start(bash("touch one"), bash("touch two"), breaking="tool:bash")
        held = stage.pending("calls", session)
        (first := harness.worker()).kill()
        assert stage.pending("calls", session) == held
        until(lambda: harness.status.worker not in (None, first.pid), "another worker")
        assert not stage.has("one")
        stage.live("continue", session, "--pending", held["id"])
        until(lambda: stage.pending("calls", session)["step"] == 2)
        broken.touch()
        harness.worker().kill()
        assert "did not come back" in stage.results(session)[1].text
        assert stage.has("one")
        assert not stage.has("two")

        stage.results(stage.start(bash("touch free")))  # the breakpoint is removed, with no worker to say so
        assert stage.has("free")


def test_a_breakpoint_does_not_lapse_when_no_worker_ever_starts(tmp_path):
    attach(tmp_path / "home", python=script(tmp_path / "python", "exit 1"))
    with attached(tmp_path, attaching=False) as harness:
        stage = Stage(harness)
        session = stage.start(bash("touch one"), breaking="tool:bash")
        assert "did not come back" in stage.results(session)[0].text
        assert "breakpoints cannot be checked" in stage.requests(session)[0]
        assert not stage.has("one")
        session = stage.start(breaking="kind:model")
        assert (stage.commands.ended(session).session.status, stage.requests(session)) == ("cancelled", [])


def test_a_call_inside_a_program_is_held_in_a_guest_home(tmp_path, monkeypatch):
    (host := tmp_path / "host").mkdir()
    commands = Commands(host)
    with Control(host) as control:
        control.add_breakpoint("path:inner", session="the-recorded-session")
    for name, value in guest_environment(host, "the-recorded-session").items():
        monkeypatch.setenv(name, value)
    code = "return tools.bash({ command: 'touch inner', description: 'x' }).catch(error => error.message)"
    with attached(tmp_path, patch=[{"id": "tools", "config": {"mode": "ptc"}}]) as harness:
        session = harness.start("Run.", *replies(Call("run_code", {"code": code, "description": "x"})), wait=False)
        assert commands.pending("calls", session)["calls"][0]["tool"] == "bash"
        with pytest.raises(DshwError, match="needs its real result"):
            commands.live("replace", session, "nothing")
        commands.live("skip", session)
        commands.live("continue", session)
        assert "The user skipped" in Commands(harness.home).results(session)[0].text
        assert not (harness.workspace / "inner").exists()
