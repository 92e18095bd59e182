"""Turns the configured judges into models that can be asked."""

import hashlib
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from msgspec import structs

from dshw.base import jsontext
from dshw.base.errors import DshwError
from dshw.judge.grammar import Grammar
from dshw.kobold.api import Api
from dshw.kobold.password import password_at
from dshw.llm.chat import Bill, Chat, ChatMessage, Image, Model, Reply
from dshw.llm.client import Client
from dshw.llm.endpoint import Endpoint
from dshw.llm.reading import require_read_in_full
from dshw.settings import Config, JudgeModel
from dshw.settings.loading import config_path

DEEPSEEK = Endpoint("https://api.deepseek.com", "deepseek-flash", "DEEPSEEK_API_KEY")
_DEEPSEEK_MAX_TOKENS = 65_536  # its thinking counts towards this


@dataclass(frozen=True)
class Judge:
    """A model that can be asked to score, with its settings."""

    name: str
    model: Model
    model_id: str = ""
    provider: str | None = None  # as the price table names it; None for the user's own machine, which is free
    address: str = ""
    may_give_logprobs: bool = True
    temperature: float | None = None
    max_tokens: int | None = None
    extra: dict[str, Any] | None = None
    grammar: Grammar | None = None
    context_tokens: int | None = None

    @property
    def route(self) -> str:
        """A hash that identifies the endpoint and the model without showing a password in the address."""
        return hashlib.sha256(jsontext.dumps([self.provider, self.address, self.model_id, self.extra])).hexdigest()

    def chat(self, prompt: str, images: tuple[Image, ...] = ()) -> Chat:
        return Chat((ChatMessage("user", prompt, images),), self.temperature, self.max_tokens, extra=self.extra or {})

    async def ask(self, chat: Chat, bill: Bill | None = None) -> Reply:
        """Return its reply, or raise if it may not have read all that it was sent."""
        return require_read_in_full(chat, await self.model.chat(chat, bill=bill), self.context_tokens)


def with_one_judge(config: Config, base_url: str | None, model: str | None, key_env: str | None) -> Config:
    """Return the settings with a single judge, chosen by these overrides. With none, return them unchanged.

    A configured judge on the same server supplies the rest. Another server gets none of its settings, nor its key.
    """
    if not (base_url or model or key_env):
        return config
    on_server = [each for each in config.judge.models if each.via == "api" and base_url in (None, each.base_url)]
    with_model = [each for each in on_server if each.model == model]
    chosen = next(iter(with_model + on_server), JudgeModel(base_url=base_url))
    chosen = structs.replace(chosen, model=model or chosen.model, key_env=key_env or chosen.key_env)
    return structs.replace(config, judge=structs.replace(config.judge, models=(chosen,)))


@asynccontextmanager
async def open_judges(config: Config, session: Judge | None = None) -> AsyncIterator[list[Judge]]:
    """Open the configured judges. `session` is the model of the harness session that is asking, if any."""
    usable = [chosen for chosen in config.judge.models if session or chosen.via != "session"]
    if not usable:
        raise _no_judge(config)
    async with AsyncExitStack() as stack:
        judges = []
        for chosen in usable:
            if chosen.via == "session" and session:
                effort = "off" if chosen.effort == "none" else chosen.effort
                judge = replace(session, extra={"reasoningEffort": effort} if effort else None)
            elif chosen.via == "local":
                judge = await _local(chosen, config, stack)
            else:
                judge = await _over_http(chosen, config, stack)
            max_tokens, extra = chosen.max_tokens or judge.max_tokens, (judge.extra or {}) | chosen.extra
            judge = replace(judge, temperature=chosen.temperature, max_tokens=max_tokens, extra=extra)
            judges.append(replace(judge, context_tokens=chosen.context_tokens))
        yield _distinct(judges)


async def _over_http(chosen: JudgeModel, config: Config, stack: AsyncExitStack) -> Judge:
    endpoint = Endpoint(chosen.base_url or DEEPSEEK.base_url, chosen.model or "", chosen.key_env)
    deepseek = endpoint.origin == DEEPSEEK.origin
    if deepseek:  # only this host is ever sent DeepSeek's key unasked
        endpoint = Endpoint(endpoint.base_url, chosen.model or DEEPSEEK.model, chosen.key_env or DEEPSEEK.key_env)
        if not endpoint.key:
            raise DshwError("AUTH", "The judge needs DeepSeek's key in ${name}.", name=str(endpoint.key_env))
    known_key = partial(password_at, endpoint)
    client = Client(endpoint, timeout_s=config.judge.timeout_s, retries=config.judge.retries, known_key=known_key)
    return Judge(
        endpoint.model or endpoint.url.netloc.decode(),
        await stack.enter_async_context(client),
        endpoint.model,
        "deepseek-official" if deepseek else endpoint.url.host,
        str(endpoint.url),
        max_tokens=_DEEPSEEK_MAX_TOKENS if deepseek else None,
        extra=_effort_fields(chosen.effort, deepseek),
        grammar=Grammar(Api(client), nearby=endpoint.on_this_machine),
    )


async def _local(chosen: JudgeModel, config: Config, stack: AsyncExitStack) -> Judge:
    """Return the local model as a judge. Its server starts only at the first call."""
    from dshw.kobold.model import LocalModel  # noqa: PLC0415 - psutil is slow to load
    from dshw.kobold.server import Server  # noqa: PLC0415 - psutil is slow to load

    server = await stack.enter_async_context(Server(config))
    try:  # its model can be swapped, and a reply of the old one must not be reused
        loaded = (await server.api.identify()).model
    except DshwError:
        loaded = None
    address = jsontext.dumps(config.kobold).decode()
    extra, grammar = _effort_fields(chosen.effort, False), Grammar(server.api, server.ready)
    return Judge(loaded or "local", LocalModel(server), loaded or "", None, address, extra=extra, grammar=grammar)


def _effort_fields(effort: str | None, deepseek: bool) -> dict[str, Any]:
    if effort is None:
        return {}
    if effort == "none":
        return {"thinking": {"type": "disabled"}} if deepseek else {"reasoning_effort": "none"}
    return {"reasoning_effort": effort} | ({"thinking": {"type": "enabled"}} if deepseek else {})


def _distinct(judges: Sequence[Judge]) -> list[Judge]:
    """Refuse a judge that is listed twice, and number different judges that share a name."""
    names, routes = [judge.name for judge in judges], [judge.route for judge in judges]
    for at, judge in enumerate(judges):
        if judge.route in routes[:at]:
            said = "{path}: judge.models: {name} is listed twice."
            raise DshwError("bad_config", said, path=str(config_path()), name=judge.name)
    return [
        judge if names.count(judge.name) == 1 else replace(judge, name=f"{judge.name} #{number}")
        for number, judge in enumerate(judges, 1)
    ]


def _no_judge(config: Config) -> DshwError:
    said = (
        "The only judge is the session's own model, which only the agent can ask. Add another in {path}."
        if config.judge.models
        else "No judge is set up. Name one under judge.models in {path}, or pass --model or --base-url."
    )
    return DshwError("no_judge", said, path=str(config_path()))
