"""Logs and homes that change while we watch."""

import json
import os
import shutil
import subprocess
import sys
import time

import pytest
from msgspec.structs import replace

import dshw
from dshw.home import FullHome
from dshw.live.notices import Noticer
from dshw.pricing.table import PriceTable
from dshw.sessions import catalog
from dshw.sessions.catalog import SessionCatalog
from dshw.sessions.dsh import rows
from dshw.sessions.dsh.layout import look_at
from dshw.sessions.dsh.lines import LogLines
from dshw.sessions.dsh.writer import frame
from dshw.sessions.follower import Follower
from dshw.sessions.watch import TraceWatch
from dshw_tui.demo import stories
from dshw_tui.demo.writer import Call, SessionWriter
from tests.support import cli
from tests.support.logs import NOW_MS, append, codes, framed, put, simple, spans, writer


def grow(path, log):
    """Add a turn to the log and to its file."""
    written = len(log.records)
    log.turn("More")
    log.step("Done.")
    append(path, frame(log.records[written:]))
    return len(log.records) - written


def latest(listings):
    return [listing.sessions for listing in listings][-1]


def just_before_the_next_read(monkeypatch, change):
    """Change the files after the log has been chosen, and before it is opened."""
    advance, pending = Follower.advance, [change]

    def too_late(*arguments):
        if pending:
            pending.pop()()
        advance(*arguments)

    monkeypatch.setattr(Follower, "advance", too_late)


def test_only_new_lines_are_decoded(home, monkeypatch):
    log = simple()
    path = log.save(home)
    watch = TraceWatch(path.parent, PriceTable())
    earlier = watch.poll()
    assert watch.poll() is None
    decoded, decode = [], rows.decode_sound
    monkeypatch.setattr(rows, "decode_sound", lambda line: decoded.append(line) or decode(line))
    added = grow(path, log)
    assert (watch.poll().session.turns, len(decoded)) == (2, added)
    assert len(spans(earlier, "turn")) == 1


def test_a_log_that_shrinks_or_is_rewritten_is_read_afresh(home):
    log = simple()
    path = put(home, log, framed(log.records))
    watch = TraceWatch(path.parent, PriceTable())
    assert watch.poll().session.steps == 2
    os.truncate(path, len(framed(log.records[:8])))
    assert watch.poll().session.steps == 1
    path.write_bytes(framed([log.records[0], *stories.loop(NOW_MS).records[1:]]))
    session = watch.poll().session
    assert (session.steps, codes(session)) == (9, [])


def test_a_migration_and_a_deletion_are_followed(home):
    log = simple(version=3)
    folder = put(home, log, framed(log.records), "session.v3.jsonl.zstd").parent
    watch = TraceWatch(folder, PriceTable())
    assert watch.poll().session.format == 3
    simple().save(home)
    session = watch.poll().session
    assert (session.format, session.steps) == (4, 2)
    shutil.rmtree(folder)
    with pytest.raises(dshw.DshwError, match="deleted"):
        watch.poll()
    simple().save(home)
    assert watch.read().steps == 2


def test_a_log_deleted_as_it_is_opened_is_gone_and_not_unreadable(home, monkeypatch):
    log = simple()
    path = log.save(home)
    watch = TraceWatch(path.parent, PriceTable())
    watch.poll()
    grow(path, log)
    just_before_the_next_read(monkeypatch, path.unlink)
    with pytest.raises(dshw.DshwError, match="deleted"):
        watch.poll()


def test_a_log_replaced_as_it_is_opened_is_read_from_its_successor(home, monkeypatch):
    log = simple()
    old = put(home, log, b"", "session.v3.jsonl")
    just_before_the_next_read(monkeypatch, lambda: (old.unlink(), log.save(home)))
    session = TraceWatch(old.parent, PriceTable()).read()
    assert (session.steps, codes(session)) == (2, [])


