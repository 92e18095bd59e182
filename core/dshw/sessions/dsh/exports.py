"""Recognises the harness's own exports, zipped or unpacked.

An export is a home of one family: a log at the top, and the others in `subagents/<session>/`.
"""

import os
from contextlib import suppress
from pathlib import Path

from dshw.sessions.dsh.layout import SUBAGENTS, format_of

_ZIP_MAGIC = b"PK\x03\x04"


def unpacked(path: Path) -> Path:
    """Return `path` itself or, if it is a zip, a temporary folder with the export that it holds."""
    if not _is_zip(path):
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


def _is_zip(path: Path) -> bool:
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                return path.suffix.lower() == ".zip" or file.read(len(_ZIP_MAGIC)) == _ZIP_MAGIC
    return False


def _names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208
    except (OSError, ValueError):
        return []
