"""A session that dshw adds to a home appears whole or not at all, and names its source."""

import errno
import os
import shutil
import subprocess
import sys

import pytest

import dshw
from dshw.sessions.dsh.blockers import find_blockers
from dshw.sessions.dsh.writer import LOG_NAME, end_of_copy, new_header, publish
from dshw.sessions.grouping import by_workspace
from dshw.sessions.session import SessionOrigin
from tests.support.logs import NOW_MS, plain, put, simple


def copy_of(log, home, id="copy", reason="fork"):
    header, events = new_header(id, log.cwd, NOW_MS, isSeeded=True), log.records[1:]
    return publish(home, header, [*events, *end_of_copy(header, len(events), SessionOrigin(log.id, reason))])


def files_in(home):
    return sorted(path for path in home.rglob("*"))


def test_a_copy_stands_under_its_source_and_counts_nothing_twice(home):
    (log := simple()).save(home)
    before = dshw.Home(home).usage().total
    copy_of(log, home, reason="repair")

    (workspace,) = by_workspace(dshw.Home(home).sessions())
    source, copy = (node.session for node in workspace.nodes)
    assert (copy.parent, copy.kind, copy.origin) == (source.id, "fork", SessionOrigin(source.id, "repair"))
    assert (copy.steps, copy.own.requests, copy.inherited, copy.problems) == (0, 0, source.own, ())
    assert dshw.Home(home).usage().total.spend == before.spend
    assert [hit.span_ref.session for hit in dshw.Home(home).search("Looking.")] == [source.id]

    shutil.rmtree(source.folder)
    assert dshw.Home(home).usage().total.spend == before.spend
    assert [hit.span_ref.session for hit in dshw.Home(home).search("Looking.")] == [copy.id]


def test_a_fork_that_the_harness_makes_of_a_copy_keeps_its_own_parent(home):
    log = simple()
    events = log.records[1:]
    events += end_of_copy(new_header("copy", log.cwd, NOW_MS), len(events), SessionOrigin(log.id, "fork"))
    marker = {"type": "session/end-seed", "seq": len(events), "time": NOW_MS, "data": {"inherited": True}}
    publish(home, new_header("later", log.cwd, NOW_MS, isSeeded=True, parentSession="copy"), [*events, marker])

    (session,) = dshw.Home(home).sessions()
    assert (session.parent, session.origin) == ("copy", None)


def test_a_home_of_plain_logs_gets_a_plain_one(home):
    log = simple()
    put(home, log, plain(log.records), "session.v4.jsonl")

    assert copy_of(log, home).name == "session.v4.jsonl"
    assert find_blockers(home) == []


def test_an_existing_session_is_never_replaced(home):
    before = (path := (log := simple()).save(home)).read_bytes()
    with pytest.raises(dshw.DshwError) as refused:
        copy_of(log, home, id=log.id)
    assert (refused.value.code, path.read_bytes()) == ("exists", before)


def test_a_full_disk_leaves_nothing(home, monkeypatch):
    (log := simple()).save(home)
    before = files_in(home)

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(dshw.DshwError, match="No space left"):
        copy_of(log, home)
    assert files_in(home) == before


def test_a_killed_writer_leaves_no_session_and_its_draft_is_cleared_later(home):
    program = """if True:
        import os, pathlib, sys
        from dshw.sessions.dsh.writer import new_header, publish
        def events():
            yield from [os.urandom(300_000).hex().encode() + b"\\n"] * 3
            os._exit(9)
        publish(pathlib.Path(sys.argv[1]), new_header("half", "/work/shop", 1), events())"""
    assert subprocess.run([sys.executable, "-c", program, home], check=False).returncode == 9
    (draft,) = (home / "sessions").iterdir()
    assert (draft.is_file(), dshw.Home(home).sessions(), find_blockers(home)) == (True, [], [])

    copy_of(simple(), home)
    assert not draft.exists()


@pytest.mark.parametrize("harm", [shutil.rmtree, lambda folder: (folder / LOG_NAME).write_bytes(b"garbage")])
def test_what_several_copies_hold_counts_once_when_their_source_is_lost(home, harm):
    source = (log := simple()).save(home).parent
    for id in ("first", "second"):
        copy_of(log, home, id)
    before = dshw.Home(home).usage().total.spend

    harm(source)
    assert dshw.Home(home).usage().total.spend == before
    assert len(list(dshw.Home(home).search("Looking."))) == 1
