"""Builds the report of a crash, which is safe to paste into an issue."""

import logging
import platform
import sys
from collections.abc import Iterator
from pathlib import PurePath
from traceback import extract_tb, format_exception

from dshw.base.errors import DshwError, Problem, problem, reason
from dshw.base.version import __version__

_FRAMES_SHOWN = 25

log = logging.getLogger(__name__)


def problem_from(error: Exception) -> Problem:
    """Turn any exception into a problem that a feature's error policy can act on. An unexpected one is logged."""
    if isinstance(error, DshwError):
        return error.problem
    log.error(crash_report(error))
    return problem("hook_crashed", "It failed with {kind}. See worker.log.", kind=type(error).__name__)


def crash_report(error: BaseException) -> Problem:
    """Describe where an exception was raised. Its message is left out, since it may hold a prompt or a key."""
    if isinstance(error, OSError) and error.errno and not sys.flags.dev_mode:  # the system's words, such as a full disk
        if error.filename:
            return problem("system_error", "Cannot use {path}: {why}", path=str(error.filename), why=reason(error))
        return problem("system_error", "The system refused: {why}", why=reason(error))
    lines = ["".join(format_exception(error))] if sys.flags.dev_mode else _lines(error, set())
    setting = f"dshw {__version__}, Python {platform.python_version()}, {platform.system()}"
    return problem(
        "crash",
        "This is a bug. Please report these lines. PYTHONDEVMODE=1 adds details, which may be private.\n{lines}",
        lines="\n".join([*lines, setting]),
    )


def _lines(error: BaseException, seen: set[int]) -> Iterator[str]:
    seen.add(id(error))
    causes = error.exceptions if isinstance(error, BaseExceptionGroup) else [error.__cause__ or error.__context__]
    for cause in causes:
        if cause and id(cause) not in seen:
            yield from _lines(cause, seen)
    yield "Traceback:"
    for frame in extract_tb(error.__traceback__)[-_FRAMES_SHOWN:]:
        yield f"  {'/'.join(PurePath(frame.filename).parts[-2:])}:{frame.lineno} in {frame.name}"
    yield type(error).__name__ + (f" ({error.code})" if isinstance(error, DshwError) else "")
