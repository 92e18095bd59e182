import asyncio
import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dshw.llm import wire
from dshw.llm.chat import Chat, ChatMessage, Image
from dshw.llm.client import Client
from dshw.llm.endpoint import Endpoint
from dshw.llm.errors import ModelError
from dshw.pricing.usage import Usage
from tests.support.canned import Answer, canned, recorded
from tests.support.ports import free_port

pytestmark = pytest.mark.anyio

FRANCE = (ChatMessage("user", "What is the capital of France?"),)
HELLO = {"choices": [{"message": {"content": "hello"}, "finish_reason": "stop"}]}
QUESTION = Chat(FRANCE)


def stream(*chunks, hold=False):
    events = [chunk if isinstance(chunk, str) else json.dumps(chunk, ensure_ascii=False) for chunk in chunks]
    body = "".join(f"data: {event}\r\n\r\n" for event in events).encode()
    return Answer(body, headers={"content-type": "text/event-stream"}, hold=hold)


def says(text):
    return {"choices": [{"delta": {"content": text}}]}


async def ask(url, chat=QUESTION, on_delta=None, key_env=None, **options):
    async with Client(Endpoint(url, "m", key_env), backoff_s=0, **options) as client:
        return await client.chat(chat, on_delta)


async def failure(url, *args, **options):
    with pytest.raises(ModelError) as caught:
        await ask(url, *args, **options)
    return caught.value


async def test_a_real_model_streams_what_it_answers_whole(llama):
    chat, pieces = Chat(FRANCE, temperature=0, max_tokens=7, top_logprobs=5), []
    whole, streamed = await ask(llama, chat), await ask(llama, chat, pieces.append)
    assert len(pieces) > 1
    assert "".join(piece.text for piece in pieces) == streamed.text == whole.text
    for reply in (whole, streamed):
        assert "Paris" in reply.text
        assert (reply.finish_reason, reply.usage.prompt, reply.usage.output) == ("length", 37, 7)
        assert "".join(token.token for token in reply.tokens) == reply.text
        for token in reply.tokens:
            assert len(token.alternatives) == 5
            assert 0 < sum(math.exp(other.logprob) for other in token.alternatives) <= 1.001
    assert streamed.usage.cache_read > 0


async def test_a_real_server_refuses_a_prompt_that_does_not_fit(llama):
    error = await failure(llama, Chat((ChatMessage("user", "filler " * 5000),)))
    assert (error.code, error.status) == ("CONTEXT_WINDOW_EXCEEDED", 400)


async def test_cancelling_frees_a_real_server(llama):
    writing = asyncio.Event()
    endless = Chat(FRANCE, max_tokens=4000, extra={"ignore_eos": True})
    task = asyncio.create_task(ask(llama, endless, lambda _: writing.set()))
    await writing.wait()
    task.cancel()
    assert (await ask(llama, Chat(FRANCE, max_tokens=1), timeout_s=60, retries=0)).usage.output == 1
    assert task.cancelled()


@pytest.mark.parametrize(
    ("name", "code", "words"),
    [
        ("koboldcpp/http/password_chat_401", "AUTH", "Authentication key is missing"),
        ("koboldcpp/http/chat_busy_503", "busy", "Server is busy"),
        ("koboldcpp/http/chat_malformed_json", "SERVER", "Error parsing input"),
        ("koboldcpp/http/nomodel_chat", "SERVER", "generation failed"),
        ("koboldcpp/http/health_404", "HTTP_404", "does not exist"),
        ("llama-server/http/vision_webp", "INVALID_REQUEST", "Failed to load image"),
        ("llama-server/http/health_loading", "busy", "Loading model"),
    ],
)
async def test_recorded_failures(corpus, name, code, words):
    with canned(recorded(corpus / f"{name}.json")) as server:
        error = await failure(server.url)
    assert error.code == code
    assert words in str(error)


async def test_koboldcpp_sends_all_logprobs_in_one_late_chunk(corpus):
    with canned(recorded(corpus / "koboldcpp/http/chat_stream_logprobs.json")) as server:
        reply = await ask(server.url, on_delta=lambda _: None)
    assert [token.token for token in reply.tokens] == ["No", " thank", " you"]
    assert reply.tokens[0].alternatives[0].token == "Yes"
    assert (reply.text, reply.usage) == ("No thank you", None)


@pytest.mark.parametrize(
    ("status", "code", "requests"),
    [
        (302, "HTTP_302", 1),
        (400, "INVALID_REQUEST", 1),
        (401, "AUTH", 1),
        (402, "QUOTA", 1),
        (408, "TIMEOUT", 4),
        (429, "RATE_LIMIT", 4),
        (502, "SERVER", 4),
        (503, "busy", 4),
    ],
)
async def test_the_status_decides_on_retrying_whatever_the_words(status, code, requests):
    words = {"error": {"message": "timeout 500: max_tokens is over 65536"}}
    with canned(Answer(words, status, {"location": "/elsewhere"})) as server:
        error = await failure(server.url)
    assert (error.code, error.status, len(server.requests)) == (code, status, requests)


