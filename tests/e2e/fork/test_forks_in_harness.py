"""Forks and reruns in the real harness, by `dshw fork` and by the commands that it prints."""

import json
import re
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import httpx
import psutil
import pytest

import dshw
from tests.support import front_ends
from tests.support.attached import until
from tests.support.cli import dshw as run_dshw
from tests.support.cli import dshw_json
from tests.support.guarding import bash, decision_server
from tests.support.harness import Harness
from tests.support.logs import simple
from tests.support.scripted_model import Call, Reply, ScriptedModel

pytestmark = pytest.mark.usefixtures("sandbox")


class Lab:
    """A home with one session of two turns, and a model that any later harness there talks to."""

    def __init__(self, folder, model):
        self.model, self.launch = model, front_ends.Launch(folder, model)
        self.home, self.workspace = self.launch.home, self.launch.workspace
        (self.home / "cordis.patch.yml").write_text(json.dumps(self.launch.rows))
        for name in ("notes.txt", "old.txt"):
            (self.workspace / name).write_text("one\n")

    def record(self):
        read = Call("read", {"file_path": str(self.workspace / "notes.txt")})
        with Harness(self.model, self.home, self.workspace) as harness:
            replies = Reply("Reading.", "Read first.", (read,)), Reply(calls=(bash("cat old.txt"),)), Reply("Read.")
            self.id = harness.start("Read the notes.", *replies)
            harness.say(self.id, "Now sum up.", Reply("Summed up."))

    def requests(self, id):
        return [each.request for each in self.model.exchanges if (each.session_id, each.purpose) == (id, "step")]

    def command(self, *arguments):
        return ["fork", self.id, *arguments]

    @property
    def options(self):
        return {"env": self.launch.env | {"DSHW_DIR": str(self.launch.folder / "state")}}

    def fork(self, *arguments, code=0):
        return dshw_json(*self.command(*arguments), code=code, **self.options)["sessions"]

    def first_request(self, fork):
        """With the original's path in place of the fork's."""
        sent = json.dumps(self.requests(fork["id"])[0])
        assert str(self.workspace) not in sent
        return json.loads(sent.replace(fork["cwd"], str(self.workspace)))

    def originals(self):
        files = [*self.workspace.rglob("*"), *self.home.glob(f"sessions/*/{self.id}/*")]
        return {path: path.read_bytes() for path in files if path.is_file()}

    def processes(self):
        found = psutil.process_iter(["environ", "status", "cmdline"])
        ours = [each for each in found if (each.info["environ"] or {}).get("HOME") == self.launch.env["HOME"]]
        return [each for each in ours if each != psutil.Process() and each.info["status"] != psutil.STATUS_ZOMBIE]


@pytest.fixture
def lab(tmp_path):
    with ScriptedModel(pace=0) as model:
        yield Lab(tmp_path / "lab", model)


def test_a_rerun_asks_what_the_original_asked_but_for_the_edits_and_leaves_it_alone(lab):
    lab.record()
    before = lab.originals()
    edit = Call("edit", {"file_path": "notes.txt", "old_string": "one", "new_string": "two"})
    outside = bash("touch allowed", sandbox_permissions="danger-full-access", justification="Just a test")
    lab.model.on("Read the notes.", Reply(calls=(edit, bash("rm old.txt"), outside)), Reply("Changed."))

    done = run_dshw(*lab.command("--at", "1.3", "--run", "--times", "2", "--json"), **lab.options)
    first, second = json.loads(done.stdout)["sessions"]

    assert re.search(r"(?s)may cost about \$.*asks for approval.*touch allowed.*Rejected", done.stderr)
    assert lab.first_request(first) == lab.first_request(second) == lab.requests(lab.id)[2]
    assert {path.name: path.read_text() for path in Path(first["cwd"]).iterdir()} == {"notes.txt": "two\n"}
    assert {path.name for path in Path(second["cwd"]).iterdir()} == {"notes.txt", "old.txt"}
    assert [(each["status"], each["as_original"]) for each in (first, second)] == [("done", False), ("done", True)]

    (whole_turn,) = lab.fork("--at", "2", "--run")
    assert lab.first_request(whole_turn) == lab.requests(lab.id)[3]
    assert lab.originals() == before
    assert lab.processes() == []

    each_edit_reaches_the_model(lab, lab.launch.folder)
    sessions = dshw.Home(lab.home).sessions()
    assert {each.parent for each in sessions if each.id != lab.id} == {lab.id}
    billed = sum(each.usage.output for each in lab.model.exchanges if each.purpose == "step")
    assert sum(each.output_tokens for each in sessions) == billed


def each_edit_reaches_the_model(lab, folder):
    (system := folder / "system.txt").write_text("Be {{brief}}.\n")
    changes = "--result", "It is empty.", "--prompt", "Hurry.", "--system", system, "--model", "deepseek-flash"
    (fork,) = lab.fork("--at", "1.2", "--run", *changes)
    request = lab.first_request(fork)
    assert (request["model"], texts_in(request["system"])) == ("deepseek-flash", ["Be {{brief}}."])
    assert texts_in(request["messages"][-1:]) == ["It is empty.", "Hurry."]

    arguments = {"command": f"echo new > {lab.workspace}/made.txt; echo ran", "description": "Changed"}
    (fork,) = lab.fork("--at", "1.2", "--run", "--arguments", json.dumps(arguments))
    *earlier, asked, result = lab.first_request(fork)["messages"]
    assert (earlier, asked["content"][-1]["input"]) == (lab.requests(lab.id)[1]["messages"], arguments)
    assert texts_in(result) == ["ran\n"]
    assert (Path(fork["cwd"], "made.txt").exists(), (lab.workspace / "made.txt").exists()) == (True, False)


