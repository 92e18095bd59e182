"""Calls and results, nested calls, background jobs and approvals."""

from __future__ import annotations

from typing import Any

from msgspec import Raw

from dshw.base import jsontext
from dshw.sessions import events as ev
from dshw.sessions.dsh.wire.base import (
    NULL,
    Context,
    Name,
    Payload,
    Stamp,
    Wire,
)
from dshw.sessions.events import Attachment, Block, Event


class ToolCall(Payload):
    call_id: Name
    name: Name
    arguments: str

    def lift(self, at: Stamp, context: Context) -> Event:
        context.open_call(self.call_id)
        return ev.ToolCall(*at, self.call_id, self.name, self.arguments, None)


class _ErrorCode(Wire):
    code: str | None = None


class _CallSource(Wire):
    call_id: Name


class _ResultBlock(Wire):
    """A block of output or, before format 4, the `tool-result` block that wraps them all."""

    type: str
    text: str = ""
    attachment: Attachment | None = None
    content: list[Block] = []
    is_error: bool | None = None


class _ResultMessage(Wire):
    source: _CallSource
    content: list[_ResultBlock]
    is_error: bool | None = None


class ToolResult(Payload):
    message: _ResultMessage
    error: _ErrorCode | None = None
    meta: Raw = NULL

    def lift(self, at: Stamp, context: Context) -> Event:
        content, is_error = self.message.content, self.message.is_error
        if content and content[0].type == "tool-result":
            blocks, is_error = content[0].content, content[0].is_error
        else:
            blocks = [Block(block.type, block.text, "", "", "", block.attachment) for block in content]
        if is_error is None:
            context.bad_fields.append("data.message.isError")
            is_error = self.error is not None
        code = self.error.code if self.error else None
        call_id, replaces = self.message.source.call_id, context.replaces
        if replaces is None:
            context.close_call(call_id)
        return ev.ToolResult(*at, call_id, blocks, is_error, code, self.meta, replaces)


class NestedCall(Payload):
    sub_call_id: Name
    parent_call_id: Name
    name: Name
    arguments: Any = None

    def lift(self, at: Stamp, context: Context) -> Event:
        arguments = jsontext.dumps(self.arguments).decode()
        context.open_call(self.sub_call_id)
        return ev.ToolCall(*at, self.sub_call_id, self.name, arguments, self.parent_call_id)


class NestedResult(Payload):
    sub_call_id: Name
    is_error: bool
    content: list[Block]
    error: _ErrorCode | None = None
    meta: Raw = NULL

    def lift(self, at: Stamp, context: Context) -> Event:
        code = self.error.code if self.error else None
        context.close_call(self.sub_call_id)
        return ev.ToolResult(*at, self.sub_call_id, self.content, self.is_error, code, self.meta, None)


class JobStarted(Payload):
    job_id: Name
    label: str = ""
    tool_call: _CallSource | None = None

    def lift(self, at: Stamp, context: Context) -> Event:
        return ev.JobStarted(*at, self.job_id, self.tool_call.call_id if self.tool_call else None, self.label)


class JobEnded(Payload):
    job_id: Name
    status: str
    detail: str = ""

    def lift(self, at: Stamp, context: Context) -> Event:
        return ev.JobEnded(*at, self.job_id, self.status, self.detail)


class ApprovalAsked(Payload):
    id: Name
    call_id: str | None = None
    reason: str = ""

    def lift(self, at: Stamp, context: Context) -> Event:
        return ev.ApprovalAsked(*at, self.id, self.call_id, self.reason)


class ApprovalDecided(Payload):
    id: Name
    outcome: Name

    def lift(self, at: Stamp, context: Context) -> Event:
        return ev.ApprovalDecided(*at, self.id, self.outcome)
