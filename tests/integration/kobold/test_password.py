"""A server that dshw launches is closed to a web page, and open to dshw and to whoever the user lets in."""

import json
import stat

import psutil
import pytest

from dshw.base.paths import data_dir
from dshw.guard.decision_model.decider import Decider
from dshw.guard.decision_model.questions import Question
from dshw.judge.judges import open_judges
from dshw.kobold import swap
from dshw.llm.chat import Chat, ChatMessage
from dshw.redaction import Redactor
from dshw.settings.loading import config_path, load_config
from tests.integration.kobold.test_secrets import holding
from tests.support.cli import dshw, dshw_json
from tests.support.kobold import soon

pytestmark = pytest.mark.anyio


def answer_to(rig, password=None):
    headers = {"authorization": f"Bearer {password}"} if password else {}
    return rig.request("/api/extra/tokencount", {"prompt": ""}, headers=headers).status_code


async def test_a_launched_server_gets_a_password_that_lasts_and_stays_private(rig):
    (rig.folder / "admin").mkdir()
    rig.set_kcpps(admin=True, admindir="admin", password=None)
    async with rig.server() as server:
        await server.start()
        assert answer_to(rig) == 401
        assert rig.request("/api/admin/list_options").json() == []
        assert await swap.choices(server)
        password = (await soon(lambda: dshw("kobold", "password"))).stdout.strip()
        assert answer_to(rig, password) == 200
        await soon(lambda: password not in server.log.path.read_text())
        shown = server.records.launch().command + server.log.tail()
        assert password not in "".join([*shown, config_path().read_text(), Redactor().text(f"It is {password}")])
        await server.stop()
        assert await soon(lambda: dshw_json("kobold", "password")) == {"password": password}
        await server.start()
        assert (answer_to(rig), answer_to(rig, password)) == (401, 200)
        await server.stop()
    assert holding(password) == ["password"]
    assert stat.S_IMODE((data_dir() / "kobold" / "password").stat().st_mode) == 0o600


async def test_whatever_dshw_points_at_the_server_finds_its_password(rig, monkeypatch):
    async with rig.server() as earlier, rig.server() as server:
        await server.start()
        assert answer_to(rig) == 401
        monkeypatch.setenv("KCPP_PASSWORD", "set too late")
        assert (await earlier.ready()).model
        model = {"via": "api", "base_url": f"http://localhost:{rig.port}/v1", "key_env": "KCPP_PASSWORD"}
        config_path().write_text(json.dumps({"judge": {"models": [model]}, "guard": {"model": model}}))
        async with open_judges(load_config()) as (judge,):
            assert (await judge.model.chat(Chat((ChatMessage("user", "#say hello"),), max_tokens=9))).text == "hello"
        before = len(rig.calls("completions"))
        asked = await Decider(load_config()).ask("x", {"q": Question("choice", "?", (("a", ""), ("b", "")))}, 60)
        assert len(rig.calls("completions")) > before
        assert not asked.fault or asked.fault.code != "AUTH"


async def test_the_setting_does_without(rig):
    async with rig.server(generate_password=False) as server:
        await server.start()
        assert answer_to(rig) == 200
    assert (await soon(lambda: dshw_json("kobold", "password", code=1)))["error"]["code"] == "no_password"


async def test_the_users_own_server_is_not_sent_what_a_killed_one_left(rig):
    async with rig.server() as server:
        await server.start()
        launch = server.records.launch()
        for process in (launch.supervisor, launch.server):
            psutil.Process(process.pid).kill()
        await soon(lambda: not server.records.launch().ours)
        assert server.records.key_path.exists()
        rig.set_kcpps(password="my own")
        rig.start_external()
        own = rig.server()  # not entered, since that would clean up first
        assert (await own.ready()).model
        await own.__aexit__()
    assert (await soon(lambda: dshw_json("kobold", "password", code=1)))["error"]["code"] == "no_password"
