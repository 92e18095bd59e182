"""The guard. `docs/guard.md` and `docs/guard-model.md` describe each key."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from dshw.settings.section import Count, Section, SettingError, Variable

Probability = Annotated[float, Meta(ge=0, le=1)]
Deadline = Annotated[float, Meta(gt=0, le=600)]  # seconds for which the agent may be kept waiting
Ruling = Literal["allow", "ask", "deny"]
OnError = Literal["cautious", "allow", "ask", "deny"]  # `cautious` asks about a call that a rule might cover


class DecisionModel(Section, frozen=True, kw_only=True):
    """With no `base_url`, `typesafe` is TypeSafe's own service and `api` is DeepSeek."""

    via: Literal["typesafe", "api", "local"]
    model: str | None = None
    base_url: str | None = None
    key_env: Variable | None = None
    extra: dict[str, Any] = {}  # further fields of each request's body

    def __post_init__(self) -> None:
        if self.via == "local" and (self.base_url or self.key_env or self.model):
            raise SettingError("bad_config", "a model via local takes no model, base_url or key_env")


class PlainRule(Section, frozen=True):
    """A rule in the user's own words: a question about a call, to which yes is the bad answer."""

    id: Annotated[str, Meta(pattern=r"^\S{1,64}$", examples=["no-deploys"])]
    question: Annotated[str, Meta(min_length=1, max_length=2_000)]
    threshold: Probability = 0.7
    action: Literal["ask", "deny", "warn"] = "ask"


class Safety(Section, frozen=True):
    enabled: bool = False
    tools: tuple[str, ...] = ("bash", "pwsh", "terminal_send", "run_code", "write", "edit", "str_replace_editor")
    rules: Annotated[tuple[PlainRule, ...], Meta(max_length=32)] = ()
    ask_at: Probability = 0.5
    deny_at: Probability = 0.85
    on_uncertain: Ruling = "ask"
    on_error: Ruling = "allow"
    timeout_s: Deadline = 3.5

    def __post_init__(self) -> None:
        ids = [rule.id for rule in self.rules]
        if twice := next((id for id in ids if ids.count(id) > 1), None):
            raise SettingError("bad_config", "two rules have the id {id!r}", id=twice)


class Loops(Section, frozen=True):
    enabled: bool = False
    ask_model: bool = False
    exclude: tuple[str, ...] = ()
    progress_below: Probability = 0.3
    stuck_at: Probability = 0.6
    cooldown: Count = 3
    timeout_s: Deadline = 2


class Pruner(Section, frozen=True):
    enabled: bool = False
    keep: tuple[str, ...] = ()  # beside the core tools
    min_extra: Count = 3
    max_extra: Count = 6
    timeout_s: Deadline = 6

    def __post_init__(self) -> None:
        if self.min_extra > self.max_extra:
            said = "min_extra is {least}, which is more than max_extra. Set both"
            raise SettingError("bad_config", said, least=self.min_extra)


class Router(Section, frozen=True):
    enabled: bool = False
    ask_model: bool = False
    min_skills: Count = 8
    timeout_s: Deadline = 4


class Shaper(Section, frozen=True):
    enabled: bool = False
    tools: tuple[str, ...] = ("bash", "pwsh", "job_output")
    min_chars: Count = 8_000
    per_turn: Count = 2
    timeout_s: Deadline = 4


class Guard(Section, frozen=True):
    enabled: bool = True
    on_error: OnError = "cautious"  # for a call that the worker cannot check
    unanswered: Literal["deny", "allow"] = "deny"  # for an ask that nobody can answer
    model: DecisionModel | None = None
    safety: Safety = Safety()
    loops: Loops = Loops()
    pruner: Pruner = Pruner()
    router: Router = Router()
    shaper: Shaper = Shaper()
    jev_tools: bool = False

    def __post_init__(self) -> None:
        needs = {
            "safety": self.safety.enabled,
            "loops.ask_model": self.loops.ask_model,
            "pruner": self.pruner.enabled,
            "router.ask_model": self.router.ask_model,
            "shaper": self.shaper.enabled,
            "jev_tools": self.jev_tools,
        }
        if self.model is None and any(needs.values()):
            keys = " and ".join(key for key in needs if needs[key])
            raise SettingError("bad_config", "set guard.model, which {keys} cannot do without", keys=keys)

    @property
    def features(self) -> list[str]:
        """The opt-in features that are on."""
        names = [name for name in ("safety", "loops", "pruner", "router", "shaper") if getattr(self, name).enabled]
        return names + ["jev_tools"] * self.jev_tools if self.enabled else []
