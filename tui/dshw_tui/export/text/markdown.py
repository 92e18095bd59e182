"""A run as Markdown. Whatever came from the log is in a code block or span, or escaped, and so stays text."""

import re
from collections.abc import Iterator

from dshw.analysis.export.contents import Export, ExportedRun
from dshw.base.text import clean, one_line
from dshw.sessions.outline import Outline
from dshw.sessions.spans import Span
from dshw_tui.export.text import words
from dshw_tui.text import figures
from dshw_tui.text.i18n import t
from dshw_tui.trace.text.rows import name_of

_BACKTICKS = re.compile("`+")
_PUNCTUATION = re.compile(r"[\\`*_\[\]<>&#|~$@!]|(?<=www)\.|:(?=\S)")  # the last two would start a link


def markdown(export: Export) -> Iterator[str]:
    for number, run in enumerate(export.runs):
        session = run.trace.session
        title = t("Subagent: {name}", name=session.name) if number else session.name
        notes = [] if number else [words.redaction_note(export.secrets_removed), *words.warnings(export)]
        facts = [*words.facts(run), (t("session"), session.id)]
        blocks = [f"# {_escaped(title)}", "> " + " ".join(notes) if notes else ""]
        blocks.append("\n".join(f"- **{label}**: {_code(value)}" for label, value in facts))
        yield from (f"{block}\n\n" for block in (*blocks, *_run_blocks(run)) if block)


def _run_blocks(run: ExportedRun) -> Iterator[str]:
    if run.findings:
        yield f"## {t('Findings')}"
        yield "\n".join("- " + "\n  - ".join(map(_escaped, words.finding_lines(finding))) for finding in run.findings)
    for row in Outline(run.trace).rows[1:]:
        if not row.is_bookkeeping:
            yield from _span_blocks(run, row.span)


def _span_blocks(run: ExportedRun, span: Span) -> Iterator[str]:
    texts = run.texts.get(span.id)
    ending = words.ending(run, span)[0]
    cost = figures.cost(span.spend) if span.spend else ""
    facts = " · ".join(filter(None, (_escaped(ending), words.took(span) if span.duration_ms != 0 else "", cost)))
    if span.kind == "turn":
        yield f"## {name_of(span)} · {facts}"
    elif span.kind == "model":
        yield f"### {t('step {turn}.{step}', turn=span.turn, step=span.step)} · {facts}"
    else:
        summary = words.detail(run, span)
        detail = _code(summary) if summary and (span.kind == "tool" or not texts) else ""
        yield " · ".join(filter(None, (f"#### {_escaped(name_of(span))} {detail}".rstrip(), facts)))
    for section in words.sections(run, span):
        shown_elsewhere = span.kind == "turn" and texts and section.text is texts.answer  # by its last step
        if not shown_elsewhere and not (span.kind == "tool" and section.text == span.detail):
            yield f"{_escaped(section.heading)}:\n\n{_fenced(section.text, section.style == 'diff')}"


def _escaped(text: str) -> str:
    return _PUNCTUATION.sub(r"\\\g<0>", one_line(text, 1_000))


def _fence_for(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in _BACKTICKS.findall(text))])


def _code(text: str) -> str:
    line = one_line(text, 1_000)
    fence, pad = _fence_for(line, 1), " " if "`" in line else ""
    return f"{fence}{pad}{line or ' '}{pad}{fence}"


def _fenced(text: str, is_diff: bool) -> str:
    body = clean(text).removesuffix("\n")
    fence = _fence_for(body, 3)
    return f"{fence}{'diff' if is_diff else 'text'}\n{body}\n{fence}"
