"""Tells a cache of findings when the judge's reviews of a session have changed."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from dshw.steering.store import ReviewStore


def review_revisions(home: Path) -> Mapping[str, object]:
    with closing(ReviewStore(home)) as store:
        return store.revisions()
