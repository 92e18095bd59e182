"""Runs git on a repository of our own.

A workspace is untrusted, and a git config can name programs: hooks, filters, a file monitor. So git is told where our
repository is, reads no other config, and is only given commands that never enter a nested repository.
"""

import os
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from dshw.base.errors import DshwError, reason, unwritable
from dshw.base.programs import find_program
from dshw.base.text import one_line

_TIMEOUT_S = 600
_CONFIG = """\
[core]
repositoryformatversion = 0
filemode = {filemode}
symlinks = true
longpaths = true
precomposeunicode = false
quotepath = false
logallrefupdates = false
"""
# These outrank a project's `.gitattributes`, which would otherwise rewrite line ends and encodings.
_ATTRIBUTES = "* -text -filter -ident -working-tree-encoding !diff\n"
# Before 2.32, git cannot be kept from reading the user's global config.
_NO_PROGRAMS = ("-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}")


def find_git() -> str:
    if program := find_program("git"):
        return program
    raise DshwError("no_git", "This needs git, which is not on the PATH. Install it and try again.")


@dataclass(frozen=True)
class Git:
    """One of our repositories, with the folder and the index file that a command works on."""

    repository: Path
    folder: Path | None = None
    index: Path | None = None

    def create(self) -> None:
        """Make the repository unless it exists. `git init` would copy the user's templates, hooks among them."""
        if (self.repository / "HEAD").exists():
            return
        try:
            self.repository.mkdir(mode=0o700, parents=True, exist_ok=True)
            for name in ("objects", "refs", "info"):
                (self.repository / name).mkdir(exist_ok=True)
            (self.repository / "config").write_bytes(_CONFIG.format(filemode=os.name != "nt").encode())
            (self.repository / "info" / "attributes").write_bytes(_ATTRIBUTES.encode())
            (self.repository / "HEAD").write_bytes(b"ref: refs/heads/none\n")
        except OSError as error:
            raise unwritable(self.repository, error) from error

    def run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """Return a command's output, or raise `git_failed`."""
        env = {name: value for name, value in os.environ.items() if not name.upper().startswith("GIT_")}
        env |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull, "GIT_ATTR_NOSYSTEM": "1", "LC_ALL": "C"}
        places = {"GIT_DIR": self.repository, "GIT_WORK_TREE": self.folder, "GIT_INDEX_FILE": self.index}
        env |= {name: str(path) for name, path in places.items() if path}
        try:
            done = subprocess.run(
                [find_git(), *_NO_PROGRAMS, *arguments],
                input=stdin,
                capture_output=True,
                cwd=self.folder or self.repository,
                env=env,
                timeout=_TIMEOUT_S,
                check=False,
            )
        except OSError as error:
            raise _failed(arguments[0], reason(error)) from error
        except subprocess.TimeoutExpired as error:
            raise DshwError("git_failed", "git {command} did not finish.", command=arguments[0]) from error
        if done.returncode:
            raise _failed(arguments[0], one_line(done.stderr.decode(errors="replace"), 400) or str(done.returncode))
        return done.stdout

    def text(self, *arguments: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*arguments, stdin=stdin)).strip()

    def names(self, command: str, *arguments: str) -> list[str]:
        """Run a command that lists paths, and return them as they are on disk."""
        return os.fsdecode(self.run(command, "-z", *arguments)).split("\0")[:-1]


def nul_ended(lines: Iterable[str]) -> bytes:
    """Encode lines for a command that was given `-z`."""
    return os.fsencode("".join(f"{line}\0" for line in lines))


def _failed(command: str, why: str) -> DshwError:
    return DshwError("git_failed", "git {command} failed: {why}", command=command, why=why)
