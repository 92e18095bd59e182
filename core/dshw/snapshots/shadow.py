"""The shadow repositories. There is one for each workspace, in our data folder, and all its sessions share it."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Self

from dshw.base import disk
from dshw.base.errors import DshwError, unwritable
from dshw.base.paths import data_dir
from dshw.base.store import Store
from dshw.snapshots.git import Git

_WAIT_S = 120  # for another process's first snapshot


def shadows_dir() -> Path:
    return data_dir() / "snapshots"


class Shadow:
    def __init__(self, name: str) -> None:
        self.name, self.path = name, shadows_dir() / f"{name}.git"

    @classmethod
    def of(cls, workspace: Path) -> Self:
        return cls(disk.name_for(workspace))

    @classmethod
    def all(cls) -> list[Self]:
        return [cls(path.stem) for path in shadows_dir().glob("*.git")]

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other threads and processes out. The lock is SQLite's, so it ends with its process on every system."""
        with closing(Store(self.path.with_suffix(".lock"), (), wait_s=_WAIT_S)) as lock, lock.write():
            try:
                (self.path / "index.lock").unlink(missing_ok=True)  # left by a git that was killed
                yield
            except OSError as error:
                raise unwritable(self.path, error) from error

    def size(self) -> int:
        """Return how many bytes of the disk its objects take."""
        with suppress(DshwError):  # it is just being made or deleted
            return 1024 * int(Git(self.path).text("count-objects").split()[2])
        return 0

    def drop_index(self) -> None:
        """Make the next snapshot read every file again."""
        for name in ("index", "index.tracked"):
            (self.path / name).unlink(missing_ok=True)

    def keep_only(self, trees: Sequence[str]) -> None:
        """Delete all that neither these trees nor the index need. Call it with the lock held."""
        if not trees:
            disk.delete(self.path)
            return
        git = Git(self.path)
        found = git.text("cat-file", "--batch-check=%(objectname)", stdin="\n".join(trees).encode()).splitlines()
        present = sorted(set(found) & set(trees))
        # One file of refs, written only now, spares each snapshot a process.
        (self.path / "packed-refs").write_bytes("".join(f"{tree} refs/kept/{tree}\n" for tree in present).encode())
        git.run("prune", "--expire=now")
