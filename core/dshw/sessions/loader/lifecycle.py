"""How events must follow one another: turns and steps, calls and results, retries and compactions."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from msgspec import UNSET

from dshw.sessions.events import Place
from dshw.sessions.loader import shapes
from dshw.sessions.loader.refusal import RefusalError, invalid_field, refusal
from dshw.sessions.loader.shapes import Row, SurfaceRow
from dshw.sessions.loader.surface import Reread, Surface

_NOT_STARTED = (
    "The tool call was interrupted before the Harness recorded it as started. Retry it if it is still needed."
)
_FORBIDDEN_BLOCKS = ("tool-result", "tool-addition", "tool-removal")
_STRING = re.compile(b'"')
_CATALOG_MODES = {0: ("continuable", "one-shot"), 1: ("continuable", "one-shot", "unknown"), 2: ("external",)}


class Lifecycle:
    """Each method takes one event, and raises `RefusalError` if it may not come now."""

    def __init__(self, header: shapes.Header, reread: Reread) -> None:
        self._header, self._reread = header, reread
        self._surface = Surface(reread)
        self._turn: int | None = None
        self._step: int | None = None
        self._last_turn = self._last_step = 0
        self._provider: str | None = None
        self._request_headers: dict[int, Place] = {}
        self._inbox: dict[str, list[str]] = {"next-turn": [], "next-step": []}  # the ids of queued messages
        self._human_prompts: set[int] = set()
        self._requested: dict[str, shapes.AnswerBlock] = {}  # calls that the model asked for, by id
        self._started: set[str] = set()
        self._dispatch_roots: dict[str, str] = {}
        self._open_dispatches: dict[str, tuple[Any, ...]] = {}
        self._retry_chains: dict[str, tuple[str, int]] = {}  # by step and policy: the id and number of the last retry
        self._retry_ids: set[str] = set()
        self._scheduled_retries: dict[tuple[str, int], tuple[int, int]] = {}
        self._commands: set[str] = set()
        self._command_seqs: set[int] = set()
        self._compaction: shapes.CompactionEdge | None = None
        self._summarised = False
        self._children: set[str] = set()
        self.has_fork_point = False
        # Faults that a later event may still excuse, by the kind of event that would, each with the event at fault.
        self.doubts: dict[str, tuple[Row[Any], RefusalError]] = {}

    # Turns and steps

    def turn_start(self, row: Row[shapes.InTurn], _: Place) -> None:
        self._note_crossing(row)
        if self._turn is not None:
            raise refusal("bad_order", "Turn {turn} has not ended.", turn=self._turn)
        if row.data.turn != self._last_turn + 1:
            raise refusal("bad_order", "Turn {turn} was due.", turn=self._last_turn + 1)
        self._turn = self._last_turn = row.data.turn
        self._last_step = 0

    def turn_end(self, row: Row[shapes.InTurn], _: Place) -> None:
        self._note_crossing(row)
        self._require_between_steps(row.data.turn)
        self._turn = None

    def step_start(self, row: Row[shapes.InStep], _: Place) -> None:
        self._require_between_steps(row.data.turn)
        if row.data.step != self._last_step + 1:
            raise refusal("bad_order", "Step {step} was due.", step=self._last_step + 1)
        self._step = self._last_step = row.data.step

    def step_end(self, row: Row[shapes.InStep], _: Place) -> None:
        self._require_step(row.data)
        if self._requested:
            raise refusal("unpaired_call", "Call {id} has no result.", id=next(iter(self._requested)))
        self._step = None

    def _require_turn(self) -> None:
        if self._turn is None:
            raise refusal("bad_order", "No turn is open.")

    def _require_between_steps(self, turn: int) -> None:
        if turn != self._turn:
            raise refusal("bad_order", "Turn {turn} is not open.", turn=turn)
        if self._step is not None:
            raise refusal("bad_order", "Step {step} has not ended.", step=self._step)

    def _require_step(self, data: shapes.InStep) -> None:
        if data.step != self._step or data.turn != self._turn:
            raise refusal("bad_order", "Step {step} of turn {turn} is not open.", step=data.step, turn=data.turn)

    # Messages and requests

    def system_message(self, row: SurfaceRow[shapes.System], _: Place) -> None:
        self._require_step(row.data)
        _check_blocks(row.data.message.content)
        self._surface.add_system(row)

    def developer_message(self, row: SurfaceRow[shapes.Developer], _: Place) -> None:
        self._require_step(row.data)
        added = []
        for index, block in enumerate(row.data.message.content):
            if not isinstance(block, shapes.DeveloperBlock):
                continue
            unnamed = block.type in ("tool-addition", "tool-removal") and not _is_name(block.tool_name)
            if unnamed or block.type == "tool-result" or (block.type == "tool-addition" and block.tool is not UNSET):
                raise invalid_field(f"data.message.content[{index}]")
            if block.type == "tool-addition":
                added.append(block.tool_name)
        if added or row.data.header_seq is not UNSET:
            if not added or row.data.header_seq not in self._request_headers:
                raise invalid_field("data.headerSeq")
            self._require_defined(added, self._request_headers[row.data.header_seq])
        self._surface.add(row)

    def _require_defined(self, names: list[str], request_header: Place) -> None:
        tools = self._reread(request_header).get("header", {}).get("tools")
        tools = [tool for tool in tools if isinstance(tool, dict)] if isinstance(tools, list) else []
        for name in names:
            match [tool for tool in tools if tool.get("name") == name]:
                case [{"description": str(), "parameters": dict()}]:
                    pass
                case _:
                    raise refusal("bad_reference", "Its request header does not define the tool {name}.", name=name)

    def user_message(self, row: SurfaceRow[shapes.UserMessage], place: Place) -> None:
        _check_blocks(row.data.content)
        self._surface.add_prompt(row, place)
        source = row.data.source
        if source.kind == "user":
            self._human_prompts.add(row.seq)
        elif source.kind == "compact-checkpoint" and row.surface_op != "append":
            self._require_compaction(source.compaction_id, source.source_command_id)

    def attempt(self, row: Row[shapes.Attempt], _: Place) -> None:
        self._require_step(row.data)

    def answer(self, row: SurfaceRow[shapes.Answer], _: Place) -> None:
        self._require_step(row.data)
        _check_blocks(row.data.message.content)
        if row.source_event_seqs is not UNSET:
            raise invalid_field("sourceEventSeqs")
        self._surface.add(row)
        for block in row.data.message.content:
            if block.type == "tool-call":
                if not _is_name(block.id):
                    raise refusal("unpaired_call", "It asks for a call that has no id.")
                if block.id in self._requested:
                    raise refusal("unpaired_call", "It asks for call {id} a second time.", id=block.id)
                self._requested[block.id] = block

    def request_header(self, row: Row[shapes.RequestHeader], place: Place) -> None:
        self._require_turn()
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
        self._provider = config.provider
        self._request_headers[row.seq] = place

    def request_context(self, row: Row[shapes.RequestContext], _: Place) -> None:
        self._require_turn()
        window = row.data.context_window
        self.doubts.pop("context", None)  # only the latest counts
        if window is not UNSET and not (_is_count(window) and window > 0):
            self.doubts["context"] = row, invalid_field("data.contextWindow")

    def inbox(self, row: Row[shapes.Inbox], _: Place) -> None:
        data, queue = row.data, self._inbox[row.data.target]
        end = data.start + (data.removed_count or 0)
        if end > len(queue):
            raise refusal("bad_reference", "It names a place beyond the end of the queue of messages.")
        queue[data.start : end] = [repr(message.id) for message in data.inserted]
        waiting = [id for ids in self._inbox.values() for id in ids]
        if len(set(waiting)) < len(waiting):
            raise refusal("bad_reference", "It queues a message that is already waiting.")

    # Calls and results

    def call(self, row: Row[shapes.Call], _: Place) -> None:
        data = row.data
        self._require_step(data)
        if (asked := self._requested.get(data.call_id)) is None:
            raise refusal("unpaired_call", "No answer in this step is waiting for call {id}.", id=data.call_id)
        if data.call_id in self._started:
            raise refusal("unpaired_call", "Call {id} has already started.", id=data.call_id)
        if asked.name != data.name or asked.arguments != data.arguments:
            raise refusal("unpaired_call", "Call {id} differs from what the model asked for.", id=data.call_id)
        self._started.add(data.call_id)

    def result(self, row: SurfaceRow[shapes.Result], place: Place) -> None:
        message = row.data.message
        id = message.tool_call_id
        if id != message.source.call_id:
            raise refusal("unpaired_call", "Its toolCallId and its source name different calls.")
        if row.data.error and message.is_error is not True:
            raise refusal("bad_event", "It has an error, but its message is not marked isError.")
        _check_blocks(message.content)
        self._surface.add_result(row, place)
        if row.surface_op != "append":
            self._require_turn()
            return
        self._require_step(row.data)
        if self._requested.pop(id, None) is None:
            raise refusal("unpaired_call", "No answer in this step is waiting for call {id}.", id=id)
        if id in self._started:
            self._started.remove(id)
        elif not self._says_never_started(row, place):
            raise refusal("unpaired_call", "Call {id} never started.", id=id)

    def _says_never_started(self, row: SurfaceRow[shapes.Result], place: Place) -> bool:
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

    def dispatch_start(self, row: Row[shapes.Dispatch], _: Place) -> None:
        self._require_turn()
        data, id = row.data, row.data.sub_call_id
        if id in self._dispatch_roots:
            raise refusal("unpaired_call", "Call {id} has already started.", id=id)
        if data.root_call_id not in (data.parent_call_id, self._dispatch_roots.get(data.parent_call_id)):
            raise invalid_field("data.parentCallId")
        self._dispatch_roots[id] = data.root_call_id
        self._open_dispatches[id] = _identity(data)

    def dispatch_end(self, row: Row[shapes.Dispatch], _: Place) -> None:
        self._require_turn()
        if self._open_dispatches.pop(row.data.sub_call_id, None) != _identity(row.data):
            raise refusal("unpaired_call", "No open call matches call {id}.", id=row.data.sub_call_id)

    # Retries

    def retry(self, row: Row[shapes.Retry], _: Place) -> None:
        data = row.data
        if (data.turn, data.step) != (self._turn, self._last_step):
            raise refusal("bad_order", "Step {step} of turn {turn} is not open.", step=data.step, turn=data.turn)
        if data.provider != self._provider:
            raise invalid_field("data.provider")
        chain = repr((data.turn, data.step, data.provider, data.policy_key))
        id, last = self._retry_chains.get(chain, (data.retry_id, 0))
        if data.retry != last + 1:
            raise refusal("bad_order", "Retry {number} was due.", number=last + 1)
        if id != data.retry_id or (not last and id in self._retry_ids):
            raise invalid_field("data.retryId")
        self._retry_chains[chain] = id, data.retry
        self._retry_ids.add(id)
        self._scheduled_retries[id, data.retry] = data.turn, data.step

    def retry_start(self, row: Row[shapes.RetryStart], _: Place) -> None:
        data = row.data
        if self._scheduled_retries.pop((data.retry_id, data.retry), None) != (data.turn, data.step):
            raise refusal("bad_order", "No such retry is scheduled.")

    # Compaction

    def compaction_start(self, row: Row[shapes.CompactionEdge], _: Place) -> None:
        if self._compaction:
            raise refusal("bad_order", "A compaction is still open.")
        if row.data.turn != self._turn:
            raise invalid_field("data.turn")
        self._compaction, self._summarised = row.data, False

    def compaction_summary(self, row: Row[shapes.Summary], _: Place) -> None:
        self._surface.check_shadowed(row.data)
        start = self._require_compaction(row.data.compaction_id, row.data.source_command_id)
        if self._summarised or start.turn != self._turn:
            raise refusal("bad_order", "The open compaction is not waiting for a summary.")
        self._summarised = True

    def compaction_end(self, row: Row[shapes.CompactionEdge], _: Place) -> None:
        start = self._require_compaction(row.data.compaction_id, row.data.source_command_id)
        if not row.data.turn == start.turn == self._turn:
            raise invalid_field("data.turn")
        if row.data.error is UNSET and not self._summarised:
            raise refusal("bad_order", "The compaction ends with neither a summary nor an error.")
        self._compaction = None
        if self.doubts.pop("resume", None):
            raise refusal("bad_order", "A turn began or ended during the compaction.")

    def prune(self, row: Row[shapes.Prune], _: Place) -> None:
        self._surface.check_shadowed(row.data)

    def offload(self, row: Row[shapes.Offload], _: Place) -> None:
        self._surface.offload(row.data)

    def _require_compaction(self, id: object, command: object) -> shapes.CompactionEdge:
        start = self._compaction
        if start is None or (start.compaction_id, start.source_command_id) != (id, command):
            raise refusal("bad_order", "Its compaction has not started.")
        return start

    def _note_crossing(self, row: Row[Any]) -> None:
        """A crash can leave a compaction open. Resuming then closes the turn, and only after that writes its marker."""
        if self._compaction:
            self.doubts.setdefault("resume", (row, refusal("bad_order", "A compaction is still open.")))

    # Titles, commands, forks and subagents

    def title(self, row: Row[shapes.Title], place: Place) -> None:
        if bool(row.data.message_seqs) == (row.data.source.kind == "user"):
            raise invalid_field("data.messageSeqs")
        self.title_sources(row, place)
        self.doubts.pop("title", None)  # only the latest counts
        if not isinstance(row.data.title, str | None):
            self.doubts["title"] = row, invalid_field("data.title")

    def title_sources(self, row: Row[shapes.Title] | Row[shapes.TitleRequest], _: Place) -> None:
        seqs = row.data.message_seqs
        if len(self._human_prompts.intersection(seqs)) < len(seqs):
            raise refusal("bad_reference", "Its messageSeqs must name earlier prompts of the user, each once.")

    def command(self, row: Row[shapes.Command], _: Place) -> None:
        if row.data.command_id in self._commands:
            raise refusal("bad_order", "Command {id} has already run.", id=row.data.command_id)
        self._commands.add(row.data.command_id)
        self._command_seqs.add(row.seq)

    def command_end(self, row: Row[shapes.CommandEnd], _: Place) -> None:
        data, source = row.data, row.data.source_event_seq
        if data.command_id not in self._commands:
            raise refusal("bad_order", "Command {id} never ran.", id=data.command_id)
        if source is not UNSET and (source >= row.seq or source in self._command_seqs or data.kind != "success"):
            raise invalid_field("data.sourceEventSeq")
        self._command_seqs.add(row.seq)

    def end_seed(self, row: Row[shapes.EndSeed], _: Place) -> None:
        self._compaction = None
        self.doubts.pop("resume", None)
        if row.data.inherited is True:
            if not self._header.is_seeded:
                raise refusal("bad_order", "It marks a fork point, but the header does not say isSeeded.")
            self.has_fork_point = True
            self.doubts.pop("fork", None)
            self._children.clear()

    def delivery(self, row: Row[shapes.Delivery], _: Place) -> None:
        data = row.data
        if data.session_format_version != self._header.version:
            return
        if not (_is_count(data.through_seq) and data.through_seq < row.seq):
            raise invalid_field("data.throughSeq")
        if not _is_name(data.session_id):
            raise invalid_field("data.sessionId")
        if data.session_id != self._header.id:
            fault = refusal("bad_reference", "It names another session, {id}.", id=data.session_id)
            if self._header.parent_session is UNSET:
                raise fault
            self._unless_inherited(row, fault)

    def catalog(self, row: Row[shapes.Catalog], _: Place) -> None:
        data = row.data
        modes = _CATALOG_MODES.get(data.version, ()) if _is_count(data.version) else ()
        labelled = isinstance(data.label, str) or (data.label is UNSET and data.mode != "continuable")
        if not (
            data.mode in modes and labelled and isinstance(data.child_id, str) and _is_count(data.child_created_at)
        ):
            self._unless_inherited(row, refusal("bad_event", "It does not describe a subagent in a known way."))
        elif data.child_id in self._children:
            self._unless_inherited(row, refusal("bad_reference", "Subagent {id} is listed twice.", id=data.child_id))
        else:
            self._children.add(data.child_id)

    def _unless_inherited(self, row: Row[Any], fault: RefusalError) -> None:
        if not self._header.is_seeded:
            raise fault
        self.doubts.setdefault("fork", (row, fault))


def _check_blocks(content: Iterable[Any]) -> None:
    for block in content:
        kind = getattr(block, "type", None)
        if kind == "text" or kind == "reasoning":  # the harness measures each, to estimate the size of the context
            if not _STRING.match(block.text):
                raise refusal("bad_event", "A text block of its message has no text.")
        elif kind in _FORBIDDEN_BLOCKS:
            raise refusal("bad_event", "Its message may not hold a {kind} block.", kind=kind)


def _identity(dispatch: shapes.Dispatch) -> tuple[Any, ...]:
    return dispatch.root_call_id, dispatch.parent_call_id, dispatch.name, dispatch.arguments


def _is_name(value: object) -> bool:
    return isinstance(value, str) and value != ""


def _is_count(value: object) -> bool:
    return type(value) is int and value >= 0


_RULES: dict[str, Callable[[Lifecycle, Any, Place], None]] = {
    "turn/start": Lifecycle.turn_start,
    "turn/end": Lifecycle.turn_end,
    "step/start": Lifecycle.step_start,
    "step/end": Lifecycle.step_end,
    "system/message": Lifecycle.system_message,
    "developer/message": Lifecycle.developer_message,
    "user/message": Lifecycle.user_message,
    "assistant/attempt": Lifecycle.attempt,
    "assistant/message": Lifecycle.answer,
    "request/header": Lifecycle.request_header,
    "request/context": Lifecycle.request_context,
    "agent/inbox/spliced": Lifecycle.inbox,
    "tool/call": Lifecycle.call,
    "tool/result": Lifecycle.result,
    "tool/ptc-dispatch-start": Lifecycle.dispatch_start,
    "tool/ptc-dispatch": Lifecycle.dispatch_end,
    "llm/retry": Lifecycle.retry,
    "llm/retry-started": Lifecycle.retry_start,
    "compaction/start": Lifecycle.compaction_start,
    "compaction/summary": Lifecycle.compaction_summary,
    "compaction/end": Lifecycle.compaction_end,
    "compaction/prune": Lifecycle.prune,
    "image/offload": Lifecycle.offload,
    "session/title": Lifecycle.title,
    "session/title-llm-request": Lifecycle.title_sources,
    "command/run": Lifecycle.command,
    "command/done": Lifecycle.command_end,
    "session/end-seed": Lifecycle.end_seed,
    "session-log-deepseek/delivery-accepted": Lifecycle.delivery,
    "subagent/catalog": Lifecycle.catalog,
}
RULE_BY_ROW_TYPE = {row_type: _RULES[name] for row_type, name in shapes.TYPE_NAMES.items() if name in _RULES}