def test_a_link_to_nothing_stays_unreadable(home):
    path = simple().save(home)
    path.unlink()
    path.symlink_to(path.with_name("nothing"))
    assert codes(TraceWatch(path.parent, PriceTable()).read()) == ["unreadable_file"]


def test_a_cancelled_read_leaves_nothing_half_counted(home):
    def cancel(_):
        raise KeyboardInterrupt

    watch = TraceWatch(simple().save(home), PriceTable())
    with pytest.raises(KeyboardInterrupt):
        watch.poll(progress=cancel)
    assert watch.poll().session.steps == 2


def test_the_catalog_notices_sessions_coming_growing_and_going(home):
    watched = SessionCatalog(home, PriceTable())
    assert (latest(watched.refresh()), list(watched.refresh())) == ([], [])
    log = simple()
    log.folder(home).mkdir(parents=True)
    assert list(watched.refresh()) == []
    path = log.save(home)
    assert [session.turns for session in latest(watched.refresh())] == [1]
    grow(path, log)
    assert [session.turns for session in latest(watched.refresh())] == [2]
    shutil.rmtree(path.parent)
    assert latest(watched.refresh()) == []


def test_a_cold_start_shows_the_newest_first(home, monkeypatch):
    monkeypatch.setattr(catalog, "_REPORT_S", 0)
    for age, name in enumerate(["new", "older", "oldest"]):
        os.utime(simple(name).save(home), (0, 1000 - age))
    first, *_, last = SessionCatalog(home, PriceTable()).refresh()
    assert ([session.title for session in first.sessions], first.unread) == (["Title of new"], 2)
    assert (len(last.sessions), last.unread) == (3, 0)


@pytest.mark.skipif(sys.platform == "win32", reason="the harness has no lock file there")
@pytest.mark.parametrize(
    ("call", "status"),
    [
        (Call("bash", {}), "running"),
        (Call("bash", {}, approval=(0, None)), "waiting"),
        (Call("ask_user_question", {}), "waiting"),
    ],
)
def test_an_open_turn_is_live_only_while_a_process_has_the_lock_open(home, call, status):
    log = writer()
    log.turn("Go")
    log.begin_step()
    log.answer("", call)
    (log.run if call.approval else log.start)(call)
    append(log.save(home), frame(log.records[:1])[:20])
    with (log.folder(home) / "session.lock").open("w") as lock:
        holder = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE, stdout=lock)
    watched = SessionCatalog(home, PriceTable())
    try:
        (alive,) = latest(watched.refresh())
        assert (alive.status, codes(alive)) == (status, [])
        assert spans(dshw.Home(home).trace(log.id), "tool")[0].status == "open"
    finally:
        holder.communicate(b"\n")
    (dead,) = latest(watched.refresh())
    assert (dead.status, codes(dead)) == ("stopped", ["torn_tail"])


@pytest.mark.parametrize(("quiet_s", "status"), [(5, "running"), (3600, "unknown"), (2 * 86_400, "stopped")])
def test_without_a_lock_file_recent_writing_is_the_sign_of_life(home, quiet_s, status):
    log = SessionWriter("old", "/work", int((time.time() - quiet_s) * 1000), version=0)
    log.turn("Go")
    put(home, log, framed(log.records), "session.jsonl.zstd")
    assert dshw.Home(home).sessions()[0].shown_status == status


def open_turn(home, quiet_s):
    """A log with a turn open and a lock file, as a harness leaves them while it works, and when it dies."""
    log = SessionWriter("open", "/work", int((time.time() - quiet_s) * 1000))
    log.turn("Go")
    (log.save(home).parent / "session.lock").touch()
    return log


