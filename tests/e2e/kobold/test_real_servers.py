"""Real Ollama, and a real llama-server that dshw launches. Prompts are tiny, and so are the contexts."""

import json
from contextlib import suppress

import psutil
import pytest

from dshw.guard.decision_model.decider import Decider
from dshw.guard.decision_model.questions import Question
from dshw.judge.grammar import Grammar, _grammar_fields
from dshw.judge.replies import read_scores
from dshw.kobold import swap, tasks
from dshw.kobold.api import Api
from dshw.kobold.model import LocalModel
from dshw.kobold.server import Server
from dshw.kobold.status import Monitor
from dshw.kobold.tasks import Picture, Sampling
from dshw.llm.chat import Chat, ChatMessage, Image
from dshw.llm.client import Client
from dshw.llm.endpoint import Endpoint
from dshw.settings.loading import load_config
from tests.support.cli import dshw_json
from tests.support.kobold import picture, refusal, soon
from tests.support.llama import LLAMA_SERVER, TEXT_MODEL, need_llama
from tests.support.ollama import ollama_server

pytestmark = pytest.mark.anyio

TAGS = ["score_A", "score_B"]
LONG = "a " * 100


def chat(text, images=(), **options):
    return Chat((ChatMessage("user", text, images),), **options)


async def scores_under_the_default_grammar(model, grammar, monkeypatch):
    monkeypatch.setattr("dshw.judge.grammar._REASON_CHARS", 8)
    reply = await model.chat(await grammar.holding(chat("Which?", temperature=0), TAGS))
    return read_scores(reply, TAGS, "quality")


async def test_ollama(tmp_path, write_config, monkeypatch):
    with ollama_server(tmp_path) as ollama:
        guard = {"model": {"via": "api", "base_url": ollama.url, "model": "smol"}}
        judge = {"models": [{"base_url": ollama.url, "model": "smol", "max_tokens": 1}]}
        config = load_config(
            write_config(json.dumps({"kobold": {"base_url": ollama.url}, "guard": guard, "judge": judge}))
        )
        async with Server(config) as server, Client(Endpoint(ollama.url, "smol")) as client:
            assert (await refusal(server.ready())).code == "no_model"
            ollama.create("smol", context=64)
            reply = await client.chat(chat("hi", max_tokens=1, extra={"reasoning_effort": "high"}))
            assert [each.code for each in reply.adapted] == ["left_out"]
            info = await server.ready()
            assert (info.kind, info.model, info.context, info.vision) == ("ollama", "smol:latest", 64, False)

            shown = []
            error = await refusal(tasks.run(server, LONG, Sampling(max_tokens=1), on_delta=shown.append))
            assert (error.code, "to 64 tokens" in str(error), shown) == ("CONTEXT_WINDOW_EXCEEDED", True, [])
            assert "outgrew" in str(await refusal(client.chat(chat("a " * 61, temperature=0, max_tokens=5))))
            fault = (await Decider(config).ask(LONG, {"q": Question("choice", "?", (("a", ""), ("b", "")))}, 60)).fault
            assert fault.code == "CONTEXT_WINDOW_EXCEEDED"

            image = picture(size=(8, 8))
            assert (await refusal(tasks.vision(server, [Picture("a.png", image)], Sampling()))).code == "no_vision"
            error = await refusal(client.chat(chat("hi", (Image("image/png", image),), max_tokens=1)))
            assert error.code == "no_vision"

            grammar = Grammar(Api(client), nearby=True)
            assert len(await scores_under_the_default_grammar(client, grammar, monkeypatch)) == 2
        probe = await soon(lambda: dshw_json("judge", "probe", code=1))
        assert probe["error"]["code"] == "CONTEXT_WINDOW_EXCEEDED"


@pytest.fixture
def launching(rig):
    """Makes a `Server` that launches llama-server."""
    need_llama()
    ours = {"exe_path": LLAMA_SERVER, "kcpps_path": None, "model_path": TEXT_MODEL}
    yield lambda **settings: rig.server(**ours | {"args": ["-c", "256", "-t", "1", "-np", "1"]} | settings)
    for supervisor in rig.processes():
        with suppress(psutil.Error):
            for child in supervisor.children(recursive=True):
                child.kill()


async def test_llama_server_is_launched_watched_and_stopped(launching, rig, monkeypatch):
    monkeypatch.setenv("KCPP_PASSWORD", "made-up-密码")
    async with launching() as server:
        model, grammar = LocalModel(server), Grammar(server.api, server.ready)
        assert len(await scores_under_the_default_grammar(model, grammar, monkeypatch)) == 2
        assert (await model.chat(chat("Which?", max_tokens=1, extra=_grammar_fields(TAGS, brief=False)))).text
        status = await Monitor(server).look()
        assert (status.owned, status.info.kind, status.info.context) == (True, "llama-server", 256)
        assert rig.request("/props").status_code == 401
        process = psutil.Process(status.pid)
        assert "made-up" not in " ".join(process.cmdline())
        process.kill()
        await soon(lambda: server.records.launch().phase == "failed")
    async with launching(idle_stop_minutes=0.03) as server:
        await server.start()
        await soon(lambda: server.records.launch().phase == "stopped")
        assert not server.records.key_path.exists()


async def test_llama_server_is_swapped_to_a_model_beside_its_own(launching, rig):
    for name in ("one.gguf", "two (1).gguf"):
        (rig.folder / name).symlink_to(TEXT_MODEL)
    async with launching(model_path=rig.folder / "one.gguf") as server:
        await server.start()
        headers = {"authorization": f"Bearer {server.password_for_others()}"}
        assert (rig.request("/props").status_code, rig.request("/props", headers=headers).status_code) == (401, 200)
        assert await swap.choices(server) == ["one.gguf", "tiny.gguf", "two (1).gguf"]
        assert (await swap.swap(server, "two (1).gguf")).model == "two (1).gguf"
        for choice in ("../one.gguf", "tiny.gguf"):
            assert (await refusal(swap.swap(server, choice))).code == "swap_failed"
        assert (await server.ready()).model == "two (1).gguf"
        assert await server.stop()


async def test_each_failure_to_launch_llama_server_names_its_cause(launching, rig):
    (renamed := rig.folder / "serve").symlink_to(LLAMA_SERVER)
    for settings, code, words in (
        ({"model_path": rig.folder / "gone.gguf"}, "model_not_found", "gone.gguf"),
        ({"model_path": rig.model}, "bad_model", "tiny.gguf"),
        ({"args": ["--gpulayers", "9"]}, "bad_config", "--gpulayers"),
        ({"exe_path": renamed, "args": None}, "bad_exe", "llama-server"),
    ):
        async with launching(**settings) as server:
            error = await refusal(server.start())
        assert (error.code, words in str(error)) == (code, True), error
