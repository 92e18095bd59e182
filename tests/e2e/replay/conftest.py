"""One home of real recordings serves every test here."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.harness import OLD_RELEASE, Harness
from tests.support.plugins import plugin, registering, tool, write
from tests.support.scripted_model import Call, Reply, ScriptedModel


def use(name, **arguments):
    return Reply(calls=(Call(name, arguments),))


def bash(command, **more):
    return use("bash", description="Run it", command=command, **more)


def record_edits(dsh, workspace):
    steps = use("read", file_path=str(workspace / "notes.txt")), bash("cat notes.txt; echo ran > made.txt; pwd")
    session = dsh.start("Edit.", *steps, Reply("Seen.", "Both went well."), title="Notes")
    dsh.say(session, "Again.", Reply("Busy", status=500), use("write", file_path="b.txt", content="b"), Reply("Done."))
    dsh.control("command", id=session, line="/compact")
    dsh.say(session, "And now?", Reply("Insufficient Balance", status=402))
    return session


def record_cancel(dsh):
    session = dsh.start("Talk.", Reply("At great length", ending="hang"), wait=False)
    dsh.await_hang()
    dsh.control("cancel", id=session)
    dsh.control("settle")
    dsh.say(session, "Briefly.", Reply("Yes."))
    return session


def record_subagents(dsh):
    dsh.model.on("Look at one.", bash("echo deny-me"), Reply("One is fine."))
    dsh.model.on("Look at two.", bash("sleep 1"), Reply("Two is fine."))
    calls = tuple(Call("subagent", {"description": each, "prompt": f"Look at {each}."}) for each in ("one", "two"))
    return dsh.start("Split.", Reply(calls=calls), Reply("Started."), Reply("One back."), Reply("Both back."))


def record_escape(dsh, outside):
    dsh.control("approve", outcome="allowed-once", seconds=0)
    asking = bash(f"echo out > {outside}", sandbox_permissions="danger-full-access", justification="It is outside")
    temporary = use("write", file_path=str(outside.with_suffix(".tmp")), content="The sandbox allows this.")
    return dsh.start("Escape.", asking, temporary, bash("echo forbidden-word"), Reply("Out."))


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    if not shutil.which("bwrap"):
        pytest.skip("the harness runs shell commands only under bubblewrap")
    root = tmp_path_factory.mktemp("recorded")
    home, outside = root / "home", root / "outside.txt"
    workspace = write(root / "工作 区", {"notes.txt": "first\n", "AGENTS.md": "Be brief.\n"})
    counter = plugin(
        root / "counter", registering(*(tool(f"'{name}'", result="args.text.length") for name in ("count", "size")))
    )
    rows = [{"insert": [{"id": "counter", "name": str(counter / "index.js")}]}]
    with ScriptedModel(0) as model, Harness(model, home, workspace, patch=rows) as dsh:
        ids = {"edits": record_edits(dsh, workspace), "cancel": record_cancel(dsh), "subagents": record_subagents(dsh)}
        ids["escape"] = record_escape(dsh, outside)
        ids["count"] = dsh.start("Count.", use("count", text="four"), use("size", text="four"), Reply("Four."))
        ids["steer"] = dsh.start("Steer.", Reply("steer-me"))
        for word in ("deny", "ask", "rewrite", "hang", "crash"):
            steps = use("read", file_path="notes.txt"), use("grep", pattern=f"{word}-me"), Reply("None.")
            ids[word] = dsh.start(f"Find {word}.", *steps)
        ids["fork"] = dsh.control("fork", id=ids["deny"], after="turn/end" if OLD_RELEASE else "tool/call")
        dsh.say(ids["fork"], "Otherwise.", Reply("Fine."))
    for made in (outside, outside.with_suffix(".tmp"), workspace / "made.txt", workspace / "b.txt"):
        made.unlink(missing_ok=True)
    meddling = root / "meddling.yml"
    meddling.write_text(json.dumps([{"insert": [{"id": "m", "name": str(Path(__file__).with_name("meddling.mjs"))}]}]))
    places = {"root": root, "home": home, "workspace": workspace, "outside": outside}
    return SimpleNamespace(ids=ids, meddling=meddling, **places)
