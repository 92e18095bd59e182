"""Markdown as styled rows. It stays data: a link or an image is only its words and its address, and HTML is text."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import zip_longest

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from dshw.base.text import clean
from dshw_tui.text import glyphs
from dshw_tui.text.document import Document, diff_lines
from dshw_tui.text.i18n import t
from dshw_tui.text.lines import Line, Piece, Role, safe, text_of, width_of, wrap
from dshw_tui.transcript.text.sheet import Pattern, with_matches

_LONGEST = 100_000  # characters, past which parsing takes seconds
_DEEPEST = 20
_NARROWEST_COLUMN = 6
_STYLES: dict[str, Role] = {"strong": "strong", "em": "emphasis", "s": "struck", "link": "link"}
_BETWEEN_CELLS: Piece = (f" {glyphs.TRUNK} ", "faint")
_BOLD = re.compile(r"\*\*(?!\s)((?:[^*`\n]|`[^`\n]*`)+)(?<!\s)\*\*")
_INSIDE_A_WORD = re.compile(r"[A-Za-z0-9/*]")


class _Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:
        return url  # it is read, never followed, so it stays as it was written

    def normalizeLinkText(self, link: str) -> str:
        return link


@cache
def _parser() -> MarkdownIt:
    options = {"html": False, "inline_definitions": True, "maxNesting": _DEEPEST}
    # Without `text_join`, an escape stays a token of its own, which still knows its backslash.
    parser = _Parser("commonmark", options).enable(["table", "strikethrough"]).disable("text_join")
    parser.inline.ruler.before("emphasis", "chinese_bold", _chinese_bold)
    return parser


def _chinese_bold(state: StateInline, silent: bool) -> bool:
    """Read bold text in Chinese. CommonMark wants a space beside punctuation, and Chinese is written without any."""
    match = None if silent else _BOLD.match(state.src, state.pos, state.posMax)
    if not match or state.src[max(0, state.pos - 1) : match.end() + 1].isascii():
        return False
    if state.src.count("**", 0, state.pos) % 2:  # these stars close a bold text
        return False
    end = state.posMax
    state.pos, state.posMax = match.span(1)
    state.push("strong_open", "strong", 1)
    state.md.inline.tokenize(state)
    state.push("strong_close", "strong", -1)
    state.pos, state.posMax = match.end(), end
    return True


def markdown_rows(text: str, width: int, pattern: Pattern = None) -> list[Line] | None:
    """Render Markdown. Return None if it is too long, or nested so deeply that some would be dropped."""
    if len(text) > _LONGEST:
        return None
    text = clean(text)
    tokens = _parser().parse(text)
    if _is_too_deep(tokens):
        return None
    return _Renderer(text.split("\n"), pattern).blocks(SyntaxTreeNode(tokens).children, width)


def _is_too_deep(tokens: Sequence[Token]) -> bool:
    return any(token.level >= _DEEPEST - 1 or _is_too_deep(token.children or ()) for token in tokens)


def _has_spare_cells(table: SyntaxTreeNode, written: list[str]) -> bool:
    """Whether a row has more cells than the heading, as when one quotes a pipeline. The parser drops those."""
    columns = len(table.children[0].children[0].children)
    rows = (line.replace("\\|", "").lstrip("> ").strip().removeprefix("|").removesuffix("|") for line in written[2:])
    return any(row.count("|") >= columns for row in rows)


class _Renderer:
    def __init__(self, source: list[str], pattern: Pattern) -> None:
        self._source, self._pattern = source, pattern

    def blocks(self, nodes: Sequence[SyntaxTreeNode], width: int, spaced: bool = True) -> list[Line]:
        rows: list[Line] = []
        for node in nodes:
            rows += [[]] if rows and spaced else []
            rows += self._block(node, max(2, width))
        return rows

    def _block(self, node: SyntaxTreeNode, width: int) -> list[Line]:
        match node.type:
            case "heading":
                return self._wrapped(_lines_of(node, "key" if node.tag in ("h1", "h2") else "strong"), width)
            case "fence" | "code_block":
                return self._code(node.content, node.info.strip(), width)
            case "blockquote":
                return [[(f"{glyphs.TRUNK} ", "faint"), *row] for row in self.blocks(node.children, width - 2)]
            case "bullet_list" | "ordered_list":
                return self._list(node, width)
            case "table":
                written = self._source[slice(*node.map or (0, 0))]
                if _has_spare_cells(node, written):
                    return self._wrapped([[(line, "plain")] for line in written], width)
                return self._table(node, width)
            case "hr":
                return [[(glyphs.RULE * width, "faint")]]
            case "definition":  # which a browser would hide
                words = f"[{node.meta['label']}]: {node.meta['url']} {node.meta['title']}"
                return self._wrapped([[(words.rstrip(), "dim")]], width)
            case _:
                return self._wrapped(_lines_of(node, "plain"), width)

    def _wrapped(self, lines: list[Line], width: int) -> list[Line]:
        return [row for line in lines for row in wrap(with_matches(safe(line), self._pattern), max(2, width))]

    def _code(self, code: str, label: str, width: int) -> list[Line]:
        document, language = Document(), next(iter(label.split()), "")
        document.body(code, language or None)
        lines = document.lines
        if language in ("diff", "patch"):
            lines = diff_lines(map(text_of, lines))
        heading: list[Line] = [[(label, "faint")]] if label else []
        return [[(f"{glyphs.CODE} ", "faint"), *row] for row in self._wrapped(heading + lines, width - 2)]

    def _list(self, node: SyntaxTreeNode, width: int) -> list[Line]:
        rows: list[Line] = []
        is_numbered_by_hand = len({item.info for item in node.children}) > 1
        for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
            mark = (
                f"{item.info if is_numbered_by_hand else number}. "
                if node.type == "ordered_list"
                else f"{glyphs.BULLET} "
            )
            first, *rest = self.blocks(item.children, width - len(mark), spaced=False) or [[]]
            rows.append([(mark, "dim"), *first])
            rows += [[(" " * len(mark), "plain"), *row] for row in rest]
        return rows

    def _table(self, node: SyntaxTreeNode, width: int) -> list[Line]:
        table = [
            [_lines_of(cell, "strong" if cell.type == "th" else "plain")[0] for cell in row.children]
            for section in node.children
            for row in section.children
        ]
        widths = [max(2, *(width_of(safe(cell)) for cell in column)) for column in zip(*table, strict=True)]
        room = width - width_of([_BETWEEN_CELLS]) * (len(widths) - 1)
        if sum(min(each, _NARROWEST_COLUMN) for each in widths) > room:
            return self._records(table, width)
        widest = next(most for most in range(room, 0, -1) if sum(min(each, most) for each in widths) <= room)
        widths = [min(each, widest) for each in widths]
        to_the_right = ["right" in str(cell.attrs.get("style")) for cell in node.children[0].children[0].children]
        heading, *body = (list(self._table_row(cells, widths, to_the_right)) for cells in table)
        rule = f"{glyphs.RULE}{glyphs.CROSS}{glyphs.RULE}".join(glyphs.RULE * each for each in widths)
        return [*heading, [(rule, "faint")], *(row for rows in body for row in rows)]

    def _table_row(self, cells: list[Line], widths: list[int], to_the_right: list[bool]) -> Iterator[Line]:
        wrapped = [self._wrapped([cell], width) for cell, width in zip(cells, widths, strict=True)]
        for parts in zip_longest(*wrapped):
            row: Line = []
            for part, width, is_right in zip(parts, widths, to_the_right, strict=True):
                padding: Line = [(" " * (width - width_of(part or [])), "plain")]
                row += [_BETWEEN_CELLS, *(padding + (part or []) if is_right else (part or []) + padding)]
            yield row[1:]

    def _records(self, table: list[list[Line]], width: int) -> list[Line]:
        """Lay out a table with too many columns as one field a line."""
        heading, *body = table
        lines: list[Line] = []
        for cells in body:
            lines += [[], *([*name, (": ", "dim"), *cell] for name, cell in zip(heading, cells, strict=True))]
        return self._wrapped(lines[1:] or heading, width)


def _lines_of(node: SyntaxTreeNode, role: Role) -> list[Line]:
    """Return a paragraph's lines. A line break is kept, as in a chat."""
    lines: list[Line] = [[]]
    for piece in _pieces(node, role):
        if piece:
            lines[-1].append(piece)
        else:
            lines.append([])
    return lines


