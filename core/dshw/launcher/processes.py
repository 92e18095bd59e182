"""Runs other people's code to its end or to a deadline, and leaves none of its processes behind."""

import asyncio
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from dshw.base.code_pages import decode_output
from dshw.base.errors import DshwError, reason
from dshw.base.limits import MIB
from dshw.base.processes import contained


class ProcessResult(NamedTuple):
    code: int | None  # None if it was stopped at the deadline
    output: str  # the start of stdout and stderr together


async def run(
    command: Sequence[str] | str, folder: Path, env: Mapping[str, str], timeout_s: float | None
) -> ProcessResult:
    """Run a command in `folder`. A string is run by the system's shell. Cancel the task to stop it."""
    with tempfile.TemporaryFile() as output:
        with ExitStack() as stack:
            try:
                process = stack.enter_context(contained(command, folder, output, env))
            except (OSError, ValueError) as error:
                name = command if isinstance(command, str) else command[0]
                raise DshwError("cannot_start", "Cannot start {name}: {why}", name=name, why=reason(error)) from error
            try:
                code = await asyncio.wait_for(asyncio.to_thread(process.wait), timeout_s)
            except TimeoutError:
                code = None
        output.seek(0)
        return ProcessResult(code, decode_output(output.read(MIB)))
