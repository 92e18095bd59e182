"""The texts behind a verdict: its candidates, and each call's prompt and reply."""

from dshw.judge.prompts import SLOTS
from dshw.judge.tournament import Pair
from dshw.judge.verdict import JudgeCall, Verdict
from dshw_tui.judge.text import labels as words
from dshw_tui.text import figures, side_by_side
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import explain, t
from dshw_tui.text.lines import joined

_LETTERS_SHOWN = 6


def candidates_of(verdict: Verdict, pair: Pair, width: int) -> Document:
    """Return the candidates as the judge saw them, redacted and cut."""
    document, candidates = Document(), verdict.case.candidates
    shown = [at for at in dict.fromkeys(pair) if at < len(candidates) and at != verdict.case.baseline]
    if len(shown) == 1:
        document.heading(candidates[shown[0]].label)
        document.body(candidates[shown[0]].text)
    elif shown:
        one, other = shown
        document.line(*side_by_side.columns(words.named(verdict, one), words.named(verdict, other), width))
        document.line(*side_by_side.differences(candidates[one].text, candidates[other].text, width))
    return document


def reply_of(verdict: Verdict, call: JudgeCall) -> Document:
    document = Document()
    asked = f"{call.job.criterion}, " + t("repeat {number}", number=call.job.repeat + 1) if call.job else t("draft")
    spent = [(t("from the cache"), "dim")] if call.cached else words.spending(call.spend)
    document.line(joined([(call.judge, "model"), (asked, "plain"), *spent]))
    if call.problem:
        document.fact(t("No score"), explain(call.problem), "bad")
    if call.fallback:
        document.fact(t("No logprobs"), explain(call.fallback), "warn")
    for at, score in enumerate(call.scores):
        likeliest = sorted(score.odds.items(), key=lambda odds: -odds[1])[:_LETTERS_SHOWN]
        odds = "  ".join(f"{letter} {figures.share(chance)}" for letter, chance in likeliest)
        how = t("from logprobs: {odds}", odds=odds) if score.channel == "logprobs" else t("from the written letter")
        document.fact(_scored(verdict, call, at), f"{score.letter}  {score.value:.3f}  {how}")
    if call.reply and call.reply.reasoning:
        document.heading(t("Reasoning"))
        document.body(call.reply.reasoning, role="dim")
    if call.reply:
        document.heading(t("Reply"))
        document.body(call.reply.text or t("(empty)"))
    return document


def prompt_of(call: JudgeCall) -> Document:
    document = Document()
    if call.prompt:
        document.heading(t("Prompt"))
        document.body(call.prompt)
    return document


def _scored(verdict: Verdict, call: JudgeCall, at: int) -> str:
    """What a call's score at that position is for."""
    if verdict.case.checkpoints or not call.job:
        return t("step {step}", step=verdict.case.checkpoints[at])
    name, slot = words.side(verdict, call.job.slots[at]), SLOTS[at]
    return name if name == slot else t("{name} in slot {slot}", name=name, slot=slot)
