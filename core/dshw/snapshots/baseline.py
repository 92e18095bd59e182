"""What a rerun's folder and its original held when the folder was made. A patch is taken against that."""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dshw.base import disk
from dshw.base.errors import DshwError
from dshw.base.files import write_whole
from dshw.base.paths import data_dir
from dshw.base.store import too_new

_VERSION = 1
_MAKING_S = 3600  # a younger baseline may be of a folder that is still being made


class Baseline(NamedTuple):
    folder: str
    workspace: str
    start: str  # the folder's tree
    original: str  # the workspace's tree


def baselines_dir() -> Path:
    return data_dir() / "baselines"


def repository_for(folder: Path) -> Path:
    """Return the repository with a folder's baseline. It is outside the folder, where the agent cannot change it."""
    return baselines_dir() / f"{disk.name_for(folder)}.git"


def write_baseline(repository: Path, baseline: Baseline) -> None:
    record = {"version": _VERSION, **baseline._asdict()}
    write_whole(repository / "baseline.json", [json.dumps(record).encode()], overwrite=True)


def read_baseline(folder: Path) -> Baseline:
    if baseline := _read(repository_for(folder)):
        return baseline
    said = "{path} is not a folder that dshw made for a rerun, or that rerun has been forgotten."
    raise DshwError("not_a_rerun", said, path=str(folder))


def drop_orphans() -> None:
    """Delete the baselines of folders that the user has deleted, and of those that were never finished."""
    for repository in baselines_dir().glob("*.git"):
        with suppress(OSError, DshwError):
            baseline = _read(repository)
            if (
                not (baseline and Path(baseline.folder).exists())
                and time.time() - repository.stat().st_mtime > _MAKING_S
            ):
                disk.delete(repository)


def _read(repository: Path) -> Baseline | None:
    """Return None for a baseline that is missing or damaged. Raise for a newer release's, which is no orphan."""
    with suppress(OSError, ValueError, TypeError, KeyError):
        record = json.loads((path := repository / "baseline.json").read_bytes())
        if record["version"] > _VERSION:
            raise too_new(path)
        return Baseline(*(record[name] for name in Baseline._fields))
    return None
