"""Recognises the harness's own exports and dshw's bundles, zipped or unpacked. Both are laid out alike.

An export is a home of one family: a log at the top, and the others in `subagents/<session>/`.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

from dshw.base.errors import DshwError
from dshw.base.files import decode_text
from dshw.sessions.dsh.layout import SUBAGENTS, format_of

_ZIP_MAGIC = b"PK\x03\x04"
_START_BYTES = 8192
# How dshw's JSON, Perfetto, HTML and Markdown exports begin.
_FOR_READING = (
    r'\s*\{\s*"(?:schema":\s*\d+,\s*"dshw|traceEvents)":'
    r'|(?is:\s*<!doctype html>.*<meta name="generator" content="dshw )'
    r"|# .*\n\s*> .*\n\s*- \*\*"
)


def unpacked(path: Path) -> Path:
    """Return `path` itself or, if it is a zip, a temporary folder with the export that it holds."""
    start = _start_of(path)
    if start is None:
        return path
    if not (path.suffix.lower() == ".zip" or start.startswith(_ZIP_MAGIC)):
        if format_of(path.name) is None and re.match(_FOR_READING, decode_text(start, "replace")):
            raise DshwError(
                "not_a_bundle",
                "{path} is an export for reading, and does not hold the session's log. Ask for a bundle, "
                "which is made where the session is: dshw export ID --format bundle -o run.dshw.zip",
                path=str(path),
            )
        return path
    from dshw.sessions.dsh.archive import unpack  # noqa: PLC0415 - zipfile is slow to import

    return unpack(path)


def is_export(folder: Path) -> bool:
    """Whether `folder` is an unpacked export rather than a home."""
    if os.path.isdir(folder / "sessions"):  # noqa: PTH112
        return False
    return any(format_of(name) is not None for name in _names_in(folder))


def export_around(folder: Path) -> Path | None:
    """Return the unpacked export that a session's folder is part of, if it has subagents."""
    root = folder.parent.parent if folder.parent.name == SUBAGENTS else folder
    return root if os.path.isdir(root / SUBAGENTS) and is_export(root) else None  # noqa: PTH112


def export_folders(export: Path) -> list[Path]:
    """Return the folder of each session in an unpacked export."""
    return [export, *export.glob(f"{SUBAGENTS}/*/")]


def _start_of(path: Path) -> bytes | None:
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(_START_BYTES)
    return None


def _names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208
    except (OSError, ValueError):
        return []
