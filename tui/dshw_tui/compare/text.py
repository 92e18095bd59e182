"""Two runs side by side, as lines: for `dshw compare` and for its view."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from dshw.analysis.changes import activity
from dshw.analysis.compare.alignment import Difference, StepPair
from dshw.analysis.compare.comparison import ComparedFile, ComparedRun, Comparison, diff_of
from dshw.analysis.compare.steps import ComparedStep
from dshw.sessions import events as ev
from dshw.sessions.dsh.tools import parse_arguments
from dshw.sessions.entries import read_entries
from dshw.sessions.session import Session
from dshw_tui.sessions.text import short_id, status
from dshw_tui.steering.text import labels
from dshw_tui.text import figures, glyphs, side_by_side
from dshw_tui.text.calls import in_workspace
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import Line, fit, flush_right, joined, spread, width_of

# For each kind of difference: the word between the two sides, and the reason given where the runs first differ.
_DIFFERENCES: dict[Difference, tuple[str, str]] = {
    "prompt": (later("prompt"), later("the prompts differ")),
    "tools": (later("tools"), later("they call different tools")),
    "arguments": (later("arguments"), later("the same tools get different arguments")),
    "result": (later("result"), later("the same calls give different results")),
    "answer": (later("answer"), later("the answers differ")),
    "only_a": (later("only A"), later("only A has it")),
    "only_b": (later("only B"), later("only B has it")),
}
_SETUP_WORDS = {"system": later("the system prompt"), "tools": later("the tool list")}
_MIDDLE_CELLS, _FIGURE_CELLS, _STATUS_CELLS, _LEAST_NAME_CELLS = 11, 9, 13, 24


class _Total(NamedTuple):
    """A column of the table of totals."""

    heading: str
    value: Callable[[ComparedRun], float | None]
    text: Callable[[ComparedRun], str] | None = None  # None for a count, whose change is given as a number
    unit: Callable[[ComparedRun], str] | None = None  # given if the two sides can have different units


def _working_ms(side: ComparedRun) -> int:
    return side.time.wall_ms - side.time.idle_ms


def _cost(side: ComparedRun) -> float | None:
    spend = side.session.with_subagents
    currency = figures.currency_of(spend)
    return None if currency.unpriced(spend) else currency.amount(spend)


def _tokens(side: ComparedRun) -> int | None:
    spend = side.session.with_subagents
    return spend.usage.total if spend.requests > spend.unmetered else None


def _cached(side: ComparedRun) -> str:
    share = side.session.with_subagents.usage.cached_share
    return figures.UNKNOWN if share is None else figures.share(share)


# A narrow screen drops columns from the end.
_TOTALS = (
    _Total(
        later("cost"),
        _cost,
        lambda side: figures.cost(side.session.with_subagents, side.partial),
        lambda side: figures.currency_of(side.session.with_subagents).code,
    ),
    _Total(later("time"), _working_ms, lambda side: figures.duration(_working_ms(side))),
    _Total(later("steps"), lambda side: side.session.steps),
    _Total(later("tokens"), _tokens, lambda side: figures.tokens(side.session.with_subagents)),
    _Total(later("findings"), lambda side: len(side.findings)),
    _Total(later("calls"), lambda side: side.session.tool_calls),
    _Total(later("cached"), lambda _: None, _cached),
    _Total(later("model"), lambda side: side.time.model_ms, lambda side: figures.duration(side.time.model_ms)),
    _Total(later("tools"), lambda side: side.time.tool_ms, lambda side: figures.duration(side.time.tool_ms)),
)


def overview(comparison: Comparison, width: int) -> list[Line]:
    """Return the table of totals, followed by sentences on what differs."""
    totals = _TOTALS[: max(1, (width - _LEAST_NAME_CELLS - _STATUS_CELLS) // _FIGURE_CELLS)]
    a, b = comparison.a, comparison.b

    def row(letter: str, side: ComparedRun) -> Line:
        name: Line = [(letter, "match"), (f" {short_id(side.session)} ", "dim"), (side.session.name, "strong")]
        texts = (total.text(side) if total.text else str(total.value(side)) for total in totals)
        serious = any(finding.is_serious for finding in side.findings)
        state = fit([(" ", "plain"), status(side.session.shown_status, serious)], _STATUS_CELLS)
        return spread(name, [*state, *((flush_right(text, _FIGURE_CELLS), "plain") for text in texts)], width)

    headings: Line = [(flush_right(t(total.heading), _FIGURE_CELLS), "dim") for total in totals]
    changes: Line = [(flush_right(_change(total, a, b), _FIGURE_CELLS), "accent") for total in totals]
    table = [spread([], headings, width), row("A", a), row("B", b)]
    return [*table, spread([(t("B against A"), "dim")], changes, width), *_remarks(comparison)]


def _change(total: _Total, a: ComparedRun, b: ComparedRun) -> str:
    """Return B's change against A: a difference for a count, and a ratio for anything else."""
    before, after = total.value(a), total.value(b)
    if before is None or after is None or before == after or (total.unit and total.unit(a) != total.unit(b)):
        return ""
    if total.text is None:
        return f"{after - before:+}"
    if not before or abs(after / before - 1) < 0.005:
        return ""
    return f"×{after / before:,.0f}" if after >= 10 * before else f"{after / before - 1:+.0%}"


