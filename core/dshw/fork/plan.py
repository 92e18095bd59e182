"""A fork that is yet to be written: where it leaves the original, and what is changed."""

from msgspec import Struct

from dshw.base import clock
from dshw.base.errors import DshwError, UsageError
from dshw.fork.point import Point
from dshw.fork.site import AskedCall, Site
from dshw.pricing.table import PriceTable
from dshw.pricing.usage import Request, Spend, Usage
from dshw.sessions.dsh.tools import parse_arguments


class Edits(Struct, frozen=True, kw_only=True):
    """What the user has changed. `arguments` and `results` are by the id of a call."""

    prompt: str | None = None
    provider: str | None = None
    model: str | None = None
    system: str | None = None
    arguments: dict[str, str] = {}
    results: dict[str, str] = {}

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name in self.__struct_fields__ if getattr(self, name) not in (None, {}))


class Plan(Struct, frozen=True):
    """Making one raises if the edits cannot be carried out at the site."""

    site: Site
    edits: Edits = Edits()

    def __post_init__(self) -> None:
        edits = self.edits
        if edits.prompt is not None and not edits.prompt.strip():
            raise UsageError("bad_edit", "The prompt cannot be empty.")
        if edits.system is not None and not edits.system.strip():
            raise UsageError("bad_edit", "The system prompt cannot be empty.")
        for name in (edits.model, edits.provider):
            if name is not None and (len(name.split()) != 1 or not name.isprintable()):
                raise UsageError("bad_edit", "{name!r} cannot name a model or a provider.", name=name[:80])
        if any(parse_arguments(text) is None for text in edits.arguments.values()):
            raise UsageError("bad_edit", "A call's arguments must be a JSON object.")
        if edits.arguments and edits.results:
            said = "Change either arguments or results. New arguments are run, and give results of their own."
            raise UsageError("bad_edit", said)
        if edits.results and edits.prompt is not None and self.site.prompt:
            raise UsageError("bad_edit", "Change either the prompt or a result. A new result keeps the old prompt.")
        if edits.results and not self.site.step_ended:
            said = "Step {step} has not ended, so its results cannot be changed."
            raise DshwError("bad_edit", said, step=str(Point(self.site.point.turn, self.site.step)))

    @property
    def point(self) -> Point:
        """The fork keeps what came before this. A changed result has to be kept, and so has its step."""
        return Point(self.site.point.turn, self.site.step + 1) if self.edits.results else self.site.point

    @property
    def step(self) -> int:
        return self.point.step or 1

    @property
    def provider(self) -> str:
        return self.edits.provider or self.site.provider

    @property
    def model(self) -> str:
        return self.edits.model or self.site.model

    @property
    def changes_model(self) -> bool:
        return (self.provider, self.model) != (self.site.provider, self.site.model)

    @property
    def model_options(self) -> dict[str, object]:
        """The model with its settings. Those of one model need not suit another."""
        kept = {name: value for name, value in self.site.config.items() if name in ("reasoningEffort", "maxTokens")}
        return {"provider": self.provider, "model": self.model} | ({} if self.changes_model else kept)

    @property
    def first_asked(self) -> int:
        """The original's step at which the model is first asked. A reply with changed arguments is served as it is."""
        return self.step + bool(self.edits.arguments)

    def estimate(self, prices: PriceTable, times: int = 1) -> Spend:
        """Price the rest of the turn as the original went, at today's prices and with a cold cache at first."""
        usages = [request.usage for step, request in self.site.requests if step >= self.first_asked]
        if not any(usages):  # it is going to send the context at least once
            known = [request.usage for _, request in self.site.requests if request.usage]
            tokens = known[-1].total if known else self.site.session.context_tokens
            usages = [Usage(tokens) if tokens else None]
        if first := usages[0]:
            usages[0] = Usage(first.prompt, output=first.output)
        now_ms = clock.now_ms()
        once = sum((prices.spend(Request(self.provider, self.model, now_ms, usage)) for usage in usages), Spend())
        return sum([once] * times, Spend())


def call_numbered(site: Site, number: int | None) -> AskedCall:
    """Return the step's call with that number, from 1. With no number it must have only one."""
    step, count = str(Point(site.point.turn, site.step)), len(site.calls)
    if not count:
        raise DshwError("no_call", "Step {step} made no tool call.", step=step)
    if (number is None and count > 1) or (number or 1) > count:
        calls = ", ".join(f"{each} {call.tool}" for each, call in enumerate(site.calls, 1))
        raise DshwError("no_call", "Choose a call of step {step} with --call: {calls}.", step=step, calls=calls)
    return site.calls[(number or 1) - 1]
