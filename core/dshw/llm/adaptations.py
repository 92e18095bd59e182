"""Changes to a request that a server has refused. They are read from its words, since no field says what it allows."""

import re
from typing import Any, Literal

from msgspec import Struct

from dshw.base import jsontext
from dshw.base.errors import Problem, problem

Body = dict[str, Any]

_LIMITS = ("max_tokens", "max_completion_tokens")
_SAMPLING = ("temperature", "top_p", "top_k")
_THINKING = ("reasoning_effort", "enable_thinking", "thinking", "chat_template_kwargs")
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_MOST_REFUSALS = 10  # of one request
_LEAST_GUESS = 1024  # for a token limit that is too large, if the server does not say by how much

_FIELD = re.compile(r"(?P<limit>max_?\w*tokens)|(?P<logprobs>logprob)|temperature|top_[pk]|penalty|seed", re.ASCII)
_THOUSANDS = re.compile(r"(?<![\d\[])[1-9]\d{0,2}(?:,\d{3})+(?!\d)")  # but [1,384] is a range
_RANGE = re.compile(r"(?:\[|between |range |from |in )(\d+)(?:, ?| and | to |-|\.\.)(\d+)")
_BELOW = re.compile(r"(?:less than|below|<) (\d+)")
_LOOSELY_MOST = re.compile(
    r"(?:exceed|(?:greater|larger|higher|more) than|above|up to|limit|maximum|cap|超过|大于|上限|最大|最多)"
    r".{0,40}?(?<![\w.-])(\d+)(?![\w-])",
    re.ASCII,
)
_ABOUT_THE_PROMPT = re.compile(r"context|prompt|input tokens|inputs|上下文|输入")
_UNKNOWN_FIELD = re.compile(
    r"unsupported|not (?:supported|permitted|allowed)|unrecognized|unknown|deprecated|instead|不支持"
)
_MOST = re.compile(r"(?:at most|less than or equal to|<=|\d >|max(?:imum)?(?: allowed| value)?(?: of| is)?)\W+(\d+)")
_LEAST = re.compile(r"(?:at least|greater than or equal to|>=)\W+(\d+)")
_WINDOW = re.compile(r"(?:context length (?:is|of)|max_model_len\D*) ?(\d+)")
_PROMPT = re.compile(r"has (\d+) input tokens|(\d+) in the messages")
_ABOUT_THE_ANSWER = re.compile(r"max_?\w*tokens|in the (?:completion|output)|output tokens")
_ONLY_STREAMS = re.compile(r"non-?stream|only supports? stream|stream\W+must be (?:set to )?true")


class Replaced(Struct, frozen=True, tag=True):
    """One value of a field is refused. With no other to send `instead`, the field is left out."""

    field: str
    refused: Any
    instead: Any = None

    def apply(self, body: Body) -> Body:
        return body | {self.field: self.instead} if body.get(self.field) == self.refused else body

    def describe(self) -> Problem:
        facts = {"field": self.field, "refused": _shown(self.refused)}
        if self.instead is None:
            return problem("left_out", "{field} is left out: the server refuses {refused}.", **facts)
        wording = "{field} is {instead}: the server refuses {refused}."
        return problem("replaced", wording, instead=_shown(self.instead), **facts)


class Renamed(Struct, frozen=True, tag=True):
    field: str
    to: str

    def apply(self, body: Body) -> Body:
        return {self.to: body[self.field]} | body | {self.field: None} if self.field in body else body

    def describe(self) -> Problem:
        return problem("renamed", "{field} is sent as {to}.", field=self.field, to=self.to)


class Bounded(Struct, frozen=True, tag=True):
    field: str
    bound: int
    upper: bool = True

    def apply(self, body: Body) -> Body:
        if not isinstance(sent := body.get(self.field), int):
            return body
        return body | {self.field: (min if self.upper else max)(sent, self.bound)}

    def describe(self) -> Problem:
        if self.upper:
            return problem("lowered", "{field} is lowered to {bound}.", field=self.field, bound=self.bound)
        return problem("raised", "{field} is raised to {bound}.", field=self.field, bound=self.bound)


class Fitted(Struct, frozen=True, tag=True):
    """The token limit must fit in what the prompt leaves of the window. Without one, the answer may take all that."""

    field: str
    window: int

    def apply(self, body: Body) -> Body:
        sent = body.get(self.field)
        return body | {self.field: None} if isinstance(sent, int) and sent >= self.window else body

    def describe(self) -> Problem:
        wording = "{field} is what the prompt leaves of the context of {window:,} tokens."
        return problem("fitted", wording, field=self.field, window=self.window)


class ForcedStreaming(Struct, frozen=True, tag=True):
    always: bool  # or never

    def apply(self, body: Body) -> Body:
        if not self.always:
            return body | {"stream": None, "stream_options": None}
        return body if body.get("stream") else body | {"stream": True, "stream_options": {"include_usage": True}}

    def describe(self) -> Problem:
        if self.always:
            return problem("streamed", "The reply is streamed: the server gives no other.")
        return problem("unstreamed", "The reply is not streamed: the server refuses that.")


class Unthinking(Struct, frozen=True, tag=True):
    """The model thinks by default, but only in a stream."""

    def apply(self, body: Body) -> Body:
        return body if body.get("stream") else {"enable_thinking": False} | body

    def describe(self) -> Problem:
        return problem("thinking_off", "enable_thinking is false: the model thinks only in a streamed reply.")


