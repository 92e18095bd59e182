"""The record in which a feature declares what it adds to the rest of dshw.

Each feature has one in its `feature.py`, and `dshw.features` lists them. A record names its parts with `Lazy`, so
importing the list imports no feature's code.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from msgspec import Struct

if TYPE_CHECKING:
    from dshw.extension.hooks import HookProvider
    from dshw.extension.tools import Tool
    from dshw.pricing.ledger import Charge
    from dshw.settings import Config


class Lazy(Struct, frozen=True):
    """A function or class, named as `module:name`, that is imported when it is first called."""

    target: str

    def load(self) -> Any:
        return resolve_name(self.target)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.load()(*args, **kwargs)


class SpendSource(Struct, frozen=True, kw_only=True):
    """Money that a feature spent in a home, which no log records."""

    field: str
    """The field of `Session` that holds these charges."""

    by_session: Callable[[Path], Mapping[str, tuple[Charge, ...]]]
    """Given a home, returns the charges by session id."""

    outside_sessions: Callable[[Path], tuple[Charge, ...]] | None = None
    """Given a home, returns the charges that belong to no session."""


class Feature(Struct, frozen=True, kw_only=True):
    """What one feature adds. Every part is optional."""

    name: str

    tools: Callable[[Config], Iterable[Tool[Any]]] | None = None
    """Given the settings, returns the agent tools that they switch on."""

    hooks: Callable[[Path], HookProvider] | None = None
    """Given a home, returns the object that supplies the feature's hooks for as long as a worker runs."""

    detectors: tuple[Callable[..., Any], ...] = ()
    """Subclasses of `analysis.findings.detector.Detector`."""

    annotators: tuple[Callable[[Path], Any], ...] = ()
    """Given a home, each returns an object that adds to one session's trace what its log does not hold."""

    spend: SpendSource | None = None
