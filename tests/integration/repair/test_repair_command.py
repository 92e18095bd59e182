"""`dshw repair` without a harness: what it writes, what it leaves alone, and what it says."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest

import dshw
from dshw.home import FullHome
from dshw.launcher.resume import resume_commands
from dshw.repair.repairer import Repairer
from dshw.sessions.dsh.blockers import find_blockers
from dshw.sessions.dsh.writer import frame
from dshw_tui.cli import main
from tests.support import cli, damage, format_zero
from tests.support.logs import HOSTILE, first, framed, plain, put, simple, writer
from tests.support.mutations import records_of


@pytest.fixture
def work(tmp_path):
    (path := tmp_path / "my work-2").mkdir()
    return str(path)


@pytest.fixture
def repair(home, capsys):
    def run(*words, code=0):
        with pytest.raises(SystemExit) as ended:
            main(["--home", str(home), "repair", "--no-check", *map(str, words)])
        out, err = capsys.readouterr()
        assert (ended.value.code or 0) == code, err
        return json.loads(out) if "--json" in words else out + err

    return run


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def refused(home, work, name="refused"):
    log = simple(name, cwd=work)
    log.emit("notes/added", {})
    log.save(home)
    return log


def session(home, id):
    return next(each for each in dshw.Home(home).sessions() if each.id == id)


def test_it_writes_a_copy_under_its_source_and_counts_nothing_twice(home, work):
    log = refused(home, work)
    before, spent = files(home), dshw.Home(home).usage().total
    done = cli.dshw_json("--home", home, "repair", log.id, "--no-check")
    assert (done["source"], [fix["code"] for fix in done["fixes"]]) == (log.id, ["unknown_event"])
    copy = session(home, done["session"])
    assert (copy.parent, copy.cwd, copy.title, copy.problems) == (log.id, work, "Title of refused", ())
    assert before.items() < files(home).items()
    assert dshw.Home(home).usage().total.spend == spent.spend
    assert len(list(dshw.Home(home).search("It has no rule"))) == 1


def test_it_shows_what_is_kept_changed_and_lost_and_then_how_to_resume(home, work, repair):
    log = simple(cwd=work)
    log.title(HOSTILE)
    log.records.remove(first(log, "tool/result"))
    log.save(home)
    before = files(home)
    preview = repair(log.id, "--dry-run")
    assert files(home) == before
    for words in ("1 turn · 1 prompt · 2 answers · 1 tool result", "unknown outcome: 1", "at turn 1, step 1: 1"):
        assert words in preview
    said = repair(log.id)
    assert said.index("Lost") < said.index("No harness has checked it") < said.index("--session-id session-")
    assert "\x1b" not in said


def test_a_sound_session_gets_no_copy(home, work, repair):
    (log := simple(cwd=work)).save(home)
    done = repair(log.id, "--json")
    assert (done["session"], done["fixes"], len(files(home))) == (None, [], 1)
    assert repair("--all", "--json") == []


def test_a_home_is_repaired_once_and_a_log_again_only_if_it_has_changed(home, work, repair):
    logs = [refused(home, work, name) for name in ("one", "two")]
    simple("sound", cwd=work).save(home)
    copies = {each["source"]: each["session"] for each in repair("--all", "--json")}
    assert set(copies) == {log.id for log in logs}
    after = files(home)
    assert {each["source"]: (each["session"], each["copy"]) for each in repair("--all", "--json")} == {
        source: (None, copy) for source, copy in copies.items()
    }
    assert (copies[logs[0].id] in repair(logs[0].id), files(home)) == (True, after)
    logs[0].title("Renamed")
    logs[0].save(home)
    assert [each["source"] for each in repair("--all", "--json") if each["session"]] == [logs[0].id]


@pytest.mark.parametrize("gone", ["/no/such/shop", "C:\\Users\\李\\shop"])
def test_a_missing_workspace_gives_way_to_an_empty_folder_or_to_the_users_choice(home, work, repair, gone):
    (log := simple(cwd=gone)).save(home)
    assert repair("--all", "--json") == []
    stand_in = Path(session(home, repair(log.id, "--json")["session"]).cwd)
    assert (stand_in.is_relative_to(os.environ["DSHW_DIR"]), list(stand_in.iterdir())) == (True, [])
    assert session(home, repair(log.id, "--dir", work, "--json")["session"]).cwd == work
    assert repair(log.id, "--dir", work, "--json")["session"] is None
    assert repair(log.id, "--dir", f"{work}/nowhere", "--json", code=1)["error"]["code"] == "no_folder"


@pytest.mark.parametrize("has_neighbour", [False, True])
def test_a_log_with_no_header_finds_its_workspace_by_its_folder(home, work, repair, has_neighbour):
    if has_neighbour:
        simple("neighbour", cwd=work).save(home)
    put(home, log := simple(cwd=work), framed(log.records[1:]))
    assert session(home, repair(log.id, "--json")["session"]).cwd == work


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("session.v4.jsonl.zstd", b""),
        ("session.v4.jsonl.zstd", b"\x89PNG" * 50),
        ("session.v4.jsonl.zstd", frame(simple().records[:1]) + b"\0" * 300),
        ("session.v4.jsonl.zstd.1f.tmp", frame(simple().records[:1])),
    ],
    ids=["empty", "a picture", "zeros after the header", "a leftover"],
)
def test_a_log_with_nothing_to_save_is_a_clear_error_and_stops_no_other(home, work, repair, name, data):
    put(home, log := simple(), data, name)
    before = files(home)
    assert repair(log.id, "--json", code=1)["error"]["code"] == "nothing_to_save"
    assert files(home) == before
    refused(home, work)
    assert sorted(each["state"] for each in repair("--all", "--json")) == ["failed", "written"]


@pytest.mark.parametrize(("words", "code"), [((), 2), (("x", "--all"), 2), (("--all", "--dir", "."), 2), (("x",), 1)])
def test_a_wrong_call_writes_nothing(home, work, repair, words, code):
    refused(home, work)
    repair(*words, code=code)
    assert len(files(home)) == 1


def test_a_session_whose_newest_log_is_empty_is_saved_from_the_one_before(home, work, repair):
    log = simple(cwd=work)
    put(
        home,
        log,
        framed([format_zero.RECORDS[0] | {"id": log.id, "cwd": work}, *format_zero.RECORDS[1:]]),
        "session.jsonl.zstd",
    )
    put(home, log, b"")
    done = repair(log.id, "--json")
    assert [each["code"] for each in (*done["faults"], *done["fixes"])] == ["empty_log", "converted"]
    assert "It fails." in damage.said(records_of(Path(session(home, done["session"]).log)))


def test_a_full_disk_leaves_no_part_of_a_session(home, work, repair, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    log = refused(home, work)
    before = sorted(home.rglob("*"))
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in repair(log.id, "--json", code=1)["error"]["message"]
    assert repair("--all", "--json", code=1)[0]["error"]["code"] == "unwritable_file"
    assert sorted(home.rglob("*")) == before


def test_cancelling_writes_nothing(home, work):
    def cancel(phase, share):
        if phase == "writing":
            raise KeyboardInterrupt

    log = refused(home, work)
    with pytest.raises(KeyboardInterrupt):
        Repairer(FullHome(home), check=False, progress=cancel).one(log.id)
    assert len(files(home)) == 1


def test_a_harness_that_cannot_be_asked_is_named_and_the_copy_is_not_called_repaired(home, work, write_config):
    write_config("plugins: {harness: no-such-dsh}")
    done = Repairer(FullHome(home)).one(refused(home, work).id)
    assert (done.state, done.checked, done.why_unchecked.code) == ("written", False, "cannot_start")


def test_a_home_of_plain_logs_gets_a_plain_copy(home, work, repair):
    log = simple(cwd=work)
    put(home, log, plain(log.records) + b"garbage\n", "session.v4.jsonl")
    assert session(home, repair(log.id, "--json")["session"]).log.endswith(".jsonl")
    assert find_blockers(home) == []


def test_a_subagent_becomes_a_session_of_its_own(home, work, repair):
    child = writer(cwd=work).subagent("Count")
    child.turn("Count \ud83d")
    child.step("One.")
    child.save(home)
    header, *events = records_of(Path(session(home, repair(child.id, "--json")["session"]).log))
    assert not {"origin", "parentSession"} & set(header)
    assert "subagent/descriptor" not in [event["type"] for event in events]


def older_twin(home, log):
    elsewhere = simple("stray", cwd=os.environ["HOME"]).save(home)
    os.utime(elsewhere, (1, 1))
    log.save(home)


STRAYS = {  # how each is made, and how many copies its conversation then needs
    "a plain log": (lambda home, log: put(home, log, plain(log.records), "session.v4.jsonl"), 1),
    "an old plain copy beside": (
        lambda home, log: (log.save(home), os.utime(put(home, log, plain(log.records), "session.v4.jsonl"), (1, 1))),
        0,
    ),
    "a log outside a folder": (
        lambda home, log: (log.folder(home).parent / "a.jsonl").write_bytes(plain(log.records)),
        1,
    ),
    "a copied folder": (lambda home, log: shutil.copytree(log.save(home).parent, f"{log.folder(home)} copy"), 0),
    "a moved folder": (lambda home, log: log.save(home).parent.rename(f"{log.folder(home)}-old"), 1),
    "a duplicate id": (older_twin, 1),
    "a wrong name": (lambda home, log: put(home, log, framed(log.records), "session.v5.jsonl.zstd"), 1),
}


@pytest.mark.parametrize("stray", STRAYS)
def test_what_blocks_a_home_is_moved_only_when_the_user_says_so(home, work, repair, stray):
    for name in ("one", "two"):
        simple(name, cwd=work).save(home)
    make, copies = STRAYS[stray]
    make(home, log := simple("stray", cwd=work))
    before = files(home)
    assert "With --yes" in repair("--all", "--yes", "--dry-run")
    assert files(home) == before

    written = [each["session"] for each in repair("--all", "--json") if each["session"]]
    assert (len(written), before.items() <= files(home).items(), bool(find_blockers(home))) == (copies, True, True)
    for id in written:
        assert damage.said(records_of(Path(session(home, id).log))) == damage.said(log.records)

    (blocker,) = (blocker for each in repair("--all", "--yes", "--json") for blocker in each["blockers"])
    assert Path(blocker["moved_to"]).is_relative_to(home / "set-aside")
    assert (find_blockers(home), repair("--all", "--json")) == ([], [])
    assert len(files(home)) == len(before) + copies
    assert set(before.values()) <= set(files(home).values())


def test_a_new_copy_is_not_read_again_to_say_how_to_resume_it(home, work):
    repairer = Repairer(FullHome(home), check=False)
    done = repairer.one(refused(home, work).id)
    expected = resume_commands(session(home, done.copy_id), None)
    Path(done.copy_log).write_bytes(b"")
    assert repairer.resume_commands(done) == expected
