"""Capabilities for people: a row for each, the verdict on a search, and one entry in depth."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence

from dshw.base.errors import Problem
from dshw.capabilities.advice import how_to_call
from dshw.capabilities.changes import CapabilityChange
from dshw.capabilities.doctor import InventoryHealth
from dshw.capabilities.entry import Capability
from dshw.capabilities.inventory import CapabilityAnswer
from dshw.capabilities.search.finder import Match, Reason
from dshw.capabilities.use import CapabilityUsage, Use, Visit
from dshw_tui.text import figures, glyphs
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line, Piece, Role, fit, flush_right, joined, spread, width_of, wrap

_VERDICTS: dict[str, tuple[str, str, Role]] = {
    "confident": (glyphs.STATUS["done"], later("Confident"), "good"),
    "weak": ("?", later("Weak match"), "warn"),
    "missing": (glyphs.FAILED, later("Nothing here does that"), "bad"),
}
_CHANGES: dict[str, tuple[str, Role]] = {
    "added": (later("added"), "good"),
    "removed": (later("removed"), "bad"),
    "changed": (later("changed"), "warn"),
    "moved": (later("moved"), "accent"),
}
_WARNINGS = {
    "deprecated": later("deprecated"),
    "dropped": later("dropped"),
    "shadowed": later("shadowed"),
    "backup": later("backup"),
    "restricted": later("restricted"),
    "switched_off": later("off"),
    "file_missing": later("gone"),
    "not_installed": later("not installed"),
}
_REASONS = {
    "name": later("named in the query"),
    "alias": later("the alias {words}"),
    "word": later("{words}"),
    "synonym": later("{words} in other words"),
    "translation": later("{words} translated"),
    "typo": later("{words} as a typo"),
    "meaning": later("close in meaning"),
}
_NAME_CELLS, _ROOM_FOR_PATHS = 24, 64


def verdict_line(answer: CapabilityAnswer) -> Line:
    if any(tip.code == "no_query" for tip in answer.advice):
        return [(t("There is no word to search for"), "dim")]
    glyph, words, role = _VERDICTS[answer.verdict]
    close = t("the first two are close") if answer.ambiguous and answer.verdict == "confident" else ""
    return joined([(f"{glyph} {t(words)}", role), (close, "dim")])


def advice_lines(answer: CapabilityAnswer) -> list[Line]:
    return [[(f"{glyphs.ARROW} ", "label"), (explain(tip), "plain")] for tip in answer.advice]


def warning_line(warning: Problem) -> Line:
    return [(f"{glyphs.WARNING} ", "label"), (explain(warning), "warn")]


def entry_row(entry: Capability, use: Use | None, width: int, now_ms: int) -> Line:
    label = t("hidden") if entry.marks.hidden else next((t(_WARNINGS[c]) for c in _WARNINGS if entry.warns(c)), "")
    name: Line = [(entry.name, "dim" if entry.marks.hidden or entry.warns("deprecated") else "plain")]
    flag: Line = [(f"{glyphs.WARNING} {label} ", "warn")] if label else []
    used = (
        f"{figures.count(use.calls)}× {flush_right(figures.age(use.last_ms, now_ms), 3)}" if use and use.last_ms else ""
    )
    about: Piece = (entry.marks.note or entry.description or ", ".join(part.name for part in entry.parts), "dim")
    column = min(_NAME_CELLS, width // 3)
    named = [*(name if width_of(name) > column else fit(name, column)), (" ", "plain")]
    return spread(
        [*named, *flag, about], [(used and f" {used}", "plain"), (" " + flush_right(t(entry.type), 5), "accent")], width
    )


def visit_row(visit: Visit, name: str, width: int, now_ms: int) -> Line:
    failed = f" {glyphs.FAILED}{visit.failures}" if visit.failures else ""
    facts: Line = [(failed, "bad"), (f" {visit.calls}× {flush_right(figures.age(visit.last_ms, now_ms), 4)}", "dim")]
    return spread([(name, "plain")], facts, width)


def change_row(change: CapabilityChange, width: int, now_ms: int) -> Line:
    word, role = _CHANGES[change.kind]
    what: Line = [*fit([(t(word), role)], 8), (change.name, "plain"), (f" {t(change.type)}", "accent")]
    where: Line = [(f"  {change.source}", "faint")] if width >= _ROOM_FOR_PATHS else []
    return spread(what + where, [(f" {figures.age(change.time_ms, now_ms)}", "dim")], width)


def counts(entries: Sequence[Capability]) -> Line:
    return joined((f"{t(type)} {count}", "plain") for type, count in Counter(each.type for each in entries).items())


def checkup_text(checkup: InventoryHealth) -> str:
    facts = [t("entries: {count}", count=checkup.entries)]
    facts += [f"{t(_WARNINGS[code])}: {count}" for code, count in checkup.warnings.items()]
    return "; ".join([*facts, t("search by words and meaning") if checkup.by_meaning else t("search by words")])


def answer_lines(answer: CapabilityAnswer, width: int) -> Iterator[Line]:
    """Yield a search's answer for a command. If the verdict is missing, each candidate gets only one line."""
    yield verdict_line(answer)
    for tip in advice_lines(answer):
        yield from wrap(tip, width)
    for number, match in enumerate(answer.matches, 1):
        entry = match.entry
        title: Line = [(f"{number:2} ", "key"), (entry.name, "strong"), (f"  {t(entry.type)}", "accent")]
        about = entry.marks.note or entry.description
        if number == 1 or answer.verdict != "missing":
            yield []
        yield fit([*title, (f"  {about}", "dim")], width)
        if answer.verdict == "missing":
            continue
        details: list[Piece] = [(f"{glyphs.WARNING} {explain(warning)}", "warn") for warning in entry.warnings]
        details.append((explain(how_to_call(entry, match.part)), "plain"))
        if why := _why(match.reasons):
            details.append((t("Matched: {why}", why=why), "faint"))
        for detail in details:
            yield from wrap([("   ", "label"), detail], width)


