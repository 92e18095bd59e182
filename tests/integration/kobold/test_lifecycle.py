import asyncio
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from dshw.base.processes import ProcessId
from dshw.kobold import swap, tasks
from dshw.kobold.status import Monitor
from tests.support.attached import until
from tests.support.canned import Answer, canned
from tests.support.cli import dshw, dshw_json
from tests.support.kobold import refusal, soon

pytestmark = pytest.mark.anyio

# Stands for a harness or a workbench: it makes one call and stays until its input ends.
USER = """
import asyncio, sys
from dshw.settings.loading import load_config
from dshw.kobold import server, tasks
async def main():
    async with server.Server(load_config()) as local:
        print((await tasks.run(local, "#say hello", tasks.Sampling())).text, flush=True)
asyncio.run(main())
sys.stdin.read()
"""


def user():
    return subprocess.Popen([sys.executable, "-c", USER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


async def ask(server, prompt="#say hello"):
    return (await tasks.run(server, prompt, tasks.Sampling())).text


def test_one_command_starts_it_and_another_stops_it(rig):
    rig.configure()
    assert dshw_json("kobold", "status")["state"] == "stopped"
    assert not rig.processes()
    assert dshw_json("kobold", "run", "#say hello")["text"] == "hello"
    status = dshw_json("kobold", "status")
    assert (status["state"], status["owned"], status["model"]) == ("ready", True, "koboldcpp/tiny")
    assert status["pid"] == rig.calls("launch")[0]["pid"]
    assert status["memory_bytes"] > 1e6
    assert 1700 < status["idle_stop_in_s"] <= 1800
    assert dshw_json("kobold", "stop")["state"] == "stopped"
    assert not rig.processes()


def test_three_callers_start_one_server_and_the_last_to_leave_stops_it(rig):
    rig.configure(stop_behavior="exit")
    first, second, third = users = [user() for _ in range(3)]
    assert [each.stdout.readline() for each in users] == ["hello\n"] * 3
    first.communicate()
    second.kill()
    second.communicate()
    assert dshw_json("kobold", "run", "#write 3")["usage"]["completion_tokens"] == 3
    assert len(rig.calls("launch")) == 1
    third.kill()  # a crash counts as leaving
    third.communicate()
    until(lambda: not rig.processes())


def test_a_server_started_by_command_outlives_that_command(rig):
    rig.configure(stop_behavior="exit")
    pid = dshw_json("kobold", "start")["pid"]
    dshw_json("kobold", "run", "hi")
    assert dshw_json("kobold", "status")["pid"] == pid


async def test_idle_stop_waits_for_jobs_of_ours_and_of_others(rig):
    rig.set_model(token_s=0.05)
    foreign = {"messages": [{"role": "user", "content": "#write 50"}], "max_tokens": 99}
    async with rig.server(idle_stop_minutes=1 / 60) as server:
        ours = asyncio.create_task(ask(server, "#write 40"))
        await soon(lambda: (rig.perf() or {}).get("total_gens"))
        # Queued behind ours, so that the server is never idle between the two.
        headers = {"authorization": f"Bearer {server.records.key_path.read_text()}"}
        theirs = asyncio.create_task(asyncio.to_thread(rig.request, "/v1/chat/completions", foreign, headers=headers))
        assert (await ours).count("word") == 40
    assert (await theirs).json()["usage"]["completion_tokens"] == 50
    until(lambda: not rig.processes())
    assert len(rig.calls("launch")) == 1


@pytest.mark.parametrize("behaviour", [{}, {"stubborn": True}])
async def test_stopping_takes_the_whole_group_and_what_it_unpacked(rig, behaviour):
    rig.set_model(**behaviour)
    rig.set_kcpps(admin=True, admindir=rig.folder)
    async with rig.server() as server:
        await server.start()
        assert len(rig.processes()) == 3
        unpacked = Path(rig.calls("launch")[0]["tmp"], "_MEI1234")
        unpacked.mkdir()
        alone = psutil.Process(server.records.launch().server.pid).memory_info().rss
        assert (await Monitor(server).look()).memory_bytes > alone * 1.5
        assert await server.stop()
        assert not rig.processes()
        assert not unpacked.exists()
        assert not server.records.copy_path.exists()


async def test_a_dead_server_is_reported_and_started_again(rig):
    async with rig.server() as server:
        assert (await refusal(ask(server, "#die"))).code == "server_died"
        await soon(lambda: not rig.processes())
        status = await Monitor(server).look()
        assert (status.state, status.problem.code, status.problem.params["status"]) == ("failed", "server_died", "-9")
        assert await ask(server) == "hello"
        os.kill(rig.calls("launch")[1]["pid"], 9)
        assert await ask(server) == "hello"  # at once, before the supervisor has noticed


async def test_a_killed_launcher_leaves_no_child_serving(rig):
    rig.set_kcpps(admin=True, admindir=rig.folder)
    async with rig.server() as server:
        await server.start()
        server.records.launch().server.find().kill()
    until(lambda: not rig.processes())


async def test_a_new_supervisor_takes_over_from_a_killed_one(rig):
    async with rig.server(stop_behavior="never") as server:
        await server.start()
        supervisor = server.records.launch().supervisor
        supervisor.find().kill()
        await soon(lambda: not supervisor.alive)
        assert (await Monitor(server).look()).owned
    async with rig.server(idle_stop_minutes=0.005) as server:
        assert await ask(server) == "hello"
    until(lambda: not rig.processes())
    assert len(rig.calls("launch")) == 1


async def test_an_external_server_is_never_signalled_even_under_a_reused_process_id(rig):
    external = rig.start_external()
    async with rig.server(stop_behavior="exit") as server:
        with server.records.editing() as launch:
            launch.phase, launch.server = "up", ProcessId(external.pid, "an earlier time")
        assert await ask(server) == "hello"
        assert not (await Monitor(server).look()).owned
        assert (await refusal(server.stop())).code == "not_ours"
        assert (await refusal(server.restart())).code == "not_ours"
    assert [process.pid for process in rig.processes()] == [external.pid]


async def test_it_is_launched_on_loopback_from_a_corrected_copy(rig):
    risky = {"remotetunnel": True, "singleinstance": True, "onready": "echo", "benchmark": "x", "hordekey": "k"}
    risky |= {"routermode": True, "autoswapmode": True, "rpcmode": "host", "hordeconfig": ["m", 1, 1, "k", "w"]}
    rig.set_kcpps(host="0.0.0.0", port=1, port_param=1, launch=True, threads=3, model_param="tiny.gguf", **risky)
    written = rig.kcpps.read_bytes()
    async with rig.server() as server:
        await server.start()
        warnings = (await Monitor(server).look()).warnings
        assert server.records.copy_path.stat().st_mode & 0o077 == server.log.path.stat().st_mode & 0o077 == 0
    [used] = rig.calls("launch")
    assert (used["host"], used["port"], used["launch"], used["threads"]) == ("127.0.0.1", rig.port, False, 3)
    assert not risky.keys() & used.keys()
    assert {warning.message.split()[0] for warning in warnings} == {*risky, "host"}
    assert rig.kcpps.read_bytes() == written


async def test_other_machines_may_still_do_the_servers_work(rig):
    rig.set_kcpps(rpcmode="connect")
    async with rig.server() as server:
        await server.start()
        assert "share work" in server.records.launch().warnings[0].message
    assert rig.calls("launch")[0]["rpcmode"] == "connect"


async def test_a_server_that_opens_a_port_to_the_network_anyway_is_stopped(rig):
    rig.set_model(opens_port=True)
    async with rig.server() as server:
        assert (await refusal(ask(server))).code == "open_to_network"
    until(lambda: not rig.processes())
    assert not rig.calls("completions")


async def test_settings_cannot_come_in_as_the_model(rig):
    rig.set_kcpps(model_param="other.KCPPS")
    async with rig.server() as server:
        assert (await refusal(server.start())).code == "bad_kcpps"


@pytest.mark.parametrize("culprit", ["next.kcpps", "base.kcpps"])
async def test_a_swap_to_settings_that_open_the_server_is_refused(rig, culprit):
    for name in ("next.kcpps", "base.kcpps"):
        (rig.folder / name).write_text(json.dumps({"rpcmode": "host" if name == culprit else "disabled"}))
    rig.set_kcpps(admin=True, admindir=rig.folder, baseconfig="base.kcpps")
    async with rig.server() as server:
        await server.start()
        error = await refusal(swap.swap(server, "next.kcpps"))
    assert (error.code, culprit in str(error), rig.calls("reload_config")) == ("open_to_network", True, [])


async def test_a_model_file_is_enough(rig):
    async with rig.server(kcpps_path=None, model_path=rig.model, mmproj_path=rig.projector) as server:
        assert (await server.start()).vision


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_a_kcpps_saved_on_windows(rig, encoding):
    text = json.dumps({"model_param": str(rig.model), "contextsize": 999}, indent=2, ensure_ascii=False)
    rig.kcpps.write_text(text, encoding, newline="\r\n")
    async with rig.server() as server:
        assert (await server.start()).context == 999


@pytest.mark.parametrize(
    ("spoil", "code", "words"),
    [
        (lambda rig: rig.model.unlink(), "model_not_found", "tiny.gguf"),
        (lambda rig: rig.set_kcpps(mmproj="gone.gguf"), "model_not_found", "gone.gguf"),
        (lambda rig: rig.model.write_text("<html>"), "bad_model", "not a model"),
        (lambda rig: rig.model.write_text("GGUF{"), "bad_model", "Download it again"),
        (lambda rig: rig.kcpps.unlink(), "bad_kcpps", "tiny.kcpps"),
        (lambda rig: rig.kcpps.write_text('{"a": 1,\nb}'), "bad_kcpps", "line 2"),
        (lambda rig: rig.kcpps.write_text("[]"), "bad_kcpps", "does not hold"),
        (lambda rig: rig.set_kcpps(model_param="", model=[]), "no_model", "model_path"),
        (lambda rig: rig.exe.chmod(0o644), "bad_exe", "permissions"),
        (lambda rig: rig.exe.write_text("MZ, for another system"), "bad_exe", "format"),
        (lambda rig: rig.exe.write_text("#!/bin/sh\necho no libcuda; exit 127"), "start_failed", "127): no libcuda"),
    ],
)
async def test_each_failure_to_start_names_its_cause(rig, spoil, code, words):
    spoil(rig)
    async with rig.server() as server:
        error = await refusal(ask(server))
        assert (error.code, words in str(error)) == (code, True), error
        status = await Monitor(server).look()
        assert (status.state, status.problem) == ("failed", error.problem)
    until(lambda: not rig.processes())


async def test_a_port_that_another_program_has(rig):
    with canned(Answer(b"<html>", 404)) as other:
        async with rig.server(base_url=other.url) as server:
            assert (await refusal(server.start())).code == "port_in_use"
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", rig.port))
        async with rig.server() as server:
            assert (await refusal(server.start())).code == "port_in_use"
    assert not rig.calls("launch")


async def test_a_port_taken_while_the_model_loads(rig):
    rig.set_model(gate=rig.folder / "go")
    async with rig.server() as server:
        starting = asyncio.create_task(server.start())
        await soon(lambda: rig.calls("launch"))
        assert (await Monitor(server).look()).state == "loading"
        with socket.socket() as taker:
            taker.bind(("127.0.0.1", rig.port))
            (rig.folder / "go").touch()
            assert (await refusal(starting)).code == "port_in_use"


async def test_loading_that_never_ends_is_stopped(rig):
    rig.set_model(gate=rig.folder / "never")
    async with rig.server(start_timeout_s=0.5) as server:
        assert (await refusal(server.start())).code == "start_timeout"
    async with rig.server() as server:
        launches = len(rig.calls("launch"))
        starting = asyncio.create_task(server.start())
        await soon(lambda: len(rig.calls("launch")) > launches)
        await server.stop()
        assert (await refusal(starting)).code == "ABORTED"
    assert not rig.processes()


async def test_auto_start_can_be_off(rig):
    async with rig.server(auto_start=False) as server:
        error = await refusal(ask(server))
        assert (error.code, "dshw kobold start" in str(error)) == ("SERVER_NOT_RUNNING", True)
        await server.start()
        assert await ask(server) == "hello"


@pytest.mark.parametrize("password", ["hunter2", "it's a \"secret\\", "密码"])
async def test_a_password_in_the_file_is_used_and_kept_out_of_the_log(rig, password):
    rig.set_kcpps(password=password if password.isascii() else None, adminpassword=password)
    async with rig.server() as server:
        assert await ask(server) == "hello"
        shown = "\n".join(server.log.tail())
    assert "adminpassword=[REDACTED]" in shown
    assert not any(part in shown for part in ("hunter2", "secret", "密码"))


async def test_a_password_in_the_environment_protects_our_server(rig, monkeypatch):
    monkeypatch.setenv("MY_PASSWORD", "hunter2")
    async with rig.server(password_env="MY_PASSWORD") as server:
        assert await ask(server) == "hello"
        assert rig.request("/api/extra/tokencount", {"prompt": ""}).status_code == 401
        monkeypatch.setenv("MY_PASSWORD", "wrong")
        error = await refusal(ask(server))
        assert (error.code, "$MY_PASSWORD" in str(error)) == ("AUTH", True)
        assert "refused the password" in str(error)
        assert (await Monitor(server).look()).problem.code == "AUTH"
        monkeypatch.delenv("MY_PASSWORD")
        assert "wants its password" in str(await refusal(ask(server)))


async def test_swapping_checks_what_was_loaded(rig):
    (admin := rig.folder / "admin").mkdir()
    (admin / "bigger.kcpps").write_text(json.dumps({"model_param": str(rig.model), "contextsize": 1024}))
    (admin / "broken.kcpps").write_text(json.dumps({"model_param": "gone.gguf"}))
    rig.set_kcpps(admin=True, admindir="admin", adminpassword="letmein")
    async with rig.server() as server:
        await server.start()
        assert await swap.choices(server) == ["bigger.kcpps", "broken.kcpps", "initial_model", "unload_model"]
        assert (await swap.swap(server, "bigger.kcpps")).context == 1024
        assert (await refusal(swap.swap(server, "broken.kcpps"))).code == "swap_failed"
        assert (await refusal(swap.swap(server, "unheard_of"))).code == "swap_failed"
        assert (await swap.swap(server, "unload_model")).model is None
        assert (await refusal(ask(server))).code == "no_model"
        await server.restart()
        assert await ask(server) == "hello"


def test_nothing_is_contacted_until_it_is_configured():
    status = dshw_json("kobold", "status")
    assert (status["state"], status["owned"], status["model"], status["url"]) == ("unconfigured", False, None, None)
    assert "exe_path" in dshw("kobold", "status").stdout
    assert dshw_json("kobold", "run", "hi", code=1)["error"]["code"] == "not_configured"
