"""Tracks the session that the running hook or tool serves, so that its secrets can be masked in any output.

It is a context variable, and so follows the work into tasks and into `asyncio.to_thread`.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from pathlib import Path

from dshw.redaction import Redactor
from dshw.secrets.family import family_of

_serving: ContextVar[tuple[Path, str] | None] = ContextVar("serving", default=None)


@asynccontextmanager
async def serving(home: Path, session: str | None, *, sends: bool = True) -> AsyncIterator[None]:
    """Set the session for a block. If the block `sends` text to a model, first read what is new in its logs."""
    token = _serving.set((home, session) if session else None)
    try:
        if session and sends:
            await asyncio.to_thread(catch_up)
        yield
    finally:
        _serving.reset(token)


def session_served() -> str | None:
    return served[1] if (served := _serving.get()) else None


def catch_up() -> None:
    """Learn the secrets in what is new in the current session's logs."""
    if served := _serving.get():
        family_of(*served).read_logs()


def for_session(redactor: Redactor) -> Redactor:
    """Return the redactor with the current session's secrets added, if there is a current session."""
    return redactor.remembering(family_of(*served).memory) if (served := _serving.get()) else redactor
