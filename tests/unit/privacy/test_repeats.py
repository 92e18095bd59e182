"""A secret that was recognised once is masked wherever it recurs, and in what was stored before."""

import asyncio
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from dshw.base.errors import DshwError
from dshw.base.paths import data_dir
from dshw.capture import chains
from dshw.capture.diff import readable
from dshw.capture.store import CaptureStore
from dshw.extension.tools import ToolContext
from dshw.guard.store import DecisionStore
from dshw.harness.tool_table import ToolTable
from dshw.harness.worker_log import safe_record
from dshw.judge.cases import CaseBuilder
from dshw.privacy.sweeper import sweep_stores
from dshw.redaction import MASK, Redactor, known_secrets
from dshw.secrets.context import serving
from dshw.sessions.logs import LogHome
from dshw.settings.loading import load_config
from dshw_tui.demo.writer import Call
from tests.promises import stores
from tests.promises.test_promises import as_known_to
from tests.support.attached import until
from tests.support.calls import message, recording
from tests.support.leaks import holders
from tests.support.logs import writer
from tests.support.private_records import STORES, record_everywhere

SECRET = "Kq7zWm4rTx9b"
SHOWN, USED = f"DB_PASSWORD={SECRET}", f"./connect shop {SECRET}"
RELEASED = Path(stores.__file__).with_name("0.1.0")


def restart():
    """As a new process is: with nothing in memory."""
    known_secrets._store_in.cache_clear()


def family(home, cwd="/work/shop", announced=False):
    """A parent that uses the secret, which only its subagent has seen under a name."""
    parent = writer("parent", cwd=cwd)
    parent.turn(f"Run {USED} for me.")
    child = parent.subagent("helper")
    if announced:  # as from format 3 on
        parent.emit("subagent/catalog", {"childId": child.id, "label": "helper"})
    child.turn("Read the settings.")
    child.step("Read.", Call("read", {"file_path": ".env"}, SHOWN))
    parent.step(f"I ran {USED}.", Call("bash", {"command": USED}, f"{SECRET} is in\n[exit code: 1]"))
    parent.step("Done.")
    child.save(home)
    parent.save(home)
    return parent


def test_a_repeat_is_masked_from_then_on_and_in_what_was_stored_before(home, write_config):
    write_config("capture: {deltas: true}")
    with recording(home) as bridge, CaptureStore(home) as store:
        number = bridge.begin("a", USED)
        for piece in (USED[:-5], USED[-5:]):
            bridge.stream(number, piece)
        bridge.end(number, USED)
        assert holders(SECRET)
        bridge.call("a", USED, SHOWN)
        bridge.call("a", "Go on.", answer=USED)
        assert holders(SECRET) == holders(SECRET[-5:]) == []
        first = store.payload(1)
        assert readable(first.request["messages"][0]) == store.call(1).gist == f"./connect shop {MASK}"
        assert "".join(chunk.get("text", "") for chunk in first.response.deltas) == f"./connect shop {MASK}"


def test_messages_that_the_bridge_does_not_send_again_do_not_bring_it_back(home):
    with recording(home) as bridge:
        bridge.call("a", USED)
        report = {"slot": 0, "keep": 1, "messages": [message(SHOWN)], "names": ["sessionId"], "changed": {}}
        bridge.recorder.add("call_begin", report | {"call": 9, "time": 1})
        bridge.end(9)
        assert holders(SECRET) == []


def test_it_is_remembered_across_a_restart_without_a_log_and_only_in_its_family(home):
    with recording(home) as bridge:
        bridge.call("a", SHOWN)
    restart()
    with recording(home) as bridge, CaptureStore(home) as store:
        for session in ("a", "stranger"):
            bridge.call(session, USED)
        assert [SECRET in str(store.payload(id)) for id in (2, 3)] == [False, True]


