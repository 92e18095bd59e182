"""Turns the steering settings into hooks. With all of it off, nothing more is imported and no store is opened."""

# ruff: noqa: PLC0415

from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dshw.extension.hooks import Hook
from dshw.settings import Config

if TYPE_CHECKING:
    from dshw.judge.store import JudgeStore
    from dshw.steering.store import ReviewStore


class LiveSteering:
    def __init__(self, home: Path) -> None:
        self._home, self._opened = home, ExitStack()

    def is_stale(self) -> bool:
        return False

    def close(self) -> None:
        self._opened.close()

    def hooks(self, config: Config) -> Iterator[Hook[Any]]:
        if not config.steering.features:
            return
        from dshw.steering.gates import Gates
        from dshw.steering.review_runner import ReviewRunner
        from dshw.steering.stream.hook import stream_hooks

        runner = ReviewRunner(self._home, config, *self._stores)
        if config.steering.mode != "manual":
            yield from Gates(runner).hooks()
        yield from stream_hooks(runner)

    @cached_property
    def _stores(self) -> "tuple[ReviewStore, JudgeStore]":
        from dshw.judge.store import JudgeStore
        from dshw.steering.store import ReviewStore

        keep = self._opened.enter_context
        return keep(closing(ReviewStore(self._home))), keep(closing(JudgeStore()))
