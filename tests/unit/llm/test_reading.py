"""A server that does not say what it is, and that may cut a prompt or drop an image in silence."""

import pytest

from dshw.llm.chat import Chat, ChatMessage, Image
from dshw.llm.client import Client
from dshw.llm.endpoint import Endpoint
from dshw.llm.errors import ModelError
from tests.support.judging import judge_server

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
        (counting(700), "word " * 3000, (), "CONTEXT_WINDOW_EXCEEDED", 2),
        (counting(700), "字" * 9000, (), "CONTEXT_WINDOW_EXCEEDED", 2),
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
