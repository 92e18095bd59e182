"""The words and lines of a replay's report, which the command, its JUnit file and the workbench share."""

import os
from collections.abc import Iterator, Sequence

from dshw.base.diffs import line_diff
from dshw.base.text import one_line
from dshw.replay import context, divergence
from dshw.replay.batch import Progress
from dshw.replay.context import ContextChange
from dshw.replay.divergence import Divergence
from dshw.replay.results import ReplayResult
from dshw.replay.steps import RecordedCall
from dshw.sessions.dsh.layout import abbreviated
from dshw.sessions.dsh.tools import parse_arguments, program_of
from dshw_tui.text import glyphs
from dshw_tui.text.document import diff_lines
from dshw_tui.text.i18n import explain, later, t, tn
from dshw_tui.text.lines import Line, Piece, paragraphs

_DIVERGENCES: dict[divergence.What, str] = {
    "message": later("a message to the model from {name} differs"),
    "model": later("another model is asked"),
    "compaction": later("the compaction differs"),
    "pruning": later("old results are shortened differently"),
    "reply": later("the model's reply is changed"),
    "approval": later("the approval of {name} differs"),
    "tool_result": later("the result of {name} differs"),
    "turn_end": later("the turn ends differently"),
    "ran_out": later("the recording has run out, and the replay asks the model again"),
}
_CHANGES: dict[context.What, str] = {
    "system_prompt": later("the system prompt"),
    "runtime_context": later("the runtime context"),
    "tool_schema": later("the tool {name}"),
    "request_option": later("the option {name}"),
    "message": later("the message {name}"),
}
_MOST_LINES = 24  # of a difference, unless it is shown whole
_LONGEST_LINE, _BEFORE_A_DIFFERENCE = 300, 80
_MOST_TOOLS = 3  # that are named


def name_of(result: ReplayResult) -> str:
    """Return a file's name as it was given, or a session's short id."""
    is_an_id = result.session and not os.path.exists(result.reference)  # noqa: PTH110 (it takes any text)
    return abbreviated(result.session) if is_an_id and result.session else result.reference


def where(found: Divergence) -> str:
    """Say in one sentence where and how a replay differs."""
    facts = {"turn": found.turn, "step": found.step, "what": t(_DIVERGENCES[found.what], name=found.name)}
    if found.step is None:
        said = t("In turn {turn}, {what}.", **facts)
    else:
        said = t("At turn {turn}, step {step}, {what}.", **facts)
    return t("Subagent {id}: {said}", id=abbreviated(found.subagent), said=said) if found.subagent else said


def verdict(result: ReplayResult) -> Line:
    passed: Piece = (f"{glyphs.STATUS['done']} ", "good")
    if result.divergence:
        return [passed if result.accepted else (f"{glyphs.FAILED} ", "bad"), (where(result.divergence), "plain")]
    if result.problem:
        return [(f"{glyphs.WARNING} ", "warn"), (explain(result.problem), "plain")]
    same = tn("No divergence in 1 step.", "No divergence in {count} steps.", result.steps, count=result.steps)
    return [passed, (same, "plain")]


def headline(result: ReplayResult) -> Line:
    """Return the verdict, with a word on the context."""
    changes = result.context_changes
    context = "  " + t("Context differs: {what}", what=context_summary(changes)) if changes else ""
    return [*verdict(result), (context, "dim")]


def report(result: ReplayResult, *, whole: bool) -> Iterator[Line]:
    """Yield a result's verdict and its details. Unless `whole`, long differences are cut and context is only named."""
    mark, said = verdict(result)
    yield [mark, (name_of(result), "strong"), (f"  {one_line(result.title, 60)}", "dim")]
    yield from _indented([[said], *details(result, whole=whole)])


def details(result: ReplayResult, *, whole: bool) -> Iterator[Line]:
    if found := result.divergence:
        yield from difference(found.recorded, found.replayed, whole=whole)
        if result.problem:
            yield [(f"{glyphs.WARNING} {explain(result.problem)}", "warn")]
    for note in result.notes:
        yield [(explain(note), "dim")]
    if whole:
        for change in result.context_changes:
            yield [(t("Context differs: {what}", what=change_name(change)), "strong")]
            yield from difference(change.recorded, change.replayed, whole=True)
    elif result.context_changes:
        yield [(t("Context differs: {what}", what=context_summary(result.context_changes)), "dim")]
    if result.accepted:
        yield [(t("Accepted: the replay is now the recording."), "good")]


def change_name(change: ContextChange) -> str:
    return t(_CHANGES[change.what], name=change.name)


def context_summary(changes: Sequence[ContextChange]) -> str:
    tools = sum(change.what == "tool_schema" for change in changes)
    named = [change_name(each) for each in changes if each.what != "tool_schema" or tools <= _MOST_TOOLS]
    return f" {glyphs.DOT} ".join([*named, t("{count} tools", count=tools)] if tools > _MOST_TOOLS else named)


def difference(recorded: str | None, replayed: str | None, *, whole: bool) -> Iterator[Line]:
    """Yield the two values as a diff."""
    yield [
        ("- " + (t("recorded: nothing") if recorded is None else t("recorded")), "bad"),
        ("   + " + (t("replayed: nothing") if replayed is None else t("replayed")), "good"),
    ]
    changes = line_diff(recorded or "", replayed or "", 2)
    yield from diff_lines(changes if whole else _shortened(changes))


def _shortened(changes: list[str]) -> list[str]:
    """Keep the first lines of each side, and of long lines the part where the two begin to differ."""
    firsts = [next((line[1:] for line in changes if line.startswith(sign)), "") for sign in "-+"]
    alike = next((at for at, (a, b) in enumerate(zip(*firsts, strict=False)) if a != b), min(map(len, firsts)))
    start = max(0, alike - _BEFORE_A_DIFFERENCE)
    room, kept = dict.fromkeys("-+", _MOST_LINES // 2), []
    for line in changes:
        sign, text = line[:1], line[1:]
        room[sign] = room.get(sign, _MOST_LINES // 4) - 1
        if room[sign] >= 0:
            text = glyphs.ELLIPSIS + text[start:] if start and text in firsts else text
            kept.append(sign + text[:_LONGEST_LINE] + (glyphs.ELLIPSIS if text[_LONGEST_LINE:] else ""))
    if hidden := len(changes) - len(kept):
        kept.append("@@ " + tn("1 more line", "{count} more lines", hidden, count=hidden))
    return kept


def progress(state: Progress) -> str:
    return t("step {done} of {total}", done=min(state.steps, state.total), total=state.total)


def totals(results: Sequence[ReplayResult]) -> Line:
    passed = sum(result.ok for result in results)
    diverged = sum(not result.ok and result.divergence is not None for result in results)
    counts = {"passed": passed, "diverged": diverged, "other": len(results) - passed - diverged}
    return [(t("{passed} passed, {diverged} diverged, {other} could not be replayed in full.", **counts), "strong")]


def call_lines(calls: Sequence[RecordedCall]) -> Iterator[Line]:
    """Yield every call whole, since what is cut off would still run."""
    for call in calls:
        arguments = parse_arguments(call.arguments) or {}
        program = program_of(call.name, arguments)
        others = {
            key: value
            for key, value in arguments.items()
            if key != "description" and (not program or value != program.text)
        }
        yield [(call.name, "strong"), *((f"  {key}={value}", "plain") for key, value in others.items())]
        yield from _indented(paragraphs(program.text) if program else [])


def _indented(lines: Sequence[Line]) -> Iterator[Line]:
    return ([("  ", "plain"), *line] for line in lines)
