"""A run as one HTML page that needs nothing else.

The log's text travels as JSON, and `page.js` only ever sets it as text. The page's own policy is the second line of
defence: it allows that one script and that one style sheet, and no request at all.
"""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

from msgspec import Struct, field

import dshw
from dshw.analysis.changes.edits import FileChange
from dshw.analysis.export.contents import Export, ExportedRun
from dshw.base import jsontext
from dshw.base.diffs import APPROXIMATE
from dshw.base.text import clean, one_line
from dshw.sessions.outline import Outline, OutlineRow
from dshw.sessions.span_refs import position_of
from dshw.sessions.timescale import Timescale
from dshw_tui.export.text import words
from dshw_tui.text import figures, glyphs
from dshw_tui.text.i18n import later, t
from dshw_tui.trace.text.rows import TIME_PARTS, name_of

_WORDS = {
    "filter": later("Filter by any text"),
    "problem": later("Next problem"),
    "fold": later("Fold all"),
    "unfold": later("Unfold all"),
    "fit": later("Zoom to view"),
    "bookkeeping": later("Bookkeeping"),
    "findings": later("Findings"),
    "files": later("Files changed"),
    "shell": later("What a shell command did to a file cannot be seen here."),
    "subagent": later("Open the subagent"),
    "nothing": later("No row matches."),
    "keys": later("j k move · h l fold · n next problem · / filter"),
    "noscript": later("This page needs JavaScript to draw its waterfall. It makes no request of any kind."),
}
_ROWS_AT_ONCE = 50


class _Row(Struct, rename="camel", omit_defaults=True):
    """A row of the waterfall, as `page.js` reads it."""

    depth: int
    parent: int | None
    end: int
    from_: int = field(name="from")
    to: int
    kind: str
    name: str = ""
    detail: str = ""
    tokens: str = ""
    ending: str = ""
    tone: str = ""
    took: str = ""
    cost: str = ""
    clock: str = ""
    unended: bool = False
    first_token: int = 0
    foldable: bool = False
    bookkeeping: bool = False
    child: int = 0  # the number of the subagent's run
    sections: list[tuple[str, str, str]] = []


def page(export: Export) -> Iterator[bytes]:
    template, script, style = (_asset(f"page.{kind}") for kind in ("html", "js", "css"))
    numbers = {run.trace.session.id: number for number, run in enumerate(export.runs)}
    translated = {name: t(text) for name, text in _WORDS.items()}
    head, tail = template.split("$data")
    texts = translated | {
        "title": one_line(export.runs[0].trace.session.name),
        "redaction": words.redaction_note(export.secrets_removed),
        "safety": "bad" if export.secrets_removed is None else "good",
        "warnings": " ".join(words.warnings(export)),
        "version": dshw.__version__,
    }
    fields = {name: escape(text) for name, text in texts.items()}
    fields |= {"script": script, "style": style, "script_hash": _hash(script), "style_hash": _hash(style)}
    yield Template(head).substitute(fields).encode()
    data = _json_list(_run_json(run, numbers) for run in export.runs)
    yield from (piece.replace(b"<", rb"\u003c") for piece in data)
    yield Template(tail).substitute(fields).encode()


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _hash(text: str) -> str:
    return b64encode(sha256(text.encode()).digest()).decode()


def _json_list(items: Iterable[Iterable[bytes]]) -> Iterator[bytes]:
    """Yield a JSON list whose items come in pieces."""
    yield b"["
    for number, pieces in enumerate(items):
        if number:
            yield b","
        yield from pieces
    yield b"]"


def _run_json(run: ExportedRun, numbers: dict[str, int]) -> Iterator[bytes]:
    """Yield a run's record with its rows, a few at a time, so that their texts are never in memory twice."""
    outline, scale, end_ms = Outline(run.trace), Timescale(run.trace), run.end_ms
    diff_of = cache(FileChange.diff)

    def encoded(rows: list[OutlineRow]) -> bytes:
        return jsontext.dumps([_row(run, row, scale, end_ms, numbers, diff_of) for row in rows])[1:-1]

    yield jsontext.dumps(_run_record(run, outline, scale, diff_of))[:-1] + b',"rows":'
    starts = range(0, len(outline.rows), _ROWS_AT_ONCE)
    yield from _json_list([encoded(outline.rows[start : start + _ROWS_AT_ONCE])] for start in starts)
    yield b"}"


