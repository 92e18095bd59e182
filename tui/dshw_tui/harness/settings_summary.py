"""Says what the guard and the judge will do to a run under the current settings, for `attach` and `doctor`."""

from collections.abc import Iterator
from itertools import zip_longest

from dshw.settings import Config
from dshw.settings.guard import Guard
from dshw.settings.steering import Steering
from dshw_tui.guard.text.labels import FEATURES
from dshw_tui.text.i18n import later, t

_WHEN_DOWN = {
    "cautious": later("If the worker is down, what a rule might cover needs approval (guard.on_error: cautious)."),
    "allow": later("If the worker is down, only catastrophic commands are denied (guard.on_error: allow)."),
    "ask": later("If the worker is down, each guarded call needs approval (guard.on_error: ask)."),
    "deny": later("If the worker is down, each guarded call is denied (guard.on_error: deny)."),
}
_WHEN_ALONE = {
    "deny": later("If nobody can answer an ask, the call is denied (guard.unanswered: deny)."),
    "allow": later("If nobody can answer an ask, the call runs (guard.unanswered: allow)."),
}
_STEERING = {"gates": later("gates ({mode})"), "best_of_n": later("best of N"), "rewrite": later("thinking rewrite")}


def settings_facts(config: Config) -> Iterator[tuple[str, str]]:
    """Yield pairs of a label and a text. The label is empty where a subject continues."""
    yield from zip_longest([t("Guard")], _guarding(config.guard), fillvalue="")
    yield t("Judge"), _steering(config.steering)


def _guarding(settings: Guard) -> list[str]:
    if not settings.enabled:
        return [t("off in the settings")]
    extras = ", ".join(t(FEATURES[name]) for name in settings.features)
    alone = t("rules that deny or ask before an accident, with no model")
    on = t("rules, and {extras}", extras=extras) if extras else alone
    return [on, t(_WHEN_ALONE[settings.unanswered]), t(_WHEN_DOWN[settings.on_error])]


def _steering(settings: Steering) -> str:
    features = ", ".join(t(_STEERING[name], mode=settings.mode) for name in settings.features)
    if not features:
        return t("not in the loop (steering.mode: manual)")
    if settings.shadow:
        return t("in shadow mode, which pays for verdicts and changes nothing: {features}", features=features)
    return t("in the loop, which costs money and changes runs: {features}", features=features)
