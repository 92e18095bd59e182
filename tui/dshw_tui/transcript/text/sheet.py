"""Rows of text at one width. A long text is kept whole, and a row is cut from it only when it is drawn."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator, Mapping

from dshw.base.text import clean
from dshw_tui.text.lines import Line, Role, safe, text_of, width_of, wrap

Pattern = re.Pattern[str] | None


def with_matches(line: Line, pattern: Pattern, stretches: list[tuple[int, int]] | None = None) -> Line:
    """Highlight each match of `pattern`, or else the given stretches of the line's text."""
    if stretches is None:
        stretches = [match.span() for match in pattern.finditer(text_of(line))] if pattern else []
    if not stretches:
        return line
    pieces: Line = []
    offset, following = 0, 0
    for text, role in line:
        done = 0
        while following < len(stretches) and (start := stretches[following][0] - offset) < len(text):
            start, end = max(start, 0), stretches[following][1] - offset
            pieces += [(text[done:start], role), (text[start:end], "match")]
            done = end
            if end > len(text):  # it goes on in the next piece
                break
            following += 1
        pieces.append((text[done:], role))
        offset += len(text)
    return [piece for piece in pieces if piece[0]]


class TextRows:
    """Plain text, wrapped. It takes four bytes a row beside the text, so megabytes are no burden."""

    def __init__(
        self, text: str, width: int, role: Role, pattern: Pattern = None, by_sign: Mapping[str, Role] | None = None
    ) -> None:
        """`by_sign` gives another role to a line that starts with that character, as in a diff."""
        self._text, self._role, self._pattern, self._by_sign = clean(text).rstrip("\n") + "\n", role, pattern, by_sign
        self._starts = array("I", _row_starts(self._text, width))

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, row: int) -> Line:
        text, start, end = self._text, self._starts[row], self._starts[row + 1]
        role = self._by_sign.get(text[text.rfind("\n", 0, start) + 1], self._role) if self._by_sign else self._role
        line: Line = [(text[start:end].removesuffix("\n"), role)]
        if not self._pattern:
            return line
        reach = len(self._pattern.pattern)  # no match is longer, and one may begin on the row above
        near = self._pattern.finditer(text, max(0, start - reach), end + reach)
        return with_matches(line, None, [(m.start() - start, m.end() - start) for m in near if m.end() > start])

    def matches(self) -> Iterator[int]:
        """Yield each row on which a match begins."""
        row = -1
        while self._pattern and (match := self._pattern.search(self._text, self._starts[row + 1])):
            yield (row := bisect_right(self._starts, match.start()) - 1)


def _row_starts(text: str, width: int) -> Iterator[int]:
    """Yield where each row of a text that ends with a line break starts, and then the text's length."""
    start = 0
    while (end := text.find("\n", start)) >= 0:
        if 2 * (end - start) <= width:
            yield start
        else:
            for row in wrap([(text[start:end], "plain")], width):
                yield start
                start += len(row[0][0])
        start = end + 1
    yield start


class Sheet:
    """One passage, laid out. It is made of runs of rows, each with an indent."""

    def __init__(self, width: int, pattern: Pattern = None) -> None:
        self.width, self.pattern = width, pattern
        self.head = 0  # the row that names it
        self.matches: list[int] = []  # rows
        self._runs: list[tuple[Line, list[Line] | TextRows]] = []
        self._starts = [0]

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, row: int) -> Line:
        run = bisect_right(self._starts, row) - 1
        indent, rows = self._runs[run]
        return indent + rows[row - self._starts[run]]

    def room(self, indent: Line) -> int:
        return max(2, self.width - width_of(indent))

    def add_rows(self, rows: list[Line], indent: Line) -> None:
        """Add rows that are wrapped and highlighted already."""
        self.matches += [at for at, row in enumerate(rows, len(self)) if any(role == "match" for _, role in row)]
        self._add(rows, indent)

    def add_lines(self, lines: list[Line], indent: Line) -> None:
        width = self.room(indent)
        self.add_rows([row for line in lines for row in wrap(with_matches(safe(line), self.pattern), width)], indent)

    def add_text(self, text: str, role: Role, indent: Line, by_sign: Mapping[str, Role] | None = None) -> None:
        rows, first = TextRows(text, self.room(indent), role, self.pattern, by_sign), len(self)
        self.matches += [first + row for row in rows.matches()]
        self._add(rows, indent)

    def _add(self, rows: list[Line] | TextRows, indent: Line) -> None:
        if len(rows):
            self._runs.append((indent, rows))
            self._starts.append(len(self) + len(rows))
