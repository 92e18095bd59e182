"""`dshw forget`, `dshw capture delete` and retention."""

import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from dshw.base.paths import data_dir
from dshw.capabilities.use import read_usage
from dshw.capture.recorder import Recorder
from dshw.capture.store import CaptureStore
from dshw.harness.live_config import LiveConfig
from dshw.judge.cases import CaseBuilder
from dshw.judge.store import JudgeStore
from dshw.privacy.forget import forget
from dshw.redaction.known_secrets import secret_store
from dshw.secrets.family import family_of
from dshw.sessions.logs import LogHome
from dshw.settings import Config
from dshw_tui.demo.writer import Call
from dshw_tui.ui import saved_state
from tests.support.calls import recording
from tests.support.cli import dshw, dshw_json
from tests.support.judging import decide, judge
from tests.support.leaks import holders
from tests.support.logs import NOW_MS, simple, writer
from tests.support.private_records import STORES, record_everywhere

SPELLINGS = 4  # of the one password: plain, in base64 with and without a line break, and the start of that


def wait_forty_days(monkeypatch):
    later = time.time() + 40 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)


@pytest.fixture
def logs(home):
    """A session and its subagent, which say `plum`; its fork, and a stranger, which say `pear`."""
    parent = writer("parent")
    parent.turn("Pick a plum.")
    parent.step("", Call("read", {"file_path": ".env"}, "DB_PASSWORD=Kq7zWm4rTx9b"))
    child = parent.subagent("helper")
    child.turn("Stone the plum.")
    child.step("Done.")
    parent.step("Done.")
    fork, stranger = parent.fork("fork", 1_000), simple("stranger")
    for log, text in ((parent, "plum one"), (child, "plum two"), (fork, "pear one"), (stranger, "pear two")):
        log.save(home)
        record_everywhere(home, log.id, text)
    LogHome(home).sessions()
    read_usage(home, [])
    saved_state.save_state(saved_state.SavedState(selections={"/work": saved_state.Selection(parent.id, NOW_MS)}))
    return parent, child, fork, stranger


@pytest.mark.parametrize("change", ["none", "home moved", "logs deleted"])
def test_forgetting_leaves_no_byte_of_a_session_or_its_subagent(home, logs, tmp_path, change):
    parent, child, fork, _ = logs
    shutil.rmtree(fork.folder(home))  # whose header names its parent, and so would the index
    if change == "home moved":
        home = home.rename(tmp_path / "elsewhere")
    elif change == "logs deleted":
        shutil.rmtree(home)
    assert set(holders("plum")) >= {*STORES, "index.sqlite"}
    with closing(sqlite3.connect(data_dir() / "capture.sqlite")) as workbench:  # which keeps the WAL from going
        workbench.execute("SELECT count(*) FROM calls").fetchall()
        done = dshw_json("--home", home, "forget", parent.id[:16])
        assert holders("plum") == holders(child.id) == []
    assert (done["session"], done["subagents"], done["forks"]) == (parent.id, [child.id], [fork.id])
    assert [done["deleted"][kind] for kind in ("calls", "decisions", "verdicts", "cycles", "jobs")] == [3, 2, 3, 2, 2]
    assert done["deleted"]["fingerprints"] == SPELLINGS
    assert set(holders(parent.id)) <= {"index.sqlite"}
    assert set(holders("pear one")) >= set(STORES) - {"capture.sqlite", "judge.sqlite"}
    assert set(holders("pear two")) >= set(STORES)


def test_the_copies_of_its_text_under_its_forks_go_too(home, logs):
    parent, _, fork, _ = logs
    (second := fork.fork("fork of the fork", 2_000)).save(home)
    with recording(home) as bridge:
        for each in (fork, second):
            bridge.call(each.id, "Pick a plum.", "And a pear.")
    decide(CaseBuilder(Config()).sessions([fork.folder(home)]), judge())
    LogHome(home).sessions()
    assert forget(home, parent.id).forks == sorted([fork.id, second.id])
    assert holders("plum") == []


