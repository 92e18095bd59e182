"""One prompt through each front end of the harness, by its own command and stock profile, with no plugin of ours."""

import json
import os
import re
import subprocess
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import httpx
import pytest
from deepseek_harness import DeepSeekHarness
from deepseek_harness_runtime import resolve_bundled_launch_args

import dshw
from dshw.sessions import events
from dshw.sessions.dsh.reader import LogReader
from tests.support.attached import until
from tests.support.guarding import bash
from tests.support.harness import OLD_RELEASE, SWITCHED_OFF
from tests.support.scripted_model import Reply, ScriptedModel

_CACHE = Path.home() / ".cache" / "dshw-tests"  # read on import, before a test replaces HOME
_NPM = [_CACHE / "node/bin/node", _CACHE / "npm-harness/node_modules/@deepseek-ai/dsh/lib/bin.js"]
_OFFLINE = [{"id": row, "disabled": True} for row in (*SWITCHED_OFF, "deepseek-account", "account-controller")]


def npm_harness():
    if not all(path.exists() for path in _NPM):
        pytest.skip("needs the harness from npm: run .ci/install-npm-harness")
    return list(map(str, _NPM))


class Ended(NamedTuple):
    answer: str
    code: int
    stderr: str = ""


@dataclass
class Launch:
    """Its home, workspace and user's folder are in `folder`."""

    folder: Path
    model: ScriptedModel
    command: list = field(default_factory=lambda: list(resolve_bundled_launch_args()))
    rows: list = field(default_factory=lambda: [*_OFFLINE, {"id": "session-title-llm", "disabled": OLD_RELEASE}])
    variables: dict = field(default_factory=lambda: {"DEEPSEEK_API_KEY": "scripted"})

    def __post_init__(self):
        self.home, self.workspace = self.folder / "home", self.folder / "workspace"
        for folder in (self.home / "sessions", self.workspace):
            folder.mkdir(parents=True, exist_ok=True)

    @property
    def env(self):
        own = {"DSH_HOME": str(self.home), "DEEPSEEK_BASE_URL": self.model.url, "DSH_TELEMETRY_DISABLED": "1"}
        kept = {name: os.environ[name] for name in ("HOME", "PKG_NATIVE_CACHE_PATH")}
        return {**kept, "PATH": "/usr/bin:/bin", "TMPDIR": str(self.folder), **own, **self.variables}

    @property
    def patch(self):
        (path := self.folder / "patch.yml").write_text(json.dumps(self.rows))
        return str(path)

    @contextmanager
    def process(self, profile, *arguments):
        command = [*self.command, "--profile", profile, "--patch", self.patch, *arguments]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with (
            (self.folder / "stderr").open("w") as stderr,
            subprocess.Popen(command, cwd=self.workspace, env=self.env, stderr=stderr, **pipes) as process,
        ):
            try:
                yield process
            finally:
                process.kill()

    def ended(self, answer, process):
        return Ended(answer, process.wait(), (self.folder / "stderr").read_text())

    def events(self, kind):
        """Those of that kind in the home's only session."""
        (session,) = dshw.Home(self.home).sessions()
        return [event for batch in LogReader(Path(session.log)).read() for event in batch if isinstance(event, kind)]


def headless(launch, prompt):
    with launch.process("headless", prompt) as process:
        return launch.ended(process.communicate()[0].strip(), process)


def sdk(launch, prompt, profile="sdk"):
    places = {"dsh_home": str(launch.home), "cwd": str(launch.workspace), "patches": (launch.patch,)}
    patience = {"initialize_timeout_seconds": 120, "shutdown_timeout_seconds": 60}
    with DeepSeekHarness(profile=profile, env=launch.env, **places, **patience) as harness:
        process, answer = harness.client._proc, harness.run(prompt).final_response
    return Ended(answer, process.wait())


def sdk_minimal(launch, prompt):
    return sdk(launch, prompt, "sdk-minimal")


def acp(launch, prompt):
    said = []
    with launch.process("acp") as process:

        def call(method, **params):
            print(json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}), file=process.stdin)
            process.stdin.flush()
            for message in map(json.loads, process.stdout):
                update = message.get("params", {}).get("update", {})
                if update.get("sessionUpdate") == "agent_message_chunk":
                    said.append(update["content"]["text"])
                if message.get("id") == method:
                    return message["result"]
            raise AssertionError(f"the harness left during {method}")

        call("initialize", protocolVersion=1, clientCapabilities={})
        session = call("session/new", cwd=str(launch.workspace), mcpServers=[])["sessionId"]
        call("session/prompt", sessionId=session, prompt=[{"type": "text", "text": prompt}])
        process.stdin.close()
        return launch.ended("".join(said), process)


def web(launch, prompt):
    with (
        launch.process("web", "--no-open", "--port", "0") as process,
        httpx.Client(trust_env=False, timeout=60) as page,
    ):
        entrance = next(found for line in process.stdout if (found := re.search(r"(http://127[\d.:]+)\S*", line)))
        page.get(entrance[0])  # signs in

        def call(method, **request):
            message = {
                "type": "client-request",
                "rpcId": "1",
                "method": method,
                "payload": {"args": {"request": request}},
            }
            result = page.post(f"{entrance[1]}/api/{method}", json=message).json()["result"]
            assert result["ok"], result
            return result["value"]

        session = call("session/create", cwd=str(launch.workspace))["sessionId"]
        content = [{"type": "text", "text": prompt}]
        call("session/prompt", requestId=str(uuid.uuid4()), sessionId=session, mode="queue", content=content)
        until(lambda: dshw.Home(launch.home).sessions("is:done"), "the turn to end")
        process.terminate()
        process.wait()
        return launch.ended(events.text_of(launch.events(events.Answer)[-1].blocks), process)


def touch_two_files(launch, front_end=headless):
    """How the run ended, and the files that it made."""
    steps = (Reply(calls=(bash(f"touch {name}"),)) for name in ("denied", "fine"))
    launch.model.on("Touch two files.", *steps, Reply("Both tried."))
    launch.model.titles["Touch two files."] = "Two files"
    return front_end(launch, "Touch two files."), {path.name for path in launch.workspace.iterdir()}
