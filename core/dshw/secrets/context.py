"""The session that the running hook or tool serves, so that whatever it sends or stores is rid of that one's secrets.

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
    """Work that `sends` text to a model first reads what is new in the family's logs. Other work does not wait."""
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
    """Learn from what the logs of the session that is being served have gained."""
    if served := _serving.get():
        family_of(*served).read_logs()


def for_session(redactor: Redactor) -> Redactor:
    """The redactor, with the secrets of the session that is being served, if one is."""
    return redactor.remembering(family_of(*served).memory) if (served := _serving.get()) else redactor
