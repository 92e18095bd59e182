"""Refusals in the words of real services, from a stand-in that answers only once the request suits it."""

import json
import time

import pytest

from dshw.base.paths import cache_dir
from dshw.llm.adaptations import AdaptedRequest
from dshw.llm.chat import Chat, ChatMessage
from dshw.llm.client import Client
from dshw.llm.endpoint import Endpoint
from dshw.llm.errors import ModelError
from tests.support.canned import Answer, canned
from tests.support.cli import dshw, dshw_json
from tests.support.judging import judge_server

pytestmark = pytest.mark.anyio

HI = (ChatMessage("user", "hi"),)
HELLO = Answer({"choices": [{"message": {"content": "hello"}, "finish_reason": "stop"}]})
STREAM = {"stream": True, "stream_options": {"include_usage": True}}
TEMPERATURE = (
    "Unsupported value: 'temperature' does not support 0.2 with this model. Only the default (1) is supported."
)
LIMIT_NAME = (
    "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
)
LOGPROBS = "<400> InternalError.Algo.InvalidParameter: Range of top_logprobs should be [0, 5]"
THINKING = "parameter.enable_thinking must be set to false for non-streaming calls"
WINDOW = "This model's maximum context length is 8192 tokens"
NO_ROOM = f"'max_tokens' or 'max_completion_tokens' is too large: 8000. {WINDOW} and your request has {{}} input tokens"


def refusal(words, status=400, **more):
    return Answer({"error": {"message": words, **more}}, status)


async def ask(url, chat=None, model="m"):
    async with Client(Endpoint(url, model), backoff_s=0) as client:
        return await client.chat(chat or Chat(HI, temperature=0.2, max_tokens=9))


@pytest.mark.parametrize(
    ("said", "sent", "then"),
    [
        (TEMPERATURE, {"temperature": 0.2, "max_tokens": 9}, {"max_tokens": 9}),
        ("invalid temperature: only 1 is allowed for this model", {"temperature": 0}, {}),
        (LIMIT_NAME, {"max_tokens": 9}, {"max_completion_tokens": 9}),
        (LIMIT_NAME, {"max_tokens": 9, "max_completion_tokens": 5}, {"max_completion_tokens": 5}),
        ("Unrecognized request argument: max_completion_tokens", {"max_completion_tokens": 9}, {"max_tokens": 9}),
        ("the valid range of max_tokens is [1, 8192]", {"max_tokens": 65536}, {"max_tokens": 8192}),
        ("max_tokens is too large: 8192. It supports at most 4096", {"max_tokens": 8192}, {"max_tokens": 4096}),
        ("`max_tokens` must be less than or equal to `512`", {"max_tokens": 999}, {"max_tokens": 512}),
        ("max_tokens: 65536 > 64000, which is the maximum", {"max_tokens": 65536}, {"max_tokens": 64000}),
        ("Invalid 'max_output_tokens': Expected a value >= 16, but got 4", {"max_tokens": 4}, {"max_tokens": 16}),
        (NO_ROOM.format(1000), {"max_tokens": 8000}, {"max_tokens": 7192}),
        (f"{WINDOW} (500 in the messages, 8000 in the completion)", {"max_tokens": 8000}, {"max_tokens": 7692}),
        (f"{WINDOW}. However, you requested 8192 output tokens", {"max_tokens": 8192}, {}),
        (LOGPROBS, {"top_logprobs": 20}, {"top_logprobs": 5}),
        ("top_logprobs must be between 0 and 10", {"top_logprobs": 20}, {"top_logprobs": 10}),
        ("Requested sample logprobs of 20, greater than max allowed: 5", {"top_logprobs": 20}, {"top_logprobs": 5}),
        ("参数temperature不支持", {"temperature": 0}, {}),
        ("Please use 'max_completion_tokens' for this model", {"max_tokens": 9}, {"max_completion_tokens": 9}),
        ("Error 400: max_tokens is not allowed", {"max_tokens": 999}, {"max_completion_tokens": 999}),
        *(
            (said, {"max_tokens": 8192}, {"max_tokens": 2048})
            for said in (
                "max_tokens must be at most 2,048",
                "max_tokens cannot exceed 2048",
                "max_tokens: 8192 is above the limit for gpt-4 of 2048",
                "max_tokens 不能超过2048",
                "max_tokens参数非法：限制数值范围[1,2048]",
                "maxOutputTokens must be in 1..2048",
                "max_tokens must be less than 2049",
                "max_tokens must be greater than 1 and no more than 2048",
                "temperature must be between 1 and 2; max_tokens must be at most 2048",
                "max_tokens must be at most 2048, and top_k must be in [1, 4000]",
                "Expected at most 2048 for max_tokens. Expected at most 5000 for seed.",
            )
        ),
        ("max_tokens is too large", {"max_tokens": 8192}, {"max_tokens": 4096}),
        ("max_tokens must be in [1,384]", {"max_tokens": 8192}, {"max_tokens": 384}),
        ("top_logprobs must be in the range 0-5", {"top_logprobs": 20}, {"top_logprobs": 5}),
        ("temperature must be at most 1; top_logprobs may be no more than 5", {"top_logprobs": 9}, {"top_logprobs": 5}),
        (THINKING, {}, {"enable_thinking": False}),
        (THINKING, {"enable_thinking": True}, {"enable_thinking": True, **STREAM}),
        ("This model only support stream mode, please enable the stream parameter", {}, STREAM),
        ("Your organization must be verified to stream this model.", STREAM, {}),
        ("Unknown parameter: 'stream_options'.", STREAM, {"stream": True}),
        ('"smol" does not support thinking', {"reasoning_effort": "high"}, {}),
        ("Unknown parameter: 'thinking'.", {"thinking": {"type": "disabled"}}, {}),
        (
            "'reasoning_effort' does not support 'none'. Supported values are: 'low', 'medium', and 'high'.",
            {"reasoning_effort": "none"},
            {"reasoning_effort": "low"},
        ),
    ],
)
def test_what_a_refusal_asks_for(said, sent, then):
    request = AdaptedRequest(sent, [])
    assert request.adapt(said)
    assert request.body == then
    assert request.applied[0].describe().message


