"""`plugin check --watch`: does something again whenever a plugin's files are saved."""

import asyncio
import os
from collections.abc import Callable, Coroutine, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, NoReturn

from dshw.base.errors import DshwError
from dshw.base.files import read_start
from dshw.base.limits import CONFIG_BYTES
from dshw.cordis.profiles import MANIFEST_NAME
from dshw.plugins.smoke import DEBUG_NAME

_POLL_S = 0.25
_SOURCES = (".js", ".mjs", ".cjs", ".ts", ".mts", ".yml", ".yaml", MANIFEST_NAME, DEBUG_NAME, "CHANGELOG.md")


async def on_each_save(folder: Path, work: Callable[[], Coroutine[Any, Any, None]], restarts: bool) -> NoReturn:
    """Do the work now, and after each change. With `restarts`, a change ends work that is still going on.

    The work may itself write files, such as a log or a build. So meanwhile, only a source with new content counts.
    """
    while True:
        sources = _digests(folder)
        task = asyncio.create_task(work())  # `asyncio.run` cancels it along with this
        while not (await asyncio.wait([task], timeout=_POLL_S))[0]:
            if restarts and _digests(folder) != sources:
                task.cancel()
        if not task.cancelled():
            task.result()
        stamps = _stamps(folder)
        if not task.cancelled() and _digests(folder) == sources:
            while _stamps(folder) == stamps:
                await asyncio.sleep(_POLL_S)
        while stamps != (stamps := _stamps(folder)):  # an editor may save in several steps
            await asyncio.sleep(_POLL_S)


def _files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != "node_modules" and not name.startswith(".")]
        yield from (Path(parent, name) for name in names if not name.startswith("."))


def _stamps(folder: Path) -> dict[Path, tuple[int, int]]:
    stamps = {}
    for path in _files(folder):
        with suppress(OSError):
            status = path.stat()
            stamps[path] = status.st_mtime_ns, status.st_size
    return stamps


def _digests(folder: Path) -> dict[Path, bytes]:
    digests = {}
    for path in (each for each in _files(folder) if each.name.endswith(_SOURCES)):
        with suppress(DshwError):
            digests[path] = sha256(read_start(path, CONFIG_BYTES)).digest()
    return digests
