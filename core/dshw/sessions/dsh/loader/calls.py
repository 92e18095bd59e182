"""Every call that the model asks for must start once, as it was asked for, and get one result within its step."""

import re
from typing import Any

from msgspec import UNSET

from dshw.sessions.dsh.loader import shapes
from dshw.sessions.dsh.loader.refusal import invalid_field, refusal
from dshw.sessions.dsh.loader.shapes import Row, SurfaceRow, is_name
from dshw.sessions.dsh.loader.surface import Reread
from dshw.sessions.dsh.loader.turns import Turns
from dshw.sessions.events import LogPosition

_NOT_STARTED = (
    "The tool call was interrupted before the Harness recorded it as started. Retry it if it is still needed."
)


class Calls:
    def __init__(self, turns: Turns, reread: Reread) -> None:
        self._turns, self._reread = turns, reread
        self._requested: dict[str, shapes.AnswerBlock] = {}  # by id
        self._started: set[str] = set()
        self._dispatch_roots: dict[str, str] = {}  # a dispatch is a call made inside `run_code`
        self._open_dispatches: dict[str, tuple[Any, ...]] = {}

    def request(self, block: shapes.AnswerBlock) -> None:
        if not is_name(block.id):
            raise refusal("unpaired_call", "It asks for a call that has no id.")
        if block.id in self._requested:
            raise refusal("unpaired_call", "It asks for call {id} a second time.", id=block.id)
        self._requested[block.id] = block

    def call(self, row: Row[shapes.Call], _: LogPosition) -> None:
        data = row.data
        self._turns.require_step(data)
        if (asked := self._requested.get(data.call_id)) is None:
            raise refusal("unpaired_call", "No answer in this step is waiting for call {id}.", id=data.call_id)
        if data.call_id in self._started:
            raise refusal("unpaired_call", "Call {id} has already started.", id=data.call_id)
        if asked.name != data.name or asked.arguments != data.arguments:
            raise refusal("unpaired_call", "Call {id} differs from what the model asked for.", id=data.call_id)
        self._started.add(data.call_id)

    def settle(self, row: SurfaceRow[shapes.Result], place: LogPosition) -> None:
        self._turns.require_step(row.data)
        id = row.data.message.tool_call_id
        if self._requested.pop(id, None) is None:
            raise refusal("unpaired_call", "No answer in this step is waiting for call {id}.", id=id)
        if id in self._started:
            self._started.remove(id)
        elif not self._says_never_started(row, place):
            raise refusal("unpaired_call", "Call {id} never started.", id=id)

    def step_end(self, row: Row[shapes.InStep], _: LogPosition) -> None:
        self._turns.step_end(row.data)
        if self._requested:
            raise refusal("unpaired_call", "Call {id} has no result.", id=next(iter(self._requested)))

    def dispatch_start(self, row: Row[shapes.Dispatch], _: LogPosition) -> None:
        self._turns.require_turn()
        data, id = row.data, row.data.sub_call_id
        if id in self._dispatch_roots:
            raise refusal("unpaired_call", "Call {id} has already started.", id=id)
        if data.root_call_id not in (data.parent_call_id, self._dispatch_roots.get(data.parent_call_id)):
            raise invalid_field("data.parentCallId")
        self._dispatch_roots[id] = data.root_call_id
        self._open_dispatches[id] = _identity(data)

    def dispatch_end(self, row: Row[shapes.Dispatch], _: LogPosition) -> None:
        self._turns.require_turn()
        if self._open_dispatches.pop(row.data.sub_call_id, None) != _identity(row.data):
            raise refusal("unpaired_call", "No open call matches call {id}.", id=row.data.sub_call_id)

    def _says_never_started(self, row: SurfaceRow[shapes.Result], place: LogPosition) -> bool:
        """Whether this is the result that the harness itself writes for a call cut off by a crash or a fork."""
        id, call = row.data.message.id, row.data.message.tool_call_id
        match self._reread(place):
            case {
                "error": {"name": "ToolNotStartedError", "code": "TOOL_NOT_STARTED"},
                "message": {"content": [{"type": "text", "text": str(text)}]},
            } if row.source_event_seqs is UNSET:
                after_crash = re.fullmatch(rf"interrupted-tool-result-{re.escape(call)}-(0|[1-9][0-9]*)", id)
                return text == _NOT_STARTED if after_crash else id == f"forked-tool-result-{call}-{row.seq}"
        return False


def _identity(dispatch: shapes.Dispatch) -> tuple[Any, ...]:
    return dispatch.root_call_id, dispatch.parent_call_id, dispatch.name, dispatch.arguments
