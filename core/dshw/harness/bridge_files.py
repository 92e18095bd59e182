"""The files that `attach` copies into a home, so that the harness does not depend on dshw staying installed.

Most commands ask whose files a home holds, so what is needed only to make them is imported late.
"""

# ruff: noqa: PLC0415

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from dshw.base import jsontext

if TYPE_CHECKING:
    from importlib.resources.abc import Traversable

FOLDER = "dshw"  # in the home
LOADER = "bridge.mjs"
STAMP = "checksum"  # of the other files. Release 0.1.0 wrote none

_SOURCE = Path(__file__).parent


def bridge_build() -> str:
    """Return a checksum of the bridge's source. `bridge/build.mjs` computes the same."""
    return _checksum(_bridge_parts())


def shipped_files(home: Path) -> dict[Path, bytes]:
    return {home / FOLDER / name: data for name, data in _shipped().items()}


def is_installed(home: Path) -> bool:
    """Whether the home holds a bridge, as it does while any of its profiles is attached."""
    return os.path.isfile(home / FOLDER / LOADER)  # noqa: PTH113 (which raises for a home that cannot be read)


def is_from_first_release(home: Path) -> bool:
    """Whether the home holds the bridge of 0.1.0, which does not load the installed one."""
    return is_installed(home) and not (home / FOLDER / STAMP).is_file()


def is_from_other_release(home: Path) -> bool:
    try:
        return (home / FOLDER / STAMP).read_bytes() != _shipped()[STAMP]
    except OSError:
        return False


@cache
def _shipped() -> dict[str, bytes]:
    from importlib.resources import files

    from dshw.guard.fallback.policy import default_policy

    shipped = {
        LOADER: (_SOURCE / LOADER).read_bytes(),
        "guard.json": jsontext.dumps(default_policy()),
        **{f"bridge/{name}": data for name, data in _bridge_parts().items()},
        **dict(_walk(files("dshw_skills"), "skills")),
    }
    return {**shipped, STAMP: _checksum(shipped).encode()}


def _checksum(contents: dict[str, bytes]) -> str:
    from hashlib import sha256

    return sha256(b"".join(contents[name] for name in sorted(contents))).hexdigest()


def _bridge_parts() -> dict[str, bytes]:
    parts = (_SOURCE / "bridge").iterdir()
    return {part.name: part.read_bytes() for part in parts if re.fullmatch(r"\w+\.mjs", part.name)}


def _walk(source: "Traversable", name: str) -> Iterator[tuple[str, bytes]]:
    for child in source.iterdir():
        if child.is_dir():
            yield from _walk(child, f"{name}/{child.name}")
        else:
            yield f"{name}/{child.name}", child.read_bytes()
