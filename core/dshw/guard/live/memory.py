"""What a feature remembers of each session."""

from collections.abc import Callable
from typing import Generic, TypeVar

from dshw.base.hooks import Moment

_MOST_SESSIONS = 256
T = TypeVar("T")


class PerPrompt(Generic[T]):
    """A value for each recent session, which starts afresh when its user speaks."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._kept: dict[str | None, tuple[str, T]] = {}

    def at(self, moment: Moment) -> T:
        kept = self._kept.pop(moment.session, None)
        if kept is None or kept[0] != moment.prompt_id:
            kept = moment.prompt_id, self._make()
        self._kept[moment.session] = kept
        if len(self._kept) > _MOST_SESSIONS:
            del self._kept[next(iter(self._kept))]
        return kept[1]
