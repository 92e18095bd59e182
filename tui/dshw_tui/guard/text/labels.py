"""The guard's decisions in a few words, for rows and commands alike."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from dshw_tui.text import figures
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line, Piece, Role

if TYPE_CHECKING:
    from dshw.guard.store import Decision

ACTIONS: dict[str, tuple[str, Role]] = {
    "deny": (later("denied"), "bad"),
    "ask": (later("asked"), "warn"),
    "unguarded": (later("unguarded"), "warn"),
    "warn": (later("warned"), "warn"),
    "notice": (later("looping"), "warn"),
    "pruned": (later("pruned"), "accent"),
    "suggested": (later("suggested"), "accent"),
    "shaped": (later("shaped"), "accent"),
    "allow": (later("allowed"), "dim"),
    "answered": (later("answered"), "dim"),
    "none": (later("no change"), "dim"),
}
FEATURES = {
    "rules": later("rules"),
    "fallback": later("fallback"),
    "safety": later("safety"),
    "loops": later("loops"),
    "pruner": later("pruner"),
    "router": later("router"),
    "shaper": later("shaper"),
    "jev_tools": later("jev tools"),
}
OUTCOMES = {
    "approved": later("approved"),
    "rejected": later("refused"),
    "cancelled": later("cancelled"),
    "unanswered": later("unanswered"),
    "open": later("still open"),
}
SCRIPTED = later("Scripted for the demo: these calls were never made.")


def action_of(decision: Decision) -> Piece:
    if decision.fault and decision.action in ("allow", "none"):
        return t("failed"), "warn"
    word, role = ACTIONS[decision.action]
    return t(word), role


def reason_of(decision: Decision) -> str:
    said = decision.reason or decision.fault
    return explain(said) if said else ""


def latency(ms: float | None) -> str:
    return figures.UNKNOWN if ms is None else f"{ms:.1f}ms" if ms < 9.95 else figures.duration(ms)


def marks(decisions: Iterable[Decision]) -> Line:
    """Return the marks at the end of a waterfall row. An allowed call gets none, which would read as success."""
    words = dict.fromkeys(_mark(each) for each in decisions if each.is_notable)
    return [(f" {word}", role) for word, role in words]


def stopped(decisions: Iterable[Decision]) -> bool:
    """Return whether the guard kept the call from running."""
    return any(each.action == "deny" or each.ran is False for each in decisions)


def _mark(decision: Decision) -> Piece:
    if decision.outcome and not decision.ran:
        return t(OUTCOMES[decision.outcome]), "bad"
    if decision.fault and decision.action in ("allow", "none"):
        return t("{feature} failed", feature=t(FEATURES[decision.feature])), "warn"
    return action_of(decision)
