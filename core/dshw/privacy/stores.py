"""Finds the features' stores, so that they can be redacted again or made to forget a session."""

from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path
from typing import Protocol

from dshw.base.paths import data_dir
from dshw.extension.feature import SessionStoreSpec, SmallStoreSpec
from dshw.features import FEATURES
from dshw.secrets.sweep import Sweep


class SessionStore(Protocol):
    """What the `open` of a `SessionStoreSpec` returns."""

    sweep: Sweep

    def all_sessions(self) -> set[str]: ...

    def forget(self, sessions: Collection[str]) -> int: ...

    def close(self) -> None: ...


def session_stores(home: Path) -> Iterator[tuple[SessionStoreSpec, SessionStore]]:
    """Open each store that exists, and yield it with its description. It is closed before the next opens."""
    for spec in _existing_stores():
        if isinstance(spec, SessionStoreSpec):
            with closing(spec.open(home)) as store:
                yield spec, store


def small_stores() -> list[SmallStoreSpec]:
    return [spec for spec in _existing_stores() if isinstance(spec, SmallStoreSpec)]


def _existing_stores() -> list[SessionStoreSpec | SmallStoreSpec]:
    return [spec for feature in FEATURES for spec in feature.stores if (data_dir() / spec.file).exists()]
