"""What may be done to a model's reply on its way to the agent."""

from typing import Literal

from dshw.base.settings.section import Section


class Process(Section, frozen=True):
    enabled: bool = False
    mode: Literal["recovery", "every-step"] = "recovery"


class Rewrite(Section, frozen=True):
    enabled: bool = False
