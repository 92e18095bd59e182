"""A small made-up home to look around in. `python -m dshw_tui.demo DIR` writes its sessions anywhere."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from dshw.base import clock, jsontext
from dshw.base.errors import DshwError, reason
from dshw.base.store import close_stores_in
from dshw.sessions.locks import holding
from dshw.settings.loading import config_path, load_config
from dshw_tui.demo import capabilities, stories
from dshw_tui.demo.refused import write_refused
from dshw_tui.demo.writer import SessionWriter

_LOOK_AND_FEEL = ("language", "theme", "glyphs", "bell", "keys")


@contextmanager
def sandbox(now_ms: int | None = None) -> Iterator[Path]:
    """Yield the demo's home, with its stores filled and a run that can be controlled.

    Inside the block, dshw's state is in a temporary folder.
    Of the user's settings only the look and the keys apply, so nothing in the demo can reach a server of theirs.
    """

    from dshw_tui.demo.logger import controlled_run  # noqa: PLC0415 - as the next
    from dshw_tui.demo.stores import fill_stores  # noqa: PLC0415 - loads the judge, which `demo_home` does not need

    config, now_ms = load_config(), now_ms or clock.now_ms()
    with ExitStack() as stack:
        try:
            folder = Path(tempfile.mkdtemp(prefix="dshw-demo-"))
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            stack.callback(close_stores_in, folder)
            stack.enter_context(_state_in(folder))
            config_path().write_bytes(jsontext.dumps({name: getattr(config, name) for name in _LOOK_AND_FEEL}))
        except OSError as error:
            raise _unwritable(error) from error
        home = stack.enter_context(demo_home(folder / "home", now_ms, stories.false_claim(now_ms)))
        write_refused(home, now_ms)
        fill_stores(home, now_ms)
        stack.enter_context(controlled_run(home, now_ms))
        yield home


@contextmanager
def demo_home(home: Path, now_ms: int, *more: SessionWriter) -> Iterator[Path]:
    """Write the demo's sessions so that they end about now. Inside the block, one is waiting for approval."""
    waiting = stories.waiting(now_ms)
    try:
        for story in (*stories.stories(now_ms), *more, waiting):
            story.save(home)
        capabilities.write_capabilities(home)
        lock = holding(waiting.folder(home))
    except OSError as error:
        raise _unwritable(error) from error
    with lock:
        yield home


@contextmanager
def _state_in(folder: Path) -> Iterator[None]:
    before = os.environ.get("DSHW_DIR")
    os.environ["DSHW_DIR"] = str(folder)
    try:
        yield
    finally:
        del os.environ["DSHW_DIR"]
        os.environ.update({"DSHW_DIR": before} if before else {})


def _unwritable(error: OSError) -> DshwError:
    path = str(error.filename or "the demo")
    return DshwError("unwritable_file", "Cannot write {path}: {why}", path=path, why=reason(error))
