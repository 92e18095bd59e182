"""A server that does not say what it is, and that may cut a prompt or drop an image in silence."""

import json
import re

import pytest

from dshw.guard.decision_model.decider import Decider
from dshw.guard.decision_model.questions import Question
from dshw.judge.outcomes import comparison, warnings
from dshw.judge.verdict import NoVerdictError
from dshw.llm.chat import Chat, ChatMessage, Image, Reply
from dshw.llm.client import Client
from dshw.llm.endpoint import Endpoint
from dshw.llm.errors import ModelError
from dshw.pricing.usage import Usage
from dshw.settings.loading import load_config
from tests.support.canned import Answer, canned
from tests.support.judging import case_of, decided, judge, judge_server, tagged

pytestmark = pytest.mark.anyio

IMAGE = (Image("image/png", b"made up"),)


def counting(context=10**6, image=100):
    """Answers as a server does that reads a token for each word or Chinese character."""

    def answer(body):
        content = body["messages"][0]["content"]
        text, *images = [{"text": content}] if isinstance(content, str) else content
        tokens = len(text["text"].split()) + text["text"].count("字") + image * len(images)
        usage = {"prompt_tokens": min(context, tokens), "completion_tokens": 1}
        return 200, {"choices": [{"message": {"content": "OK"}}], "usage": usage}

    return answer


@pytest.mark.parametrize(
    ("fault", "text", "images", "code", "requests"),
    [
        (counting(), "word " * 3000, (), None, 1),
        (counting(), "word " * 512, (), None, 3),
        (counting(512), "word " * 513, (), "CONTEXT_WINDOW_EXCEEDED", 3),
        (counting(700), "word " * 3000, (), "CONTEXT_WINDOW_EXCEEDED", 4),
        (counting(700), "字" * 9000, (), "CONTEXT_WINDOW_EXCEEDED", 4),
        (counting(), "=" * 9000 + " " * 9000 + "word " * 300, (), None, 1),
        (counting(), "What is this?", IMAGE, None, 3),
        (counting(image=7), "What is this?", IMAGE, "image_dropped", 3),
        (lambda body: None, "word " * 3000, (), None, 2),  # it counts 1,000 whatever it is sent
        (lambda body: None, "What is this?", IMAGE, None, 2),
    ],
    ids=lambda value: str(value)[:12] if isinstance(value, str | int) else "",
)
async def test_the_count_shows_what_was_read(fault, text, images, code, requests):
    billed, found = [], None
    with judge_server(fault=fault) as server:
        async with Client(Endpoint(server.url)) as client:
            try:
                await client.chat(Chat((ChatMessage("user", text, images),)), bill=billed.append)
            except ModelError as error:
                found = error.code
    assert (found, len(server.requests), len(billed)) == (code, requests, requests)
    assert [body["max_tokens"] for body in server.requests[1:]] == [1] * (requests - 1)


async def test_a_model_that_has_seen_an_image_is_not_tried_again():
    with judge_server(fault=counting()) as server:
        async with Client(Endpoint(server.url)) as client:
            for _ in range(2):
                await client.chat(Chat((ChatMessage("user", "What is this?", IMAGE),)))
    assert len(server.requests) == 4


TOKEN = re.compile(r"哈{1,8}|[一-鿿]{1,2}|[a-z]{1,6}|\d{1,3}|\S")
PROSE = "one more word " * 1000


def reporting(usage):
    """Answers with the `usage` that a function makes of the prompt's true count and the request."""

    def answer(body):
        counts = usage(len(TOKEN.findall(body["messages"][0]["content"])), body) | {"completion_tokens": 1}
        return 200, {"choices": [{"message": {"content": "OK"}}], "usage": counts}

    return answer


async def ask(url, text):
    async with Client(Endpoint(url, "m")) as client:
        return await client.chat(Chat((ChatMessage("user", text),), max_tokens=512))


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("解析日期时出错，请修复。" * 500, lambda body: 2000),
        ("x[0] = f(1, 2) + {3};\n" * 300, lambda body: 2000),
        ("3f2a9c41e07b55d8 " * 400, lambda body: 2000),
        ("word " * 2100, lambda body: 2047),
        ("word " * 2200, lambda body: 2560 - body["max_tokens"]),
    ],
    ids=["chinese", "code", "hashes", "one short of the context", "for the answer"],
)
async def test_a_cut_is_found_in_any_kind_of_text(text, kept):
    fault = reporting(lambda count, body: {"prompt_tokens": min(count, kept(body))})
    with judge_server(fault=fault) as server, pytest.raises(ModelError, match="cut the prompt"):
        await ask(server.url, text)


async def test_a_slight_cut_that_leaves_room_for_the_answer_is_found():
    fault = reporting(lambda count, body: {"prompt_tokens": min(count, 4096 - body["max_tokens"])})
    with judge_server(fault=fault) as server, pytest.raises(ModelError, match="cut the prompt"):
        async with Client(Endpoint(server.url)) as client:
            await client.chat(Chat((ChatMessage("user", "word " * 3900),), max_tokens=300))


async def test_two_prompts_that_get_one_count_give_a_slight_cut_away():
    with judge_server(fault=counting(2300)) as server:
        async with Client(Endpoint(server.url)) as client:
            await client.chat(Chat((ChatMessage("user", "word " * 2400),)))
            with pytest.raises(ModelError, match="cut the prompt"):
                await client.chat(Chat((ChatMessage("user", "word " * 2410),)))


