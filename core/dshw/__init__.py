"""Read DeepSeek Harness sessions as typed values.

>>> import dshw
>>> home = dshw.Home()
>>> for session in home.sessions("is:failed since:1d"):
...     print(session.title, session.cost_usd, home.trace(session.id).time.tool_ms)

The names in `__all__` are the public interface. Every submodule is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dshw.base.errors import DshwError, Problem
    from dshw.home import Home
    from dshw.pricing.usage import Spend, Usage
    from dshw.sessions.session import Session
    from dshw.sessions.spans import Span
    from dshw.sessions.timing import TimeSplit
    from dshw.sessions.trace import Trace

__version__ = "0.2.0.dev0"
__all__ = ["DshwError", "Home", "Problem", "Session", "Span", "Spend", "TimeSplit", "Trace", "Usage"]

# Resolved on first use, so that a command pays only for the modules it needs.
_MODULES = {
    "DshwError": "base.errors",
    "Home": "home",
    "Problem": "base.errors",
    "Session": "sessions.session",
    "Span": "sessions.spans",
    "Spend": "pricing.usage",
    "TimeSplit": "sessions.timing",
    "Trace": "sessions.trace",
    "Usage": "pricing.usage",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'dshw' has no attribute {name!r}")
    return getattr(import_module(f"dshw.{_MODULES[name]}"), name)
