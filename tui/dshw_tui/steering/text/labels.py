"""A review of the judge in a few words, for its row in the waterfall."""

from dshw.sessions.reviews import Action, Outcome, Review
from dshw_tui.text import glyphs
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Piece, Role

KINDS: dict[str, str] = {
    "route": later("routing"),
    "select": later("ranking"),
    "compare": later("comparison"),
    "track": later("progress"),
    "plan": later("plan review"),
    "team": later("team task"),
    "acceptance": later("acceptance"),
    "best_of_n": later("best of N"),
    "rewrite": later("thinking rewrite"),
}
OUTCOMES: dict[Outcome, tuple[str, Role]] = {
    "running": (later("judging"), "accent"),
    "passed": (later("passed"), "good"),
    "rejected": (later("rejected"), "bad"),
    "chosen": (later("chosen"), "good"),
    "tie": (later("tie"), "warn"),
    "kept": (later("kept"), "dim"),
    "replaced": (later("replaced"), "accent"),
    "nothing": (later("nothing to judge"), "dim"),
    "skipped": (later("skipped"), "dim"),
    "error": (later("no verdict"), "warn"),
    "cancelled": (later("cancelled"), "warn"),
    "interrupted": (later("interrupted"), "warn"),
}
ACTIONS: dict[Action, tuple[str, str]] = {  # as carried out, and in shadow mode
    "steer": (later("steered"), later("would steer")),
    "deny": (later("denied"), later("would deny")),
    "replace": (later("replaced"), later("would replace")),
    "tell": (later("told the user"), later("would tell")),
}


def name(kind: str) -> str:
    return t("judge: {kind}", kind=t(KINDS[kind]) if kind in KINDS else kind)  # an export may have masked it


def ending(review: Review) -> Piece:
    """What it did to the run, or else how it ended."""
    word, role = OUTCOMES[review.outcome]
    if review.action:
        return t(ACTIONS[review.action][review.shadow]), "accent" if review.outcome in (
            "chosen",
            "replaced",
        ) else "warn"
    return t(word), "warn" if review.warnings and role == "good" else role


def feedback_heading(review: Review) -> str:
    return t("New thinking") if review.kind == "rewrite" else t("Message")


def gist(review: Review) -> str:
    """Any warning, which a narrow row must not cut off, and then the facts."""
    warnings = [f"{glyphs.WARNING} {explain(warning)}" for warning in review.warnings]
    return " ".join(filter(None, [*warnings, _facts(review)]))


def _facts(review: Review) -> str:
    """The reason for a skip or a fault, or else the score and what is left."""
    if review.reason:
        return explain(review.reason)
    if review.score is None:
        return ""
    left = t("{count} left", count=getattr(review.left, review.pool)) if review.left and review.pool else ""
    return f" {glyphs.DOT} ".join(filter(None, [f"{review.score:.2f}", left]))
