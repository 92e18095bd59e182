"""Which runs are live, what each is doing, and when the user is told, all from the logs."""

import json
import sys

import pytest
from msgspec.structs import replace

import dshw
from dshw.base.errors import DshwError
from dshw.live import held_calls
from dshw.live.activity import Todos
from dshw.live.activity_reader import ActivityReader, last_activity
from dshw.live.attention import counts, needing_the_user
from dshw.live.board import Board
from dshw.live.notices import Notice, Noticer, run_command, without_secrets
from dshw.live.runs import Run
from dshw.live.seen import mark_seen
from dshw.sessions.session import Session
from dshw.settings import Config
from dshw_tui.demo.writer import Call
from tests.support.live_runs import LiveHome, bash, calling, held_call, needing_approval, stands, todos
from tests.support.logs import NOW_MS, framed, plain, put, writer

DAY_MS = 86_400_000


class Watcher:
    def __init__(self, home):
        self._home, self._board, self._noticer = dshw.Home(home), Board(), Noticer()
        self.notices = []

    def look(self, *controlled, now_ms=NOW_MS):
        sessions = self._home.sessions()
        runs = self._board.runs(sessions, now_ms, controlled)
        self.notices = [(each.kind, each.session.name) for each in self._noticer.notices(sessions, runs)]
        return runs

    def states(self, *controlled, **options):
        return [(run.session.name, run.state) for run in self.look(*controlled, **options)]


@pytest.fixture
def live(home):
    with LiveHome(home) as live:
        yield live


@pytest.fixture
def watcher(home):
    return Watcher(home)


def test_the_activity_follows_the_log(live):
    log = live.save(live.begin("run"))
    reader = ActivityReader(str(next(log.folder(live.home).glob("*.zstd"))))

    def now():
        live.save(log)
        activity = reader.read()
        return activity.kind, activity.summary

    log.step("", todos("completed", "in_progress", "pending"))
    log.begin_step()
    assert now() == ("model", "")
    assert reader.read().todos == Todos(1, 3, "Task 2")
    log.fail({"message": "Slow down", "code": "RATE_LIMIT"}, retry=1)
    started = log.records.pop()
    assert now() == ("retry", "Slow down")
    log.records.append(started)
    log.answer("", call := needing_approval("git push"))
    log.run(call)
    assert now() == ("approval", "git push")
    assert (reader.read().since_ms, reader.read().text) == (log.time_ms, "It needs the network")
    log.decide("allowed-once")
    assert now() == ("tool", "git push")
    log.finish()
    log.finish_step(ends_turn=False)
    calling(log, Call("ask_user_question", {"questions": [{"id": "a", "question": "Which port?"}]}))
    assert now() == ("question", "Which port?")
    log.abort_turn()
    assert now() == ("ended", "")


def test_a_rewritten_log_is_read_again(live):
    path = next(live.working("run", "first").folder(live.home).glob("*.zstd"))
    reader = ActivityReader(str(path))
    assert reader.read().summary == "first"
    path.write_bytes(framed(calling(live.begin("run"), bash("second")).records))
    assert reader.read().summary == "second"
    path.unlink()
    assert reader.read().kind == "unknown"


@pytest.mark.parametrize("encode", [framed, plain])
@pytest.mark.parametrize(
    ("words", "question"),
    [
        ("There are two. Which one should I use?\n- main\n- dev", "Which one should I use?"),
        ("有两个数据库。要迁移哪一个？", "要迁移哪一个？"),
        ("All tests pass. Anything else?", ""),
    ],
)
def test_a_closing_question_is_found_at_the_end_of_a_long_log(home, encode, words, question):
    log = writer()
    log.turn("Go")
    for _ in range(8):
        log.step("", bash("cat noise", log._random.randbytes(12_000).hex()))
    log.step(words)
    name = "session.v4.jsonl.zstd" if encode is framed else "session.v4.jsonl"
    ending = last_activity(str(put(home, log, encode(log.records), name)))
    assert (ending.kind, ending.summary) == ("asked" if question else "ended", question)


