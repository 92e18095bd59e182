"""What a rerun's folder and its original held when the folder was made. A patch is taken against that."""

import json
from pathlib import Path
from typing import NamedTuple

from dshw.base.errors import DshwError
from dshw.base.files import write_whole
from dshw.base.paths import data_dir
from dshw.snapshots import disk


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
    write_whole(repository / "baseline.json", [json.dumps(baseline._asdict()).encode()], overwrite=True)


def read_baseline(folder: Path) -> Baseline:
    try:
        return Baseline(**json.loads((repository_for(folder) / "baseline.json").read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        said = "{path} is not a folder that dshw made for a rerun."
        raise DshwError("not_a_rerun", said, path=str(folder)) from error
