"""The real harness with dshw attached, in a home and a workspace of its own."""

import json
import shlex
import sqlite3
import sys
import time
import zlib
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from unittest import mock

import psutil

from dshw.capture.store import CaptureStore
from dshw.harness.attach import apply, plan_attach
from dshw.harness.status import bridge_statuses
from dshw.sessions import events
from dshw.sessions.dsh.layout import current_log
from dshw.sessions.dsh.reader import LogReader
from dshw.sessions.logs import session_folders
from tests.support.harness import Harness
from tests.support.scripted_model import Call, Reply, ScriptedModel

PATIENCE_S = 60


def until(condition, what=None):
    """Wait for `condition()` to give something, and return that."""
    deadline = time.monotonic() + PATIENCE_S
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what or condition}"
        time.sleep(0.02)
    return found


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def attach(home, profile=None, python=sys.executable):
    home.mkdir(exist_ok=True)
    with mock.patch("sys.executable", str(python)):
        apply(home, plan_attach(home, profile))


def script(path, body):
    """Something to stand where the worker's Python should be. `$PYTHON` is the real one."""
    path.write_text(f"#!/bin/sh\nPYTHON={shlex.quote(sys.executable)}\n{body}\n")
    path.chmod(0o755)
    return path


def contents_of(folder):
    """The bytes of each file, by its path. A database's journal comes and goes while a worker runs."""
    files = {}
    for path in filter(Path.is_file, folder.rglob("*")):
        with suppress(FileNotFoundError):
            files[path] = path.read_bytes()
    return files


def files_holding(folder, text):
    """Also looks inside what a capture store has compressed."""
    found = [path.name for path, data in contents_of(folder).items() if text.encode() in data]
    with closing(sqlite3.connect(folder / "capture.sqlite")) as db:
        packed = db.execute("SELECT data FROM parts UNION ALL SELECT response FROM calls").fetchall()
    return found + ["capture.sqlite, unpacked" for (data,) in packed if text.encode() in zlib.decompress(data)]


class Attached(Harness):
    def __init__(self, model, home, workspace, **options):
        super().__init__(model, home, workspace, **options)
        self.home, self.workspace = home, workspace

    @property
    def status(self):
        """What this harness's bridge last said of itself."""
        family = psutil.Process(self.sdk.client._proc.pid)
        pids = {family.pid, *(child.pid for child in family.children(recursive=True))}
        return until(lambda: next((s for s in bridge_statuses(self.home) if s.pid in pids), None), "the bridge")

    def worker(self):
        """The worker's process, once it answers."""
        return psutil.Process(until(lambda: self.status.worker, "the worker"))

    def offered(self):
        """The tools in the latest step's request, by name."""
        request = next(each.request for each in reversed(self.model.exchanges) if each.purpose == "step")
        return {tool["name"]: tool for tool in (tool.get("function", tool) for tool in request["tools"])}

    def results(self, session):
        """The tool results in a session's log."""
        folder = next(folder for folder, id in session_folders(self.home).items() if id == session)
        log = LogReader(folder / current_log(str(folder)).path)
        return [event for batch in log.read() for event in batch if isinstance(event, events.ToolResult)]

    def use(self, tool, **arguments):
        """Have the agent call a tool in a new session. Returns the result, with its `text` and `is_error`."""
        prompt = f"Request {len(self.model.exchanges)}: use {tool}."
        session = self.start(prompt, Reply(calls=(Call(tool, arguments),)), Reply("Done."))
        return until(lambda: self.results(session), "the tool's result")[0]

    def ask(self, tool, **arguments):
        """The JSON that a tool gives the agent."""
        result = self.use(tool, **arguments)
        assert not result.is_error, result.text
        return json.loads(result.text)

    def captured(self):
        """The home's calls, once as many have ended as the model has received."""

        def complete():
            with CaptureStore(self.home) as store:
                calls = store.calls(lambda call: call.state != "streaming")
            return calls if len(calls) >= len(self.model.exchanges) else None

        return until(complete, "every call to be captured")


@contextmanager
def attached(tmp_path, *, pace=0, attaching=True, **options):
    """Runs in `tmp_path/home` and `tmp_path/workspace`. The worker uses the test's DSHW_DIR, and so its config."""
    home, workspace = tmp_path / "home", tmp_path / "workspace"
    workspace.mkdir(exist_ok=True)
    if attaching:
        attach(home)
    with ScriptedModel(pace) as model, Attached(model, home, workspace, **options) as harness:
        if attaching:
            harness.worker()
        yield harness
