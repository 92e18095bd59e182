"""Adds rows to a patch file and takes them out again, as text, so that all else in it stays byte for byte."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from dshw.base.errors import DshwError, unreadable
from dshw.base.yamlfile import Loader, parse_yaml, read_yaml

PATCH_NAME = "cordis.patch.yml"
BRIDGE_ROW = "dshw-bridge"
Row = dict[str, Any]

JS_TAG = "tag:yaml.org,2002:js"
_BEGIN, _END, _SET_ASIDE = "# BEGIN dshw: `dshw detach` removes this", "# END dshw", "#dshw# "
# Noted on the first marker, so that removal can put the file back as it was.
_NEW_FILE, _NO_ROWS, _NEW_LINE = " (and this file)", " (it had no rows)", " (and the line break above)"
_BEGIN_LINE = re.compile(rf"(\r?\n)?[ \t]*{re.escape(_BEGIN)}(.*)\n?")
_END_LINE = re.compile(rf"(?m)^[ \t]*{_END}[ \t]*\r?$\n?")


class Js(NamedTuple):
    """A `!!js` expression. It is only ever text to us."""

    source: str


class PlacedRow(Row):
    line = 1


class _Loader(Loader):
    pass


class _PlacingLoader(_Loader):
    def construct_placed(self, node: yaml.MappingNode) -> PlacedRow:
        row = PlacedRow(self.construct_mapping(node, deep=True))
        row.line = node.start_mark.line + 1
        return row


class _Dumper(yaml.SafeDumper):
    pass


_Loader.add_constructor(JS_TAG, lambda loader, node: Js(loader.construct_scalar(node)))  # type: ignore[arg-type]
_PlacingLoader.add_constructor("tag:yaml.org,2002:map", _PlacingLoader.construct_placed)
_Dumper.add_representer(Js, lambda dumper, js: dumper.represent_scalar(JS_TAG, js.source, style='"'))


def read_patch(path: Path) -> str | None:
    """Return the text of a valid patch file, or None if there is no file."""
    if not path.exists():
        return None
    if not isinstance(read_yaml(path, _Loader), list | None):
        raise DshwError("bad_patch", "{path} is not a YAML list, as a patch file must be.", path=str(path))
    try:
        return path.read_bytes().decode()
    except UnicodeDecodeError as error:
        raise DshwError("bad_patch", "{path} is not UTF-8, which the harness needs.", path=str(path)) from error
    except OSError as error:
        raise unreadable(path, error) from error


def operations(text: str | None) -> list[Any]:
    return yaml.load(text or "", _Loader) or []


def placed_operations(text: str, path: Path) -> list[PlacedRow]:
    """Parse a patch, noting each mapping's line. Raise for anything that makes the harness refuse the file."""
    found = parse_yaml(text.encode(errors="replace"), path, _PlacingLoader)
    if not isinstance(found, list):
        raise DshwError("bad_patch", "{path} is not a YAML list. With no rows, it must hold [].", path=str(path))
    for number, operation in enumerate(found, 1):
        rows = operation.get("insert") if isinstance(operation, dict) else [None]
        if not isinstance(rows, list | None) or not all(isinstance(row, dict) for row in rows or ()):
            raise DshwError(
                "bad_patch",
                "{path}: entry {number} must be a mapping, and its insert a list of mappings.",
                path=str(path),
                number=number,
            )
    return found


def rows_within(rows: list[Any]) -> Iterator[Any]:
    """Yield each row, followed by those of its group."""
    for row in rows:
        if isinstance(row, dict):
            yield row
            if row.get("group") and isinstance(row.get("config"), list):
                yield from rows_within(row["config"])


def inserted_rows(text: str | None) -> list[Row]:
    inserts = (each.get("insert") for each in operations(text) if isinstance(each, dict))
    return [row for rows in inserts if isinstance(rows, list) for row in rows if isinstance(row, dict)]