def _run_record(run: ExportedRun, outline: Outline, scale: Timescale, diff_of: words.DiffOf) -> dict[str, Any]:
    session, time, end_ms = run.trace.session, run.trace.time, run.end_ms
    working_ms = time.wall_ms - time.idle_ms or 1
    shares = [(part, t(word), getattr(time, part) / working_ms) for part, (word, fill) in TIME_PARTS.items() if fill]
    return {
        "name": one_line(session.name),
        "id": one_line(session.id),
        "facts": [(label, one_line(value, 1_000)) for label, value in words.facts(run)],
        "time": [
            {"kind": part.removesuffix("_ms"), "share": share, "label": f"{word} {figures.share(share)}"}
            for part, word, share in shares
            if share >= 0.005
        ],
        "findings": list(_finding_records(run, outline)),
        "files": _file_records(run, outline, diff_of),
        "folds": [(at, figures.rough(hidden)) for at, hidden in scale.folds(0, scale.at(end_ms), end_ms)],
        "troubles": outline.troubles,
        "start": outline.starting_point,
    }


def _row(
    run: ExportedRun, row: OutlineRow, scale: Timescale, end_ms: int, numbers: dict[str, int], diff_of: words.DiffOf
) -> _Row:
    span, session = row.span, run.trace.session
    usage = span.request.usage if span.request else None
    spend = session.own if span.kind == "session" else span.spend
    ending, tone = words.ending(run, span)
    sections = words.sections(run, span, diff_of)
    return _Row(
        depth=row.depth,
        parent=row.parent,
        end=row.end,
        from_=scale.at(span.start_ms),
        to=scale.at(span.reach_ms(end_ms)),
        kind=span.kind,
        name=f"{span.step} {name_of(span)}" if span.kind == "model" else one_line(name_of(span)),
        detail=one_line(session.name if span.kind == "session" else words.detail(run, span)),
        tokens=f"{figures.count(usage.prompt)} {glyphs.ARROW} {figures.count(usage.output)}" if usage else "",
        ending=one_line(ending),
        tone=ending and tone,
        took=words.took(span) if span.duration_ms != 0 else "",
        cost=figures.cost(spend) if spend else "",
        clock=figures.clock(span.start_ms),
        unended=span.end_ms is None,
        first_token=scale.at(span.first_token_ms) if span.first_token_ms else 0,
        foldable=row.foldable,
        bookkeeping=row.is_bookkeeping,
        child=numbers.get(span.session or "", 0),
        sections=[(one_line(each.heading), clean(each.text), each.style) for each in sections],
    )


def _finding_records(run: ExportedRun, outline: Outline) -> Iterator[dict[str, Any]]:
    by_step: dict[tuple[int | None, int | None], list[int]] = defaultdict(list)  # there may be a finding in every one
    for position, row in enumerate(outline.rows):
        by_step[row.span.turn, row.span.step].append(position)
    for finding in run.findings:
        span_ref = finding.span_ref
        found = position_of(span_ref, outline, () if span_ref.step is None else by_step[span_ref.turn, span_ref.step])
        yield {"text": clean("\n".join(words.finding_lines(finding))), "grade": finding.severity, "row": found}


def _file_records(run: ExportedRun, outline: Outline, diff_of: words.DiffOf) -> list[dict[str, Any]]:
    diffs: dict[str, list[str]] = defaultdict(list)
    rows: dict[str, list[int]] = defaultdict(list)
    for position, row in enumerate(outline.rows):
        texts = run.texts.get(row.span.id)
        for change in texts.changes if texts else ():
            path = one_line(change.path_from(run.trace.session.cwd), 1_000)
            diffs[path] += [line[:1] for line in diff_of(change)]
            rows[path].append(position)
    return [
        {"path": path, "added": signs.count("+"), "removed": signs.count("-"), "rows": rows[path]}
        | ({"approximate": True} if APPROXIMATE[0] in signs else {})
        for path, signs in diffs.items()
    ]
