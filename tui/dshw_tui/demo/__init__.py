"""A small made-up home to look around in. `python -m dshw_tui.demo DIR` writes one anywhere."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dshw.base.errors import DshwError, reason
from dshw.base.paths import cache_dir, create_private
from dshw_tui.demo import decisions, shelf, stories


@contextmanager
def demo_home(home: Path | None = None, now_ms: int | None = None) -> Iterator[Path]:
    """Write the stories so that they end about now. Meanwhile one of them is waiting for approval."""
    home, now_ms = home or cache_dir() / "demo", now_ms or int(time.time() * 1000)
    waiting = stories.waiting(now_ms)
    lock = waiting.folder(home) / "session.lock"
    try:
        home.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        for story in (*stories.stories(now_ms), waiting):
            story.save(home)
        shelf.stock(home)
        decisions.save_decisions(home, stories.crash(now_ms))
        create_private(lock)
    except OSError as error:
        raise DshwError("unwritable_file", "Cannot write {path}: {why}", path=str(home), why=reason(error)) from error
    with lock.open():  # as a harness does
        yield home
