"""What a user should know before sharing an export: what was taken out and where, and what stays in."""

from collections.abc import Iterator
from itertools import islice

from dshw.analysis.export.bundle import Bundle
from dshw.analysis.export.contents import Export
from dshw.redaction import MASK
from dshw_tui.export.text import words
from dshw_tui.text import glyphs
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import t
from dshw_tui.text.lines import Line, fit
from dshw_tui.trace.text.rows import name_of

_MOST_PLACES = 200
_CONTEXT = 40
_PLACE_CELLS = 20


def review(export: Export | Bundle) -> Document:
    document, removed = Document(), export.secrets_removed
    document.line([(words.redaction_note(removed), "bad" if removed is None else "good")])
    for warning in words.warnings(export):
        document.line([(f"{glyphs.WARNING} {warning}", "warn")])
    if removed:
        document.line(*islice(_places(export) if isinstance(export, Export) else _masked_lines(export), _MOST_PLACES))
    document.heading(t("What stays in"))
    document.line([(t("Prompts, answers, reasoning, commands and their output, file contents and paths."), "plain")])
    if isinstance(export, Bundle):
        document.line([(t("Also the system prompt, the tools' descriptions, and what a fork copied."), "plain")])
    if subagents := len(export.traces) - 1:
        document.line([(t("The same for its subagents: {count}.", count=subagents), "plain")])
    document.line([(t("A secret of an unusual shape may remain. Add its shape to redaction.patterns."), "dim")])
    return document


def _places(export: Export) -> Iterator[Line]:
    """Yield a line for each place where a secret was masked, with the text around it."""
    for run in export.runs:
        for span in run.trace.spans:
            texts = (section.text for section in words.sections(run, span))
            for line in dict.fromkeys(line for text in texts if MASK in text for line in text.split("\n")):
                if MASK in line:
                    step = "" if span.step is None else f"{span.turn}.{span.step} "
                    yield [*fit([(f"  {step}{name_of(span)}", "dim")], _PLACE_CELLS), *_around_the_mask(line)]


def _masked_lines(bundle: Bundle) -> Iterator[Line]:
    return ([(" ", "plain"), *_around_the_mask(line)] for line in bundle.lines_holding(MASK))


def _around_the_mask(line: str) -> Line:
    before, _, after = line.partition(MASK)
    return [(" " + before[-_CONTEXT:].lstrip(), "plain"), (MASK, "warn"), (after[:_CONTEXT], "plain")]