def test_an_answer_in_flight_never_shows_it(home):
    with recording(home) as bridge, CaptureStore(home) as store:
        bridge.stream(number := bridge.begin("a", SHOWN), USED[:-3])
        until(lambda: store.responses([1]) and store.response(1).blocks)
        bridge.stream(number, f"{USED[-3:]} worked. " + "It is quick. " * 20)
        until(lambda: "worked" in readable(store.response(1).blocks))
        assert holders(SECRET[:-3]) == []


def test_a_secret_that_is_learned_late_leaves_every_store_and_the_index(home):
    log = writer()
    log.turn(f"Run {USED} for me.")
    log.step("Done.")
    log.save(home)
    LogHome(home).sessions()
    record_everywhere(home, log.id, SECRET)
    assert set(holders(SECRET)) >= {*STORES, "index.sqlite"}
    with recording(home) as bridge:
        bridge.call(log.id, SHOWN)
    assert sweep_stores(home, load_config()) == []
    assert holders(SECRET) == []
    LogHome(home).sessions()
    assert holders(SECRET) == []


def test_a_new_pattern_reaches_a_store_when_it_is_opened_and_all_when_they_are_swept(home, write_config):
    log = writer()
    log.turn("Look up EMP-004211 for me.")
    log.step("Done.")
    log.save(home)
    LogHome(home).sessions()
    record_everywhere(home, log.id, "EMP-004211")
    assert set(holders("EMP-004211")) >= {*STORES, "index.sqlite"}
    write_config("redaction: {patterns: ['EMP-004211']}")
    with closing(DecisionStore(home)) as store:
        assert store.decisions()[0].subject == f"./run {MASK}"
    LogHome(home).sessions()
    assert sweep_stores(home, load_config()) == []
    assert holders("EMP-004211") == []


def test_a_sweep_that_is_interrupted_goes_on_where_it_stopped(home, write_config, monkeypatch):
    with recording(home) as bridge:
        for session in "abc":
            bridge.call(session, f"EMP-1 of {session}")
    write_config(r"redaction: {patterns: ['EMP-\d']}")
    swept = []
    with CaptureStore(home, upkeep=False) as store:
        rewrite = store.sweep._rewrite

        def failing_once(db, session, redactor):
            swept.append(session)
            if swept == ["a", "b", "c"]:
                raise DshwError("store_full", "Full.")
            return rewrite(db, session, redactor)

        monkeypatch.setattr(store.sweep, "_rewrite", failing_once)
        with pytest.raises(DshwError):
            store.sweep.run()
        store.sweep.run()
    assert (swept.count("a"), holders("EMP-1")) == (1, [])


def test_a_damaged_row_keeps_neither_the_store_shut_nor_the_other_sessions_from_a_sweep(home, write_config):
    with recording(home) as bridge:
        for session in "ab":
            bridge.call(session, f"EMP-{session}")
    with closing(sqlite3.connect(data_dir() / "capture.sqlite")) as db, db:
        db.execute("UPDATE calls SET response = x'00' WHERE id = 1")
    write_config("redaction: {patterns: ['EMP-.']}")
    with CaptureStore(home) as store:
        assert readable(store.payload(2).request["messages"][0]) == MASK


def test_the_judge_is_shown_no_secret_that_only_a_subagent_saw_named(home):
    case = CaseBuilder(load_config()).sessions([family(home).folder(home)])
    assert SECRET not in repr(case)
    assert f"./connect shop {MASK}" in case.candidates[0].text


@pytest.mark.parametrize("op", ["sessions", "summary", "waterfall", "explain", "watch", "search", "usage"])
def test_nor_is_an_agent_over_mcp(home, tmp_path, op):
    parent, config = family(home, str(tmp_path)), load_config()

    def ask(**arguments):
        call = ToolContext(home, config, tmp_path)
        return asyncio.run(
            ToolTable(config).run("dshw_debugger", {"op": op, "session": parent.id, "by": "session"} | arguments, call)
        )

    if op == "search":
        assert ask(text=SECRET[:8])["hits"] == [], "or it could be guessed letter by letter"
    answer = json.dumps(ask(text="connect") if op == "search" else ask())
    assert SECRET not in answer
    assert MASK in answer or op == "explain"


