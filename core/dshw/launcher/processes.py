"""Runs other people's code to its end or to a deadline, and leaves none of its processes behind."""

import asyncio
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from dshw.base.errors import DshwError, reason
from dshw.base.limits import MIB
from dshw.base.processes import ProcessId, stop_group


class ProcessResult(NamedTuple):
    code: int | None  # None if it was stopped at the deadline
    output: str  # the start of stdout and stderr together


async def run(
    command: Sequence[str] | str, folder: Path, env: Mapping[str, str], timeout_s: float | None
) -> ProcessResult:
    """Run a command in `folder`. A string is run by the system's shell. Cancel the task to stop it."""
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                command,
                shell=isinstance(command, str),
                cwd=folder,
                env=env,
                stdin=subprocess.PIPE,  # held open, since an app that speaks over stdio exits when it closes
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            name = command if isinstance(command, str) else command[0]
            raise DshwError("cannot_start", "Cannot start {name}: {why}", name=name, why=reason(error)) from error
        with process:
            try:
                code = await asyncio.wait_for(asyncio.to_thread(process.wait), timeout_s)
            except TimeoutError:
                code = None
            finally:
                _stop(process)
        output.seek(0)
        return ProcessResult(code, output.read(MIB).decode(errors="replace"))


def _stop(process: subprocess.Popen[bytes]) -> None:
    tree = []
    with suppress(psutil.Error):
        tree = ProcessId.of(process.pid).tree() if process.returncode is None else []
    process.kill()  # code in a busy loop would never handle a gentler signal
    stop_group(process.pid, tree)
