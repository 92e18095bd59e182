"""Finding, filtering, grouping and indexing sessions."""

import datetime as dt
import os
import sqlite3
import stat
from unittest.mock import Mock

import pytest

import dshw
from dshw.sessions import bulk, index
from dshw.sessions.dsh.lines import LogLines
from dshw.sessions.dsh.loader.check import LoaderCheck
from dshw.sessions.dsh.writer import frame
from dshw.sessions.filters import parse_filter
from dshw.sessions.grouping import by_workspace, latest_in
from dshw.sessions.logs import LogHome
from tests.support.logs import NOW_MS, append, framed, put, simple, writer

NOW = dt.datetime.fromtimestamp(NOW_MS / 1000, dt.UTC)


@pytest.fixture
def reads(monkeypatch):
    """The logs that are read for their totals."""
    paths, summarise = [], bulk.summarise
    monkeypatch.setattr(bulk, "summarise", lambda log, prices: paths.append(log.path) or summarise(log, prices))
    return paths


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        ("is:failed", ["Read the roof sensor"]),
        ("is:waiting,stopped", ["Restart the logger", "Compress last year's readings"]),
        ("IS：fork", ["What if we keep the column?"]),
        ("满意", ["统计读者满意度"]),
        ("year's", ["Compress last year's readings"]),
        ('"the  roof"', []),
        ('"THE ROOF"', ["Read the roof sensor"]),
        ("cwd:weather -model:flash", ["Compress last year's readings", "Daily weather report"]),
        ('cwd:"问卷 统计"', ["统计读者满意度"]),
        ("tool:sub* !tool:bash", ["Review the reservations branch"]),
        ("tool:sub", []),
        ("since:1h -is:live tool:", ["Fix the overdue fine", "统计读者满意度"]),
        ("-since:today", ["Compress last year's readings", "Daily weather report"]),
        ("-since:2026-12-18", ["Compress last year's readings", "Daily weather report"]),
        ("https://example.org", []),
    ],
)
def test_filters(demo, text, titles):
    matches = parse_filter(text, NOW)
    assert [session.name for session in dshw.Home(demo).sessions() if matches(session)] == titles


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("is:faild", "failed"),
        ("modle:x", "model:"),
        ("status:failed", "is:"),
        ("since:soon", "2h"),
        ("since:999999w", "2h"),
    ],
)
def test_a_bad_filter_says_what_would_be_right(demo, text, hint):
    with pytest.raises(dshw.DshwError, match=hint) as raised:
        dshw.Home(demo).sessions(text)
    assert raised.value.code == "bad_filter"


def test_windows_and_relative_folders(home, tmp_path):
    simple("windows", cwd="C:\\Users\\李\\My Shop").save(home)
    simple("here", cwd=str(tmp_path / "user" / "sub")).save(home)
    sessions = dshw.Home(home)
    assert [s.title for s in sessions.sessions("cwd:c:\\users\\李") + sessions.sessions("cwd:.")] == [
        "Title of windows",
        "Title of here",
    ]
    assert {workspace.name for workspace in by_workspace(sessions.sessions())} == {"My Shop", "sub"}


def test_children_stand_under_their_parent(demo):
    library = by_workspace(dshw.Home(demo).sessions("cwd:library"))[0]
    assert [(node.session.kind, node.branches) for node in library.nodes] == [
        ("root", ()),
        ("root", ()),
        ("subagent", (True,)),
        ("subagent", (True,)),
        ("fork", (False,)),
    ]


def test_sessions_that_claim_to_be_their_own_ancestors_are_each_listed_once(home):
    logs = [simple(name) for name in "abc"]
    for log, parent in zip(logs, (logs[1], logs[0], logs[2]), strict=True):
        log.records[0] |= {"parentSession": parent.id, "origin": "subagent"}
        log.save(home)
    listed = [node.session.id for workspace in by_workspace(dshw.Home(home).sessions()) for node in workspace.nodes]
    assert sorted(listed) == sorted(log.id for log in logs)


@pytest.mark.parametrize(
    ("folder", "title"),
    [
        ("/home/demo/weather-station", "Restart the logger"),
        ("/home/demo/问卷 统计/raw", "统计读者满意度"),
        ("/home/demo/weather", "Fix the overdue fine"),
    ],
)
def test_the_session_to_start_on(demo, folder, title):
    assert latest_in(dshw.Home(demo).sessions(), folder).title == title


def test_the_highest_format_is_the_session_by_number(home):
    for number in (0, 9, 10):
        log = simple(version=number)
        put(home, log, framed(log.records), f"session.v{number}.jsonl.zstd".replace(".v0", ""))
    (session,) = dshw.Home(home).sessions()
    assert (session.format, session.steps, session.problems[0].code) == (10, 2, "newer_format")
    assert dshw.Home(home).trace(session.folder / "session.jsonl.zstd").session.format == 0


def test_naming_a_session(home):
    for id in ("session-ab12", "session-ab34", "ab", "nightly/run 7"):
        log = simple(id, id=id)
        log.id = id.replace("/", "~002F").replace(" ", "~0020")
        log.save(home)
    simple("renamed", id="elsewhere").save(home)
    sessions = dshw.Home(home)
    found = [sessions.trace(text).session.id for text in ("ab1", "session-ab3", "ab", "nightly/", "else")]
    assert found == ["session-ab12", "session-ab34", "ab", "nightly/run 7", "elsewhere"]
    for text, code in (
        ("session-ab", "ambiguous_session"),
        ("zz", "no_session"),
        ("", "no_session"),
        ("x" * 5000, "no_session"),
    ):
        with pytest.raises(dshw.DshwError) as raised:
            sessions.trace(text)
        assert raised.value.code == code