def _pieces(parent: SyntaxTreeNode, role: Role) -> Iterator[Piece | None]:
    """Yield the styled words under a node, and None for a line break."""
    for before, node in zip([None, *parent.children], parent.children, strict=False):
        if node.type in ("softbreak", "hardbreak"):
            yield None
        elif node.type == "code_inline":
            yield node.content, "accent"
        elif node.type == "image":
            yield t("[image: {words}]", words=node.content) + _address(node, "src"), "dim"
        elif node.type == "text_special" and node.info == "escape":  # far more often a Windows path or a regex
            yield node.markup, role
        elif _is_no_emphasis(node, before):
            yield from ((node.markup, role), *_pieces(node, role), (node.markup, role))
        elif node.nester_tokens or node.children:
            words = list(_pieces(node, _STYLES.get(node.type, role)))
            yield from words
            if node.type == "link" and words != [(node.attrs["href"], "link")]:
                yield _address(node, "href"), "dim"
        else:
            yield node.content, role


def _is_no_emphasis(node: SyntaxTreeNode, before: SyntaxTreeNode | None) -> bool:
    """Whether the marks around a node more likely belong to a name, a glob or a sum: `__init__`, `src/*`, `2*3*4`."""
    if node.markup == "__":
        return True
    if node.type not in ("em", "strong") or not node.markup:
        return False
    ends_a_folder = node.type == "em" and _last_character(node.children[-1]) == "/"
    return ends_a_folder or bool(before and _INSIDE_A_WORD.match(_last_character(before)))


def _last_character(node: SyntaxTreeNode) -> str:
    return node.content[-1:] if node.type == "text" else ""


def _address(node: SyntaxTreeNode, attribute: str) -> str:
    title = f' "{node.attrs["title"]}"' if "title" in node.attrs else ""
    return f" ({node.attrs[attribute]}{title})"
