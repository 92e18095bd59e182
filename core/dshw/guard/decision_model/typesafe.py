"""TypeSafe's System One API, which answers a whole batch in one request."""

import asyncio
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from dshw.guard.decision_model.questions import Answers, Question, WeighedAnswer, weighed
from dshw.llm.chat import Bill
from dshw.llm.client import Client
from dshw.llm.endpoint import Endpoint
from dshw.llm.errors import ModelError, metered
from dshw.pricing.usage import Usage
from dshw.settings import Price

TYPESAFE = Endpoint("https://api.typesafe.ai", "jev-latest", "TYPESAFE_API_KEY")
JEV_PRICE = Price(model=TYPESAFE.model, input=0.042, output=0)
RETRY_S = 0.15
_NO_DEADLINE_S = 600  # the caller has its own

_Probability = Annotated[float, Meta(ge=0, le=1)]


class _RawAnswer(Struct):
    noul: _Probability | None = None
    probabilities: dict[str, _Probability] = {}


class _Counts(Struct):
    input_tokens: int
    output_tokens: int = 0


class _Reply(Struct):
    answers: dict[str, Any]
    usage: _Counts | None = None


class TypeSafe:
    def __init__(self, client: Client, extra: dict[str, Any]) -> None:
        self._client, self._extra = client, extra

    async def answer(self, state: str, questions: Mapping[str, Question], bill: Bill) -> Answers:
        asked = {name: _wire(question) for name, question in questions.items()}
        body = {"model": self._client.endpoint.model, "state": state, "questions": asked} | self._extra
        body = {name: value for name, value in body.items() if value is not None}
        try:
            reply = await self._post(body, bill)
        except ModelError as error:
            if not error.retryable:
                raise
            await asyncio.sleep(RETRY_S)
            reply = await self._post(body, bill)
        return {name: _read(question, reply.answers.get(name)) for name, question in questions.items()}

    async def _post(self, body: object, bill: Bill) -> _Reply:
        with metered(bill) as meter:
            answer = await self._client.fetch("/v1/systemone", body, timeout_s=_NO_DEADLINE_S)
            try:
                reply = msgspec.convert(answer, _Reply)
            except msgspec.ValidationError as error:
                said = "{url} does not answer like the TypeSafe API: {why}"
                raise ModelError("bad_response", said, url=self._client.endpoint.origin, why=str(error)) from error
            if reply.usage:
                meter.usage = Usage(reply.usage.input_tokens, output=reply.usage.output_tokens)
            return reply


def _wire(question: Question) -> dict[str, object]:
    asked: dict[str, object] = {"type": question.kind, "instructions": question.text}
    if question.kind == "choice":
        asked["criteria"] = {name: meaning or None for name, meaning in question.options}
    elif question.kind == "score":
        asked["criteria"] = [meaning for _, meaning in question.options]
    return asked


def _read(question: Question, written: object) -> WeighedAnswer | None:
    try:
        said = msgspec.convert(written, _RawAnswer)
    except msgspec.ValidationError:
        return None
    if question.kind == "noul":
        return None if said.noul is None else WeighedAnswer(question, (said.noul, 1 - said.noul))
    return weighed(question, [said.probabilities.get(name, 0) for name, _ in question.options])