def test_nor_the_start_of_one_where_a_title_is_cut(home, tmp_path):
    secret = "".join(f"Kq{number}z" for number in range(60))
    log = writer(cwd=str(tmp_path))
    log.turn(f"{'Please. ' * 10}Run ./connect shop {secret}")
    log.step("Read.", Call("read", {"file_path": ".env"}, f"DB_PASSWORD={secret}"))
    log.save(home)
    config = load_config()
    for _ in range(2):  # the second time, there is nothing new in the log
        restart()
        answer = asyncio.run(
            ToolTable(config).run("dshw_debugger", {"op": "sessions"}, ToolContext(home, config, tmp_path))
        )
        assert answer["sessions"][0]["title"].startswith("Please.")
        assert secret[:8] not in json.dumps(answer)


def test_nor_is_the_workers_log(home):
    (parent := writer()).turn(SHOWN)
    parent.step("Done.")
    parent.save(home)

    async def logged():
        async with serving(home, parent.id):
            return safe_record(f"It failed.\nKeyError: {SECRET}", Redactor())

    assert asyncio.run(logged()) == f"It failed. [{parent.id}]\nKeyError: {MASK}"


def test_without_a_store_to_remember_in_the_logs_still_serve(home):
    data_dir().mkdir()
    (data_dir() / "secrets.sqlite").write_bytes(b"no database" * 100)
    parent = family(home, announced=True)
    with recording(home) as bridge, CaptureStore(home) as store:
        bridge.call(parent.id, USED)
        assert readable(store.payload(1).request["messages"][0]) == f"./connect shop {MASK}"


def test_stores_of_the_first_release_are_redacted_again_once_and_nothing_else_changes(home, monkeypatch):
    """That release masked the secret under its name, so only the log can say what the repeats are."""
    parent = family(home)
    monkeypatch.setattr(stores, "HOME", home)
    stores.restore(RELEASED)
    for name, change in {
        "capture": "UPDATE sessions SET home = :home, name = :id",
        "guard": "UPDATE decisions SET home = :home, session = :id, decision = CAST({} AS BLOB)".format(
            "replace(decision, 'Fix ', 'Fix ' || :secret || ' ')"
        ),
        "steering": "UPDATE cycles SET home = :home, session = :id, cycle = CAST({} AS BLOB)".format(
            "replace(cycle, 'Fix ', 'Fix ' || :secret || ' ')"
        ),
    }.items():
        with closing(sqlite3.connect(data_dir() / f"{name}.sqlite")) as db, db:
            db.execute(change, {"home": str(home.resolve()), "id": parent.id, "secret": SECRET})
            for id, data in db.execute("SELECT id, data FROM parts").fetchall() if name == "capture" else ():
                leaky = json.loads(json.dumps(chains.unpack(data)).replace("Fix ", f"Fix {SECRET} "))
                db.execute("UPDATE parts SET digest = ?, data = ? WHERE id = ?", (*chains.part_of(leaky), id))
    assert holders(SECRET) == ["capture.sqlite", "guard.sqlite", "steering.sqlite"]

    read = stores.read_all()
    assert holders(SECRET) == []
    unplanted = json.loads(json.dumps(read).replace(f"Fix {MASK} ", "Fix "))
    unplanted["capture.sqlite"] = json.loads(json.dumps(unplanted["capture.sqlite"]).replace(parent.id, stores.SESSION))
    then = json.loads((RELEASED / "read.json").read_text("utf-8"))
    for name in ("capture.sqlite", "guard.sqlite", "steering.sqlite", "judge.sqlite"):
        assert as_known_to(then[name], unplanted[name]) == then[name]

    monkeypatch.setattr(Redactor, "value", lambda *_: pytest.fail("redacted a second time"))
    assert stores.read_all() == read