def entry_document(
    entry: Capability, match: Match | None, usage: CapabilityUsage | None, now_ms: int, home: str = ""
) -> Document:
    """Describe one entry in full. A source inside `home` is shown relative to it."""
    document = Document()
    document.line([(entry.name, "strong"), (f"  {t(entry.type)}", "accent"), (f"  {entry.version}", "dim")])
    if entry.description:
        document.body(entry.description)
    document.line(*map(warning_line, entry.warnings), [])
    document.fact(t("How to call"), explain(how_to_call(entry, match and match.part)), "good")
    document.fact(t("Matched"), _why(match.reasons) if match else "")
    document.fact(t("Use"), _use_text(use, now_ms) if usage and (use := usage.of(entry)) else "")
    document.fact(t("Aliases"), ", ".join(entry.marks.aliases))
    document.fact(t("Your note"), entry.marks.note)
    document.fact(t("Priority"), f"{entry.marks.priority:+}" if entry.marks.priority else "")
    document.fact(t("Source"), entry.source.removeprefix(home and home + os.sep), "dim")
    if entry.parts:
        document.heading(t("Tools"))
    for part in entry.parts:
        used = _use_text(use, now_ms) if usage and (use := usage.of_tool(part.call)).calls else ""
        document.line(joined([(part.name, "tool"), (part.description, "plain"), (used, "dim")]))
    return document


def _why(reasons: list[Reason]) -> str:
    words: dict[str, list[str]] = {}
    for reason in reasons:
        words.setdefault(reason.how, []).append(reason.word)
    return "; ".join(t(_REASONS[how], words=", ".join(words[how])) for how in _REASONS if how in words)


def _use_text(use: Use, now_ms: int) -> str:
    if use.last_ms is None:
        return t("never")
    return t(
        "calls: {calls}, failed: {failures}, sessions: {sessions}, last: {age}",
        calls=use.calls,
        failures=use.failures,
        sessions=len(use.visits),
        age=figures.age(use.last_ms, now_ms),
    )
