"""The `steering` section of `config.yaml`."""

from typing import Annotated, Literal

from msgspec import Meta

from dshw.settings.section import Count, Dollars, Section
from dshw.settings.stream import BestOfN, Rewrite

Mode = Literal["manual", "smart", "strict"]


class Attempts(Section, frozen=True):
    task: Count = 2
    """The most in one task."""

    session: Count = 8
    """The most in one session."""


class BestOfNAttempts(Section, frozen=True):
    task: Count | None = None
    """The most in one task. Without it, that is 1 in `recovery` and 4 in `every_step`."""

    session: Count = 16
    """The most in one session."""


class Calls(Section, frozen=True):
    task: Count = 96
    """The most in one task."""

    session: Count = 240
    """The most in one session."""


class Money(Section, frozen=True):
    """Caps in US dollars."""

    task: Dollars | None = None
    """The cap for one task. Without it, there is none. Example: `0.10`"""

    session: Dollars | None = None
    """The cap for one session. Without it, there is none. Example: `0.50`"""


class Budget(Section, frozen=True):
    routing: Attempts = Attempts()
    """Reviews of the kinds `compare`, `select`, `track`, `route`, `plan` and `team`."""

    acceptance: Attempts = Attempts()
    """Reviews of the kind `acceptance`, which take 6 calls for each judge."""

    best_of_n: BestOfNAttempts = BestOfNAttempts()
    """Rounds of best-of-N."""

    calls: Calls = Calls()
    """The model calls of all reviews and of best-of-N."""

    usd: Money = Money()
    """The cost of those calls and of thinking rewrites, always in US dollars."""


class Steering(Section, frozen=True):
    mode: Mode = "manual"
    """When the judge is asked. `manual`: only by you or the agent's tools. `smart`: once a task has done real work, or
    the agent claims success; if the judge fails, the agent goes on. `strict`: after any change or claim of success; if
    the judge fails, the work is not accepted while attempts last. `smart` and `strict` need `judge.models`.
    """

    shadow: bool = False
    """Judge and record, but change nothing. The cost and the wait are the same."""

    subagents: bool = False
    """Also judge subagents and teammates, in their own sessions."""

    plan_gate: bool = True
    """In `smart` and `strict`, review the agent's plans."""

    team_gate: bool = True
    """In `smart` and `strict`, review a team's tasks."""

    timeout_s: Annotated[float, Meta(gt=0, le=86_400)] = 600
    """Seconds for which one review may keep the agent waiting."""

    budget: Budget = Budget()
    """What steering may use. A subagent has budgets of its own."""

    best_of_n: BestOfN = BestOfN()
    """Has several replies written for a step, and lets the judge choose. It needs `judge.models`, and works in any
    `steering.mode`.
    """

    rewrite: Rewrite = Rewrite()
    """Rewrites the agent's thinking as a few short lines. It needs no judge, and works in any `steering.mode`."""

    @property
    def features(self) -> list[str]:
        """The names of the features that are on."""
        on = {
            "gates": self.mode != "manual",
            "best_of_n": self.best_of_n.mode != "never",
            "rewrite": self.rewrite.enabled,
        }
        return [name for name in on if on[name]]
