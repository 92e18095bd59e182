"""The shape of `config.yaml`, with a module for each section.

A setting is a field. The docstring under it is its description for users, and may end with "Example: `YAML`".
`config.example.yaml` and `docs/reference/settings.md` are generated from these.
"""

from typing import Literal

from dshw.settings.budget import Budgets
from dshw.settings.capabilities import Capabilities
from dshw.settings.capture import Capture
from dshw.settings.guard import Guard
from dshw.settings.judge import JudgeModel, Judging
from dshw.settings.kobold import Kobold
from dshw.settings.money import Price, YuanPerDollar
from dshw.settings.notify import Notify
from dshw.settings.plugins import Plugins
from dshw.settings.redaction import Redaction
from dshw.settings.section import Section, SettingError
from dshw.settings.skills import Skills
from dshw.settings.snapshots import Snapshots
from dshw.settings.steering import Steering
from dshw.settings.tools import Permission, ToolOverride, Tools

__all__ = ["Capture", "Config", "JudgeModel", "Judging", "Kobold", "Permission", "Price", "Redaction", "ToolOverride"]


class Config(Section, frozen=True):
    """The whole of `config.yaml`."""

    language: Literal["auto", "en", "zh"] = "auto"
    """The language of the workbench, help, errors, findings and exported pages: English, or `zh` for Simplified
    Chinese. `auto` follows the system's locale.
    """

    theme: Literal["dark", "light"] = "dark"
    """The workbench's colours. `T` switches them, and that choice holds until you change this setting."""

    glyphs: Literal["unicode", "ascii"] = "unicode"
    """Use `ascii` if your terminal draws `…` and `█` two cells wide, so that columns drift."""

    bell: bool = False
    """Ring when a run needs you or ends a turn. `b` switches it for the moment."""

    keys: dict[str, str | int | tuple[str | int, ...]] = {}
    """Your own keys, under the names that `dshw config keys` lists. They replace the default ones, and are taken from
    whatever had them. An empty list leaves an action with no key.
    Example: `{next: [e, f8]}`
    """

    currency: Literal["auto", "USD", "CNY"] = "auto"
    """The currency that costs are shown in. `auto` is yuan if the language is Chinese, and otherwise dollars."""

    yuan_per_dollar: YuanPerDollar | None = None
    """Your exchange rate, for prices that exist in one currency only. Without it, a budget assumes 7, and
    nothing else is converted.
    Example: `7.1`
    """

    prices: tuple[Price, ...] = ()
    """Your own prices, per million tokens. They win over the bundled ones, which `dshw config prices` shows.
    Example: `[{model: my-model, currency: CNY, input: 6, cache_read: 1.2, output: 24}]`
    """

    notify: Notify = Notify()
    """How the workbench tells you that a run needs you. The bell has a setting of its own."""

    budget: Budgets = Budgets()
    """The most that you mean to spend. The workbench shows how near each limit is."""

    redaction: Redaction = Redaction()
    """What is masked, besides the built-in kinds of secret."""

    capture: Capture = Capture()
    """What an attached harness captures, and how long it is kept. The limits cover all homes together, and 0 means no
    limit.
    """

    snapshots: Snapshots = Snapshots()
    """Copies of the workspace at each step, so that a rerun starts from the files as they were, and `dshw changes`
    shows what commands changed. The limits cover all workspaces together, and 0 means no limit.
    """

    tools: Tools = Tools()
    """The tools that dshw gives the agent."""

    kobold: Kobold = Kobold()
    """A local model in KoboldCpp. Until `exe_path` or `base_url` is set, dshw contacts nothing and the agent gets no
    tools for it.
    """

    judge: Judging = Judging()
    """The judge. It is off until it has a model, and `dshw judge probe` tries each one."""

    steering: Steering = Steering()
    """The judge in the agent's loop. It spends money, and is off by default. A change applies from the next review."""

    capabilities: Capabilities = Capabilities()
    """Capability search."""

    guard: Guard = Guard()
    """The guard. Its rules are on once dshw is attached, and the other features are off until you enable them. All of
    those but `safety` are advice: if one fails or passes its `timeout_s`, nothing changes for the agent.
    """

    plugins: Plugins = Plugins()
    """The plugin kit."""

    skills: Skills = Skills()
    """The skills that dshw gives the agent."""

    def __post_init__(self) -> None:
        needs_judge = {
            "steering.mode": self.steering.mode != "manual",
            "steering.best_of_n": self.steering.best_of_n.mode != "never",
        }
        for key, is_on in needs_judge.items():
            if is_on and not self.judge.models:
                raise SettingError("bad_config", "set judge.models, which {keys} cannot do without", keys=key)
