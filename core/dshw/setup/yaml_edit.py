"""Changes one value of a YAML document as text, so that its comments, layout and line ends all stay."""

import re
from typing import Any

import yaml

Keys = tuple[str | int, ...]  # the way to a value: names in mappings, and places in lists

_LINE_END = re.compile(r"\r\n|\r|\n")
_COMMENT = re.compile(r"#[^\r\n]*")
_LIKE_A_TYPO = re.compile("[“‘，、]")  # outside quotes, dshw refuses these when it reads the file
_INDENT = 2


def value_at(data: Any, keys: Keys) -> Any:
    """Return the value at `keys` of plain data, or None if there is none."""
    for key in keys:
        if isinstance(data, dict):
            data = data.get(key)
        else:
            data = data[key] if isinstance(data, list | tuple) and isinstance(key, int) and key < len(data) else None
    return data


def with_value(data: Any, keys: Keys, value: Any) -> Any:
    """Return a copy of plain data with `value` at `keys`. None removes what is there."""
    if not keys:
        return value
    key, inner = keys[0], with_value(value_at(data, keys[:1]), keys[1:], value)
    if isinstance(key, int):
        items = data if isinstance(data, list) else []
        return [*items[:key], *([] if inner is None else [inner]), *items[key + 1 :]]
    entries = (data if isinstance(data, dict) else {}) | {key: inner}
    return {name: each for name, each in entries.items() if name != key or each is not None}


def one_line(value: Any) -> str:
    """Return `value` as YAML on one line, in a form that may also stand between brackets."""
    return _dump([value], flow=True).strip()[1:-1]


def edited(text: str, keys: Keys, value: Any) -> str:
    """Return valid YAML `text` with `value` at `keys`. None removes an entry, which must be there.

    A value that is shared through an anchor changes in every place, so the caller should read the result back.
    """
    return _Document(text).edited(keys, value)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)  # a list stands to the right of its name

    def represent_text(self, text: str) -> yaml.Node:
        style = '"' if not text.isprintable() else "'" if _LIKE_A_TYPO.search(text) else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def _dump(value: Any, flow: bool) -> str:
    return yaml.dump(value, Dumper=_Dumper, default_flow_style=flow, sort_keys=False, allow_unicode=True, width=2**31)


def _is_block(node: yaml.Node | None) -> bool:
    return isinstance(node, yaml.CollectionNode) and not node.flow_style


def _entries(node: yaml.Node) -> dict[str | int, tuple[yaml.Node, yaml.Node]]:
    """Return the first node and the value of each entry of a collection, by name or by place."""
    if isinstance(node, yaml.MappingNode):
        return {str(name.value): (name, value) for name, value in node.value}
    return {place: (item, item) for place, item in enumerate(node.value)}


