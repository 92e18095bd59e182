"""Lays out the passages near the cursor in a thread, and keeps them until they are out of date or far away."""

from collections.abc import Callable, Sequence
from functools import partial

from textual.dom import DOMNode

from dshw.analysis.transcript.messages import read_passages
from dshw.analysis.transcript.passages import Passage
from dshw.base.errors import DshwError
from dshw_tui.transcript.text.edition import Edition
from dshw_tui.transcript.text.passages import Look, Subject, lay_out, unreadable
from dshw_tui.transcript.text.sheet import Sheet
from dshw_tui.ui.workers import LatestJob, sleep_or_cancel

_KEPT = 1_000

_Order = tuple[Subject, Look]


class Sheets:
    """A sheet that is out of date stays until its successor is ready, so nothing flickers."""

    def __init__(self, node: DOMNode, look_of: Callable[[Passage], Look], on_ready: Callable[[], object]) -> None:
        self._look_of, self._on_ready = look_of, on_ready
        self._job = LatestJob(node, "lay out")
        self._made: dict[Passage, tuple[_Order, Sheet]] = {}
        self._checked: set[Passage] = set()  # those known to be up to date

    def get(self, passage: Passage) -> Sheet | None:
        return made[1] if (made := self._made.get(passage)) else None

    def doubt(self) -> None:
        """Say that the transcript, or the look of any passage, may have changed."""
        self._checked.clear()

    def is_current(self, edition: Edition, passage: Passage) -> bool:
        if (
            passage not in self._checked
            and (made := self._made.get(passage))
            and made[0] == self._order(edition, passage)
        ):
            self._checked.add(passage)
        return passage in self._checked

    def prepare(self, edition: Edition, passages: Sequence[Passage]) -> None:
        """Start on those that are missing. While a batch is under way this does nothing: ask again when it is ready."""
        if self._job.is_busy:
            return
        if orders := [self._order(edition, each) for each in passages if not self.is_current(edition, each)]:
            if len(self._made) > _KEPT:
                self._made = {each: self._made[each] for each in passages if each in self._made}
                self.doubt()
            self._job.run(partial(_lay_out, edition, orders), self._take)

    def _order(self, edition: Edition, passage: Passage) -> _Order:
        return edition.subject(passage), self._look_of(passage)

    def _take(self, made: list[tuple[_Order, Sheet]]) -> None:
        for order, sheet in made:
            self._made[order[0].passage] = order, sheet
            self._checked.discard(order[0].passage)
        self._on_ready()


def _lay_out(edition: Edition, orders: list[_Order]) -> list[tuple[_Order, Sheet]]:
    made = []
    try:
        texts = read_passages(edition.transcript, [subject.passage for subject, _ in orders])
        for (subject, look), (passage, messages) in zip(orders, texts, strict=True):
            sleep_or_cancel()
            made.append(((subject, look), lay_out(subject, edition.session(passage), messages, look)))
    except DshwError as error:
        made += [((subject, look), unreadable(subject, error.problem, look)) for subject, look in orders[len(made) :]]
    return made
