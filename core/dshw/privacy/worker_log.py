"""Keeps secrets and forgotten sessions out of `worker.log`."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress

from dshw.base.errors import DshwError, reason
from dshw.base.paths import data_dir
from dshw.redaction import Redactor

_RECORD_START = re.compile(r"^(?=\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3} )", re.MULTILINE)


def redact_log(redactor: Redactor) -> None:
    _rewrite(redactor.text)


def drop_records(sessions: Collection[str]) -> int:
    """Remove the records that name one of the sessions. Returns how many there were."""
    named = re.compile(rf"(?<![\w-])(?:{'|'.join(map(re.escape, sessions))})(?![\w-])")
    return _rewrite(lambda record: "" if named.search(record) else record)


def _rewrite(change: Callable[[str], str]) -> int:
    """Change each record, and return how many changed. This writes in place, since workers have the file open."""
    count = 0
    for path in (data_dir() / "worker.log", data_dir() / "worker.log.1"):
        try:
            with suppress(FileNotFoundError), path.open("r+b") as file:
                old = _RECORD_START.split(file.read().decode(errors="replace"))
                if (new := list(map(change, old))) != old:
                    late = file.read()
                    file.seek(0)
                    file.write("".join(new).encode() + late)
                    file.truncate()
                    count += sum(a != b for a, b in zip(old, new, strict=True))
        except OSError as error:
            raise DshwError("store_unusable", "Cannot use {path}: {why}", path=str(path), why=reason(error)) from error
    return count
