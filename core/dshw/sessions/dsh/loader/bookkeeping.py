"""The rules for titles, commands, queued messages, fork points and subagents."""

from typing import Any

from msgspec import UNSET

from dshw.sessions.dsh.loader import shapes
from dshw.sessions.dsh.loader.compactions import Compactions
from dshw.sessions.dsh.loader.refusal import Doubts, RefusalError, invalid_field, refusal
from dshw.sessions.dsh.loader.shapes import Row, is_count, is_name
from dshw.sessions.dsh.loader.turns import Turns
from dshw.sessions.events import LogPosition

_CATALOG_MODES = {0: ("continuable", "one-shot"), 1: ("continuable", "one-shot", "unknown"), 2: ("external",)}


class Bookkeeping:
    def __init__(
        self, header: shapes.Header, turns: Turns, compactions: Compactions, human_prompts: set[int], doubts: Doubts
    ) -> None:
        self._header, self._turns, self._compactions = header, turns, compactions
        self._human_prompts, self._doubts = human_prompts, doubts
        self._inbox: dict[str, list[str]] = {"next-turn": [], "next-step": []}  # the ids of queued messages
        self._commands: set[str] = set()
        self._command_seqs: set[int] = set()
        self._children: set[str] = set()
        self.has_fork_point = False

    def title(self, row: Row[shapes.Title], place: LogPosition) -> None:
        if bool(row.data.message_seqs) == (row.data.source.kind == "user"):
            raise invalid_field("data.messageSeqs")
        self.title_sources(row, place)
        self._doubts.pop("title", None)  # only the latest counts
        if not isinstance(row.data.title, str | None):
            self._doubts["title"] = row, invalid_field("data.title")

    def title_sources(self, row: Row[shapes.Title] | Row[shapes.TitleRequest], _: LogPosition) -> None:
        seqs = row.data.message_seqs
        if len(self._human_prompts.intersection(seqs)) < len(seqs):
            raise refusal("bad_reference", "Its messageSeqs must name earlier prompts of the user, each once.")

    def request_context(self, row: Row[shapes.RequestContext], _: LogPosition) -> None:
        self._turns.require_turn()
        window = row.data.context_window
        self._doubts.pop("context", None)  # only the latest counts
        if window is not UNSET and not (is_count(window) and window > 0):
            self._doubts["context"] = row, invalid_field("data.contextWindow")

    def inbox(self, row: Row[shapes.Inbox], _: LogPosition) -> None:
        data, queue = row.data, self._inbox[row.data.target]
        end = data.start + (data.removed_count or 0)
        if end > len(queue):
            raise refusal("bad_reference", "It names a place beyond the end of the queue of messages.")
        queue[data.start : end] = [repr(message.id) for message in data.inserted]
        waiting = [id for ids in self._inbox.values() for id in ids]
        if len(set(waiting)) < len(waiting):
            raise refusal("bad_reference", "It queues a message that is already waiting.")

    def command(self, row: Row[shapes.Command], _: LogPosition) -> None:
        if row.data.command_id in self._commands:
            raise refusal("bad_order", "Command {id} has already run.", id=row.data.command_id)
        self._commands.add(row.data.command_id)
        self._command_seqs.add(row.seq)

    def command_end(self, row: Row[shapes.CommandEnd], _: LogPosition) -> None:
        data, source = row.data, row.data.source_event_seq
        if data.command_id not in self._commands:
            raise refusal("bad_order", "Command {id} never ran.", id=data.command_id)
        if source is not UNSET and (source >= row.seq or source in self._command_seqs or data.kind != "success"):
            raise invalid_field("data.sourceEventSeq")
        self._command_seqs.add(row.seq)

    def end_seed(self, row: Row[shapes.EndSeed], _: LogPosition) -> None:
        self._compactions.close()
        if row.data.inherited is True:
            if not self._header.is_seeded:
                raise refusal("bad_order", "It marks a fork point, but the header does not say isSeeded.")
            self.has_fork_point = True
            self._doubts.pop("fork", None)
            self._children.clear()

    def delivery(self, row: Row[shapes.Delivery], _: LogPosition) -> None:
        data = row.data
        if data.session_format_version != self._header.version:
            return
        if not (is_count(data.through_seq) and data.through_seq < row.seq):
            raise invalid_field("data.throughSeq")
        if not is_name(data.session_id):
            raise invalid_field("data.sessionId")
        if data.session_id != self._header.id:
            fault = refusal("bad_reference", "It names another session, {id}.", id=data.session_id)
            if self._header.parent_session is UNSET:
                raise fault
            self._unless_inherited(row, fault)

    def catalog(self, row: Row[shapes.Catalog], _: LogPosition) -> None:
        data = row.data
        modes = _CATALOG_MODES.get(data.version, ()) if is_count(data.version) else ()
        labelled = isinstance(data.label, str) or (data.label is UNSET and data.mode != "continuable")
        if not (data.mode in modes and labelled and isinstance(data.child_id, str) and is_count(data.child_created_at)):
            self._unless_inherited(row, refusal("bad_event", "It does not describe a subagent in a known way."))
        elif data.child_id in self._children:
            self._unless_inherited(row, refusal("bad_reference", "Subagent {id} is listed twice.", id=data.child_id))
        else:
            self._children.add(data.child_id)

    def _unless_inherited(self, row: Row[Any], fault: RefusalError) -> None:
        if not self._header.is_seeded:
            raise fault
        self._doubts.setdefault("fork", (row, fault))