def test_runs_keep_their_order_and_the_longest_wait_comes_first(live, watcher):
    old = live.working("old", ago_ms=900_000)
    live.looping("loop", ago_ms=800_000)
    live.asking("asks", ago_ms=700_000)
    live.waiting("waits", ago_ms=600_000)
    live.asking("done", "Done.")
    assert watcher.states() == [("old", "running"), ("loop", "looping"), ("asks", "waiting"), ("waits", "waiting")]
    assert watcher.notices == []
    old.time_ms = NOW_MS
    old.finish()
    old.finish_step(ends_turn=False)
    live.save(calling(old, needing_approval("deploy")))
    runs = watcher.look()
    assert [run.session.name for run in runs] == ["old", "loop", "asks", "waits"]
    assert [run.session.name for run in needing_the_user(runs)] == ["asks", "waits", "old", "loop"]
    assert counts(runs) == {"waiting": 3, "looping": 1}
    assert runs[1].foremost.activity.summary == "curl localhost"
    assert watcher.notices == [("waiting", "old")]


def test_a_subagent_counts_as_its_run_even_after_the_parent_has_ended(live, watcher):
    parent = live.begin("parent")
    child = parent.subagent("helper")
    child.turn("Help")
    grandchild = child.subagent("helper's helper")
    grandchild.turn("Help more")
    live.save(calling(child, bash("sleep 9")))
    live.save(calling(grandchild, needing_approval("deploy")))
    live.save(parent)
    watcher.look()
    parent.step("It goes on in the background.")
    live.save(parent)
    (run,) = watcher.look()
    assert (run.session.name, run.state, run.foremost.session.name) == ("parent", "waiting", "helper's helper")
    assert [len(run.part_from(agent.session).agents) for agent in run.agents] == [2, 1]
    assert watcher.notices == []
    for log in (child, grandchild):
        log.abort_turn()
        live.save(log)
    assert (watcher.look(), watcher.notices) == ([], [("ended", "parent")])


def test_a_closing_question_stays_until_it_is_seen_in_any_workbench(live, watcher):
    live.asking("long ago", ago_ms=2 * DAY_MS)
    log = live.asking("asks")
    log.fork("a fork, which only copied the question", 10).save(live.home)
    assert watcher.states() == watcher.states(now_ms=NOW_MS + 3 * DAY_MS) == [("asks", "waiting")]
    mark_seen(watcher.look()[0].foremost)
    assert (watcher.states(), watcher.notices, Watcher(live.home).states()) == ([], [], [])
    log.turn("The first.")
    log.step("Which table should I start with?")
    live.save(log)
    assert (watcher.states(), watcher.notices) == ([("asks", "waiting")], [("waiting", "asks")])


def test_one_wait_is_told_of_once_though_both_the_log_and_the_harness_show_it(live, watcher):
    log = live.save(live.begin("run"))
    running, told = Run(session=log.id, state="running"), []
    watcher.look(running)
    live.save(calling(log, needing_approval("deploy")))
    for state in (running, stands(log, "1", "approval", since_ms=5), running):
        told.append((watcher.states(state)[0][1], watcher.notices))
    assert told == [("waiting", [("waiting", "run")]), ("waiting", []), ("running", [])]

    def told_of(*args, **facts):
        watcher.look(stands(log, *args, **facts))
        return [kind for kind, _ in watcher.notices]

    assert told_of("2", "request") == []
    assert told_of("3", "calls", breakpoint="tool:bash", since_ms=7) == ["paused"]
    assert told_of("4, after an edit", "calls", breakpoint="tool:bash", since_ms=7) == []
    assert told_of("5", "calls", reason="They could not be checked.", since_ms=8) == ["paused"]