def in_a_container(*command):
    return ["bwrap", "--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", *map(str, command)]


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
@pytest.mark.parametrize(
    ("quiet_s", "expected"), [(20, ("running", ["writer_unseen"])), (3600, ("stopped", ["writer_unseen"]))]
)
def test_from_another_pid_namespace_a_run_is_judged_by_its_log(home, quiet_s, expected):
    with (open_turn(home, quiet_s).folder(home) / "session.lock").open():
        command = in_a_container(sys.executable, "-m", "dshw_tui", "--home", home, "sessions", "--json")
        (session,) = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert (session["status"], [problem["code"] for problem in session["problems"]]) == expected


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
def test_a_writer_in_a_container_is_seen_although_its_path_differs(home, tmp_path):
    folder = open_turn(home, 3600).folder(home)
    (inside := tmp_path / "inside").mkdir()
    script = f"exec 3< '{inside}/session.lock'; echo ready; read line"
    command = in_a_container("--bind", folder, inside, "sh", "-c", script)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"ready\n"
        (session,) = dshw.Home(home).sessions()
    assert (session.status, codes(session)) == ("running", [])


@pytest.mark.skipif(sys.platform == "win32", reason="the harness has no lock file there")
def test_a_log_that_grows_has_a_writer_even_if_none_is_seen(home, monkeypatch):
    monkeypatch.setattr("dshw.sessions.liveness.may_have_hidden_holder", lambda folder, has_grown: has_grown)
    log = open_turn(home, 20)
    watch = TraceWatch(log.folder(home), PriceTable())
    assert watch.read().status == "stopped"
    written = len(log.records)
    log.begin_step()
    append(watch.read().folder / "session.v4.jsonl.zstd", frame(log.records[written:]))
    trace = watch.poll()
    assert (trace.session.status, codes(trace.session), spans(trace, "damage")) == ("running", ["writer_unseen"], [])


@pytest.mark.parametrize("waits_for", ["model", "tool"])
def test_a_long_wait_of_an_unseen_harness_is_unknown_and_accuses_nobody(home, monkeypatch, waits_for):
    log = SessionWriter("open", "/work", int((time.time() - 3600) * 1000))
    log.turn("Go")
    log.begin_step()
    if waits_for == "tool":
        log.answer("", call := Call("bash", {"command": "make"}))
        log.start(call)
    log.save(home)

    def told(is_hidden):
        monkeypatch.setattr("dshw.sessions.liveness.may_have_hidden_holder", lambda *_: is_hidden)
        (session,) = dshw.Home(home).sessions()
        findings = dshw.Home(home).findings(log.id)
        listed = [len(dshw.Home(home).sessions(each)) for each in ("is:problem", "is:damaged")]
        noticer = Noticer()
        noticer.notices([replace(session, turns=0)], [])
        ended = noticer.notices([session], [])
        return session.status, codes(session), session.failed_attempts.requests, bool(findings), listed, bool(ended)

    for is_hidden in (False, True, False):  # neither answer is taken from the other's cache
        guess, fact = (["writer_unseen"], 0, False, [0, 0], False), ([], waits_for == "model", True, [1, 0], True)
        assert told(is_hidden) == ("stopped", *(guess if is_hidden else fact))


def test_commands_show_a_guess_as_unknown(home):
    log = SessionWriter("old", "/work", int((time.time() - 3600) * 1000), version=0)
    log.turn("Go")
    log.begin_step()
    put(home, log, framed(log.records), "session.jsonl.zstd")
    for command in (["sessions"], ["trace", log.id], ["explain", log.id]):
        said = cli.dshw("--home", home, *command).stdout
        assert "unknown" in said
        assert not any(word in said for word in ("■ stopped", "unfinished", "did not finish")), said


def searched(home):
    logs = list(map(look_at, map(str, home.path.glob("sessions/*/*/*.zstd"))))
    return [found.session for found in home.search_logs(logs, "Prompt")]


@pytest.mark.parametrize("read", [FullHome.sessions, searched])
def test_a_log_deleted_as_the_home_is_read_is_left_out(home, monkeypatch, read):
    doomed = simple("doomed").save(home)
    simple("kept").save(home)
    read_lines = LogLines.read

    def delete_first(lines):
        doomed.unlink(missing_ok=True)
        return read_lines(lines)

    monkeypatch.setattr(LogLines, "read", delete_first)
    assert [session.id for session in read(FullHome(home))] == [simple("kept").id]
