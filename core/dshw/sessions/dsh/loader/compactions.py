"""A compaction starts, summarises an exact stretch of the context, and ends, all on one side of a turn's edge."""

from msgspec import UNSET

from dshw.sessions.dsh.loader import shapes
from dshw.sessions.dsh.loader.refusal import Doubts, invalid_field, refusal
from dshw.sessions.dsh.loader.shapes import Row
from dshw.sessions.dsh.loader.surface import Surface
from dshw.sessions.dsh.loader.turns import Turns
from dshw.sessions.events import LogPosition


class Compactions:
    def __init__(self, turns: Turns, surface: Surface, doubts: Doubts) -> None:
        self._turns, self._surface, self._doubts = turns, surface, doubts
        self._compaction: shapes.CompactionEdge | None = None
        self._summarised = False

    def start(self, row: Row[shapes.CompactionEdge], _: LogPosition) -> None:
        if self._compaction:
            raise refusal("bad_order", "A compaction is still open.")
        if row.data.turn != self._turns.turn:
            raise invalid_field("data.turn")
        self._compaction, self._summarised = row.data, False
        self._turns.is_compacting = True

    def summary(self, row: Row[shapes.Summary], _: LogPosition) -> None:
        self._surface.check_shadowed(row.data)
        start = self.require(row.data.compaction_id, row.data.source_command_id)
        if self._summarised or start.turn != self._turns.turn:
            raise refusal("bad_order", "The open compaction is not waiting for a summary.")
        self._summarised = True

    def end(self, row: Row[shapes.CompactionEdge], _: LogPosition) -> None:
        start = self.require(row.data.compaction_id, row.data.source_command_id)
        if not row.data.turn == start.turn == self._turns.turn:
            raise invalid_field("data.turn")
        if row.data.error is UNSET and not self._summarised:
            raise refusal("bad_order", "The compaction ends with neither a summary nor an error.")
        if "resume" in self._doubts:
            raise refusal("bad_order", "A turn began or ended during the compaction.")
        self.close()

    def prune(self, row: Row[shapes.Prune], _: LogPosition) -> None:
        self._surface.check_shadowed(row.data)

    def close(self) -> None:
        """End the compaction. This also ends one that a crash left open, once the session is resumed."""
        self._compaction, self._turns.is_compacting = None, False
        self._doubts.pop("resume", None)

    def require(self, id: object, command: object) -> shapes.CompactionEdge:
        start = self._compaction
        if start is None or (start.compaction_id, start.source_command_id) != (id, command):
            raise refusal("bad_order", "Its compaction has not started.")
        return start
