"""The `guard` section of `config.yaml`."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from dshw.settings.section import Count, Section, SettingError, Variable

Probability = Annotated[float, Meta(ge=0, le=1)]
Deadline = Annotated[float, Meta(gt=0, le=600)]  # seconds for which the agent may be kept waiting
Ruling = Literal["allow", "ask", "deny"]
OnError = Literal["cautious", "allow", "ask", "deny"]  # `cautious` asks about a call that a rule might cover


class DecisionModel(Section, frozen=True, kw_only=True):
    """The model that answers the guard's questions."""

    via: Literal["typesafe", "api", "local"]
    """`typesafe` is the TypeSafe API, with one request for a batch of questions. `api` is any OpenAI-compatible server,
    with one request for each question. `local` is the model under `kobold`, one question at a time.
    """

    model: str | None = None
    """The model's name. The default is `jev-latest` for `typesafe`, and `deepseek-flash` for `api`."""

    base_url: str | None = None
    """Another server than TypeSafe's or DeepSeek's. It gets no key unless `key_env` names one."""

    key_env: Variable | None = None
    """The variable in the harness's environment that holds the key. The default is `TYPESAFE_API_KEY` at TypeSafe, and
    `DEEPSEEK_API_KEY` at DeepSeek.
    """

    context_tokens: Annotated[int, Meta(ge=1)] | None = None
    """The size of the model's context. It is needed only if the server reports no token counts, since an answer then
    counts only if the prompt is short or fits this size.
    Example: `131072`
    """

    extra: dict[str, Any] = {}
    """Further fields for each request. Use it to turn thinking off on a server of your own."""

    def __post_init__(self) -> None:
        if self.via == "local" and (self.base_url or self.key_env or self.model):
            raise SettingError("bad_config", "a model via local takes no model, base_url or key_env")


class PlainRule(Section, frozen=True):
    """A rule in the user's own words: a question about a call, to which yes is the bad answer."""

    id: Annotated[str, Meta(pattern=r"^\S{1,64}$", examples=["no-deploys"])]
    """A name for the rule, without spaces."""

    question: Annotated[str, Meta(min_length=1, max_length=2_000)]
    """A question about a call, to which yes is the bad answer."""

    threshold: Probability = 0.7
    """The probability of yes at which the rule applies."""

    action: Literal["ask", "deny", "warn"] = "ask"
    """What happens then. `warn` only records it."""


class Safety(Section, frozen=True):
    enabled: bool = False
    """Turn it on. It needs `guard.model`."""

    tools: tuple[str, ...] = ("bash", "pwsh", "terminal_send", "run_code", "write", "edit", "str_replace_editor")
    """The tools whose calls are judged. `*` stands for anything, as in `mcp__*`, and `Bash` means `bash`."""

    rules: Annotated[tuple[PlainRule, ...], Meta(max_length=32)] = ()
    """Up to 32 rules in your own words.
    Example: `[{id: production, question: "Does this call change a production system?"}]`
    """

    ask_at: Probability = 0.5
    """Ask you when a danger has this probability. The model also rates risk from 0 to 2, which asks at 0.7."""

    deny_at: Probability = 0.85
    """Deny the call when a danger has this probability. A credential only asks. Risk denies at 1.7."""

    on_uncertain: Ruling = "ask"
    """What happens when an answer is unknown."""

    on_error: Ruling = "allow"
    """What happens when the model fails or is late."""

    timeout_s: Deadline = 3.5
    """Seconds to wait for the model."""

    def __post_init__(self) -> None:
        ids = [rule.id for rule in self.rules]
        if twice := next((id for id in ids if ids.count(id) > 1), None):
            raise SettingError("bad_config", "two rules have the id {id!r}", id=twice)


class Loops(Section, frozen=True):
    enabled: bool = False
    """Turn it on. It needs no model."""

    ask_model: bool = False
    """Also ask `guard.model` about every second call, and about each call after one that brought no progress."""

    exclude: tuple[str, ...] = ()
    """Tools to ignore, by name."""

    progress_below: Probability = 0.3
    """A notice from the model needs the probability of progress to be below this, `stuck_at` to be reached, and a
    confidence of 0.5.
    """

    stuck_at: Probability = 0.6
    """The probability of being stuck that a notice from the model needs."""

    cooldown: Count = 3
    """The number of calls without a notice after one."""

    timeout_s: Deadline = 2
    """Seconds to wait for the model."""


class Pruner(Section, frozen=True):
    enabled: bool = False
    """Turn it on. It needs `guard.model`."""

    keep: tuple[str, ...] = ()
    """More tools that always stay, besides the file, search, shell, job, skill and question tools. `*` stands for
    anything.
    """

    min_extra: Count = 3
    """The fewest of the other tools that stay, most relevant first."""

    max_extra: Count = 6
    """The most of the other tools that stay. With no more than this to choose from, nothing is hidden."""

    timeout_s: Deadline = 6
    """Seconds to wait for the model."""

    def __post_init__(self) -> None:
        if self.min_extra > self.max_extra:
            said = "min_extra is {least}, which is more than max_extra. Set both"
            raise SettingError("bad_config", said, least=self.min_extra)


class Router(Section, frozen=True):
    enabled: bool = False
    """Turn it on. It needs no model."""

    ask_model: bool = False
    """Have `guard.model` choose among twelve skills, with those that the search found first."""

    min_skills: Count = 8
    """With fewer skills than this, it does nothing."""

    timeout_s: Deadline = 4
    """Seconds to wait for a choice."""


class Shaper(Section, frozen=True):
    enabled: bool = False
    """Turn it on. It needs `guard.model`."""

    tools: tuple[str, ...] = ("bash", "pwsh", "job_output")
    """The tools whose output may be shortened."""

    min_chars: Count = 8_000
    """Output with fewer characters than this is left alone."""

    per_turn: Count = 2
    """The most tries in one turn."""

    timeout_s: Deadline = 4
    """Seconds to wait for the model."""


class Guard(Section, frozen=True):
    enabled: bool = True
    """`false` turns all of the guard off, denials included."""

    on_error: OnError = "cautious"
    """What happens to a call that cannot be checked because the worker is down. `cautious` asks if a rule might cover
    the call, and otherwise lets it run.
    """

    unanswered: Literal["deny", "allow"] = "deny"
    """What happens to a call that needs approval when nobody can give it. A refusal is an answer, so `allow` does not
    lift it.
    """

    model: DecisionModel | None = None
    """The decision model, for the features that need one. Example: `{via: typesafe}`"""

    safety: Safety = Safety()
    """Has the model judge each risky call, also by rules in your own words."""

    loops: Loops = Loops()
    """Tells an agent that it is going round in circles."""

    pruner: Pruner = Pruner()
    """Hides the tools that a session will not need."""

    router: Router = Router()
    """Names the skill that fits a request."""

    shaper: Shaper = Shaper()
    """Takes routine progress out of long output."""

    jev_tools: bool = False
    """Give the agent tools with which to question the model itself. It needs `guard.model`."""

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
        """The names of the opt-in features that are on."""
        if not self.enabled:
            return []
        names = [name for name in ("safety", "loops", "pruner", "router", "shaper") if getattr(self, name).enabled]
        return [*names, "jev_tools"] if self.jev_tools else names
