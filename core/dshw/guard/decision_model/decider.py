"""Puts a batch of questions to the configured model: redacted, within a deadline, and with its cost counted."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Mapping
from functools import cached_property, partial

from msgspec import Struct
from msgspec.structs import replace

from dshw.base import clock, jsontext
from dshw.base.crash import problem_from
from dshw.base.errors import DshwError, Problem, problem
from dshw.base.text import encodable
from dshw.guard.decision_model.logprobs import Logprobs
from dshw.guard.decision_model.questions import Answers, Backend, Question
from dshw.guard.decision_model.typesafe import JEV_PRICE, RETRY_S, TYPESAFE, TypeSafe
from dshw.judge.judges import DEEPSEEK
from dshw.kobold.password import password_at
from dshw.llm.chat import Bill
from dshw.llm.client import Client
from dshw.llm.endpoint import Endpoint
from dshw.pricing.table import PriceTable
from dshw.pricing.usage import Request, Spend, Usage
from dshw.redaction import Redactor
from dshw.secrets.context import for_session
from dshw.settings import Config

_CACHED_S, _MOST_CACHED = 30, 200


class Batch(Struct, frozen=True):
    """The answers to some questions, and their cost. After a `fault`, every answer is None."""

    answers: Answers
    spend: Spend = Spend()
    cached: bool = False
    fault: Problem | None = None


class _Route(Struct, frozen=True):
    backend: Backend
    model: str = ""
    provider: str | None = None  # as the price table names it; None for the user's own machine, which is free


class Decider:
    """Asks the decision model. It keeps its connection open, since connecting can be slower than an answer."""

    def __init__(self, config: Config) -> None:
        self.config, self._redactor = config, Redactor.from_config(config)
        self._prices = PriceTable((*config.prices, JEV_PRICE), config.yuan_per_dollar)
        self._recent: OrderedDict[object, tuple[float, Answers]] = OrderedDict()

    @property
    def redactor(self) -> Redactor:
        return for_session(self._redactor)

    async def ask(self, state: object, questions: Mapping[str, Question], timeout_s: float) -> Batch:
        """Ask the questions about `state`, which is text or a JSON value. A failure is returned, never raised."""
        spend = Spend()

        def bill(usage: Usage | None) -> None:
            nonlocal spend
            spend += self._price(usage)

        try:
            async with asyncio.timeout(timeout_s):
                batch = await self._ask(state, questions, bill)
            return replace(batch, spend=spend)
        except TimeoutError:
            fault = problem("TIMEOUT", "The decision model did not answer within {seconds:g} s.", seconds=timeout_s)
        except Exception as error:
            fault = problem_from(error)
        return Batch(dict.fromkeys(questions), spend, fault=fault)

    async def _ask(self, state: object, questions: Mapping[str, Question], bill: Bill) -> Batch:
        masked = self.redactor.value(state)
        shared = encodable(masked if isinstance(masked, str) else jsontext.dumps(masked).decode())
        asked = {name: self._masked(question) for name, question in questions.items()}
        key = (shared, *asked.items())
        if (known := self._recent.get(key)) and time.monotonic() < known[0]:
            return Batch(known[1], cached=True)
        answers = await self._route.backend.answer(shared, asked, bill)
        if all(answers.values()):
            self._recent[key] = time.monotonic() + _CACHED_S, answers
            if len(self._recent) > _MOST_CACHED:
                self._recent.popitem(last=False)
        return Batch(answers)

    def _masked(self, question: Question) -> Question:
        def mask(text: str) -> str:
            return encodable(self.redactor.text(text))

        options = tuple((mask(name), mask(meaning)) for name, meaning in question.options)
        return replace(question, text=mask(question.text), options=options)

    def _price(self, usage: Usage | None) -> Spend:
        if self._route.provider is None:
            return Spend(usage or Usage(), requests=1)
        return self._prices.spend(Request(self._route.provider, self._route.model, clock.now_ms(), usage))

    @cached_property
    def _route(self) -> _Route:
        chosen = self.config.guard.model
        if chosen is None:
            raise DshwError("no_decision_model", "No decision model is set up. Set guard.model.")
        if chosen.via == "local":
            from dshw.kobold.model import LocalModel  # noqa: PLC0415 - psutil is slow to load
            from dshw.kobold.server import Server  # noqa: PLC0415 - psutil is slow to load

            extra = {"reasoning_effort": "none"} | chosen.extra
            return _Route(Logprobs(LocalModel(Server(self.config)), extra, chosen.context_tokens, at_once=1))
        usual = TYPESAFE if chosen.via == "typesafe" else DEEPSEEK
        own = Endpoint(chosen.base_url or usual.base_url).origin != usual.origin
        model = chosen.model or ("" if own and chosen.via == "api" else usual.model)
        # A service's key goes to no other host unasked.
        endpoint = Endpoint(
            chosen.base_url or usual.base_url, model, chosen.key_env or (None if own else usual.key_env)
        )
        if not (own or endpoint.key):
            raise DshwError("AUTH", "The decision model needs its key in ${name}.", name=str(endpoint.key_env))
        client = Client(endpoint, retries=1, backoff_s=RETRY_S, known_key=partial(password_at, endpoint))
        if chosen.via == "typesafe":
            return _Route(TypeSafe(client, chosen.extra), model, endpoint.url.host)
        if own:
            return _Route(Logprobs(client, chosen.extra, chosen.context_tokens), model, endpoint.url.host)
        # Thinking makes the letter all but certain.
        return _Route(Logprobs(client, {"thinking": {"type": "disabled"}} | chosen.extra), model, "deepseek-official")


_shared: list[Decider] = []


def decider_for(config: Config) -> Decider:
    """Return the decider that hooks and tools share. It is rebuilt when the settings change."""
    if not _shared or _shared[0].config is not config:
        _shared[:] = [Decider(config)]
    return _shared[0]
