"""Turns and steps must open and close in order, and retries must count up within them."""

from typing import Any

from dshw.sessions.dsh.loader import shapes
from dshw.sessions.dsh.loader.refusal import Doubts, invalid_field, refusal
from dshw.sessions.dsh.loader.shapes import Row
from dshw.sessions.events import LogPosition


class Turns:
    def __init__(self, doubts: Doubts, version: int) -> None:
        self._doubts = doubts
        self._may_skip_ends = version < 4  # converting such a log supplies the end of a turn that was restarted
        self.turn: int | None = None
        self._step: int | None = None
        self._last_turn = self._last_step = 0
        self.provider: str | None = None  # of the latest request header
        self.is_compacting = False
        self._retry_chains: dict[str, tuple[str, int]] = {}  # by step and policy: the id and number of the last retry
        self._retry_ids: set[str] = set()
        self._scheduled_retries: dict[tuple[str, int], tuple[int, int]] = {}

    def turn_start(self, row: Row[shapes.InTurn], _: LogPosition) -> None:
        self._note_crossing(row)
        if self.turn is not None and not (self._may_skip_ends and self._step is None):
            raise refusal("bad_order", "Turn {turn} has not ended.", turn=self.turn)
        if row.data.turn != self._last_turn + 1:
            raise refusal("bad_order", "Turn {turn} was due.", turn=self._last_turn + 1)
        self.turn = self._last_turn = row.data.turn
        self._last_step = 0

    def turn_end(self, row: Row[shapes.InTurn], _: LogPosition) -> None:
        self._note_crossing(row)
        self._require_between_steps(row.data.turn)
        self.turn = None

    def step_start(self, row: Row[shapes.InStep], _: LogPosition) -> None:
        self._require_between_steps(row.data.turn)
        if row.data.step != self._last_step + 1:
            raise refusal("bad_order", "Step {step} was due.", step=self._last_step + 1)
        self._step = self._last_step = row.data.step

    def step_end(self, data: shapes.InStep) -> None:
        self.require_step(data)
        self._step = None

    def retry(self, row: Row[shapes.Retry], _: LogPosition) -> None:
        data = row.data
        if (data.turn, data.step) != (self.turn, self._last_step):
            raise refusal("bad_order", "Step {step} of turn {turn} is not open.", step=data.step, turn=data.turn)
        if data.provider != self.provider:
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

    def retry_start(self, row: Row[shapes.RetryStart], _: LogPosition) -> None:
        data = row.data
        if self._scheduled_retries.pop((data.retry_id, data.retry), None) != (data.turn, data.step):
            raise refusal("bad_order", "No such retry is scheduled.")

    def require_turn(self) -> None:
        if self.turn is None:
            raise refusal("bad_order", "No turn is open.")

    def require_step(self, data: shapes.InStep) -> None:
        if data.step != self._step or data.turn != self.turn:
            raise refusal("bad_order", "Step {step} of turn {turn} is not open.", step=data.step, turn=data.turn)

    def _require_between_steps(self, turn: int) -> None:
        if turn != self.turn:
            raise refusal("bad_order", "Turn {turn} is not open.", turn=turn)
        if self._step is not None:
            raise refusal("bad_order", "Step {step} has not ended.", step=self._step)

    def _note_crossing(self, row: Row[Any]) -> None:
        """A crash can leave a compaction open. Resuming then closes the turn, and only after that writes its marker."""
        if self.is_compacting:
            self._doubts.setdefault("resume", (row, refusal("bad_order", "A compaction is still open.")))
