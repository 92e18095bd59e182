"""The folders that a scan looks in."""

import os
from pathlib import Path
from typing import NamedTuple, Self

from dshw.base.paths import expand_user


class ScanPlaces(NamedTuple):
    home: Path
    project: Path | None = None
    agents_home: Path | None = None
    bundled_skills: Path | None = None
    machine: bool = False  # its programs, software, hardware and environment
    every_program: bool = True  # or only the everyday ones, which spares a first scan some seconds

    @classmethod
    def around(cls, home: Path, workspace: Path | None) -> Self:
        """Return the places that a harness with this process's environment would use, if it worked in `workspace`."""
        bundled = os.environ.get("DSH_BUNDLED_SKILL_DIR")
        return cls(
            home,
            workspace and _project_of(workspace.absolute()),
            expand_user(os.environ.get("DSH_AGENTS_HOME") or "~/.agents").absolute(),
            expand_user(bundled).absolute() if bundled else None,
            machine=True,
        )

    @classmethod
    def here(cls, home: Path, demo: bool) -> Self:
        """Return the places for a front end. The demo shows nothing of the user's own."""
        return cls(home) if demo else cls.around(home, Path.cwd())


def _project_of(workspace: Path) -> Path:
    folders = (workspace, *workspace.parents)
    return next((folder for folder in folders if os.path.exists(folder / ".git")), workspace)  # noqa: PTH110