def with_rows(text: str | None, rows: list[Row]) -> str:
    """Return `text` with one more operation, between markers, that inserts `rows`."""
    if text and _ends_lines_with_cr(text):
        return with_rows(text.replace("\r", "\n"), rows).replace("\n", "\r")
    original, text = text, text or ""
    root = yaml.compose(text, _Loader)
    notes = _NEW_FILE if original is None else "" if isinstance(root, yaml.SequenceNode) else _NO_ROWS
    newline = "\r\n" if "\r\n" in text else "\n"
    body, at, indent = _dump([{"insert": rows}], flow=False), _end_of_document(text), ""
    if isinstance(root, yaml.SequenceNode):
        start, end = root.start_mark.index, root.end_mark.index
        if not root.flow_style:
            indent = " " * root.start_mark.column
        elif root.value or "\n" in text[start:end]:
            body, at, indent = _dump({"insert": rows}, flow=True).rstrip() + ",", text.index("[", start) + 1, "  "
        else:  # rows may not follow `[]`
            text, at = text[:start] + _SET_ASIDE + text[start:], at + len(_SET_ASIDE)
    opening = "" if text[:at].lstrip("\ufeff")[-1:] in ("", "\n") else newline
    lines = [_BEGIN + notes + (_NEW_LINE if opening else ""), *body.splitlines(), _END]
    return text[:at] + opening + "".join(indent + line + newline for line in lines) + text[at:]


def without_rows(text: str, ids: Collection[str]) -> str | None:
    """Undo `with_rows`, keeping whatever has been added since. None means that the file should go.

    Rows are found by id and not by marker, since the harness rewrites a profile's patch and may move comments.
    """
    if _ends_lines_with_cr(text):
        return (rest := without_rows(text.replace("\r", "\n"), ids)) and rest.replace("\n", "\r")
    original = text
    for start, end in reversed(_extents(text, ids)):
        text = text[:start] + text[end:]
    text, notes = _END_LINE.sub("", text), ""
    if begin := _BEGIN_LINE.search(text):
        notes, before, after = begin[2], text[: begin.start()], text[begin.end() :]
        rejoin = _NEW_LINE in notes and (not after or before.endswith("["))
        text = before + ("" if rejoin else begin[1] or "") + after
    if text == original:
        return text
    if operations(text):
        return re.sub(rf"{_SET_ASIDE}\[ *\](?: *\r?\n| *)", "", text)
    if _NEW_FILE in notes and not text.strip():
        return None
    text = text.replace(_SET_ASIDE, "", 1)
    # The harness refuses to start on a file with no list in it.
    return text if _NO_ROWS in notes or yaml.load(text, _Loader) == [] else f"{text}[]\n"


def _ends_lines_with_cr(text: str) -> bool:
    return "\r" in text and "\n" not in text


def _dump(value: object, flow: bool) -> str:
    return yaml.dump(value, Dumper=_Dumper, default_flow_style=flow, sort_keys=False, allow_unicode=True, width=10_000)


def _end_of_document(text: str) -> int:
    ends = [event for event in yaml.parse(text, _Loader) if isinstance(event, yaml.DocumentEndEvent) and event.explicit]
    return ends[0].start_mark.index if ends and ends[0].start_mark else len(text)


def _extents(text: str, ids: Collection[str]) -> list[tuple[int, int]]:
    """Return where the rows with these ids lie, or where their operation does if it inserts nothing else."""
    root = yaml.compose(text, _Loader)
    found = []
    for operation in root.value if isinstance(root, yaml.SequenceNode) else ():
        rows = _entry(operation, "insert")
        if isinstance(rows, yaml.SequenceNode):
            ours = [row for row in rows.value if (id := _entry(row, "id")) and str(id.value) in ids]
            found += [operation] if ours and len(ours) == len(rows.value) else ours
    return [_extent(text, node) for node in found]


def _entry(node: yaml.Node, name: str) -> yaml.Node | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return next((value for key, value in pairs if key.value == name), None)


def _extent(text: str, item: yaml.Node) -> tuple[int, int]:
    """Return where a list item lies, with its dash or comma, and with the rest of any lines that it has to itself."""
    last = item
    while isinstance(last, yaml.CollectionNode) and not last.flow_style:  # whose own end takes in later comments
        last = last.value[-1][1] if isinstance(last, yaml.MappingNode) else last.value[-1]
    start, end = item.start_mark.index, last.end_mark.index
    line_start = text.rfind("\n", 0, start) + 1
    alone = not text[line_start:start].strip(" -")
    trail = re.compile(r"(?<=\n)| *,? *(?:\r?\n)?" if alone else r" *,?").match(text, end)
    return line_start if alone else start, trail.end() if trail else end
