"""Turns, steps, messages, titles, forks and subagents."""

from __future__ import annotations

from typing import Any, ClassVar, Literal

from dshw.base.text import one_line
from dshw.sessions import events as ev
from dshw.sessions.dsh.wire.base import (
    Context,
    Count,
    Name,
    Payload,
    Stamp,
    Wire,
)
from dshw.sessions.events import Block, Event, Failure
from dshw.sessions.session import SessionOrigin


class TurnStart(Payload):
    turn: Count

    def lift(self, at: Stamp, context: Context) -> Event:
        return ev.TurnStart(*at, self.turn)


class _Outcome(Wire):
    kind: Name
    error: Failure | None = None


class TurnEnd(Payload):
    turn: Count
    reason: _Outcome

    def lift(self, at: Stamp, context: Context) -> Event:
        return ev.TurnEnd(*at, self.turn, self.reason.kind, self.reason.error)


class StepStart(Payload):
    turn: Count
    step: Count

    def lift(self, at: Stamp, context: Context) -> Event:
        context.sent_ms = at[2]
        return ev.StepStart(*at, self.turn, self.step)


class StepEnd(Payload):
    turn: Count
    step: Count

    def lift(self, at: Stamp, context: Context) -> Event:
        context.sent_ms = 0
        return ev.StepEnd(*at, self.turn, self.step)


class _Author(Wire):
    kind: Name
    plugin: str = ""  # before format 4, the harness's own messages all have the kind `plugin`


class UserMessage(Payload):
    content: list[Block]
    source: _Author

    def lift(self, at: Stamp, context: Context) -> Event:
        return ev.Message(*at, "user", self.source.plugin or self.source.kind, self.content, context.replaces)


class _Content(Wire):
    content: list[Block]


class SystemMessage(Payload):
    message: _Content
    role: ClassVar[Literal["system", "developer"]] = "system"

    def lift(self, at: Stamp, context: Context) -> Event:
        return ev.Message(*at, self.role, self.role, self.message.content, context.replaces)


class DeveloperMessage(SystemMessage):
    role: ClassVar[Literal["system", "developer"]] = "developer"


class _Settings(Wire):
    config: dict[str, Any]
    tools: list[dict[str, Any]] = []
    system: str | None = None


class RequestHeader(Payload):
    header: _Settings

    def lift(self, at: Stamp, context: Context) -> Event:
        config = self.header.config
        context.provider, context.model = str(config.get("provider", "")), str(config.get("model", ""))
        return ev.RequestSettings(*at, config, self.header.tools, self.header.system)


class RequestContext(Payload):
    context_window: Count = 0

    def lift(self, at: Stamp, context: Context) -> Event:
        return ev.ContextWindow(*at, self.context_window)


class Title(Payload):
    title: Name

    def lift(self, at: Stamp, context: Context) -> Event:
        return ev.Title(*at, self.title)


class EndSeed(Payload):
    inherited: bool = False

    def lift(self, at: Stamp, context: Context) -> Event:
        return ev.ForkPoint(*at) if self.inherited else ev.Other(*at, True, "")


class PresetSelected(Payload):
    agent_preset: str = ""

    def lift(self, at: Stamp, context: Context) -> Event:
        return ev.PresetSelected(*at, self.agent_preset)


class Copied(Payload):
    session: str = ""
    origin: SessionOrigin | None = None

    def lift(self, at: Stamp, context: Context) -> Event:
        return ev.Copied(*at, self.session, self.origin) if self.origin else ev.Other(*at, True, "")


class SystemPromptChosen(Payload):
    text: str = ""

    def lift(self, at: Stamp, context: Context) -> Event:
        return ev.Other(*at, True, one_line(self.text))


class _Goal(Wire):
    objective: str = ""


class GoalChange(Payload):
    operation: str = ""
    goal: _Goal | None = None

    def lift(self, at: Stamp, context: Context) -> Event:
        return ev.Other(
            *at, True, one_line(f"{self.operation}: {self.goal.objective}" if self.goal else self.operation)
        )


class SubagentLabel(Payload):
    label: str = ""

    def lift(self, at: Stamp, context: Context) -> Event:
        return ev.SubagentLabel(*at, self.label)


class SubagentStarted(Payload):
    child_id: Name
    label: str = ""

    def lift(self, at: Stamp, context: Context) -> Event:
        return ev.SubagentStarted(*at, self.child_id, self.label)
