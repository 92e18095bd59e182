"""What may be done to a model's reply on its way to the agent. `docs/best-of-n.md` describes each key."""

from typing import Annotated, Literal

from msgspec import Meta

from dshw.settings.section import Section, SettingError

Level = Literal["compact", "balanced", "full"]
_Timeout = Annotated[float, Meta(gt=0, le=3600)]


class BestOfN(Section, frozen=True):
    mode: Literal["never", "recovery", "every_step"] = "never"  # not `off`, which YAML reads as false
    n: Annotated[int, Meta(ge=2, le=4)] = 2  # replies, the original among them
    models: tuple[Annotated[str, Meta(min_length=1)], ...] = ()  # write the alternatives in turn
    criteria: str = "process"
    timeout_s: _Timeout = 120  # from the end of the original reply


class Rewrite(Section, frozen=True):
    enabled: bool = False
    level: Level = "balanced"
    routes: tuple[str, ...] = ()  # provider/model, in which `*` stands for anything
    effort: Literal["none", "low", "high", "max"] | None = "low"
    timeout_s: _Timeout = 60

    def __post_init__(self) -> None:
        if self.enabled and not self.routes:
            said = "routes must name a provider/model to rewrite, such as deepseek-official/*"
            raise SettingError("bad_config", said)
        for route in self.routes:
            if not all(route.partition("/")):
                raise SettingError("bad_config", "the route {route!r} is not of the form provider/model", route=route)
