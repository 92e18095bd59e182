"""The real Windows harness with dshw attached, in a workspace whose logs lie past the path limit."""

import json
from pathlib import Path

import psutil

import dshw
from dshw.base import clock
from tests.support.attached import Attached, is_gone, until
from tests.support.front_ends import Launch
from tests.support.scripted_model import Call, Reply, ScriptedModel


def write(name):
    return Reply(calls=(Call("write", {"file_path": name, "content": "你好"}),))


def is_captured_and_guarded(harness, piped):
    forbidden = Reply(calls=(Call("pwsh", {"description": "Probe", "command": "echo dshw-drill-deny"}),))
    session = harness.start("写一个文件。", write("一.txt"), forbidden, Reply("写好了。"))
    assert (harness.workspace / "一.txt").read_text("utf-8") == "你好"
    assert "dshw rule drill-deny" in until(lambda: harness.results(session)[1:])[0].text
    assert [call.session for call in harness.captured()].count(session) >= 3
    assert piped.json("capture", "list")
    assert piped.json("guard", "drill")["ok"]
    return session


def is_paused(harness, piped, monkeypatch):
    piped.json("break", "add", "tool:write")
    session = harness.start("再写一个。", write("二.txt"), Reply("也写好了。"), wait=False)
    until(lambda: [run for run in piped.json("live", "list") if run["state"] == "paused"], "the pause")
    assert not (harness.workspace / "二.txt").exists()
    with monkeypatch.context() as patch:
        later_ms = clock.now_ms() + 3_600_000
        patch.setattr(clock, "now_ms", lambda: later_ms)
        assert [each.id for each in dshw.Home(harness.home).sessions("is:live")] == [session]
    piped.json("break", "remove", "--all")
    piped.json("live", "continue", session)
    harness.control("settle")
    assert (harness.workspace / "二.txt").exists()


def is_seen_to_die(harness):
    session = harness.start("一直说。", Reply("很长", ending="hang"), wait=False)
    harness.await_hang()
    home = dshw.Home(harness.home)
    until(lambda: home.sessions(f"{session} is:running"), "the run")
    family = psutil.Process(harness.sdk.client._proc.pid).children(recursive=True)
    worker = harness.worker()
    for process in family:
        if process.name() != worker.name():
            process.kill()
    harness.kill()
    until(lambda: home.sessions(f"{session} is:stopped"), "the run to be stopped")
    assert dshw.Home(harness.home).sessions(f"{session} is:stopped")
    until(lambda: is_gone(worker), "the worker to end")


def is_forked(session, model, piped, folder):
    (folder / "src").mkdir(parents=True)  # so that it is used as it is: a copy would need git
    model.on("换个做法。", write("三.txt"), Reply("换好了。"))
    options = ("--at", "1", "--prompt", "换个做法。", "--run", "--dir", folder)
    (fork,) = piped.json("fork", session, *options)["sessions"]
    assert (Path(fork["cwd"]) / "三.txt").read_text("utf-8") == "你好"
    (listed,) = piped.json("sessions", "is:fork")
    assert (listed["id"], listed["parent"], listed["status"]) == (fork["id"], session, "done")


def is_replayed(session, piped):
    replayed = piped.json("replay", session)
    assert (replayed["ok"], replayed["divergence"]) == (True, None)


def is_repaired(session, piped):
    log = Path(dshw.Home(piped.home).trace(session).session.log)
    log.write_bytes(log.read_bytes() + b"damage" + log.read_bytes())
    copy = piped.json("repair", session)["session"]
    assert piped.json("transcript", copy)[-1]["text"] == "写好了。"


def test_a_days_work(tmp_path, piped, monkeypatch):
    (workspace := tmp_path / ("客户 关系管理系统" * 3)).mkdir()
    with ScriptedModel(0) as model:
        launch = Launch(tmp_path, model)
        (piped.home / "cordis.patch.yml").write_text(json.dumps(launch.rows))
        assert all(proof["ok"] for proof in piped.json("attach")["proofs"])
        with Attached(model, piped.home, workspace) as harness:
            harness.worker()
            session = is_captured_and_guarded(harness, piped)
            is_paused(harness, piped, monkeypatch)
            is_seen_to_die(harness)
        assert len(piped.json("trace", session)["session"]["log"]) > 270
        for name in ("DEEPSEEK_BASE_URL", "DEEPSEEK_API_KEY", "DSH_TELEMETRY_DISABLED"):
            monkeypatch.setenv(name, launch.env[name])
        is_forked(session, model, piped, workspace / "另一个")
        is_replayed(session, piped)
        is_repaired(session, piped)
    piped.json("detach")
    assert json.loads((piped.home / "cordis.patch.yml").read_text()) == launch.rows
