"""Secrets under a column's heading: in CSV, Markdown, a database's output, aligned columns or an SQL INSERT."""

import re
from collections.abc import Iterator

from dshw.redaction import values
from dshw.redaction.lines import Line, line_at, lines_after
from dshw.redaction.names import Kind, kind_of
from dshw.redaction.spans import Span
from dshw.redaction.words import is_ordinary

_AT_AN_EDGE = re.compile(r"""["*`]{0,2}(?: ?\(\w+\))?(?: *[|│\t]|[,;](?![ \r\n])| {2}|\r?\n)""")
_HEADING = re.compile(r"[\w .#()/*`\"-]{1,48}")
_RULE = re.compile(r"[-+=|:─┼├┤╞╪╡═ \t]*")
_CELLS = (
    ("|", re.compile(r"(?:^|(?<=\|))(?!^\|)[^|]*(?=\||(?<!\|)$)")),
    ("│", re.compile(r"[^│]+")),
    ("\t", re.compile(r"(?:^|(?<=\t))[^\t]*")),
    (",", re.compile(r'(?:^|(?<=,))(?:"[^"]*"|[^,]*)')),
    (";", re.compile(r'(?:^|(?<=;))(?:"[^"]*"|[^;]*)')),
    ("  ", re.compile(r"\S+(?: \S+)*")),
)
_LATER_CELLS = re.compile(r"(?:(?: {2,80}+|\t| {0,80}+[|│] {0,80}+)[^\s|│]{1,4096}+){2,6}")
_CELL = re.compile(r"[^\s|│]+")
_LONGEST_HEADING, _MOST_ROWS_WITHOUT = 400, 20
_INSERT = re.compile(r"(?i)[\w.`\"\[\] ]{1,128}\s{0,16}\(([\w\s,`\"\[\]]{1,800})\)\s*values\s*(?=\()")
_SQL_VALUE = re.compile(r"\s*(?:N?'((?:[^'\n]|''){0,4096})'|[\w.$?:%+-]{1,64}(?:\([^()]{0,256}\))?)\s*[,)]")
_NEXT_ROW = re.compile(r",?[^()';]{0,200}\(")

INSERT_CUES = ("insert into ",)


def column(text: str, start: int, end: int, kind: Kind) -> Iterator[Span]:
    """Yield the cells below the heading at `text[start:end]`."""
    if not _AT_AN_EDGE.match(text, end) or not (line := line_at(text, start)) or len(line.text) > _LONGEST_HEADING:
        return
    sign, cell = next(((sign, cell) for sign, cell in _CELLS if sign in line.text), ("", None))
    if cell is None or ", " in line.text or line.text.endswith((",", ";")):  # as in a list of arguments
        return
    headings = _cells(line, cell)
    index = next((index for index, (first, last) in enumerate(headings) if first <= start < last), None)
    if index is None or len(headings) < 2 or not all(_HEADING.fullmatch(text, *span) for span in headings):
        return
    below_a_rule, found = False, 0
    for number, below in enumerate(lines_after(text, line.end)):
        if _RULE.fullmatch(below.text) and text[below.start : below.end].endswith(tuple("-+|┤╡─=")):
            below_a_rule = below_a_rule or number == 0
            continue
        cells = _cells(below, cell)
        if len(cells) == len(headings) - 1 and text[below.start : below.body].rstrip().endswith(("|", "│")):
            cells.insert(0, (below.body, below.body))  # the first cell is a number, and was taken for a gutter
        if len(cells) != len(headings):
            return
        value = text[slice(*cells[index])]
        is_sure = (below_a_rule or sign in ",\t") and not is_ordinary(value) and " " not in value
        if value == text[slice(*headings[index])] or number > found + _MOST_ROWS_WITHOUT:
            return
        if values.fits(kind if is_sure else min(kind, Kind.HINT), value):
            found = number
            yield cells[index]


def row(text: str, start: int, end: int) -> Iterator[Span]:
    """Yield a key in the later cells of a row that starts with the name at `text[start:end]`."""
    if (cells := _LATER_CELLS.match(text, end)) and (line := line_at(text, start)) and line.body >= start - 2:
        yield from (cell.span() for cell in _CELL.finditer(text, *cells.span()) if _is_a_key(cell[0]))


def _is_a_key(value: str) -> bool:
    is_a_hash = value.islower() or value.isupper()
    return not is_a_hash and values.fits(Kind.KEY, value)


def _cells(line: Line, cell: re.Pattern[str]) -> list[Span]:
    spans = []
    for match in cell.finditer(line.text):
        start = line.body + match.end() - len(match[0].lstrip(' "`'))
        spans.append((start, start + len(match[0].strip(' "`'))))
    return spans


def inserted(text: str, _: int, end: int) -> Iterator[Span]:
    """Yield what an SQL INSERT puts into its columns for secrets."""
    if not (insert := _INSERT.match(text, end)):
        return
    kinds, at = [kind_of(name.strip()) for name in insert[1].split(",")], insert.end()
    while any(kinds) and (opening := _NEXT_ROW.match(text, at)):
        at = opening.end()
        for kind in kinds:
            if not (value := _SQL_VALUE.match(text, at)):
                return
            if values.fits(kind, value[1] or ""):
                yield value.span(1)
            at = value.end()
        if not text.startswith(",", at):
            return
