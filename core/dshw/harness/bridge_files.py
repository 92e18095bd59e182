"""The files that `attach` copies into a home, so that the harness does not depend on dshw staying installed."""

import hashlib
import os
import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

from dshw.base import jsontext

FOLDER = "dshw"  # in the home
LOADER = "bridge.mjs"
STAMP = "checksum"  # of the other files. Release 0.1.0 wrote none


def bridge_build() -> str:
    """Return a checksum of the bridge's source. `bridge/build.mjs` computes the same."""
    return hashlib.sha256(b"".join(_bridge_parts().values())).hexdigest()


def shipped_files(home: Path) -> dict[Path, bytes]:
    return {home / FOLDER / name: data for name, data in _shipped().items()}


def is_installed(home: Path) -> bool:
    """Whether the home holds a bridge, as it does while any of its profiles is attached."""
    return os.path.isfile(home / FOLDER / LOADER)  # noqa: PTH113 (which raises for a home that cannot be read)


def is_from_first_release(home: Path) -> bool:
    """Whether the home holds the bridge of 0.1.0, which does not follow an upgrade."""
    return is_installed(home) and not (home / FOLDER / STAMP).is_file()


def is_from_other_release(home: Path) -> bool:
    try:
        return (home / FOLDER / STAMP).read_bytes() != _shipped()[STAMP]
    except OSError:
        return False


@cache
def _shipped() -> dict[str, bytes]:
    # This loads the guard's rules, which the workbench starts without.
    from dshw.guard.fallback.policy import default_policy  # noqa: PLC0415

    shipped = {
        LOADER: files("dshw.harness").joinpath(LOADER).read_bytes(),
        "guard.json": jsontext.dumps(default_policy()),
        **{f"bridge/{name}": data for name, data in _bridge_parts().items()},
        **dict(_walk(files("dshw_skills"), "skills")),
    }
    checksum = hashlib.sha256(b"".join(shipped[name] for name in sorted(shipped)))
    return {**shipped, STAMP: checksum.hexdigest().encode()}


def _bridge_parts() -> dict[str, bytes]:
    parts = sorted(files("dshw.harness").joinpath("bridge").iterdir(), key=lambda part: part.name)
    return {part.name: part.read_bytes() for part in parts if re.fullmatch(r"\w+\.mjs", part.name)}


def _walk(source: Traversable, name: str) -> Iterator[tuple[str, bytes]]:
    for child in source.iterdir():
        if child.is_dir():
            yield from _walk(child, f"{name}/{child.name}")
        else:
            yield f"{name}/{child.name}", child.read_bytes()
