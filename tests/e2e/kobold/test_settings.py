"""Settings and inputs that make KoboldCpp misbehave, met by the local model and by a plain client alike."""

import asyncio

import pytest

from dshw.kobold import swap, tasks
from dshw.kobold.model import LocalModel
from dshw.kobold.tasks import Sampling
from dshw.llm.chat import Chat, ChatMessage, Image
from dshw.llm.client import Client
from dshw.llm.endpoint import Endpoint
from tests.support.kobold import picture, refusal, soon

pytestmark = pytest.mark.anyio

PLAIN = Sampling()


def chat(text, images=(), **options):
    return Chat((ChatMessage("user", text, images),), **options)


async def test_a_plain_client_gets_no_answer_to_less_than_it_sent(rig):
    rig.set_kcpps(contextsize=4096)
    rig.start_external()
    async with Client(Endpoint(rig.url)) as client, rig.server(exe_path=None) as server:
        for model in (client, LocalModel(server)):
            assert (await model.chat(chat("a.txt\0b.txt"))).text == "I read: a.txt␀b.txt"
        assert (await client.chat(chat("word " * 2000))).text
        for words, max_tokens in ((5000, None), (2042, None), (1000, 3500)):
            error = await refusal(client.chat(chat("word " * words, max_tokens=max_tokens)))
            assert error.code == "CONTEXT_WINDOW_EXCEEDED"
        assert (await refusal(client.chat(chat("What?", (Image("image/png", picture()),))))).code == "no_vision"


async def test_no_job_carries_the_logprobs_of_another(rig):
    rig.set_kcpps(parallelrequests=2, noshift=True)
    rig.start_external()
    async with Client(Endpoint(rig.url)) as client, rig.server(exe_path=None) as server:
        for letter in "AB":
            reply = await LocalModel(server).chat(chat(f"#say {letter}", top_logprobs=5))
            assert [token.token for token in reply.tokens] == [letter]
        assert (await client.chat(chat("#say C", top_logprobs=5))).tokens == ()


@pytest.mark.parametrize(("limit", "ours"), [({"genlimit": 2}, True), ({"gendefaults": '{"max_length": 2}'}, False)])
async def test_an_answer_at_the_server_s_own_limit_is_only_cut_short(rig, limit, ours):
    rig.set_kcpps(**limit)
    if not ours:
        rig.start_external()
    async with rig.server(**({} if ours else {"exe_path": None, "kcpps_path": None})) as server:
        answer = await tasks.run(server, "#write 9", PLAIN)
    assert (answer.text, answer.truncated) == (" word word", True)


async def test_chinese_passwords_a_swap_to_an_odd_name_and_the_idle_unload(rig):
    (admin := rig.folder / "admin").mkdir()
    (admin / "smol copy (1).gguf").write_text("GGUF{}")
    rig.set_kcpps(admin=True, admindir=admin, password="密码你", adminpassword="管理", adminunloadtimeout=3600)
    async with rig.server() as server:
        await server.start()
        assert (await swap.swap(server, "smol copy (1).gguf")).model == "koboldcpp/smolcopy1"
        await tasks.run(server, "hi", PLAIN)
        (admin / "idle").touch()
        await soon(lambda: (rig.perf() or {}).get("total_gens") == 0)
        answers = await asyncio.gather(*(tasks.run(server, "hi", PLAIN) for _ in range(2)))
    assert [answer.model for answer in answers] == ["koboldcpp/smolcopy1"] * 2