async def test_a_retry_waits_as_long_as_the_server_asks():
    with canned(Answer(b"", 429, {"retry-after": "1"}), Answer(HELLO)) as server:
        reply = await ask(server.url)
    assert reply.text == "hello"
    assert reply.elapsed_ms >= 990


async def test_a_stream_that_breaks_off_is_an_error_and_is_not_repeated():
    with canned(stream(says("half"))) as server:
        error = await failure(server.url, on_delta=lambda _: None)
    assert (error.code, len(server.requests)) == ("TRANSPORT", 1)


@pytest.mark.parametrize("why", ["content_filter", "insufficient_system_resource"])
async def test_a_reply_that_the_server_broke_off_is_an_error_and_keeps_what_was_billed(why):
    choice = {"finish_reason": why, "message": {"content": "So far"}}
    with canned(Answer({"choices": [choice], "usage": {"prompt_tokens": 5, "completion_tokens": 2}})) as server:
        error = await failure(server.url)
    assert (error.code, error.usage, len(server.requests)) == ("reply_cut_off", Usage(input=5, output=2), 1)
    assert why in str(error)


async def test_an_error_inside_a_stream_keeps_what_was_billed():
    usage = {"usage": {"prompt_tokens": 5, "completion_tokens": 2}}
    with canned(stream(usage, {"error": {"message": "out of memory"}})) as server:
        error = await failure(server.url)
    assert (error.code, error.usage) == ("SERVER", Usage(input=5, output=2))
    assert "out of memory" in str(error)


@pytest.mark.parametrize("body", [b"<html>Sign in</html>", b"", b"[1]", b"{}", b'{"choices": [{"message": 3}]}'])
async def test_what_is_not_a_completion_is_named(body):
    with canned(Answer(body)) as server:
        assert (await failure(server.url)).code == "bad_response"


async def test_silence_and_absence():
    with canned(stream(says("a"), hold=True)) as server:
        assert (await failure(server.url, timeout_s=0.2, retries=0)).code == "TIMEOUT"
    assert (await failure(f"http://127.0.0.1:{free_port()}")).code == "SERVER_NOT_RUNNING"


async def test_reasoning_and_cached_tokens():
    usage = {"prompt_tokens": 100, "completion_tokens": 9, "prompt_cache_hit_tokens": 64}
    usage["completion_tokens_details"] = {"reasoning_tokens": 7}
    thought = {"choices": [{"delta": {"content": None, "reasoning_content": "hm"}}]}
    with canned(stream(thought, says("一\u2028二"), {"choices": [], "usage": usage}, "[DONE]")) as server:
        reply = await ask(server.url)
    assert (reply.text, reply.reasoning) == ("一\u2028二", "hm")
    assert reply.usage == Usage(input=36, cache_read=64, output=9, reasoning=7)


async def test_the_request(monkeypatch):
    monkeypatch.setenv("MY_KEY", " secret-1\n")
    message = ChatMessage("user", "half a pair \ud83d", (Image("image/png", b"png"),))
    with canned(Answer({"error": "no such key: secret-1"}, 401)) as server:
        error = await failure(server.url, Chat((message,), temperature=0, extra={"top_k": 0}), key_env="MY_KEY")
    [(path, headers, body)] = server.requests
    assert (path, headers["authorization"]) == ("/v1/chat/completions", "Bearer secret-1")
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,cG5n"}}
    content = [{"type": "text", "text": "half a pair \ufffd"}, picture]
    assert body == {"model": "m", "messages": [{"role": "user", "content": content}], "temperature": 0, "top_k": 0}
    assert "$MY_KEY" in str(error)
    assert "secret-1" not in str(error)


async def test_a_proxy_is_not_used_for_this_machine(monkeypatch):
    with canned(Answer(b"", 502)) as proxy, canned(Answer(HELLO)) as server:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert (await ask(server.url)).text == "hello"


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("http://h:1", "http://h:1/v1"),
        (" http://h:1/v1/ ", "http://h:1/v1"),
        ("https://h/api/v4/chat/completions", "https://h/api/v4"),
    ],
)
def test_addresses_as_people_write_them(written, meant):
    assert str(Endpoint(written).url) == meant


@pytest.mark.parametrize(
    "written",
    ["", "localhost:5001", "ftp://h", "http://", "http://h:port", "http://h:99999", "http://[h", "http://a b"],
)
def test_bad_addresses(written):
    with pytest.raises(ModelError, match="not an address"):
        Client(Endpoint(written))


@given(st.lists(st.text()), st.integers(1, 40))
def test_events_do_not_depend_on_how_the_bytes_arrive(texts, size):
    body = stream(*map(says, texts)).body

    async def chunks():
        for start in range(0, len(body), size):
            yield body[start : start + size]

    async def read():
        return [json.loads(data) async for data in wire.events(chunks())]

    assert asyncio.run(read()) == list(map(says, texts))


async def test_tries_before_a_cancellation_are_billed_and_refusals_are_not():
    billed = []
    with canned(Answer(b"", 429), stream(), stream(says("So"), hold=True)) as server:
        async with Client(Endpoint(server.url), backoff_s=0) as client:
            asking = asyncio.create_task(client.chat(QUESTION, lambda delta: asking.cancel(), billed.append))
            await asyncio.wait([asking])
    assert (len(server.requests), billed) == (3, [None, None])
