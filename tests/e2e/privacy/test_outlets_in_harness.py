"""The real harness prints secrets and uses them again, with every feature on that stores or sends text."""

import json
import runpy
import shlex
import sys

import pytest

import dshw
from dshw.redaction import MASK
from dshw.settings.loading import config_path
from tests.support.attached import attached, is_gone, until
from tests.support.cli import dshw as command
from tests.support.guarding import bash, decision_server, write_rules
from tests.support.judging import judge_server
from tests.support.leaks import holders, stored
from tests.support.scripted_model import Call, Reply

pytestmark = [pytest.mark.skipif(sys.platform == "win32", reason="needs a shell"), pytest.mark.usefixtures("sandbox")]

PATIENT = {"enabled": True, "timeout_s": 60}
PRINTERS = {
    "cat": lambda name: bash(f"cat {name}"),
    "read": lambda name: Call("read", {"file_path": name}),
    "grep": lambda name: bash(f"grep -n '' {name}"),
    "diff": lambda name: bash(f"diff -u /dev/null {name}; true"),
}


def own_shapes(tag):
    key = [
        f"MIIEvQIBADANBgkqhkiG9w0BAQEFAASC{tag}KcwggSjAgEAAoIBAQC7VJTUt9Us8cK",
        f"jMzEfYyjiWA4R4{tag}M2bS1GB4t7NXp98C3",
    ]
    templates = {
        "settings": ('pool_size      = 4\npassword       = "{}"', f"Wren{tag}82kd"),
        "dotenv": ("MAIL_PASSWORD_STAGING={}", f"Oak{tag}5!vb"),
        "manifest": ("- name: PAYMENT_TOKEN\n  value: {}", f"t9Fx{tag}Lm20Qa"),
        "pgpass": ("pg.example.test:5432:orders:bob:{}", f"Elm{tag}73wq"),
        "key": ("-----BEGIN PRIVATE KEY-----\n{}\n{}\n-----END PRIVATE KEY-----", *key),
        "note": ("后台的密码是{}，请勿外传", f"Yew{tag}41zx"),
    }
    return {name: (text.format(*secrets), secrets) for name, (text, *secrets) in templates.items()}


def outlets_after(folder, shapes):
    """What each outlet holds once the agent has printed the shapes, and has used their secrets again.

    `shapes` maps a way of printing and a name to a text and its secrets.
    """
    words = [line for _, secrets in shapes.values() for secret in secrets for line in secret.splitlines()]
    again = " ".join(map(shlex.quote, words))
    with decision_server() as decider, judge_server() as judge:
        settings = {
            "capture": {"deltas": True},
            "guard": {"model": decider.settings(), "jev_tools": True, "safety": PATIENT, "loops": PATIENT},
            "judge": {"models": [judge.settings()]},
            "steering": {"mode": "smart"},
        }
        write_rules()
        config_path().write_text(json.dumps(settings))
        with attached(folder) as harness:
            for number, (text, _) in enumerate(shapes.values()):
                (harness.workspace / f"file{number}").write_text(f"{text}\n")
            printing = Reply(calls=tuple(PRINTERS[way](f"file{number}") for number, (way, _) in enumerate(shapes)))
            session = harness.start("Look at the files.", printing, *[Reply("Seen.")] * 4)
            harness.captured()
            (worker := harness.worker()).kill()
            until(lambda: is_gone(worker) and harness.status.worker not in (None, worker.pid), "a new worker")

            harness.model.on(helping := f"Try {again}", Reply(calls=(bash(f"echo {again}"),)), Reply(again))
            uses = [
                bash(f"echo {again}"),
                bash(f"touch denied {again}"),
                Call("subagent", {"description": "Try", "prompt": helping, "run_in_background": False}),
                Call("jev_check", {"state": again, "claim": "They work."}),
                Call("verifier_compare", {"problem": "Log in.", "candidate_a": f"GOOD {again}", "candidate_b": "No."}),
            ]
            asks = [Call("dshw_debugger", {"op": op}) for op in ("waterfall", "summary", "browse")]
            asks.append(Call("dshw_debugger", {"op": "search", "text": "echo"}))
            replies = [Reply(again, f"I will use {again}", (call,)) for call in uses]
            harness.say(session, "Now use them.", *replies, Reply(calls=tuple(asks)), *[Reply("Done.")] * 4)
            until(lambda: dshw.Home(harness.home).trace(session).session.status == "done", "the turn to finish")
            results = [result.text for result in harness.results(session)]
            assert all(word in results[len(shapes)] for word in words), "the agent itself is left alone"
            harness.captured()
        assert command("--home", harness.home, "judge", "session", session).stdout
        outlets = {
            "the judge": json.dumps(judge.requests, ensure_ascii=False),
            "the guard's model": json.dumps(decider.requests, ensure_ascii=False),
            "the tools' answers": "\n".join(results[len(shapes) + 3 :]),
            "an export": command("--home", harness.home, "export", session, "--format", "md").stdout,
        }
    assert [name for name, text in outlets.items() if MASK not in text] == []
    found = stored() | {name: text.encode() for name, text in outlets.items()}
    assert set(holders(MASK, found)) >= {"capture.sqlite", "guard.sqlite", "judge.sqlite"}
    return found


def leaks(shapes, outlets):
    """Even the start of a long secret counts, as where a quoted command is cut."""
    lines = ((name, line) for name, (_, secrets) in shapes.items() for each in secrets for line in each.splitlines())
    return {name: found for name, line in lines if (found := holders(line[:16], outlets))}


def test_no_secret_reaches_an_outlet_and_the_session_can_then_be_forgotten(tmp_path):
    """Each way of printing has secrets of its own, or one that is recognised would cover for the others."""
    shapes = {(way, name): shape for way in PRINTERS for name, shape in own_shapes(way.title()).items()}
    assert leaks(shapes, outlets_after(tmp_path, shapes)) == {}

    sessions = dshw.Home(tmp_path / "home").sessions()
    (root,) = (session.id for session in sessions if session.kind == "root")
    assert command("--home", tmp_path / "home", "forget", root).returncode == 0
    assert [holders(text) for text in (*(session.id for session in sessions), "Look at the files")] == [[]] * 3


@pytest.mark.parametrize("way", PRINTERS)
def test_nor_does_any_of_the_shared_set(tmp_path, corpus, way):
    shared = runpy.run_path(str(corpus / "secrets" / "shapes.py"))["SHAPES"]
    shapes = {(way, name): shape for name, shape in shared.items()}
    assert leaks(shapes, outlets_after(tmp_path, shapes)) == {}
