"""What a probe is, and what probes share."""

import os
import subprocess
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from dshw.base.code_pages import piped_as_unicode
from dshw.base.errors import DshwError, Problem, reason
from dshw.base.files import decode_text
from dshw.base.programs import find_program
from dshw.capabilities.entry import Capability

ProbeResult = Capability | Problem

_PATIENCE_S = 10


class Source(NamedTuple):
    """Something that a probe reads. It is read again only when its stamp, which is cheap to take, has changed."""

    key: str
    stamp: str
    read: Callable[[], Iterable[ProbeResult]]


class Probe(NamedTuple):
    """Finds one kind of entry, by listing the sources to read."""

    name: str
    sources: Callable[[], Iterable[Source]]
    scope: str = ""  # what it finds is compared only with what was found in the same scope, such as a project


def stamp(*paths: str | Path) -> str:
    """Return a text that changes whenever one of the files does."""
    return " ".join(map(_stamp, paths))


def _stamp(path: str | Path) -> str:
    try:
        stat = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return "-"
    return f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"


def digest(value: object) -> int:
    """Return a checksum of `value` that is too short to give away a secret in it."""
    return zlib.crc32(ascii(value).encode())


def output_of(program: str, *arguments: str) -> str:
    """Run a program and return what it prints, or "" if it is not installed or fails."""
    if not (path := find_program(program)):
        return ""
    try:
        done = subprocess.run(
            [path, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE_S,
            check=False,
            cwd=Path(path).anchor or None,  # away from a workspace, whose files can tell a launcher what to run
        )
    except subprocess.TimeoutExpired as error:
        raise DshwError("slow_probe", "{name} did not answer within {s} s.", name=program, s=_PATIENCE_S) from error
    except OSError as error:
        raise DshwError("failed_probe", "{name} cannot be run: {why}", name=program, why=reason(error)) from error
    return "" if done.returncode else decode_text(piped_as_unicode(done.stdout or done.stderr), "replace")
