"""The shape of `config.yaml`. `docs/config.md` describes each key."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta

from dshw.settings.capabilities import Capabilities
from dshw.settings.guard import Guard
from dshw.settings.money import Budgets, YuanPerDollar
from dshw.settings.money import Price as Price
from dshw.settings.plugins import Plugins, Skills
from dshw.settings.section import Seconds, Section, SettingError, Variable
from dshw.settings.steering import Steering

Permission = Literal["other_workspaces", "outside_paths", "private_urls", "plugin_code"]


class Redaction(Section, frozen=True):
    patterns: tuple[str, ...] = ()  # regular expressions for secrets of the user's own

    def __post_init__(self) -> None:
        for pattern in self.patterns:
            try:
                re.compile(pattern)
            except re.error as error:
                said = "{pattern!r} is not a regular expression: {why}"
                raise SettingError("bad_config", said, pattern=pattern, why=str(error)) from error


class Capture(Section, frozen=True):
    """For each limit, 0 means none."""

    enabled: bool = True
    providers: tuple[str, ...] = ()  # none named means all
    deltas: bool = False
    max_string: Annotated[int, Meta(ge=0)] = 0
    max_days: Annotated[float, Meta(ge=0, le=1e5)] = 30
    max_calls: Annotated[int, Meta(ge=0)] = 50_000
    max_mb: Annotated[float, Meta(ge=0, le=1e9)] = 500


class ToolOverride(Section, frozen=True):
    enabled: bool = True
    name: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}$", examples=["my_tool"])] | None = None
    description: str | None = None
    timeout_s: Annotated[float, Meta(gt=0, le=86_400)] | None = None


class Tools(Section, frozen=True):
    allow: tuple[Permission, ...] = ()  # what the agent's tools may do without asking
    override: dict[str, ToolOverride] = {}  # by the tool's own name


class Kobold(Section, frozen=True):
    """The local model. `docs/koboldcpp.md` describes each key."""

    base_url: str | None = None
    exe_path: str | None = None
    kcpps_path: str | None = None
    model_path: str | None = None
    mmproj_path: str | None = None
    auto_start: bool = True
    stop_behavior: Literal["exit", "idle", "never"] = "idle"
    idle_stop_minutes: Annotated[float, Meta(gt=0, le=1e6)] = 30
    password_env: str = "KCPP_PASSWORD"
    admin_password_env: str = "KCPP_ADMINPASSWORD"
    model: str = ""
    max_tokens: Annotated[int, Meta(ge=1)] = 8192
    start_timeout_s: Seconds = 300
    timeout_s: Seconds = 900
    stall_s: Seconds = 180

    @property
    def configured(self) -> bool:
        return bool(self.base_url or self.exe_path)


class JudgeModel(Section, frozen=True):
    """One judge. Through `api` and with no `base_url`, it is DeepSeek."""

    via: Literal["api", "local", "session"] = "api"
    model: str | None = None
    base_url: str | None = None
    key_env: Variable | None = None
    effort: Literal["none", "low", "high", "max"] | None = None  # not `off`, which YAML reads as false
    temperature: Annotated[float, Meta(ge=0, le=2)] = 0.2
    max_tokens: Annotated[int, Meta(ge=1)] | None = None
    extra: dict[str, Any] = {}  # further fields of each request's body

    def __post_init__(self) -> None:
        if self.via != "api" and (self.base_url or self.key_env or self.model):
            raise SettingError("bad_config", "a judge via {via} takes no model, base_url or key_env", via=self.via)


class Judging(Section, frozen=True):
    models: Annotated[tuple[JudgeModel, ...], Meta(max_length=5)] = ()  # the first is the main judge
    criteria: str = "coding"
    repeats: Annotated[int, Meta(ge=1, le=8)] = 2
    threshold: Annotated[float, Meta(ge=0, le=1)] = 0.65
    concurrency: Annotated[int, Meta(ge=1, le=64)] = 8
    timeout_s: Annotated[float, Meta(gt=0, le=86_400)] = 300
    retries: Annotated[int, Meta(ge=0, le=10)] = 3
    evidence_chars: Annotated[int, Meta(ge=3_000)] = 60_000
    session_chars: Annotated[int, Meta(ge=3_000)] = 200_000
    cache: bool = True


class Config(Section, frozen=True):
    language: Literal["auto", "en", "zh"] = "auto"
    theme: Literal["dark", "light"] = "dark"
    glyphs: Literal["unicode", "ascii"] = "unicode"
    bell: bool = False
    keys: dict[str, str | int | tuple[str | int, ...]] = {}
    currency: Literal["auto", "USD", "CNY"] = "auto"
    yuan_per_dollar: YuanPerDollar | None = None
    prices: tuple[Price, ...] = ()
    budget: Budgets = Budgets()
    redaction: Redaction = Redaction()
    capture: Capture = Capture()
    tools: Tools = Tools()
    kobold: Kobold = Kobold()
    judge: Judging = Judging()
    steering: Steering = Steering()
    capabilities: Capabilities = Capabilities()
    guard: Guard = Guard()
    plugins: Plugins = Plugins()
    skills: Skills = Skills()

    def __post_init__(self) -> None:
        asks = {"mode": self.steering.mode != "manual", "best_of_n": self.steering.best_of_n.mode != "never"}
        if not self.judge.models and (name := next(filter(asks.get, asks), None)):
            raise SettingError(
                "bad_config", "set judge.models, which {keys} cannot do without", keys=f"steering.{name}"
            )
