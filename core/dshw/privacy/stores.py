"""The stores that hold what sessions said or did. To have a new one swept and forgotten, list it here."""

from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path
from typing import Protocol

from dshw.base.paths import data_dir
from dshw.secrets.sweep import Sweep


class SessionStore(Protocol):
    sweep: Sweep

    def all_sessions(self) -> set[str]: ...

    def forget(self, sessions: Collection[str]) -> int: ...

    def close(self) -> None: ...


def session_stores(home: Path) -> Iterator[tuple[str, SessionStore]]:
    """Each store that exists, with the name of what it holds. It is closed when the next one is asked for."""
    for name, store in _existing(home):
        with closing(store):
            yield name, store


def _existing(home: Path) -> Iterator[tuple[str, SessionStore]]:
    """The worker asks at every start, and should not import a feature that has never been used."""
    if (data_dir() / "capture.sqlite").exists():
        from dshw.capture.store import CaptureStore

        yield "calls", CaptureStore(home)
    if (data_dir() / "guard.sqlite").exists():
        from dshw.guard.store import DecisionStore

        yield "decisions", DecisionStore(home)
    if (data_dir() / "judge.sqlite").exists():
        from dshw.judge.store import JudgeStore

        yield "verdicts", JudgeStore()
    if (data_dir() / "steering.sqlite").exists():
        from dshw.steering.store import ReviewStore

        yield "cycles", ReviewStore(home)
