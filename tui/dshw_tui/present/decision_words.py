"""The guard's settings and decisions in a few words, for rows and commands alike."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from dshw.base.settings.guard import Guard
from dshw_tui.present import figures, glyphs
from dshw_tui.present.i18n import explain, later, t
from dshw_tui.present.lines import Line, Piece, Role

if TYPE_CHECKING:
    from dshw.guard.decisions import Decision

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
_WHEN_DOWN = {
    "allow": later("If the worker is down, only catastrophic commands are denied (guard.on_error: allow)."),
    "ask": later("If the worker is down, each guarded call needs approval (guard.on_error: ask)."),
    "deny": later("If the worker is down, each guarded call is denied (guard.on_error: deny)."),
}
_WHEN_ALONE = {
    "deny": later("If nobody can answer an ask, the call is denied (guard.unanswered: deny)."),
    "allow": later("If nobody can answer an ask, the call runs (guard.unanswered: allow)."),
}


def stance(settings: Guard) -> list[str]:
    """What the guard does under these settings."""
    if not settings.enabled:
        return [t("off in the settings")]
    extras = ", ".join(t(FEATURES[name]) for name in settings.extras)
    on = (
        t("rules, and {extras}", extras=extras)
        if extras
        else t("rules that deny or ask before an accident, with no model")
    )
    return [on, t(_WHEN_ALONE[settings.unanswered]), t(_WHEN_DOWN[settings.on_error])]


def stance_record(settings: Guard) -> dict[str, object]:
    return {name: getattr(settings, name) for name in ("enabled", "unanswered", "on_error", "extras")}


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
    """For the end of a waterfall row. A call that simply passed gets a faint tick."""
    decisions = list(decisions)
    words = dict.fromkeys(_mark(each) for each in decisions if each.is_notable)
    passed = not words and any(each.action == "allow" for each in decisions)
    return [(f" {glyphs.STATUS['done']}", "faint")] if passed else [(f" {word}", role) for word, role in words]


def _mark(decision: Decision) -> Piece:
    if decision.fault and decision.action in ("allow", "none"):
        return t("{feature} failed", feature=t(FEATURES[decision.feature])), "warn"
    return action_of(decision)