def _remarks(comparison: Comparison) -> Iterator[Line]:
    a, b = comparison.a, comparison.b
    if a.partial or b.partial:
        yield [(f"{glyphs.WARNING} " + t("Part of a log could not be read, so this is incomplete."), "warn")]
    if a.session.inherited.requests or b.session.inherited.requests:
        yield [(t("A fork's totals leave out the steps that it copied."), "dim")]
    if names := comparison.setup_differences:
        differences = [_setup_difference(name, a, b) for name in names]
        yield [(t("Set-up differs: "), "dim"), *joined((text, "plain") for text in differences)]
    if any(side.cycles or side.session.judge_charges for side in (a, b)):
        yield [
            (t("The judge, beside these: "), "dim"),
            *_judge_summary("A", a),
            ("  ", "plain"),
            *_judge_summary("B", b),
        ]
    yield _first_difference_line(comparison)


def _setup_difference(name: str, a: ComparedRun, b: ComparedRun) -> str:
    if name in _SETUP_WORDS:
        return t(_SETUP_WORDS[name])
    before, after = (side.setup.config.get(name, figures.UNKNOWN) for side in (a, b))
    return f"{name} {before} {glyphs.ARROW} {after}"


def _judge_summary(letter: str, side: ComparedRun) -> Line:
    endings = Counter(labels.ending(review)[0] for review in side.cycles)
    cost = [figures.cost(side.session.judge)] if side.session.judge_charges else []
    summary = ", ".join(cost + [f"{count} {word}" for word, count in endings.items()])
    return [(letter, "match"), (f" {summary or t('not asked')}", "plain")]


def _first_difference_line(comparison: Comparison) -> Line:
    if (position := comparison.first_difference) is None:
        return [(t("They did the same, step for step.") if comparison.pairs else t("Neither has a step."), "good")]
    pair = comparison.pairs[position]
    assert pair.difference is not None
    a, b = (_place(step) if step else "" for step in (pair.a, pair.b))
    place = t("A's {a} and B's {b}", a=a, b=b) if a and b and a != b else a or b
    return [(t("They part at {place}: {why}.", place=place, why=t(_DIFFERENCES[pair.difference][1])), "warn")]


def _place(step: ComparedStep) -> str:
    return _number(step) if step.is_prompt else t("step {turn}.{step}", turn=step.turn, step=step.step)


def _number(step: ComparedStep) -> str:
    return t("turn {number}", number=step.turn) if step.is_prompt else f"{step.turn}.{step.step}"


