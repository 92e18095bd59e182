"""A skill's `evals/trigger-queries.json`: requests that should load it, and requests that should not."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from dshw.base.jsonfile import read_json, shaped
from dshw.plugins.findings import CheckFinding, advice

QUERIES_NAME = "evals/trigger-queries.json"
_POSITIVE_KINDS = ("direct", "implicit", "multi-step")
_ABOUT_TWENTY, _ABOUT_SIXTY_PERCENT, _ABOUT_HALF = (16, 24), (0.5, 0.7), (0.35, 0.65)


class Query(Struct, frozen=True):
    query: Annotated[str, Meta(pattern=r"\S")]
    should_trigger: bool
    kind: Literal["direct", "implicit", "multi-step", "near", "unrelated"] | None = None


class Queries(Struct, frozen=True):
    """As ThunderForge writes them, with `kind` added."""

    train_queries: tuple[Query, ...]
    validation_queries: tuple[Query, ...]

    @property
    def splits(self) -> dict[str, tuple[Query, ...]]:
        return {"train": self.train_queries, "validation": self.validation_queries}


def read_queries(folder: Path) -> Queries:
    return shaped(read_json(folder / QUERIES_NAME), Queries, folder / QUERIES_NAME)


def imbalances(queries: Queries, at: str) -> Iterator[CheckFinding]:
    every = queries.train_queries + queries.validation_queries
    if not _within(len(every), _ABOUT_TWENTY):
        yield advice("query_count", "It has {count} queries. Aim for 20.", at=at, count=len(every))
    if every and not _within(share := len(queries.train_queries) / len(every), _ABOUT_SIXTY_PERCENT):
        yield advice("query_split", "{percent}% are for training. Aim for 60%.", at=at, percent=round(100 * share))
    for split, own in queries.splits.items():
        if len({each.should_trigger for each in own}) < 2:
            said = "The {split} queries need both some that should trigger and some that should not."
            yield advice("query_kinds", said, at=at, split=split)
    for query, count in Counter(each.query.strip() for each in every).items():
        if count > 1:
            yield advice("query_repeated", "{query!r} is there more than once.", at=at, query=query[:80])
    positives = {each.kind for each in every if each.should_trigger}
    if lacking := [kind for kind in _POSITIVE_KINDS if kind not in positives]:
        yield advice(
            "query_kinds", "No query that should trigger has the kind: {kinds}.", at=at, kinds=", ".join(lacking)
        )
    negatives = [each.kind for each in every if not each.should_trigger]
    if negatives and not _within(negatives.count("near") / len(negatives), _ABOUT_HALF):
        said = "Of the {count} that should not trigger, {near} have the kind near. Aim for half."
        yield advice("query_kinds", said, at=at, count=len(negatives), near=negatives.count("near"))


def _within(value: float, bounds: tuple[float, float]) -> bool:
    return bounds[0] <= value <= bounds[1]
