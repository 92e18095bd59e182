import json
import shutil
from datetime import UTC, datetime

import pytest

from dshw.capture.store import CaptureStore
from tests.support.attached import files_holding
from tests.support.calls import message, recording
from tests.support.cli import dshw, dshw_json
from tests.support.logs import first, simple

SECRET = "sk-Zq8x3Lm9Vt2Kd7Rw5Yp1"


@pytest.fixture
def folder(home, tmp_path):
    """One call in ThunderForge's format, of the first step of a session in `home`."""
    log = simple()
    log.save(home)
    payload = {
        "capture": {"ts": "2026-12-18T11:00:02.000Z", "durationMs": 1500},
        "request": {"sessionId": log.id, "messages": [message(SECRET), first(log, "user/message")["data"]]},
        "response": {"blocks": [{"type": "text", "text": f"Use {SECRET}"}], "usage": None, "finish": {"kind": "stop"}},
        "error": None,
    }
    (folder := tmp_path / "capture").mkdir()
    (folder / "1.json").write_text(json.dumps(payload))
    (folder / "index.jsonl").write_text('{"file": "1.json"}\n')
    return folder


def test_the_recorded_sample_imports_once_with_its_loop_calls_joined(corpus, tmp_path):
    home = shutil.copytree(corpus / "thunderforge", tmp_path / "copy")
    counts = dshw_json("--home", home, "capture", "import", home / "thunderforge-capture")
    assert (counts["imported"], counts["joined"], counts["unjoined"]) == (12, 9, 0)
    again = dshw_json("--home", home, "capture", "import", home)
    assert (again["imported"], again["already_there"]) == (0, 12)

    calls = dshw_json("--home", home, "capture", "list")
    assert [call["purpose"] for call in calls if call["step"] is None] == ["title"] * 3
    for session in {call["session"] for call in calls}:
        spans = dshw_json("--home", home, "trace", session)["spans"]
        answered = [
            span for span in spans if span["kind"] == "attempt" or (span["kind"], span["status"]) == ("model", "ok")
        ]
        logged = [(span["turn"], span["step"], span["kind"] == "model") for span in answered]
        joined = [
            (call["turn"], call["step"], call["ok"]) for call in calls if call["session"] == session and call["step"]
        ]
        assert joined == sorted(logged)


@pytest.mark.parametrize(("apart_ms", "kept"), [(3, 1), (5000, 2)])
def test_a_call_that_was_also_captured_is_not_imported(home, folder, apart_ms, kept):
    payload = json.loads((folder / "1.json").read_text())
    with recording(home) as bridge:
        bridge.call(payload["request"]["sessionId"], "System.", "Hello.")
    with CaptureStore(home) as store:
        (seen,) = store.calls()
        payload["capture"]["ts"] = datetime.fromtimestamp((seen.ended_ms + apart_ms) / 1000, UTC).isoformat()
        (folder / "1.json").write_text(json.dumps(payload))
        assert dshw_json("--home", home, "capture", "import", folder)["already_there"] == 2 - kept
        assert len(store.calls()) == kept


def test_an_import_is_redacted_and_joined(home, folder, tmp_path):
    assert "Calls imported: 1. Joined to their steps: 1." in dshw("--home", home, "capture", "import", folder).stdout
    with CaptureStore(home) as store:
        (call,) = store.calls()
    assert (call.turn, call.step, call.gist, call.ended_ms - call.started_ms) == (1, 1, "Use [REDACTED]", 1500)
    assert files_holding(tmp_path / "state", SECRET) == []


def test_torn_lines_and_missing_or_broken_files_are_counted(home, folder):
    shutil.copy(folder / "1.json", folder.parent / "outside.json")
    (folder / "cut.json").write_text((folder / "1.json").read_text()[:50])
    (folder / "shape.json").write_text('{"capture": [], "request": 3}')
    names = ["gone.json", "cut.json", "shape.json", "../outside.json", "1.json", "1.json"]
    lines = [json.dumps({"file": name}) for name in names] + ["", "[1]", '{"seq": 9, "fi']
    (folder / "index.jsonl").write_bytes(b"\xef\xbb\xbf" + "\r\n".join(lines).encode())
    assert dshw_json("--home", home, "capture", "import", folder) == {
        "imported": 1,
        "joined": 1,
        "unjoined": 0,
        "already_there": 1,
        "torn_lines": 3,
        "missing_files": 1,
        "unreadable_files": 2,
    }


def test_without_its_log_a_call_is_kept_and_not_guessed_at(home, folder):
    shutil.rmtree(home / "sessions")
    assert dshw_json("--home", home, "capture", "import", folder)["unjoined"] == 1
    assert dshw_json("--home", home, "capture", "list")[0]["step"] is None


def test_a_folder_that_is_no_capture(home):
    assert dshw_json("--home", home, "capture", "import", home, code=1)["error"]["code"] == "not_a_capture"


def test_a_secret_that_a_later_call_names_is_masked_in_the_earlier_ones_too(home, folder, tmp_path):
    payload, value = json.loads((folder / "1.json").read_text()), "Kq7zWm4rTx9b"
    for name, texts in {
        "1.json": [f"./connect {value}"],
        "2.json": [f"./connect {value}", f"PASSWORD={value}"],
    }.items():
        request = {"sessionId": "no-log", "messages": list(map(message, texts))}
        (folder / name).write_text(json.dumps(payload | {"request": request}))
    (folder / "index.jsonl").write_text('{"file": "1.json"}\n{"file": "2.json"}\n')
    assert dshw_json("--home", home, "capture", "import", folder)["imported"] == 2
    assert files_holding(tmp_path / "state", value) == []
