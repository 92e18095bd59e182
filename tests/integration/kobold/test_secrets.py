"""Once a job or the server has ended, however that came about, its files hold no secret."""

import json
import re
import time
from contextlib import closing

import pytest

from dshw.base.paths import data_dir
from dshw.base.processes import this_process
from dshw.kobold import batch, tasks
from dshw.kobold.log import Log
from dshw.kobold.store import ServerJob, ServerStore, forget_session
from dshw.kobold.tasks import LocalAnswer, Sampling
from dshw.redaction import Redactor
from dshw.settings.loading import config_path
from tests.support.cli import dshw_json
from tests.support.kobold import soon

pytestmark = pytest.mark.anyio

KEY = "sk-" + "a1B2" * 8


def holding(*secrets):
    files = [path for path in data_dir().rglob("*") if path.is_file() and path != config_path()]
    return sorted(path.name for path in files if any(secret.encode() in path.read_bytes() for secret in secrets))


def answer(text):
    return LocalAnswer(text=text, model="tiny", prompt_tokens=1, completion_tokens=1, elapsed_ms=1)


@pytest.mark.parametrize("ending", ["stop", "crash", "shutdown", "power cut"])
async def test_the_launch_file_and_the_log(rig, ending):
    rig.set_kcpps(password="open sesame", adminpassword="letmein")
    async with rig.server() as server:
        await tasks.run(server, "A long prompt. " * 10 + f"{KEY} and my diary", Sampling())
        await soon(lambda: not re.search("sesame|letmein", server.log.path.read_text()))
        assert holding("sesame", "letmein") == ["launch.kcpps"]
        assert holding(KEY) == ["server.log"]
        launch = server.records.launch()
        if ending == "stop":
            await server.stop()
        elif ending == "shutdown":
            launch.supervisor.find().terminate()
        else:
            for process in [launch.supervisor] * (ending == "power cut") + [launch.server]:
                process.find().kill()
        await soon(lambda: not (launch.supervisor.alive or launch.server.alive))
    if ending == "power cut":
        dshw_json("kobold", "status")
    assert holding("sesame", "letmein", KEY, "diary") == []
    assert "Load Text Model OK" in server.log.path.read_text()


def test_passwords_are_blanked_as_they_are_printed_and_nothing_else_moves(tmp_path):
    log = Log(tmp_path / "server.log", Redactor())
    printed = "模型\r\nNamespace(adminpassword='让我进', password=\"it's sesame\", port=1)\nInput: x\n".encode() * 2
    with log.path.open("ab", buffering=0) as server:
        for byte in printed:
            server.write(bytes([byte]))
            assert "sesa" not in "".join(log.tail())
            log.blank_passwords()
    assert log.path.read_bytes() == printed.replace("让我进".encode(), b"*" * 9).replace(b"it's sesame", b"*" * 11)


def test_a_real_log_loses_its_prompts_and_answers_and_keeps_its_errors(corpus, tmp_path):
    (path := tmp_path / "server.log").write_bytes((corpus / "koboldcpp/logs/generation_vision.txt").read_bytes())
    Log(path, Redactor()).redact()
    assert [text in path.read_text() for text in ("What text", "Explanation", "failed to decode")] == [
        False,
        False,
        True,
    ]


def test_an_answer_that_may_hold_a_secret_is_given_whole_and_not_saved(rig):
    rig.configure()
    inputs = [f"#say {KEY}", "DB_PASSWORD=hunter2x9Lq #say It is hunter2x9Lq", "#say plain"]
    for number, text in enumerate(inputs):
        (rig.folder / f"{number}.txt").write_text(text)
    command = ["kobold", "batch", "A long prompt. " * 10, *sorted(rig.folder.glob("*.txt"))]
    assert [each["text"] for each in dshw_json(*command)] == [KEY, "It is hunter2x9Lq", "plain"]
    assert holding(KEY, "hunter2x9Lq") == ["server.log"]
    assert [each["resumed"] for each in dshw_json(*command)] == [False, False, True]


def test_new_patterns_and_the_retention_period_reach_what_is_stored(rig, monkeypatch):
    rig.configure()
    records = ServerStore(f"127.0.0.1-{rig.port}")
    with closing(records.store):
        for name, text in {"key": KEY, "own": "Ask EMP-1234.", "plain": "Nothing."}.items():
            batch._save(records.store, name, answer(text))
        records.save(ServerJob("job", "Who is EMP-1234?", this_process(), 1, ended_at=2))
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: 1)
            batch._save(records.store, "old", answer("Long ago."))
    dshw_json("kobold", "status")
    assert (holding(KEY, "Long ago."), holding("EMP-1234")) == ([], ["kobold.sqlite"])
    config_path().write_text(
        json.dumps(json.loads(config_path().read_text()) | {"redaction": {"patterns": [r"EMP-\d+"]}})
    )
    dshw_json("kobold", "status")
    assert holding("EMP-1234") == []
    with closing(records.store):
        assert (batch._saved(records.store, "plain").text, records.jobs()[0].label) == (
            "Nothing.",
            "Who is [REDACTED]?",
        )


def test_a_sessions_jobs_can_be_forgotten():
    assert forget_session("mine") == 0
    records = ServerStore("somewhere")
    with closing(records.store):
        for session in ("mine", "other", None):
            records.save(
                ServerJob(f"job of {session}", f"asked by {session}", this_process(), 1, ended_at=2, session=session)
            )
        assert (forget_session("mine"), len(records.jobs()), holding("asked by mine")) == (1, 2, [])
