"""Writes that are scheduled for set times, by which the demo plays a run."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from dshw.base.errors import DshwError


class Cue(NamedTuple):
    """One scheduled write."""

    time_ms: int
    write: Callable[[], object]


def catch_up(cues: Iterable[Cue], now_ms: int) -> list[Cue]:
    """Write what is due, and return what is still to come."""
    in_order = sorted(cues, key=lambda cue: cue.time_ms)
    for cue in in_order:
        if cue.time_ms <= now_ms:
            cue.write()
    return [cue for cue in in_order if cue.time_ms > now_ms]


@contextmanager
def playing(cues: list[Cue]) -> Iterator[None]:
    """Write each at its time, in a thread, for as long as the block lasts."""
    over = threading.Event()

    def play() -> None:
        with suppress(DshwError, OSError):  # on a full disk the run just stands still
            for cue in cues:
                if over.wait(cue.time_ms / 1000 - time.time()):
                    return
                cue.write()

    player = threading.Thread(target=play, daemon=True)
    player.start()
    try:
        yield
    finally:
        over.set()
        player.join()
