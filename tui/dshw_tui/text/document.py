"""A text to read, as styled lines for the screen and as the exact original for copying and saving."""

from collections.abc import Iterable

from dshw.base.diffs import APPROXIMATE, line_diff
from dshw.base.limits import MIB
from dshw.base.text import clean, one_line
from dshw_tui.text.i18n import t
from dshw_tui.text.lines import Line, Role, fit, paragraphs, text_of

_SHOWN_CHARACTERS = 2 * MIB
_HIGHLIGHTED_CHARACTERS = 60_000
_HIGHLIGHTED_LINE = 2_000  # some lexers take quadratic time on one long line
_LABEL_CELLS = 15
_TOKEN_ROLES: dict[str, Role] = {
    "Token.Comment": "dim",
    "Token.Generic.Heading": "strong",
    "Token.Generic.Strong": "strong",
    "Token.Generic.Subheading": "strong",
    "Token.Keyword": "keyword",
    "Token.Literal.Number": "number",
    "Token.Literal.String": "string",
    "Token.Name.Builtin": "accent",
    "Token.Name.Function": "model",
    "Token.Name.Tag": "accent",
    "Token.Name.Variable": "number",
}
DIFF_ROLES: dict[str, Role] = {"+": "good", "-": "bad", "@": "faint"}


class Document:
    def __init__(self) -> None:
        self.lines: list[Line] = []
        self._originals: list[str] = []
        self._body: list[str] = []
        self._only_body = True

    @property
    def text(self) -> str:
        """The full original text. If the document is a single body, it comes without its heading, ready to paste."""
        return self._body[0] if self._only_body and len(self._body) == 1 else "\n".join(self._originals)

    def heading(self, title: str) -> None:
        if self.lines:
            self._add([])
        self._add([(title, "strong")])

    def line(self, *lines: Line) -> None:
        self._only_body = False
        for line in lines:
            self._add(line)

    def fact(self, label: str, value: str | Line, role: Role = "plain") -> None:
        if value:
            pieces: Line = [(value, role)] if isinstance(value, str) else value
            self.line([(text_of(fit([(label, "label")], _LABEL_CELLS)), "label"), *pieces])

    def body(self, text: str, language: str | None = None, role: Role = "plain", folded: bool = False) -> None:
        """Add a block of text. A `folded` one shows as one line, but is still copied and saved in full."""
        self._originals.append(text)
        self._body.append(text)
        if folded:
            self.lines.append([(one_line(text, 60), role), (" " + t("(save or page to see it all)"), "faint")])
            return
        shown = text[:_SHOWN_CHARACTERS].removesuffix("\n")
        self.lines += _highlight(shown, language) if language else paragraphs(shown, role)
        if (hidden := len(text) - _SHOWN_CHARACTERS) > 0:
            self.lines.append([(t("{count:,} more characters: save or page to see them all.", count=hidden), "warn")])

    def diff(self, path: str, old: str, new: str) -> None:
        self.heading(path)
        self.line(*diff_lines(line_diff(old, new)))

    def extend(self, other: "Document") -> None:
        self._only_body = False
        self.lines += other.lines
        self._originals += other._originals

    def _add(self, line: Line) -> None:
        self.lines.append(line)
        self._originals.append(text_of(line))


def diff_lines(changes: Iterable[str]) -> list[Line]:
    return [[(diff_line(change), DIFF_ROLES.get(change[:1], "plain"))] for change in changes]


def diff_line(change: str) -> str:
    """Return a line of a diff, with its closing note in the user's language."""
    return "\\ " + t("Approximate: some of these lines may be unchanged.") if change == APPROXIMATE else change


def _highlight(text: str, language: str) -> list[Line]:
    """Highlight source code. `language` is the name of a lexer, or else of a file."""
    from pygments.lexers import get_lexer_by_name, get_lexer_for_filename  # noqa: PLC0415 (slow to import)
    from pygments.util import ClassNotFound  # noqa: PLC0415 (slow to import)

    text = clean(text)
    if len(text) > _HIGHLIGHTED_CHARACTERS or any(len(line) > _HIGHLIGHTED_LINE for line in text.split("\n")):
        return paragraphs(text)
    try:
        lexer = (get_lexer_for_filename if "." in language else get_lexer_by_name)(language, stripnl=False)
    except ClassNotFound:
        return paragraphs(text)
    lines: list[Line] = [[]]
    for token, value in lexer.get_tokens(text):
        role = next(
            (_TOKEN_ROLES[name] for kind in reversed(token.split()) if (name := str(kind)) in _TOKEN_ROLES), None
        )
        first, *rest = value.split("\n")
        lines[-1].append((first, role or "plain"))
        lines += [[(piece, role or "plain")] for piece in rest]
    return lines[:-1] if not text_of(lines[-1]) else lines
