"""The rules for messages, and for the settings of the requests that carry them."""

import re
from collections.abc import Iterable
from typing import Any

from msgspec import UNSET

from dshw.sessions.dsh.loader import shapes
from dshw.sessions.dsh.loader.calls import Calls
from dshw.sessions.dsh.loader.compactions import Compactions
from dshw.sessions.dsh.loader.refusal import invalid_field, refusal
from dshw.sessions.dsh.loader.shapes import Row, SurfaceRow, is_name
from dshw.sessions.dsh.loader.surface import Reread, Surface
from dshw.sessions.dsh.loader.turns import Turns
from dshw.sessions.events import LogPosition

_FORBIDDEN_BLOCKS = ("tool-result", "tool-addition", "tool-removal")
_STRING = re.compile(b'"')


class Messages:
    def __init__(self, turns: Turns, calls: Calls, compactions: Compactions, surface: Surface, reread: Reread) -> None:
        self._turns, self._calls, self._compactions = turns, calls, compactions
        self._surface, self._reread = surface, reread
        self._request_headers: dict[int, LogPosition] = {}
        self.human_prompts: set[int] = set()

    def system_message(self, row: SurfaceRow[shapes.System], _: LogPosition) -> None:
        self._turns.require_step(row.data)
        _check_blocks(row.data.message.content)
        self._surface.add_system(row)

    def developer_message(self, row: SurfaceRow[shapes.Developer], _: LogPosition) -> None:
        self._turns.require_step(row.data)
        added = []
        for index, block in enumerate(row.data.message.content):
            if not isinstance(block, shapes.DeveloperBlock):
                continue
            unnamed = block.type in ("tool-addition", "tool-removal") and not is_name(block.tool_name)
            if unnamed or block.type == "tool-result" or (block.type == "tool-addition" and block.tool is not UNSET):
                raise invalid_field(f"data.message.content[{index}]")
            if block.type == "tool-addition":
                added.append(block.tool_name)
        if added or row.data.header_seq is not UNSET:
            if not added or row.data.header_seq not in self._request_headers:
                raise invalid_field("data.headerSeq")
            self._require_defined(added, self._request_headers[row.data.header_seq])
        self._surface.add(row)

    def _require_defined(self, names: list[str], request_header: LogPosition) -> None:
        tools = self._reread(request_header).get("header", {}).get("tools")
        tools = [tool for tool in tools if isinstance(tool, dict)] if isinstance(tools, list) else []
        for name in names:
            match [tool for tool in tools if tool.get("name") == name]:
                case [{"description": str(), "parameters": dict()}]:
                    pass
                case _:
                    raise refusal("bad_reference", "Its request header does not define the tool {name}.", name=name)

    def user_message(self, row: SurfaceRow[shapes.UserMessage], place: LogPosition) -> None:
        _check_blocks(row.data.content)
        self._surface.add_prompt(row, place)
        source = row.data.source
        if source.kind == "user":
            self.human_prompts.add(row.seq)
        elif source.kind == "compact-checkpoint" and row.surface_op != "append":
            self._compactions.require(source.compaction_id, source.source_command_id)

    def attempt(self, row: Row[shapes.Attempt], _: LogPosition) -> None:
        self._turns.require_step(row.data)

    def answer(self, row: SurfaceRow[shapes.Answer], _: LogPosition) -> None:
        self._turns.require_step(row.data)
        _check_blocks(row.data.message.content)
        if row.source_event_seqs is not UNSET:
            raise invalid_field("sourceEventSeqs")
        self._surface.add(row)
        for block in row.data.message.content:
            if block.type == "tool-call":
                self._calls.request(block)

    def result(self, row: SurfaceRow[shapes.Result], place: LogPosition) -> None:
        message = row.data.message
        if message.tool_call_id != message.source.call_id:
            raise refusal("unpaired_call", "Its toolCallId and its source name different calls.")
        if row.data.error and message.is_error is not True:
            raise refusal("bad_event", "It has an error, but its message is not marked isError.")
        _check_blocks(message.content)
        self._surface.add_result(row, place)
        if row.surface_op == "append":
            self._calls.settle(row, place)
        else:
            self._turns.require_turn()

    def request_header(self, row: Row[shapes.RequestHeader], place: LogPosition) -> None:
        self._turns.require_turn()
        settings, config = row.data.header, row.data.header.config
        given = {"reasoningEffort": config.reasoning_effort, "maxTokens": config.max_tokens}
        tools = settings.tools if isinstance(settings.tools, list) else []
        if settings.system is not UNSET:
            raise invalid_field("data.header.system")
        if not row.data.starts_series:
            raise invalid_field("data.startsSeries")
        if any(not marked or given[name] is UNSET for name, marked in settings.adapter_defaults.items()):
            raise invalid_field("data.header.adapterDefaults")
        if any(isinstance(tool, shapes.Tool) and not tool.defer_loading for tool in tools):
            raise invalid_field("data.header.tools")
        self._turns.provider = config.provider
        self._request_headers[row.seq] = place

    def offload(self, row: Row[shapes.Offload], _: LogPosition) -> None:
        self._surface.offload(row.data)


def _check_blocks(content: Iterable[Any]) -> None:
    for block in content:
        kind = getattr(block, "type", None)
        if kind == "text" or kind == "reasoning":  # the harness measures each, to estimate the size of the context
            if not _STRING.match(block.text):
                raise refusal("bad_event", "A text block of its message has no text.")
        elif kind in _FORBIDDEN_BLOCKS:
            raise refusal("bad_event", "Its message may not hold a {kind} block.", kind=kind)
