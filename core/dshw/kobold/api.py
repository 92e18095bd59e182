"""Asks a server about itself. KoboldCpp, llama-server and Ollama have their own endpoints. Others say little."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from dshw.llm import ollama
from dshw.llm.chat import ChatMessage, ServerKind
from dshw.llm.client import Client
from dshw.llm.errors import ModelError
from dshw.llm.reading import Props
from dshw.llm.wire import message_body

_Shape = TypeVar("_Shape")
_POLL_TIMEOUT_S = 3
_SIZE_IN_A_NAME = re.compile(r"(?<![a-z\d.])(?:(\d+)x)?(\d+(?:[._]\d+)?)([bm])(?![a-z\d])")  # 135m, 1.5b or 8x7b


class Info(Struct, frozen=True):
    """A server's kind, model and abilities. A field is None if the server does not say."""

    kind: ServerKind
    model: str | None  # None if no model is loaded
    context: int | None = None
    vision: bool | None = None
    admin: bool = False
    jinja: bool = False
    empty: bool = False  # it has no model of any kind, as after KoboldCpp has unloaded them


class ServerActivity(Struct, frozen=True):
    """What a server is doing at the moment."""

    busy: bool = False
    queue: int | None = None
    marker: object = None  # changes when work advances
    marker_age_s: float = 0
    tokens_per_s: float | None = None  # of the last finished job


class Perf(Struct):
    """KoboldCpp's counters. `last_*` describe the last finished job, but `stop_reason` is reset as one starts."""

    idle: int = 1
    queue: int = 0
    total_gens: int = 0
    idletime: float = 0  # since the last job started, not ended
    uptime: float = 0
    stop_reason: int = -1
    last_eval: float = 0
    last_token_count: int | None = None
    last_input_count: int | None = None


class _Version(Struct):
    result: Literal["KoboldCpp"]
    llm: bool = True
    vision: bool = False
    jinja: bool = False
    admin: int | bool = 0
    txt2img: bool = False
    transcribe: bool = False
    tts: bool = False
    embeddings: bool = False
    music: bool = False


class _Value(Struct):
    value: int


class _Named(Struct):
    result: str


class _Meta(Struct):
    n_params: int | None = None


class _Listed(Struct):
    id: str
    meta: _Meta | None = None


class _Models(Struct):
    data: list[_Listed] | None  # None from an Ollama that has no model


class _Slot(Struct):
    is_processing: bool = False
    id_task: int = 0
    next_token: Any = None


def is_loading(error: ModelError) -> bool:
    """Whether the error means that the model is still loading.

    llama-server answers 503 while it loads, and KoboldCpp's router 502. Any other 502 is a gateway's.
    """
    return error.status == 503 or (error.status == 502 and "KoboldCpp" in str(error))


class _StartTime(Struct, frozen=True):
    """When a server started. It reports its uptime at some moment during a request, so this is a range."""

    earliest: float
    latest: float


class _KnownServer(Struct, frozen=True):
    """What a KoboldCpp said of itself. Without `admin`, that cannot change while it runs."""

    info: Info
    asked_at: float
    start: _StartTime

    def matches(self, start: _StartTime) -> bool:
        """Whether the server that started then is this one. Its successor may have started only a moment later."""
        was_running = start.latest < self.asked_at
        return was_running and start.earliest <= self.start.latest and self.start.earliest <= start.latest


_known: dict[tuple[str, str | None], _KnownServer] = {}  # by address and password


