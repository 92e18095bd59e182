"""A secret that a tool prints alone is known by the call that asked for it."""

import json
import sys

import pytest

from dshw.redaction import MASK, Memory, Redactor
from dshw.redaction.printouts import Printouts
from dshw.secrets.logs import find_log, learn_from
from dshw_tui.demo.writer import Call as LoggedCall
from tests.support.attached import attached
from tests.support.cli import dshw
from tests.support.guarding import bash
from tests.support.leaks import holders
from tests.support.logs import writer
from tests.support.scripted_model import Call, Reply

SECRET = "Heron774!xq"


def found(command, output):
    printouts = Printouts()
    printouts.note_call("1", json.dumps({"command": command}))
    return printouts.secrets_in("1", output)


@pytest.mark.parametrize(
    "command",
    [
        "cat /run/secrets/db",
        "cd app && echo $DB_PASSWORD",
        "printenv STRIPE_KEY",
        "terraform output -raw admin_password",
        "kubectl get secret db -o jsonpath='{.data.password}' | base64 -d",
        "aws secretsmanager get-secret-value --secret-id db --query SecretString --output text",
        "jq .api_token settings.json",
    ],
)
@pytest.mark.parametrize("output", [SECRET, f"{SECRET}\r\n", f'"{SECRET}"\n'])
def test_a_lone_value_is_the_secret_that_the_call_named(command, output):
    assert found(command, output) == [SECRET]


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("cat VERSION", "build2024x"),
        ("echo $PWD", "build2024x"),
        ("grep -rl password .", "Dockerfile2"),
        ("kubectl get secret -o name", "shop2024x"),
        ("cat db_password", "cat: db_password: No such file or directory"),
        ("echo $DB_PASSWORD_FILE", "/run/secrets/db1"),
        ("jq .password settings.json", "undefined"),
    ],
)
def test_any_other_output_is_not(command, output):
    assert found(command, output) == []


def test_a_log_that_is_read_between_the_call_and_its_result_still_gives_it_away(home):
    log = writer()
    log.turn("Look.")
    log.step("Looking.", LoggedCall("bash", {"command": "cat db_password"}, SECRET))
    log.save(home)
    whole = log.records
    log.records = whole[: next(at for at, event in enumerate(whole) if event["type"] == "tool/result")]
    log.save(home)
    assert learn_from(find_log(home, log.id), log.id, memory := Memory()).offset is None
    log.records = whole
    log.save(home)
    assert learn_from(find_log(home, log.id), log.id, memory).offset
    assert Redactor().remembering(memory).text(SECRET) == MASK


def test_an_export_masks_it_in_a_session_that_was_never_captured(home):
    log = writer()
    log.turn("Look.")
    log.step("Looking.", LoggedCall("bash", {"command": "cat db_password"}, SECRET))
    log.step(f"It holds {SECRET}")
    log.save(home)
    exported = dshw("--home", home, "export", log.id, "--format", "md").stdout
    assert f"It holds {MASK}" in exported
    assert SECRET not in exported


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell")
@pytest.mark.usefixtures("sandbox")
def test_it_reaches_no_store_and_no_export_from_the_real_harness(tmp_path):
    secrets = {"db_password": SECRET, "smtp_password.txt": "walrus2019"}
    with attached(tmp_path) as harness:
        for name, secret in secrets.items():
            (harness.workspace / name).write_text(f"{secret}\n")
        calls = (bash("cat db_password"), Call("read", {"file_path": "smtp_password.txt"}))
        session = harness.start("Look.", Reply(calls=calls), Reply(" and ".join(secrets.values())))
        harness.captured()
    assert [holders(secret) for secret in secrets.values()] == [[], []]
    exported = dshw("--home", harness.home, "export", session, "--format", "md").stdout
    assert f"{MASK} and {MASK}" in exported
    assert [secret for secret in secrets.values() if secret in exported] == []