def test_it_says_what_it_did_and_leaves_the_logs_alone(home, logs):
    parent, _, fork, _ = logs
    before = {path: path.read_bytes() for path in home.rglob("*.zstd")}
    said = dshw("--home", home, "forget", parent.id).stdout
    assert said.startswith(f"Forgot {parent.id}.\n  Subagents: 1\n  Captured calls: 3\n")
    assert said.endswith(f"still hold what they copied: {fork.id}\n")
    assert {path: path.read_bytes() for path in home.rglob("*.zstd")} == before
    assert dshw_json("--home", home, "forget", "nothing", code=1)["error"]["code"] == "no_session"
    assert dshw_json("--home", home, "forget", "session-", code=1)["error"]["code"] == "ambiguous_session"


def test_a_fork_learns_again_the_secret_that_was_remembered_under_its_parent(home, logs):
    parent, _, fork, _ = logs
    forget(home, parent.id)
    assert secret_store().fingerprints(secret_store().family(fork.id)) == []
    family_of(home, fork.id).read_logs()
    assert len(secret_store().fingerprints([fork.id])) == SPELLINGS


def test_a_store_that_fails_is_named_and_the_others_are_still_erased(home, logs):
    (data_dir() / "guard.sqlite").write_bytes(b"no database" * 100)
    error = dshw_json("--home", home, "forget", logs[0].id, code=1)["error"]
    assert (error["code"], "guard.sqlite" in error["message"]) == ("store_damaged", True)
    (data_dir() / "guard.sqlite").unlink()
    assert holders("plum one") == holders("plum two") == []


def test_a_verdict_that_a_person_asked_for_goes_too_with_its_cached_replies(home):
    (log := simple()).save(home)
    decide(CaseBuilder(Config()).sessions([log.folder(home)]), judge())
    with closing(JudgeStore()) as store:
        store._store.erase("DELETE FROM texts")  # as becomes of an old one, whose replies may outlast its texts
        assert store._store.rows("SELECT 1 FROM replies")
        assert forget(home, log.id).deleted["verdicts"] == 1
        assert (store.briefs(), store._store.rows("SELECT 1 FROM replies")) == ([], [])


def test_calls_are_deleted_after_their_home_has_moved(home, tmp_path):
    (log := simple()).save(home)
    record_everywhere(home, log.id, "plum")
    moved = home.rename(tmp_path / "elsewhere")
    assert dshw_json("--home", moved, "capture", "delete", log.id) == {
        "session": log.id,
        "deleted": 1,
        "verdicts_erased": 1,
    }
    assert "capture.sqlite" not in holders("plum")


@pytest.mark.parametrize(("settings", "left"), [("{max_days: 50}", 2), ("{}", 0), ("{max_days: 50, max_calls: 1}", 1)])
def test_limits_apply_when_the_store_is_opened(home, write_config, monkeypatch, settings, left):
    with recording(home) as bridge:
        bridge.call("a", "first")
        bridge.call("a", "second")
    write_config(f"capture: {settings}")
    wait_forty_days(monkeypatch)
    with CaptureStore(home) as store:
        assert len(store.calls()) == left


def test_no_default_limit_applies_while_the_settings_cannot_be_read(home, write_config, monkeypatch):
    with recording(home) as bridge:
        bridge.call("a", "first")
    write_config("capture: {max_days: 365")
    wait_forty_days(monkeypatch)
    Recorder(home, LiveConfig().config, print).close()
    with CaptureStore(home) as store:
        assert len(store.calls()) == 1


def test_fingerprints_expire_with_the_calls_and_are_learned_again_if_the_session_goes_on(home, logs, monkeypatch):
    parent = logs[0]
    wait_forty_days(monkeypatch)
    secret_store().close()
    assert secret_store().fingerprints(secret_store().family(parent.id)) == []
    family_of(home, parent.id).read_logs()
    assert len(secret_store().fingerprints(secret_store().family(parent.id))) == SPELLINGS