def test_the_home_comes_from_the_environment(home, monkeypatch):
    with pytest.raises(dshw.DshwError, match=r"no harness home at .*\.dsh"):
        dshw.Home().sessions()
    simple().save(home)
    monkeypatch.setenv("DSH_HOME", str(home))
    assert len(dshw.Home().sessions()) == 1


def test_nothing_in_the_home_is_written(demo):
    def state():
        return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in demo.rglob("*")}

    before, home = state(), dshw.Home(demo)
    for session in home.sessions():
        home.trace(session.id)
    assert state() == before


def test_only_changed_logs_are_read_again(home, reads):
    simple("still").save(home)
    growing = simple("growing")
    growing.save(home)
    dshw.Home(home).sessions()
    growing.turn("More")
    path = growing.save(home)
    reads.clear()
    assert sorted(session.turns for session in dshw.Home(home).sessions()) == [1, 2]
    assert reads == [str(path)]


def test_a_log_that_the_index_knows_is_not_checked_again_until_it_changes(home, monkeypatch):
    path = simple().save(home)
    expected, checked = dshw.Home(home).trace(path), []
    dshw.Home(home).sessions()
    monkeypatch.setattr("dshw.sessions.logs._WORTH_RECALLING_BYTES", 0)
    read = LoaderCheck.read
    monkeypatch.setattr(LoaderCheck, "read", lambda check, batch: checked.append(batch) or read(check, batch))
    watch = LogHome(home).watch(path, once=True)
    assert (watch.poll(), checked) == (expected, [])

    seq = sum(len(batch.lines) for batch in LogLines(path).read()) - 1
    append(path, frame([{"type": "turn/end", "seq": seq, "time": expected.end_ms, "data": {"turn": 1}}]))
    refused = watch.poll()
    assert refused.session.harness_refuses
    dshw.Home(home).sessions()
    assert LogHome(home).watch(path, once=True).poll() == refused


def test_following_a_log_that_the_index_knows_reads_only_what_is_new(home, monkeypatch):
    path = simple().save(home)
    dshw.Home(home).sessions()
    monkeypatch.setattr("dshw.sessions.logs._WORTH_RECALLING_BYTES", 0)
    observer = Mock()
    watch = LogHome(home).watch(path, observer)
    end_ms = watch.poll().end_ms
    append(path, frame([{"type": "plugin:note", "seq": 99, "time": end_ms, "data": {}, "ignorable": True}]))
    assert watch.poll()
    observer.start_over.assert_called_once()


def test_a_new_parser_does_not_trust_an_old_index(home, reads, monkeypatch):
    simple().save(home)
    dshw.Home(home).sessions()
    monkeypatch.setattr(index, "_parser_version", lambda: 1)
    dshw.Home(home).sessions()
    assert len(reads) == 2


@pytest.mark.parametrize("harm", ["garbage", "truncated", "altered record", "other schema"])
def test_a_corrupt_index_is_rebuilt(demo, tmp_path, reads, harm):
    truth, path = dshw.Home(demo).sessions(), tmp_path / "state" / "index.sqlite"
    if harm == "other schema":
        db = sqlite3.connect(path)
        db.executescript("DROP TABLE totals; CREATE TABLE totals (x)")
        db.close()
    else:
        data = path.read_bytes()
        harmed = {
            "garbage": b"?" * 9000,
            "truncated": data[:5000],
            "altered record": data.replace(b'"turns":1', b'"turns":7'),
        }
        assert harmed[harm] != data
        path.write_bytes(harmed[harm])
    assert dshw.Home(demo).sessions() == truth
    reads.clear()
    assert (dshw.Home(demo).sessions(), reads) == (truth, [])


def test_the_index_is_private_and_forgets_deleted_sessions(home, tmp_path):
    path, index_path = simple("secret").save(home), tmp_path / "state" / "index.sqlite"
    dshw.Home(home).sessions()
    assert b"Prompt of secret" in index_path.read_bytes()
    assert os.name == "nt" or stat.S_IMODE(index_path.stat().st_mode) == 0o600
    path.unlink()
    assert dshw.Home(home).sessions() == []
    assert b"Prompt of secret" not in index_path.read_bytes()


def test_sessions_are_listed_when_no_index_can_be_written(demo, tmp_path):
    (tmp_path / "state").write_text("a file where the folder should be")
    assert len(dshw.Home(demo).sessions()) == 10


def test_several_processes_give_the_same_answer(demo, tmp_path, monkeypatch):
    alone = dshw.Home(demo).sessions()
    (tmp_path / "state" / "index.sqlite").unlink()
    monkeypatch.setattr(bulk, "_BYTES_PER_PROCESS", 1)
    assert dshw.Home(demo, processes=2).sessions() == alone


def test_a_session_with_no_folder(home):
    log = writer()
    del log.records[0]["cwd"]
    log.cwd = None
    log.save(home)
    (workspace,) = by_workspace(dshw.Home(home).sessions())
    assert (workspace.name, workspace.nodes[0].session.name, workspace.nodes[0].session.problems) == (None, log.id, ())