class Api:
    """The status and admin endpoints of one server."""

    def __init__(self, client: Client) -> None:
        self._client = client

    async def identify(self) -> Info:
        """Find out what kind of server this is, and its model.

        It takes one request for a KoboldCpp that this process has met before, and up to five otherwise.
        """
        place = self._client.endpoint.base_url, self._client.key
        if known := _known.pop(place, None):
            start = await self._start_time()
            if start and known.matches(start):
                return _known.setdefault(place, known).info
        asked_at = time.monotonic()
        if version := await self._ask("/api/extra/version", _Version):
            start, info = await self._start_time(), await self._koboldcpp(version)
            if start and not info.admin:
                _known[place] = _KnownServer(info, asked_at, start)
            return info
        if props := await self._ask("/props", Props):
            context, vision = props.default_generation_settings.n_ctx, props.modalities.get("vision")
            return Info("llama-server", props.model_alias or props.model_path, context or None, vision)
        if models := await self._ask("/v1/models", _Models):
            model = self._client.endpoint.model or next((listed.id for listed in models.data or ()), None)
            return await self._ollama(model) or Info("other", model)
        raise ModelError(
            "port_in_use",
            "Something answers at {url}, but it is not a model server. Check kobold.base_url.",
            url=self._client.endpoint.origin,
        )

    async def _ollama(self, model: str | None) -> Info | None:
        if (contexts := await ollama.contexts(self._client)) is None:
            return None
        if model is None:
            return Info("ollama", None)
        vision = (await ollama.card(self._client, model)).vision
        return Info("ollama", model, contexts.get(ollama.full_name(model)), vision)

    async def parameters(self, info: Info) -> float | None:
        """Return the size of the model, if the server or the model's name tells it."""
        if info.kind == "ollama":
            return (await ollama.card(self._client, str(info.model))).parameters
        models = await self._ask("/v1/models", _Models) if info.kind == "llama-server" else None
        if models and models.data and len(models.data) == 1 and (meta := models.data[0].meta) and meta.n_params:
            return meta.n_params
        sizes = [
            int(experts or 1) * float(number.replace("_", ".")) * (1e9 if unit == "b" else 1e6)
            for experts, number, unit in _SIZE_IN_A_NAME.findall(str(info.model).lower())
        ]
        return max(sizes, default=None)

    async def check_loaded(self, kind: ServerKind) -> None:
        """Raise until a server that dshw launched has loaded its model."""
        await (self.perf() if kind == "koboldcpp" else self._client.fetch("/health", timeout_s=_POLL_TIMEOUT_S))

    async def _start_time(self) -> _StartTime | None:
        sent_at = time.monotonic()
        perf = await self._ask("/api/extra/perf", Perf)
        return _StartTime(sent_at - perf.uptime, time.monotonic() - perf.uptime) if perf and perf.uptime else None

    async def _koboldcpp(self, version: _Version) -> Info:
        name = (await self._need("/api/v1/model", _Named)).result
        if name == "koboldcpp/protected-model":  # its only way of saying that the password is wrong
            endpoint = self._client.endpoint
            if not (self._client.key or "").isascii():
                wording = "{url} cannot read a password that is not ASCII. Give it another, and put that in ${name}."
            elif self._client.key:
                wording = "{url} refused the password. Put the right one in ${name}."
            else:
                wording = "{url} wants its password in ${name}."
            raise ModelError("AUTH", wording, url=endpoint.origin, name=str(endpoint.key_env))
        context = (await self._need("/api/extra/true_max_context_length", _Value)).value
        model = name if version.llm and name != "inactive" else None
        empty = not any((model, version.txt2img, version.transcribe, version.tts, version.embeddings, version.music))
        return Info("koboldcpp", model, context, version.vision, bool(version.admin), version.jinja, empty)

    async def activity(self, kind: ServerKind) -> ServerActivity:
        if kind == "koboldcpp":
            perf = await self.perf()
            speed = 1000 / perf.last_eval if perf.last_eval > 0 else None
            return ServerActivity(not perf.idle or perf.queue > 0, perf.queue, perf.total_gens, perf.idletime, speed)
        if kind == "llama-server" and (slots := await self._ask("/slots", list[_Slot], timeout_s=_POLL_TIMEOUT_S)):
            marker = [(slot.id_task, slot.next_token) for slot in slots]
            return ServerActivity(any(slot.is_processing for slot in slots), marker=marker)
        return ServerActivity()

    # The rest is KoboldCpp's alone.

    async def perf(self) -> Perf:
        return await self._need("/api/extra/perf", Perf, timeout_s=_POLL_TIMEOUT_S)

    async def count_tokens(self, messages: Sequence[ChatMessage]) -> int:
        """Count the tokens in the messages' text, without their images."""
        bare = [message_body(ChatMessage(message.role, message.text)) for message in messages]
        counted = await self._need("/api/extra/tokencount", _Value, {"messages": bare}, timeout_s=60)
        if counted.value <= 1:  # older releases ignore `messages`
            prompt = "\n".join(message["content"] for message in bare)
            counted = await self._need("/api/extra/tokencount", _Value, {"prompt": prompt}, timeout_s=60)
        return counted.value

    async def abort(self, genkey: str) -> None:
        """Stop the job with this key. Without a key, KoboldCpp would stop another client's job."""
        with suppress(ModelError):
            await self._client.fetch("/api/extra/abort", {"genkey": genkey}, timeout_s=_POLL_TIMEOUT_S)

    async def swap_choices(self, password: str | None) -> list[str]:
        return await self._need("/api/admin/list_options", list[str], key=password)

    async def request_swap(self, choice: str, password: str | None) -> bool:
        answer = await self._need("/api/admin/reload_config", dict[str, Any], {"filename": choice}, key=password)
        return answer.get("success") is True

    async def _ask(self, path: str, shape: type[_Shape], body: object = None, **options: Any) -> _Shape | None:
        """Fetch and convert an endpoint's answer. Return None if this server has no such endpoint."""
        try:
            return msgspec.convert(await self._client.fetch(path, body, **options), shape)
        except msgspec.ValidationError:
            return None
        except ModelError as error:
            if (
                error.code in ("bad_response", "INVALID_REQUEST")
                or error.code.startswith("HTTP_")
                or error.status == 501
            ):
                return None
            raise

    async def _need(self, path: str, shape: type[_Shape], body: object = None, **options: Any) -> _Shape:
        if (answer := await self._ask(path, shape, body, **options)) is None:
            raise ModelError("bad_response", "KoboldCpp gave no usable answer at {path}. Update it.", path=path)
        return answer
