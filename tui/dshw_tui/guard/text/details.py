"""The Decisions tab, and the rows of the Decisions view."""

from collections.abc import Iterator, Sequence

from dshw.guard.session_decisions import SessionDecisions
from dshw.guard.stats import spend_of
from dshw.guard.store import Decision
from dshw.sessions.outline import Outline
from dshw_tui.guard.text.labels import FEATURES, OUTCOMES, SCRIPTED, action_of, latency, reason_of
from dshw_tui.text import figures, glyphs
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import explain, t
from dshw_tui.text.lines import Line, Piece, fit, flush_right, joined, spread, text_of

_PLACE_CELLS, _WORD_CELLS, _FIGURE_CELLS = 7, 11, 9
_INDENT: Piece = " " * _PLACE_CELLS, "label"


def decisions_of(decided: SessionDecisions, outline: Outline, position: int, scripted: bool) -> Document:
    """Return the Decisions tab for a row, with the decisions that changed the run first."""
    document, decisions = Document(), decided.within(outline, position)
    if scripted and decisions:
        document.line([(t(SCRIPTED), "warn")])
    if decided.fault or not decided.decisions:
        document.line(empty_notice(decided))
    elif not decisions:
        document.line([(t("No decision on this row. The top row lists those of the whole session."), "dim")])
    if len(decisions) > 1:
        document.line(joined(totals(decisions)))
    for decision in notable_first(decisions):
        document.extend(decision_document(decision))
    return document


def decision_document(decision: Decision) -> Document:
    document = Document()
    document.line(_headline(decision), *([_INDENT, *line] for line in _details(decision) if line))
    return document


def empty_notice(decided: SessionDecisions) -> Line:
    if decided.fault:
        return [(f"{glyphs.FAILED} {explain(decided.fault)}", "bad")]
    return [(t("The guard made no decision in this session. It is on after dshw attach."), "dim")]


def notable_first(decisions: Sequence[Decision]) -> list[Decision]:
    return sorted(decisions, key=lambda decision: not decision.is_notable)


def totals(decisions: Sequence[Decision]) -> list[Piece]:
    spend, passed = spend_of(decisions), sum(not each.is_notable for each in decisions)
    counts = t("{count} decisions, {passed} passed", count=len(decisions), passed=passed) if len(decisions) > 1 else ""
    return [(counts, "strong"), (figures.cost(spend) if spend.requests else "", "plain")]


def decision_line(decision: Decision, call: str, width: int) -> Line:
    """Return a decision's row. `call` is from the log, since only a stopped call's text is stored."""
    left = [*fit([(_place(decision), "dim")], _PLACE_CELLS), *fit([action_of(decision)], _WORD_CELLS)]
    what: Line = [(f"{decision.tool} ", "tool")] if decision.tool else []
    what.append((call or reason_of(decision), "plain"))
    return spread(left + what, [(f" {decision.rule or t(FEATURES[decision.feature])}", "dim")], width)


def _place(decision: Decision) -> str:
    return ".".join(str(number) for number in (decision.turn, decision.step) if number is not None)


def _headline(decision: Decision) -> Line:
    unbilled = figures.UNKNOWN if decision.fault else t("free")
    cost = t("cached") if decision.cached else figures.cost(decision.spend) if decision.spend else unbilled
    return [
        (text_of(fit([(_place(decision), "label")], _PLACE_CELLS)), "label"),
        *fit([action_of(decision)], _WORD_CELLS),
        *fit([(t(FEATURES[decision.feature]), "plain")], _WORD_CELLS),
        (flush_right(latency(decision.latency_ms), _FIGURE_CELLS - 2) + flush_right(cost, _FIGURE_CELLS) + "  ", "dim"),
        *joined([(decision.tool, "tool"), (decision.rule or "", "strong"), _outcome(decision)]),
    ]


def _outcome(decision: Decision) -> Piece:
    if decision.action != "ask":
        return "", "plain"
    word = t(OUTCOMES[decision.outcome or "open"])
    if decision.outcome == "unanswered":
        word = t("unanswered, so it ran") if decision.ran else t("unanswered, so it was denied")
    return word, "good" if decision.outcome == "approved" else "warn"


def _details(decision: Decision) -> Iterator[Line]:
    yield joined([(decision.subject, "accent")])
    yield joined([(reason_of(decision), "plain")])
    if decision.feature == "pruner" and decision.names:
        yield [(t("Hidden: {tools}", tools=", ".join(decision.names)), "dim")]
    if decision.is_notable or decision.unknown:
        notes = [
            decision.probability is not None and t("probability {value:.2f}", value=decision.probability),
            decision.confidence is not None and t("confidence {value:.2f}", value=decision.confidence),
            not decision.calibrated and t("uncalibrated: the model gave no logprobs"),
            decision.unknown and t("unusable answers: {count}", count=decision.unknown),
        ]
        yield joined((note, "dim") for note in notes if isinstance(note, str))