def _two_columns(left: Callable[[int], Line], middle: Line, right: Callable[[int], Line], width: int) -> Line:
    half = max(1, (width - _MIDDLE_CELLS) // 2)
    margin = " " * max(1, (_MIDDLE_CELLS - width_of(middle)) // 2)
    return [*fit(left(half), half), *fit([(margin, "plain"), *middle], _MIDDLE_CELLS), *fit(right(half), half)]


def sides_line(width: int) -> Line:
    return _two_columns(lambda _: [("A", "match")], [], lambda _: [("B", "match")], width)


def pair_line(comparison: Comparison, pair: StepPair, width: int, is_first_difference: bool) -> Line:
    word = t(_DIFFERENCES[pair.difference][0]) if pair.difference else "="
    middle: Line = [(word, "match" if is_first_difference else "warn" if pair.difference else "faint")]
    left = partial(step_line, pair.a, workspace=comparison.a.session.cwd)
    right = partial(step_line, pair.b, workspace=comparison.b.session.cwd)
    return _two_columns(left, middle, right, width)


def step_line(step: ComparedStep | None, width: int, workspace: str | None = None) -> Line:
    if step is None:
        return []
    copied: Line = [(f" {glyphs.FORK}", "dim")] if step.inherited else []
    if step.is_prompt:
        return spread([(f"{_number(step)} ", "strong"), (step.text, "plain")], copied, width)
    line = fit([(f"  {_number(step)}", "dim")], max(7, len(_number(step)) + 3))
    for act in step.acts:
        about = in_workspace(act.tool, act.detail, workspace)
        line += [(f"{glyphs.FAILED} " if act.failed else "", "bad"), (act.tool, "tool"), (f" {about}  ", "plain")]
    if not step.acts:
        line.append((f"{glyphs.FAILED} {step.text}", "bad") if step.failed else (step.text or t("no answer"), "model"))
    return spread(line, [*copied, (f" {figures.duration(max(0, step.end_ms - step.start_ms))}", "dim")], width)


def file_line(file: ComparedFile, width: int) -> Line:
    def side(edited: activity.ChangedFile | None, half: int) -> Line:
        if edited is None:
            return []
        counts: Line = [(f" +{edited.count('+')} -{edited.count('-')}", "dim")]  # neither side is the right one
        return spread([(file.path, "plain")], counts, half)

    word = t("differ") if file.a and file.b else t("only A") if file.a else t("only B")
    middle: Line = [("=", "faint")] if file.same else [(word, "warn")]
    return _two_columns(lambda half: side(file.a, half), middle, lambda half: side(file.b, half), width)


def files_note(comparison: Comparison) -> str:
    if comparison.a.observed and comparison.b.observed:
        return "" if comparison.files else t("Neither edited a file.")
    note = t("What a command did to a file leaves no diff in the log. Snapshots record it.")
    return note if comparison.files else f"{t('Neither edited a file.')} {note}"


def detail(comparison: Comparison, row: StepPair | ComparedFile, width: int) -> Document:
    """Read both sides of a row from the logs, and show them side by side."""
    if isinstance(row, ComparedFile):
        left, right = "\n".join(diff_of(row.a)), "\n".join(diff_of(row.b))
    else:
        left, right = _read_step(comparison.a.session, row.a), _read_step(comparison.b.session, row.b)
    document = Document()
    document.line(*side_by_side.differences(left, right, width))
    return document


def _read_step(session: Session, step: ComparedStep | None) -> str:
    parts = []
    for entry in read_entries(session, step.places) if step else ():
        match event := entry.event:
            case ev.Message() | ev.Answer():
                parts.append(ev.text_of(event.blocks))
            case ev.FailedAttempt() if event.failure:
                parts.append(event.failure.message)
            case ev.ToolCall():
                arguments = [f"{name}: {value}" for name, value in (parse_arguments(event.arguments) or {}).items()]
                parts += [f"{glyphs.FOLDED} {event.name}", *(arguments or [event.arguments])]
            case ev.ToolResult():
                parts.append(f"{glyphs.ARROW} {event.text.rstrip()}")
    return "\n".join(filter(None, parts))
