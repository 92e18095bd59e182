"""The record in which a feature declares what it adds to the rest of dshw.

Each feature has one in its `feature.py`, and `dshw.features` lists them. A record names its parts with `Lazy`, so
importing the list imports no feature's code.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from msgspec import Struct

if TYPE_CHECKING:
    from dshw.base.errors import Problem
    from dshw.extension.doctor import DoctorContext, DoctorFacts, DoctorNote
    from dshw.extension.hooks import HookProvider
    from dshw.extension.tools import Tool
    from dshw.pricing.charges import Charge
    from dshw.redaction import Redactor
    from dshw.sessions.session import Session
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

    in_listing: bool = False
    """Whether a list of sessions shows these charges too, and not only a report of usage."""


class SessionStoreSpec(Struct, frozen=True, kw_only=True):
    """A database of what sessions said or did, which must be kept free of secrets and of forgotten sessions."""

    kind: str
    """The name under which `dshw forget` counts its records."""

    file: str
    """Its name in the data folder. The store is neither imported nor opened until this file exists."""

    open: Callable[[Path], Any]
    """Given a home, returns a `privacy.stores.SessionStore`."""

    holds_history: bool = False
    """A record repeats the conversation so far, so those of a session's forks are forgotten with it."""


class SmallStoreSpec(Struct, frozen=True, kw_only=True):
    """Like `SessionStoreSpec`, for a database that is small enough to be redacted whole each time."""

    kind: str
    file: str
    redact: Callable[[Redactor], None]
    forget: Callable[[str], int]
    """Given a session id, deletes that session's records and returns their number."""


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
    """Given a home, each returns an `analysis.annotators.TraceAnnotator` for one session."""

    spend: SpendSource | None = None

    records: Callable[[], Any] | None = None
    """Returns an `analysis.annotators.SessionRecords`, which follows what the feature stores about one session."""

    revisions: Callable[[Path], Mapping[str, object]] | None = None
    """Given a home, returns by session id a value that changes whenever the feature stores more about it."""

    rulings: Callable[[Path], Any] | None = None
    """Given a home, returns what the feature did about each tool call, for the list of a run's changes."""

    file_history: Callable[[Sequence[Session]], Iterable[Any]] | None = None
    """Given a session and its subagents, returns each `analysis.changes.observed.Interval` that it saw on disk."""

    doctor: Callable[[DoctorContext], Iterable[Problem | DoctorNote | DoctorFacts]] | None = None
    """Returns what `dshw doctor` should say of the feature. It is called for any home, attached or not."""

    reported_settings: tuple[str, ...] = ()
    """Those of the feature's section of the settings that `attach --json` and `doctor --json` give."""

    stores: tuple[SessionStoreSpec | SmallStoreSpec, ...] = ()
