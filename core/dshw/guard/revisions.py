"""Tells a cache of findings when the guard's decisions about a session have changed."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from dshw.guard.store import DecisionStore


def decision_revisions(home: Path) -> Mapping[str, object]:
    with closing(DecisionStore(home)) as store:
        return store.revisions()