async def outcome_of(deciding):
    try:
        return (await deciding).status
    except NoVerdictError as error:
        return error.code


@pytest.mark.parametrize(
    ("counts", "settings", "outcome"),
    [
        (True, {}, "done"),
        (False, {}, "may_be_cut"),
        (False, {"context_tokens": 4096}, "may_be_cut"),
        (False, {"context_tokens": 32768}, "done"),
        (False, {"context_tokens": 32768, "max_tokens": 32000}, "may_be_cut"),
    ],
)
async def test_a_verdict_needs_a_sign_that_the_judge_read_it_all(counts, settings, outcome, write_config):
    with judge_server(count=lambda prompt: len(prompt) * counts) as server:
        write_config(json.dumps({"judge": {"models": [{"model": "fake", "base_url": server.url, **settings}]}}))
        for _ in range(2):  # nor does the cache make it count
            assert await outcome_of(decided(case_of(f"GOOD {PROSE}", "Poor."), config=load_config())) == outcome


async def test_a_judge_that_may_not_have_read_it_all_has_no_vote():
    doubtful = [judge(lambda _: Reply(text=tagged("T", "A"), may_be_cut=True), name) for name in ("one", "two")]
    verdict = await decided(case_of(f"GOOD {PROSE}", "Poor."), judge(), *doubtful)
    assert (comparison(verdict).winner, list(comparison(verdict).judges)) == ("a", ["judge"])
    assert [each.params["why"].code for each in warnings(verdict)] == ["may_be_cut"] * 2


@pytest.mark.parametrize(("settings", "fault"), [({}, "may_be_cut"), ({"context_tokens": 32768}, None)])
async def test_the_guard_needs_the_same_sign(settings, fault, write_config):
    with judge_server(answer=lambda _: "A", count=lambda _: 0) as server:
        write_config(json.dumps({"guard": {"model": {"via": "api", "base_url": server.url, **settings}}}))
        batch = await Decider(load_config()).ask(PROSE, {"q": Question("choice", "?", (("a", ""), ("b", "")))}, 60)
    assert (batch.fault and batch.fault.code, batch.answers["q"] is None) == (fault, bool(fault))


@pytest.mark.parametrize("usage", [{}, {"prompt_tokens": 7}, {"prompt_tokens": 1000}])
@pytest.mark.parametrize("text", ["Short.", PROSE])
async def test_a_long_prompt_that_cannot_be_counted_is_marked(usage, text):
    with judge_server(fault=reporting(lambda *_: usage)) as server:
        assert (await ask(server.url, text)).may_be_cut == (text == PROSE)


async def test_text_that_takes_few_tokens_is_not_taken_for_a_cut():
    with judge_server(fault=reporting(lambda count, _: {"prompt_tokens": count})) as server:
        assert (await ask(server.url, "哈" * 9000)).text == "OK"
    assert all(len(body["messages"][0]["content"]) < 2100 for body in server.requests[1:])


@pytest.mark.parametrize(
    ("cached", "usage"),
    [
        ({"cache_read_input_tokens": 2600}, Usage(400, 2600, 0, 1)),
        ({"cache_creation_input_tokens": 2600}, Usage(400, 0, 2600, 1)),
        ({"prompt_tokens_details": {"cached_tokens": 2600}}, Usage(400, 2600, 0, 1)),
        ({"cached_tokens": 2600}, Usage(400, 2600, 0, 1)),
        ({"prompt_tokens": 3000, "cache_read_input_tokens": 2600}, Usage(400, 2600, 0, 1)),
    ],
)
async def test_cached_tokens_count_as_read_wherever_they_are_reported(cached, usage):
    with judge_server(fault=reporting(lambda *_: {"prompt_tokens": 400} | cached)) as server:
        assert (await ask(server.url, PROSE)).usage == usage
    assert len(server.requests) == 1


@pytest.mark.parametrize("says_so", [True, False])
async def test_a_count_of_only_what_was_not_cached_is_no_cut(says_so):
    def usage(count, body):
        cached = 0 if count < 3000 else 1400 if body["max_tokens"] > 1 else 2944
        return {"prompt_tokens": count - cached, "cache_read_input_tokens": cached * says_so}

    with judge_server(fault=reporting(usage)) as server:
        assert (await ask(server.url, PROSE)).text == "OK"


async def test_a_service_that_refuses_long_prompts_is_not_paid_to_count_them_again(monkeypatch):
    monkeypatch.setattr("dshw.llm.reading._NEVER_CUT", {"127.0.0.1"}, raising=False)
    with judge_server(fault=counting()) as server:
        await ask(server.url, "word " * 1024)
    assert len(server.requests) == 1


async def test_ollama_is_checked_after_it_has_unloaded_the_model():
    reply = {"choices": [{"message": {"content": "OK"}}], "system_fingerprint": "fp_ollama"}
    reply["usage"] = {"prompt_tokens": 3000, "completion_tokens": 1}
    card = {"parameters": 'stop       "x"\nnum_ctx    3000'}
    with canned(Answer(reply), Answer({"models": []}), Answer(card)) as server, pytest.raises(ModelError, match="cut"):
        await ask(server.url, PROSE + "and more")
