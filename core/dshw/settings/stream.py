"""The parts of the `steering` section that act on a model's reply before the agent gets it."""

from typing import Annotated, Literal

from msgspec import Meta

from dshw.settings.section import Section, SettingError

Level = Literal["compact", "balanced", "full"]
_Timeout = Annotated[float, Meta(gt=0, le=3600)]


class BestOfN(Section, frozen=True):
    mode: Literal["never", "recovery", "every_step"] = "never"  # not `off`, which YAML reads as false
    """`recovery`: when the task's last two checks both failed. `every_step`: at each step, while the budget lasts."""

    n: Annotated[int, Meta(ge=2, le=4)] = 2
    """The number of replies, including the original."""

    models: tuple[Annotated[str, Meta(min_length=1)], ...] = ()
    """Models of the session's provider, which write the alternatives in turn. Without any, the session's model does."""

    criteria: str = "process"
    """A preset or a criteria file."""

    timeout_s: _Timeout = 120
    """Seconds allowed for the alternatives and the judging, from the end of the original reply."""


class Rewrite(Section, frozen=True):
    enabled: bool = False
    """Turn it on. It needs `routes`."""

    level: Level = "balanced"
    """How much is kept. `compact`: 5 lines, of goals, decisions and open points. `balanced`: 6 lines, also of what was
    rejected and of risks. `full`: 8 lines, also of constraints, evidence and next steps.
    """

    routes: tuple[str, ...] = ()
    """Whose thinking is rewritten. Each is `provider/model`, where `*` stands for anything and `deepseek` covers each
    of DeepSeek's providers.
    Example: `[deepseek-official/*]`
    """

    effort: Literal["none", "low", "high", "max"] | None = "low"
    """How much the model thinks while it rewrites."""

    timeout_s: _Timeout = 60
    """Seconds allowed for one rewrite."""

    def __post_init__(self) -> None:
        if self.enabled and not self.routes:
            said = "routes must name a provider/model to rewrite, such as deepseek-official/*"
            raise SettingError("bad_config", said)
        for route in self.routes:
            if not all(route.partition("/")):
                raise SettingError("bad_config", "the route {route!r} is not of the form provider/model", route=route)
