"""The zip that the harness exports: a session's log, with those of its subagents beside it."""

import os
import zipfile

import pytest

import dshw
from dshw.base.limits import MIB
from dshw.sessions.dsh import archive
from dshw_tui.demo import stories
from tests.support.cli import dshw as run_dshw
from tests.support.cli import dshw_json
from tests.support.logs import NOW_MS, plain, spans

LOG = "session.v4.jsonl"
FAMILY = [log for log in stories.review_with_subagents(NOW_MS) if not log.records[0]["isSeeded"]]
FAMILY.sort(key=lambda log: log.records[0]["delegationDepth"])
PARENT, CHILD = FAMILY[:2]
ENTRIES = {LOG: plain(PARENT.records), "media/sha256:00.png": b"\x89PNG"}
ENTRIES |= {f"subagents/{child.id}/{LOG}": plain(child.records) for child in FAMILY[1:]}


def pack(path, entries=ENTRIES, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as packed:
        for name, data in entries.items():
            packed.writestr(name, data)
    return path


def unpack(folder):
    with zipfile.ZipFile(pack(folder.with_suffix(".zip"))) as packed:
        packed.extractall(folder)
    return folder


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Where temporary folders go, in this process and in those that it starts."""
    (path := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(path))
    monkeypatch.setattr("tempfile.tempdir", str(path))
    return path


FORMS = {
    "zip": lambda folder: pack(folder / "run.zip"),
    "zip by another name": lambda folder: pack(folder / "download (1)"),
    "repacked on a Mac": lambda folder: pack(
        folder / "run.zip", {f"运行 1/{name}": data for name, data in ENTRIES.items()} | {f"__MACOSX/._{LOG}": b"?"}
    ),
    "repacked on Windows": lambda folder: pack(
        folder / "RUN.ZIP", {name.replace("/", "\\"): data for name, data in ENTRIES.items()}
    ),
    "folder": lambda folder: unpack(folder / "run"),
}


@pytest.mark.parametrize("form", FORMS)
def test_an_export_reads_as_the_sessions_do_in_their_home(home, tmp_path, form):
    for log in FAMILY:
        log.save(home)
    expected, export = dshw.Home(home).trace(PARENT.id), FORMS[form](tmp_path)
    assert expected.session.subagents.usd > 0
    for trace in (dshw.Home(tmp_path / "nowhere").trace(export), dshw.Home(export).trace(PARENT.id)):
        assert (trace.session.with_subagents, trace.session.problems) == (expected.session.with_subagents, ())
        assert spans(trace, "subagent") == spans(expected, "subagent")
    assert {session.id for session in dshw.Home(export).sessions()} == {log.id for log in FAMILY}
    assert dshw.Home(export).trace(CHILD.id[:8]).session.parent == PARENT.id


def test_the_log_of_an_unpacked_export_finds_its_subagents(home, tmp_path):
    assert dshw.Home(home).trace(unpack(tmp_path / "run") / LOG).session.subagents.usd > 0


def test_commands_take_a_zip_and_leave_nothing_behind(tmp_path, scratch):
    export = pack(tmp_path / "run.zip")
    assert dshw_json("trace", export)["session"]["id"] == PARENT.id
    assert len(dshw_json("--home", export, "sessions")) == len(FAMILY)
    assert "library/queue.py" in run_dshw("--home", export, "search", "queue.py").stdout
    assert list(scratch.iterdir()) == []
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*.sqlite*"))
    assert PARENT.id.encode() not in stored


def cut_short(path):
    os.truncate(pack(path), 300)


def flipped(path):
    data = bytearray(pack(path).read_bytes())
    data[200] ^= 0xFF
    path.write_bytes(data)


def encrypted(path):
    data = bytearray(pack(path, {LOG: b"x"}).read_bytes())
    data[data.rindex(b"PK\x01\x02") + 8] |= 1
    path.write_bytes(data)


BAD = {
    "empty file": (lambda path: path.touch(), "bad_zip"),
    "cut short": (cut_short, "bad_zip"),
    "corrupt": (flipped, "bad_zip"),
    "encrypted": (encrypted, "bad_zip"),
    "bzip2": (lambda path: pack(path, method=zipfile.ZIP_BZIP2), "bad_zip"),
    "leads up": (lambda path: pack(path, ENTRIES | {f"subagents/../../../{LOG}": b"x"}), "bad_zip"),
    "leads up on Windows": (lambda path: pack(path, ENTRIES | {f"..\\{LOG}": b"x"}), "bad_zip"),
    "absolute": (lambda path: pack(path, ENTRIES | {f"{path.parent}/out/{LOG}": b"x"}), "bad_zip"),
    "no log": (lambda path: pack(path, {"notes.txt": b"x"}), "not_an_export"),
    "two sessions": (lambda path: pack(path, {f"a/{LOG}": b"x", f"b/{LOG}": b"x"}), "not_an_export"),
    "too many entries": (lambda path: pack(path, ENTRIES | {f"media/{n}": b"" for n in range(100)}), "too_large"),
    "too many bytes": (lambda path: pack(path, {LOG: bytes(2 * MIB)}), "too_large"),
}


@pytest.mark.parametrize("fault", BAD)
def test_a_bad_zip_is_refused_by_name_and_writes_nothing(home, tmp_path, scratch, monkeypatch, fault):
    monkeypatch.setattr(archive, "ZIP_ENTRIES", 100)
    monkeypatch.setattr(archive, "ZIP_BYTES", MIB)
    make, code = BAD[fault]
    make(path := tmp_path / "run.zip")
    with pytest.raises(dshw.DshwError, match=r"run\.zip") as raised:
        dshw.Home(home).trace(path)
    assert (raised.value.code, list(scratch.iterdir()), list(tmp_path.rglob(LOG))) == (code, [], [])


def test_the_recorded_export_opens_with_its_subagent(corpus):
    session = dshw.Home().trace(corpus / "faults" / "exported.zip").session
    assert (round(session.with_subagents.usd, 3), session.subagents.requests, session.problems) == (0.211, 1, ())


@pytest.mark.parametrize("about", ['{"schema": 1, "later": 0}', '{"schema": "x"}', "[]", "{", "[" * 100_000], ids=len)
def test_a_bundle_opens_whatever_its_note_says_unless_it_is_of_a_newer_release(tmp_path, about):
    assert dshw.Home(pack(tmp_path / "now.zip", ENTRIES | {archive.ABOUT: about})).sessions()
    newer = {"run/logs.db": "", f"run/{archive.ABOUT}": '{"schema": 2}'}
    with pytest.raises(dshw.DshwError, match="newer dshw"):
        dshw.Home(pack(tmp_path / "later.zip", newer)).sessions()
