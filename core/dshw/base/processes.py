"""Starting, recognising and stopping process trees. All that differs between systems is here."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, Self

import psutil
from msgspec import Struct

if sys.platform == "win32":
    from dshw.base import win32

    _OWN_GROUP = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    _SUSPENDED = 0x4  # so that it starts nothing before it is in its job
else:
    _OWN_GROUP = _SUSPENDED = 0

_GRACE_S = 5


class ProcessId(Struct, frozen=True):
    """A process id with its start time, so that a later process with the same number is not taken for it."""

    pid: int
    started: str

    @classmethod
    def of(cls, pid: int) -> Self:
        return cls(pid, _start_time(psutil.Process(pid)))

    def find(self) -> psutil.Process | None:
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            if _start_time(process) == self.started and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None

    @property
    def alive(self) -> bool:
        return self == this_process() or self.find() is not None

    def tree(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            if process := self.find():
                return [process, *process.children(recursive=True)]
        return []


@cache
def this_process() -> ProcessId:
    return ProcessId.of(os.getpid())


def _start_time(process: psutil.Process) -> str:
    if sys.platform == "linux":  # where `create_time` moves whenever the clock is set
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        started = f"{boot}+{-psutil.boot_time() + process.create_time():.2f}"
    elif sys.platform == "darwin":  # where it moves too, but only for a program that was running when that happened
        started = f"{process._ident[1]:.2f}"  # type: ignore[attr-defined]  # psutil has the kernel's time only here
    else:
        started = f"{process.create_time():.2f}"
    return started


def spawn(
    command: Sequence[str], folder: Path, output: IO[bytes], env: Mapping[str, str] | None = None
) -> subprocess.Popen[bytes]:
    """Start a process in a group of its own, so that it outlives us and our terminal and can be stopped whole."""
    return subprocess.Popen(
        command,
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        creationflags=_OWN_GROUP,
    )


@contextmanager
def contained(
    command: Sequence[str] | str, folder: Path, output: IO[bytes], env: Mapping[str, str]
) -> Iterator[subprocess.Popen[bytes]]:
    """Start a process, and end it with all that it has started when the block ends. A string is run by the shell."""
    with ExitStack() as stack:
        process = stack.enter_context(
            subprocess.Popen(
                command,
                shell=isinstance(command, str),
                cwd=folder,
                env=env,
                stdin=subprocess.PIPE,  # held open, since an app that speaks over stdio exits when it closes
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                creationflags=_OWN_GROUP | _SUSPENDED,
            )
        )
        try:
            if sys.platform == "win32":  # which has no groups to signal, and forgets whose an orphan was
                stack.enter_context(win32.job_around(process.pid))
                psutil.Process(process.pid).resume()
            yield process
        finally:
            process.kill()  # code in a busy loop would never handle a gentler signal
            stop_group(process.pid, [])


def resident_bytes(tree: Sequence[psutil.Process]) -> int | None:
    with suppress(psutil.Error):
        return sum(process.memory_info().rss for process in tree) or None
    return None


def cpu_seconds(tree: Sequence[psutil.Process]) -> float:
    with suppress(psutil.Error):
        return sum(sum(process.cpu_times()[:2]) for process in tree)
    return 0


def stop_group(leader: int, known: Sequence[psutil.Process]) -> None:
    """End what `spawn` started, which must be alive or have only just ended. `known` is its tree as last seen.

    A signal to the leader alone would leave a server with `--admin` running.
    """
    for force in (False, True):
        _signal(leader, known, force)
        deadline = time.monotonic() + _GRACE_S
        while time.monotonic() < deadline:
            if not _survivors(leader, known):
                return
            time.sleep(0.02)


def _signal(leader: int, known: Sequence[psutil.Process], force: bool) -> None:
    if sys.platform == "win32":
        for process in known:
            with suppress(psutil.Error):
                process.kill()  # psutil checks the start time first
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL if force else signal.SIGTERM)


def _survivors(leader: int, known: Sequence[psutil.Process]) -> bool:
    for process in known if sys.platform == "win32" else psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if sys.platform == "win32":
                member = process.is_running()
            else:
                member = os.getpgid(process.pid) == leader
            if member and process.status() != psutil.STATUS_ZOMBIE:
                return True
    return False
