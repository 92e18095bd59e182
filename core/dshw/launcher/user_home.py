"""The user's own harness home, with their profiles, keys and sign-in."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from dshw.launcher.temporary_home import private_folder


@dataclass
class UserHome:
    """A harness here runs as if the user had started it in `workspace`, so it can spend their money."""

    root: Path
    path: Path
    workspace: Path
    rows_off: Sequence[str] = ()

    def confine(self, env: Mapping[str, str]) -> dict[str, str]:
        return {**env, "DSH_HOME": str(self.path)}


@contextmanager
def user_home(path: Path, workspace: Path) -> Iterator[UserHome]:
    """Prepare a launch in the home at `path`. The launch's own files are kept elsewhere, and deleted afterwards."""
    with private_folder() as root:
        yield UserHome(root, path, workspace)
