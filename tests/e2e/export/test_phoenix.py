"""Traces into a real Phoenix and out again. It runs in a network namespace that has nothing but loopback."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import dshw
from tests.support import planted
from tests.support.llama import CACHE

PHOENIX = CACHE / "phoenix" / "bin" / "phoenix"
URL = "http://127.0.0.1:16006"  # inside the namespace, where every port is ours
FETCH = (
    "import sys, urllib.request as web; print(web.build_opener(web.ProxyHandler({})).open(sys.argv[1]).read().decode())"
)


class Phoenix:
    def __init__(self, process, log):
        self._process, self._log = process, log

    def run(self, *arguments):
        """Python, in Phoenix's namespace."""
        enter = ["nsenter", f"--target={self._process.pid}", "--user", "--net", "--preserve-credentials"]
        return subprocess.run([*enter, sys.executable, *map(str, arguments)], capture_output=True, encoding="utf-8")

    def fetch(self, path, until=lambda text: True):
        deadline = time.monotonic() + 300
        while (done := self.run("-c", FETCH, URL + path)).returncode or not until(done.stdout):
            assert self._process.poll() is None, self._log.read_text()
            assert time.monotonic() < deadline, done.stdout + done.stderr
            time.sleep(1)
        return done.stdout

    def spans(self, count):
        """It stores them a moment after it has accepted them."""
        path = "/v1/projects/default/spans?limit=1000"
        return json.loads(self.fetch(path, lambda text: len(json.loads(text)["data"]) >= count))["data"]


@pytest.fixture
def phoenix(tmp_path):
    if not (PHOENIX.exists() and all(map(shutil.which, ("unshare", "nsenter", "ip")))):
        pytest.skip("needs Phoenix and network namespaces: run .ci/install-viewers")
    settings = {
        "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
        "HOME": str(tmp_path),
        "PHOENIX_WORKING_DIR": str(tmp_path / "phoenix"),
        "PHOENIX_HOST": "127.0.0.1",
        "PHOENIX_PORT": URL.rpartition(":")[2],
        "PHOENIX_TELEMETRY_ENABLED": "false",
        "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
    }
    command = [
        "unshare",
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        'ip link set lo up && echo && exec "$0" serve >&2',
        PHOENIX,
    ]
    log = tmp_path / "phoenix.log"
    with (
        log.open("w") as errors,
        subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, stderr=errors) as process,
    ):
        try:
            assert process.stdout.readline(), log.read_text()  # only now is there a namespace to enter
            devices = Path(f"/proc/{process.pid}/net/dev").read_text().splitlines()[2:]
            assert [device.split(":")[0].strip() for device in devices] == ["lo"]
            server = Phoenix(process, log)
            server.fetch("/healthz")
            yield server
        finally:
            process.kill()


def test_phoenix_understands_the_traces_and_keeps_each_span_once(phoenix, demo):
    def export(*arguments, code=0):
        done = phoenix.run("-m", "dshw_tui", "--home", demo, "export", *arguments, "--json")
        assert done.returncode == code, done.stderr
        return json.loads(done.stdout)

    (session,) = dshw.Home(demo).sessions("overdue")
    count = export(session.id, "-o", URL)["spans"]
    spans = phoenix.spans(count)
    kinds = [span["span_kind"] for span in spans]
    assert (kinds.count("AGENT"), kinds.count("TOOL")) == (session.turns, session.tool_calls)
    assert kinds.count("LLM") == session.steps + 1  # one attempt failed
    assert {span["attributes"]["session.id"] for span in spans} == {session.id}
    assert {span["parent_id"] for span in spans} <= {None, *(span["context"]["span_id"] for span in spans)}
    assert [span["status_code"] for span in spans].count("ERROR") == 3

    def total(name):
        return sum(span["attributes"].get(f"llm.token_count.{name}", 0) for span in spans)

    usage = session.own.usage
    assert (total("prompt"), total("prompt_details.cache_read")) == (usage.prompt, usage.cache_read)
    assert total("completion") == usage.output
    assert "grace period" not in json.dumps(spans)

    assert export(session.id, "-o", URL)["spans"] == count
    with_secrets, secrets = planted.with_secrets(demo)
    for other in (with_secrets, planted.hostile(demo)):
        count += export(other, "-o", URL, "--with-text")["spans"]
    spans = phoenix.spans(count)
    assert len(spans) == count
    assert secrets.leaked_in(json.dumps(spans)) == []
    said = {span["attributes"].get("llm.input_messages.0.message.content") for span in spans}
    assert "Deploy with the new key [REDACTED] please" in said

    assert export(session.id, "-o", f"{URL}/projects", code=1)["error"]["code"] in (
        "collector_refused",
        "not_a_collector",
    )
