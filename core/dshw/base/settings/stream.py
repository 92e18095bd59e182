"""What may be done to a model's reply on its way to the agent."""

from typing import Literal

from dshw.base.settings.section import Section


class BestOfN(Section, frozen=True):
    mode: Literal["never", "recovery", "every-step"] = "never"


class Thinking(Section, frozen=True):
    enabled: bool = False
