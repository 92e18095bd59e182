"""Rules and exemptions as they are written, and the verdict that they give."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from dshw.guard.effects.effect import Kind, Place
from dshw.settings.section import Section

Decision = Literal["allow", "ask", "deny"]
STRICTNESS: dict[Decision, int] = {"allow": 0, "ask": 1, "deny": 2}
Text = Annotated[str, Meta(pattern=r"\S")]


class Rule(Section, frozen=True):
    """A rule, which applies where all of its conditions hold. A condition holds if any of its entries matches."""

    id: Text
    decision: Literal["ask", "deny"]
    reason: Text
    instead: str = ""
    commands: tuple[Text, ...] = ()
    tools: tuple[Text, ...] = ()
    paths: tuple[Text, ...] = ()
    effects: tuple[Kind, ...] = ()
    places: tuple[Place, ...] = ()
    stops: tuple[Text, ...] = ()  # examples
    allows: tuple[Text, ...] = ()


class Exemption(Section, frozen=True):
    """Lifts one rule where all of its conditions hold, and so everywhere if it has none."""

    rule: Text
    commands: tuple[Text, ...] = ()
    paths: tuple[Text, ...] = ()
    workspaces: tuple[Text, ...] = ()


class RuleVerdict(Struct, frozen=True):
    """The decision on a command or a call, and the rule that made it."""

    decision: Decision = "allow"
    rule: str | None = None
    reason: str = "No rule applies."
    instead: str = ""
    subject: str = ""  # the simple command or the tool that the rule matched
    target: str | None = None  # the path or the disk that it would act on
    script: str | None = None  # the file that holds the command, if the call only runs that

    @property
    def message(self) -> str:
        """The text shown to the agent, or to the person who is asked."""
        found = f"`{self.subject}`" + (f" acts on {self.target}" if self.target else "")
        found += f", in {self.script}" if self.script else ""
        return " ".join(filter(None, [self.reason, self.instead, self.rule and f"(dshw rule {self.rule}: {found})"]))
