"""Read DeepSeek Harness sessions as typed values.

>>> import dshw
>>> home = dshw.Home()
>>> for session in home.sessions("is:failed since:1d"):
...     print(session.title, session.cost_usd, [finding.message for finding in home.findings(session.id)])

The names in `__all__` are the public interface. Every submodule is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from dshw.base.version import __version__ as __version__

if TYPE_CHECKING:
    from dshw.analysis.changes.activity import ChangedFile, Changes, CommandRun
    from dshw.analysis.compare.comparison import Comparison
    from dshw.analysis.findings.finding import Finding
    from dshw.analysis.search.scanner import SearchHit
    from dshw.analysis.usage.report import UsageReport, UsageRow
    from dshw.base.errors import DshwError, Problem
    from dshw.library import Home
    from dshw.pricing.usage import Spend, Usage
    from dshw.sessions.session import Session
    from dshw.sessions.spans import Span
    from dshw.sessions.timing import TimeSplit
    from dshw.sessions.trace import Trace

__all__ = [
    "ChangedFile",
    "Changes",
    "CommandRun",
    "Comparison",
    "DshwError",
    "Finding",
    "Home",
    "Problem",
    "SearchHit",
    "Session",
    "Span",
    "Spend",
    "TimeSplit",
    "Trace",
    "Usage",
    "UsageReport",
    "UsageRow",
]

# Each name is imported on first use, so that a command pays only for the modules it needs.
_MODULES = {
    "ChangedFile": "analysis.changes.activity",
    "Changes": "analysis.changes.activity",
    "CommandRun": "analysis.changes.activity",
    "Comparison": "analysis.compare.comparison",
    "DshwError": "base.errors",
    "Finding": "analysis.findings.finding",
    "Home": "library",
    "Problem": "base.errors",
    "SearchHit": "analysis.search.scanner",
    "Session": "sessions.session",
    "Span": "sessions.spans",
    "Spend": "pricing.usage",
    "TimeSplit": "sessions.timing",
    "Trace": "sessions.trace",
    "Usage": "pricing.usage",
    "UsageReport": "analysis.usage.report",
    "UsageRow": "analysis.usage.report",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'dshw' has no attribute {name!r}")
    return getattr(import_module(f"dshw.{_MODULES[name]}"), name)