Adaptation = Replaced | Renamed | Bounded | Fitted | ForcedStreaming | Unthinking


class AdaptedRequest:
    """A request's body, and the adaptations that have changed it."""

    def __init__(self, body: Body, known: list[Adaptation]) -> None:
        self.body = body
        self.applied: list[Adaptation] = []
        self.learned: list[Adaptation] = []  # those that hold for other requests too
        for adaptation in known:
            self._change(adaptation, adaptation.apply(self.body))
        self._refused: list[Body] = []

    def adapt(self, said: str) -> bool:
        """Change the body as a refusal asks. Return False if there is nothing new to try."""
        said = _THOUSANDS.sub(lambda number: number[0].replace(",", ""), said.lower())
        self._refused.append(self.body)
        if len(self._refused) > _MOST_REFUSALS or not (adaptation := _asked_for(said, self.body)):
            return False
        body = adaptation.apply(self.body)
        if body != self.body:
            self.learned.append(adaptation)
        elif isinstance(adaptation, Fitted):  # the limit would fit beside a shorter prompt
            body = body | {adaptation.field: _room(said, adaptation.window)}
        self._change(adaptation, body)
        return self.body not in self._refused

    def _change(self, adaptation: Adaptation, body: Body) -> None:
        if body != self.body:
            self.body = {name: value for name, value in body.items() if value is not None}
            if isinstance(adaptation, Bounded):  # only a field's last bound is in force
                field = adaptation.field
                self.applied = [old for old in self.applied if not (isinstance(old, Bounded) and old.field == field)]
            self.applied.append(adaptation)


def _asked_for(said: str, body: Body) -> Adaptation | None:
    if "logprob" in said:  # whoever asked for them decides whether to go without
        return _bounded("top_logprobs", _about("logprobs", said), body)
    if not body.get("stream") and _ONLY_STREAMS.search(said):
        return (
            Unthinking()
            if "enable_thinking" in said and "enable_thinking" not in body
            else ForcedStreaming(always=True)
        )
    if (limit := next(filter(body.get, _LIMITS), None)) and _ABOUT_THE_ANSWER.search(said):
        return _for_limit(limit, said, body)
    for field in (*_SAMPLING, "stream_options", *_THINKING):
        if field in body and re.search(rf"\b{field.replace('_', '[_. ]')}\b", said, re.ASCII):
            return Replaced(field, body[field], _nearest_effort(said, body) if field == "reasoning_effort" else None)
    if body.get("stream") and re.search(r"\bstream(ing)?\b", said, re.ASCII):
        return ForcedStreaming(always=False)
    if (switch := next((each for each in _THINKING if each in body), None)) and re.search("thinking|reasoning", said):
        return Replaced(switch, body[switch])
    return None


def _for_limit(field: str, said: str, body: Body) -> Adaptation | None:
    if window := _WINDOW.search(said):
        room = _room(said, int(window[1]))
        return Fitted(field, int(window[1])) if room is None or room > 0 else None
    said, other = _about("limit", said), next(name for name in _LIMITS if name != field)
    if bounded := _bounded(field, said, body):
        return bounded
    if _UNKNOWN_FIELD.search(said) or re.search(rf"use\W+{other}", said):
        return Renamed(field, other)
    if re.search("too (?:large|high|big)|过大|太大", said) and not _ABOUT_THE_PROMPT.search(said):
        return Bounded(field, sent // 2) if isinstance(sent := body[field], int) and sent >= 2 * _LEAST_GUESS else None
    return None


def _about(subject: Literal["limit", "logprobs"], said: str) -> str:
    """Return a refusal without what it says of other fields, whose numbers would be taken for this one's."""
    kept, ours = [], True
    for clause in re.split(r"[;；。]|\. ", said):
        start = 0
        for index, named in enumerate(_FIELD.finditer(clause)):
            if index:
                kept.append(clause[start : named.start()] if ours else "")
                start = named.start()
            ours = named.lastgroup == subject
        kept.append(clause[start:] if ours else "")
    return " ".join(kept)


def _room(said: str, window: int) -> int | None:
    prompt = _PROMPT.search(said)
    return window - int(prompt[1] or prompt[2]) if prompt else None


def _bounded(field: str, said: str, body: Body) -> Bounded | None:
    if not isinstance(sent := body.get(field), int):
        return None
    ranges = _RANGE.findall(said)
    stated = [*map(int, [*(high for _, high in ranges), *_MOST.findall(said)])]
    stated += [int(bound) - 1 for bound in _BELOW.findall(said)]
    hinted = [] if _ABOUT_THE_PROMPT.search(said) else [*map(int, _LOOSELY_MOST.findall(said))]
    for bounds in (stated, hinted):
        if most := max((bound for bound in bounds if 0 < bound < sent), default=None):
            return Bounded(field, most)
    for least in map(int, [*(low for low, _ in ranges), *_LEAST.findall(said)]):
        if least > sent:
            return Bounded(field, least, upper=False)
    return None


def _nearest_effort(said: str, body: Body) -> str | None:
    """Of the efforts that the refusal lists, return the one closest to that which was sent."""
    if (sent := body["reasoning_effort"]) not in _EFFORTS:
        return None
    listed = [effort for effort in _EFFORTS if effort != sent and re.search(rf"\b{effort}\b", said)]
    return min(listed, key=lambda effort: abs(_EFFORTS.index(effort) - _EFFORTS.index(sent)), default=None)


def _shown(value: object) -> str:
    return jsontext.dumps(value).decode()