def texts_in(value):
    if isinstance(value, str):
        return [value]
    if isinstance(value, list):
        return [text for item in value for text in texts_in(item)]
    return texts_in(value.get("text") or value.get("content") or [])


def test_a_fork_of_a_web_session_reruns_there_and_opens_in_every_front_end(lab, tmp_path):
    lab.model.on("Look.", Reply(calls=(bash("ls"),)), Reply("Looked."))
    front_ends.web(lab.launch, "Look.")
    lab.id = dshw.Home(lab.home).sessions()[0].id
    (rerun,) = lab.fork("--at", "1.2", "--run")
    assert lab.first_request(rerun) == lab.requests(lab.id)[1]

    (system := tmp_path / "system.txt").write_text("Be brief.")
    for open_in in (web, headless, acp, sdk):
        (fork,) = lab.fork("--at", "1.2", "--prompt", "And hurry.", "--model", "deepseek-v4-pro", "--system", system)
        (command,) = (each for each in fork["resume"] if each["front_end"] == open_in.__name__)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        argv = command["argv"] + (["--no-open", "--port", "0"] if open_in is web else [])
        with subprocess.Popen(argv, cwd=command["cwd"], env=lab.launch.env | command["env"], **pipes) as process:
            try:
                open_in(process, fork)
                request = until(lambda fork=fork: lab.requests(fork["id"]), open_in.__name__)[0]
            finally:
                process.kill()
        said = texts_in(request["messages"])
        assert [text for text in said if text in ("Look.", "And hurry.", "Continue.", "Looked.")] == [
            *("Look.", "And hurry.", "Continue.")
        ]
        assert (request["model"], texts_in(request["system"])) == ("deepseek-v4-pro", ["Be brief."]), open_in.__name__
        assert "bash" in [tool["name"] for tool in request["tools"]]


def headless(process, fork):
    assert (process.communicate(timeout=120)[0].strip(), process.returncode) == ("Noted.", 0)


def sdk(process, fork):
    headless(process, fork)


def acp(process, fork):
    def call(method, **params):
        print(json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}), file=process.stdin)
        process.stdin.flush()
        return next(each for each in map(json.loads, process.stdout) if each.get("id") == method)["result"]

    call("initialize", protocolVersion=1, clientCapabilities={})
    call("session/resume", sessionId=fork["id"], cwd=fork["cwd"], mcpServers=[])
    call("session/prompt", sessionId=fork["id"], prompt=[{"type": "text", "text": "Continue."}])


def web(process, fork):
    entrance = next(found for line in process.stdout if (found := re.search(r"(http://127[\d.:]+)\S*", line)))
    content = [{"type": "text", "text": "Continue."}]
    request = {"requestId": str(uuid.uuid4()), "sessionId": fork["id"], "mode": "queue", "content": content}
    call = {
        "type": "client-request",
        "rpcId": "1",
        "method": "session/prompt",
        "payload": {"args": {"request": request}},
    }
    with httpx.Client(trust_env=False, timeout=60) as page:
        page.get(entrance[0])  # signs in
        assert page.post(f"{entrance[1]}/api/session/prompt", json=call).json()["result"]["ok"]


def test_no_key_writes_nothing_and_no_ending_leaves_a_process(lab):
    (log := simple(cwd=str(lab.workspace))).save(lab.home)
    lab.id = log.id
    without_key = {"env": {name: each for name, each in lab.options["env"].items() if name != "DEEPSEEK_API_KEY"}}
    error = dshw_json(*lab.command("--at", "1", "--run"), code=1, **without_key)["error"]
    assert (error["code"], len(dshw.Home(lab.home).sessions())) == ("no_key", 1)
    assert list((lab.launch.folder / "state" / "reruns").glob("*")) == []

    for ending in (signal.SIGINT, signal.SIGKILL):
        background = bash("sleep 301", run_in_background=True)
        lab.model.on("Prompt of test", Reply(calls=(background, bash("sleep 302"))))
        command = [sys.executable, "-m", "dshw_tui", *lab.command("--at", "1", "--run")]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, **lab.options) as process:
            try:
                until(lambda: ["sleep", "302"] in [each.info["cmdline"] for each in lab.processes()], "the command")
            finally:
                process.send_signal(ending)
        if ending is signal.SIGINT:
            assert (process.returncode, lab.processes()) == (130, [])
        until(lambda: not lab.processes(), "the harness to go")
        assert dshw.Home(lab.home).sessions()[0].status == "cancelled"


def test_a_rerun_is_offered_the_tools_that_the_pruner_left_the_original(lab):
    with decision_server() as server:
        (state := lab.launch.folder / "state").mkdir()
        guard = {"model": server.settings(), "pruner": {"enabled": True, "timeout_s": 60}}
        (state / "config.yaml").write_text(json.dumps({"guard": guard}))
        lab.launch.variables["DSHW_DIR"] = str(state)
        dshw_json("attach", "--no-proof", **lab.options)
        lab.model.on("Plan the release.", Reply(calls=(bash("true"),)), Reply("Planned."))
        front_ends.headless(lab.launch, "Plan the release.")
        (lab.id,) = (session.id for session in dshw.Home(lab.home).sessions())
        assert len(server.requests) == 1
        (fork,) = lab.fork("--at", "1.2", "--run")
        assert lab.first_request(fork)["tools"] == lab.requests(lab.id)[0]["tools"]
        assert len(server.requests) == 1