def test_a_loop_is_told_of_once_in_a_turn_and_so_is_a_turn_between_two_looks(live, watcher):
    quick = live.asking("quick", "Done.")
    watcher.look()
    log = live.looping("loop")
    quick.turn("Again")
    quick.step("Done again.")
    live.save(quick)
    watcher.look()
    assert watcher.notices == [("looping", "loop"), ("ended", "quick")]
    log.answer("", other := bash("ls"))
    log.finish_step(other)
    live.save(log)
    assert watcher.states() == [("loop", "running")]
    for _ in range(6):
        log.step("", bash("curl localhost", "refused"))
    live.save(log)
    assert (watcher.states(), watcher.notices) == ([("loop", "looping")], [])


def test_a_held_run_is_shown_though_its_log_looks_abandoned_or_is_in_another_home(home, watcher, tmp_path):
    log = writer("silent")
    log.title("Silent")
    log.turn("Go")
    log.save(home)
    assert watcher.states() == []
    assert watcher.states(stands(log, "1", "request")) == [("Silent", "paused")]
    guest = replace(stands(writer("replay"), "1", "request"), home=str(tmp_path / "elsewhere"))
    for state in (guest, replace(guest, state="running", pending=())):
        assert [run.state for run in watcher.look(state)] == [state.state]
    assert watcher.look(replace(guest, state="idle", pending=())) == []


NOTICE = Notice("waiting", Session(id="session-1", log="", status="waiting"))


def test_the_users_command_gets_a_runs_text_as_data(tmp_path):
    got, text = tmp_path / "got.json", '$(touch ran) `touch ran` "; {0} %PATH% 数据'
    record = "import json, os, sys; json.dump([sys.argv[2:], os.environ['DSHW_TITLE'], json.load(sys.stdin.buffer)], "
    run_command([sys.executable, "-c", record + "open(sys.argv[1], 'w'))", str(got), "{title}"], NOTICE, text, "why")
    fields = {"event": "waiting", "session": "session-1", "title": text, "message": "why"}
    assert json.loads(got.read_text()) == [["{title}"], text, fields]


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (["./notify"], "There is no program ./notify"),
        ([sys.executable, "-Sc", "raise SystemExit(3)"], "exited with 3"),
        ([sys.executable, "-Sc", "import time; time.sleep(60)"], "was stopped after"),
    ],
)
def test_a_command_that_fails_says_how(command, said, monkeypatch):
    if "stopped" in said:
        monkeypatch.setattr("dshw.live.notices._COMMAND_TIMEOUT_S", 0.05)
    with pytest.raises(DshwError, match=said):
        run_command(command, NOTICE, "title", "message")


def test_no_secret_or_escape_sequence_leaves_in_a_notice():
    token = "ghp_" + "a1B2c3D4e5" * 3 + "Zz9Yy8"
    sent = without_secrets(f"curl -u {token}\n\x1b]0;owned\x07\x00", "session-1", Config())
    assert (sent.startswith("curl -u "), token in sent, sent.isprintable()) == (True, False, True)


@pytest.mark.parametrize(
    ("tool", "arguments", "line"),
    [
        ("bash", {"command": 'echo "数据"', "description": "Say"}, 'echo "数据"'),
        ("bash", {"command": "a\nb"}, '{"command": "a\\nb"}'),
        ("write", {"content": "数\u202e\u2028"}, '{"content": "数\\u202e\\u2028"}'),
    ],
)
def test_a_call_survives_being_edited_on_one_line(tool, arguments, line):
    call = held_call("1", tool, **arguments)
    assert held_calls.as_line(call) == line
    assert json.loads(held_calls.from_line(call, line)) == json.loads(held_calls.as_page(call)) == arguments


def test_a_write_is_compared_with_the_file_that_it_would_replace(tmp_path):
    (tmp_path / "a.txt").write_text("old\n")
    found = [
        held_calls.overwrite_by(held_call("1", "write", file_path=name, content=content), str(tmp_path))
        for name, content in (("a.txt", "new\n"), ("a.txt", ""), ("missing.txt", "new\n"), ("\x00", "new\n"), (".", ""))
    ]
    assert [edit and (edit.old, edit.new) for edit in found] == [("old\n", "new\n"), ("old\n", ""), None, None, None]
