"""The rule for each type of event."""

from collections.abc import Callable
from typing import Any

from dshw.sessions.dsh.loader import shapes
from dshw.sessions.dsh.loader.bookkeeping import Bookkeeping
from dshw.sessions.dsh.loader.calls import Calls
from dshw.sessions.dsh.loader.compactions import Compactions
from dshw.sessions.dsh.loader.messages import Messages
from dshw.sessions.dsh.loader.refusal import Doubts
from dshw.sessions.dsh.loader.surface import Reread, Surface
from dshw.sessions.dsh.loader.turns import Turns
from dshw.sessions.events import LogPosition

Rule = Callable[[Any, LogPosition], None]
"""Takes the next event, and raises `RefusalError` if it may not come now."""


class Rules:
    """The rules with their memory of one log."""

    def __init__(self, header: shapes.Header, reread: Reread) -> None:
        self.header = header
        self.doubts: Doubts = {}
        turns, surface = Turns(self.doubts, header.version), Surface(reread)
        calls, compactions = Calls(turns, reread), Compactions(turns, surface, self.doubts)
        messages = Messages(turns, calls, compactions, surface, reread)
        self._bookkeeping = bookkeeping = Bookkeeping(header, turns, compactions, messages.human_prompts, self.doubts)
        by_name: dict[str, Rule] = {
            "turn/start": turns.turn_start,
            "turn/end": turns.turn_end,
            "step/start": turns.step_start,
            "step/end": calls.step_end,
            "llm/retry": turns.retry,
            "llm/retry-started": turns.retry_start,
            "system/message": messages.system_message,
            "developer/message": messages.developer_message,
            "user/message": messages.user_message,
            "assistant/attempt": messages.attempt,
            "assistant/message": messages.answer,
            "tool/result": messages.result,
            "request/header": messages.request_header,
            "image/offload": messages.offload,
            "tool/call": calls.call,
            "tool/ptc-dispatch-start": calls.dispatch_start,
            "tool/ptc-dispatch": calls.dispatch_end,
            "compaction/start": compactions.start,
            "compaction/summary": compactions.summary,
            "compaction/end": compactions.end,
            "compaction/prune": compactions.prune,
            "request/context": bookkeeping.request_context,
            "agent/inbox/spliced": bookkeeping.inbox,
            "session/title": bookkeeping.title,
            "session/title-llm-request": bookkeeping.title_sources,
            "command/run": bookkeeping.command,
            "command/done": bookkeeping.command_end,
            "session/end-seed": bookkeeping.end_seed,
            "session-log-deepseek/delivery-accepted": bookkeeping.delivery,
            "subagent/catalog": bookkeeping.catalog,
        }
        self.by_row_type = {row_type: by_name.get(name) for row_type, name in shapes.TYPE_NAMES.items()}

    @property
    def lacks_fork_point(self) -> bool:
        return self.header.is_seeded and not self._bookkeeping.has_fork_point
