"""The judge in the loop. `docs/steering.md` describes each key."""

from typing import Annotated, Literal

from msgspec import Meta

from dshw.settings.section import Count, Dollars, Section
from dshw.settings.stream import BestOfN, Rewrite

Mode = Literal["manual", "smart", "strict"]


class Attempts(Section, frozen=True):
    task: Count = 2
    session: Count = 8


class BestOfNAttempts(Section, frozen=True):
    task: Count | None = None  # 1 in `recovery`, and 4 in `every_step`
    session: Count = 16


class Calls(Section, frozen=True):
    task: Count = 96
    session: Count = 240


class Money(Section, frozen=True):
    """None is no cap."""

    task: Dollars | None = None
    session: Dollars | None = None


class Budget(Section, frozen=True):
    routing: Attempts = Attempts()
    acceptance: Attempts = Attempts()
    best_of_n: BestOfNAttempts = BestOfNAttempts()
    calls: Calls = Calls()
    usd: Money = Money()


class Steering(Section, frozen=True):
    mode: Mode = "manual"
    shadow: bool = False
    subagents: bool = False
    plan_gate: bool = True
    team_gate: bool = True
    timeout_s: Annotated[float, Meta(gt=0, le=86_400)] = 600  # for which one cycle may keep the agent waiting
    budget: Budget = Budget()
    best_of_n: BestOfN = BestOfN()
    rewrite: Rewrite = Rewrite()

    @property
    def features(self) -> list[str]:
        """Those that are on."""
        on = {
            "gates": self.mode != "manual",
            "best_of_n": self.best_of_n.mode != "never",
            "rewrite": self.rewrite.enabled,
        }
        return [name for name in on if on[name]]