class _Document:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = list(yaml.scan(text, yaml.SafeLoader))
        self._newline = found[0] if (found := _LINE_END.search(text)) else "\n"

    def edited(self, keys: Keys, value: Any) -> str:
        node, name = yaml.compose(self._text, yaml.SafeLoader), None
        if node is None or not (isinstance(node, yaml.MappingNode) or node.value):
            return self._begin(with_value(None, keys, value))
        while keys and isinstance(node, yaml.SequenceNode if isinstance(keys[0], int) else yaml.MappingNode):
            if keys[0] not in (entries := _entries(node)):
                return self._append(node, with_value(None, keys, value))
            if value is None and len(keys) == 1:
                return self._remove(node, keys[0])
            first, inner = entries[keys[0]]
            name = first if _is_block(node) and first is not inner else None
            node, keys = inner, keys[1:]
        return self._replace(node, name, with_value(None, keys, value))

    def _begin(self, data: Any) -> str:
        """Write the first entry of a document that holds only comments."""
        ends = (token.start_mark.index for token in self._tokens if isinstance(token, yaml.DocumentEndToken))
        at = next(ends, len(self._text))
        before = self._text[:at]
        opening = "" if before.lstrip("\ufeff")[-1:] in ("", "\r", "\n") else self._newline
        return before + opening + _dump(data, flow=False).replace("\n", self._newline) + self._text[at:]

    def _append(self, collection: yaml.Node, data: Any) -> str:
        entries = list(_entries(collection).values())
        if _is_block(collection):
            first = entries[0][0].start_mark
            column = first.column if isinstance(data, dict) else self._mark_before(first.index).start_mark.column
            at = self._end_of_line(self._end(collection))
            return self._text[:at] + self._lines(data, column) + self._text[at:]
        at = self._end(entries[-1][1]) if entries else collection.end_mark.index - 1
        return self._text[:at] + (", " if entries else "") + one_line(data)[1:-1] + self._text[at:]

    def _replace(self, node: yaml.Node, name: yaml.Node | None, value: Any) -> str:
        """`name` is the node's key, if that is in a mapping without braces."""
        start, end = node.start_mark.index, self._end(node)
        if name and (start == end or _is_block(node)):  # nothing follows the colon on its line
            start = self._mark_before(start).end_mark.index
            if value and isinstance(value, dict | list):
                return self._spliced(start, end, "", self._lines(value, name.start_mark.column + _INDENT))
        return self._spliced(start, end, (" " if self._text[start - 1] in ":-" else "") + one_line(value))

    def _remove(self, collection: yaml.Node, key: str | int) -> str:
        entries = _entries(collection)
        spans = [(first.start_mark.index, self._end(value)) for first, value in entries.values()]
        place = list(entries).index(key)
        start, end = spans[place]
        if not _is_block(collection):  # its comma goes too
            following = spans[1][0] if len(spans) > 1 else collection.end_mark.index - 1
            return self._spliced(spans[place - 1][1], end, "") if place else self._spliced(start, following, "")
        if isinstance(key, int):
            start = self._mark_before(start).start_mark.index
        text = self._spliced(start, end, "")
        before, after = text[:start].rstrip(" "), text[start:].lstrip(" ")
        if before[-1:] in ("", "\ufeff", "\r", "\n") and (line_end := _LINE_END.match(after)):
            return before + after[line_end.end() :]
        return text

    def _spliced(self, start: int, end: int, inline: str, below: str = "") -> str:
        """Put `inline` in place of a stretch, and `below` under its line. Comments within it are moved there too."""
        gaps, done = [], start
        for token in self._tokens:
            if start <= token.start_mark.index < end:
                gaps.append(self._text[done : token.start_mark.index])
                done = token.end_mark.index
                if isinstance(token, yaml.ScalarToken) and token.style in ("|", ">"):
                    gaps.append(self._text[token.start_mark.index : self._end_of_line(token.start_mark.index)])
        line = _LINE_END.split(self._text[:start])[-1]
        indent = " " * (len(line) - len(line.lstrip(" ")))
        comments = _COMMENT.findall("\n".join([*gaps, self._text[done:end]]))
        kept, at = "".join(self._newline + indent + comment for comment in comments), self._end_of_line(end)
        return self._text[:start] + inline + self._text[end:at] + kept + below + self._text[at:]

    def _lines(self, data: Any, column: int) -> str:
        return "".join(self._newline + " " * column + line for line in _dump(data, flow=False).splitlines())

    def _mark_before(self, index: int) -> yaml.Token:
        """Return the last colon or dash that ends at or before `index`."""
        marks = (token for token in reversed(self._tokens) if isinstance(token, yaml.ValueToken | yaml.BlockEntryToken))
        found: yaml.Token = next(token for token in marks if token.end_mark.index <= index)
        return found

    def _end(self, node: yaml.Node) -> int:
        """Return where a node's last word ends. The node's own end takes in the comments and blank lines after it."""
        words = (token for token in reversed(self._tokens) if token.start_mark.index < token.end_mark.index)
        last = next(token for token in words if token.end_mark.index <= node.end_mark.index)
        return len(self._text[: last.end_mark.index].rstrip())

    def _end_of_line(self, index: int) -> int:
        return found.start() if (found := _LINE_END.search(self._text, index)) else len(self._text)