@pytest.mark.parametrize(
    ("said", "sent"),
    [
        (NO_ROOM.format(9000), {"max_tokens": 8000}),
        (f"{WINDOW}. However, your messages resulted in 9000 tokens.", {"max_tokens": 9}),
        ("logprobs is not supported in thinking mode", {"top_logprobs": 20, "thinking": {"type": "enabled"}}),
        ("Unsupported parameter: 'stop'", {"stop": ["."], "temperature": 1}),
        ("upstream error", STREAM),
        ("max_tokens is too large: it exceeds what a prompt of 900 tokens leaves", {"max_tokens": 8000}),
    ],
)
def test_what_cannot_be_mended_is_not_tried_again(said, sent):
    assert not AdaptedRequest(sent, []).adapt(said)


async def test_what_worked_is_remembered_for_that_model_for_a_day(monkeypatch):
    with canned(refusal(LIMIT_NAME), refusal("Unsupported value.", param="temperature"), HELLO) as server:
        for _ in range(2):
            assert [each.code for each in (await ask(server.url)).adapted] == ["renamed", "left_out"]
        assert len(server.requests) == 4
        assert server.requests[-1][2].keys() == {"model", "messages", "max_completion_tokens"}
        await ask(server.url, Chat(HI, temperature=1))
        assert server.requests[-1][2]["temperature"] == 1
        assert not (await ask(server.url, model="other")).adapted
        tomorrow = time.time() + 86_401
        monkeypatch.setattr(time, "time", lambda: tomorrow)
        assert not (await ask(server.url)).adapted


async def test_a_server_that_refuses_every_form_is_not_asked_for_ever_and_leaves_no_mark():
    with canned(refusal(LIMIT_NAME)) as server, pytest.raises(ModelError, match="not supported"):
        await ask(server.url)
    assert len(server.requests) == 2
    assert not (cache_dir() / "servers").exists()


def test_a_limit_that_keeps_falling_is_given_up_and_shown_once():
    request = AdaptedRequest({"max_tokens": 999}, [])
    assert not all(request.adapt(f"max_tokens must be at most {most}") for most in range(998, 980, -1))
    assert len(request.applied) == 1


async def test_a_damaged_memory_is_learned_again():
    with canned(refusal(TEMPERATURE), HELLO, refusal(TEMPERATURE), HELLO) as server:
        await ask(server.url)
        next((cache_dir() / "servers").iterdir()).write_text('{"adaptations": [7')
        assert (await ask(server.url)).text == "hello"


@pytest.mark.parametrize("status", [400, 200])
async def test_a_gateway_passes_on_its_provider_s_refusal(status):
    raw = json.dumps({"error": {"message": TEMPERATURE}})
    with canned(refusal("Provider returned error", status, code=400, metadata={"raw": raw}), HELLO) as server:
        assert (await ask(server.url)).adapted[0].code == "left_out"


@pytest.mark.parametrize(
    ("answer", "code", "words", "requests"),
    [
        (refusal("You exceeded your current quota", 429, type="insufficient_quota"), "QUOTA", "no credit", 1),
        (refusal("Provider returned error", 429, metadata={"raw": "busy upstream"}), "RATE_LIMIT", "upstream", 4),
        (refusal("See /error-code#token-limit", 429, code="insufficient_quota"), "RATE_LIMIT", "limiting", 4),
        (Answer(b"\n\n\r\n"), "TRANSPORT", "hung up", 4),
    ],
)
async def test_the_real_cause_is_named(answer, code, words, requests):
    with canned(answer) as server, pytest.raises(ModelError, match=words) as caught:
        await ask(server.url)
    assert (caught.value.code, len(server.requests)) == (code, requests)


async def test_content_in_parts():
    parts = [{"type": "thinking", "thinking": [{"text": "hm"}]}, {"type": "text", "text": "a"}, {"text": "b"}]
    with canned(Answer({"choices": [{"message": {"content": parts}}]})) as server:
        reply = await ask(server.url)
    assert (reply.text, reply.reasoning) == ("ab", "hm")


def test_the_probe_shows_what_was_adapted_and_keeps_its_logprobs(write_config):
    def fault(body):
        words = TEMPERATURE if "temperature" in body else LOGPROBS if body["top_logprobs"] > 5 else None
        return words and (400, {"error": {"message": words}})

    with judge_server(fault=fault, answer=lambda _: "<score_A> B </score_A><score_B> S </score_B>") as server:
        write_config(server.config())
        (judge,) = dshw_json("judge", "probe")["judges"]
        assert (judge["channel"], [each["code"] for each in judge["adapted"]]) == ("logprobs", ["left_out", "lowered"])
        assert "top_logprobs is lowered to 5." in dshw("judge", "probe").stdout
    assert len(server.requests) == 4


def test_a_null_in_extra_removes_a_field(write_config):
    with judge_server(answer=lambda _: "<score_A> B </score_A><score_B> S </score_B>") as server:
        write_config(f"judge: {{models: [{{base_url: '{server.url}', extra: {{temperature: null, logprobs: ~}}}}]}}")
        dshw_json("judge", "probe")
    assert server.requests[0].keys() == {"messages", "key"}
