"""Detects typing mistakes that YAML would misread, or would refuse without naming the cause."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from dshw.base.errors import DshwError, Problem, problem
from dshw.base.files import as_text, read_start
from dshw.base.limits import CONFIG_BYTES
from dshw.base.yamlfile import parse_yaml

_COMMA = problem("bad_yaml", "Separate a list with plain commas. If ， or 、 is part of the text, put that in quotes.")
_QUOTES = problem("bad_yaml", "Use straight quotes, not curly ones.")
_DECIMAL = problem("bad_yaml", "Write a number with a decimal point and no commas.")
_OCTAL = problem("bad_yaml", "Leave out the leading zero, with which YAML reads 010 as 8.")
_BACKSLASH = problem("bad_yaml", "Put a Windows path in single quotes. In double ones, a backslash starts an escape.")
_ESCAPE = problem("bad_yaml", "Put a pattern in single quotes. In double ones, a backslash starts an escape.")
_PATTERN = problem("bad_yaml", "Put the pattern in single quotes. As it is, YAML reads it as something else.")
_COLON = problem("bad_yaml", "A name must be followed by a plain colon and a plain space.")
_INDENT = problem("bad_yaml", "Indent with plain spaces only.")

_WINDOWS_PATH = re.compile(r'"(?:[A-Za-z]:|~)\\[^\\]')
# An escape that YAML refuses, or that it turns into a control character where a pattern means something by it.
_PATTERN_ESCAPE = re.compile(r'"(?>(?:[^"\\]|\\[\\"/ntrxuU \n])*)\\.')
_LEADING_ZERO = re.compile(r"[-+]?0+[1-7][0-7]+")
_RUNS_INTO_A_COMMENT = re.compile(r" #[^\s\w#]")
_CURLY = re.compile("“[^”]*”|‘[^’]*’")
_OUTSIDE_QUOTES = r"""(?:[^'"#]|'[^']*'|"[^"]*")*?"""
# A value that starts with * or % and is no alias, or a brace within a word of a list.
_BARE_GLOB = re.compile(
    rf"^(?: *- |{_OUTSIDE_QUOTES}(?:[\[,]|: )) *[*%](?![\w-]+ *(?:$|[,\]}}]))"
    rf"|^[^\['\"#]*\[{_OUTSIDE_QUOTES}[\w/$.]\{{"
)
_SIGNS_IN_A_LINE = (
    (re.compile(r"^ *[^\S ]\s*[^\s#]"), _INDENT),
    (re.compile(r"^ *[a-z_]+(?:：|:[^ \t/])"), _COLON),
    (_WINDOWS_PATH, _BACKSLASH),
    (_PATTERN_ESCAPE, _ESCAPE),
    (_BARE_GLOB, _PATTERN),
)


def read_settings(path: Path) -> Any:
    """Read one of dshw's own YAML files, and refuse likely typing mistakes.

    The harness's files must not come through here, since they have to be read exactly as the harness reads them.
    """
    return parse_settings(read_start(path, CONFIG_BYTES), path)


def parse_settings(data: bytes, path: Path) -> Any:
    """Do the same with the bytes of a file. `path` is used only in errors."""
    try:
        written = parse_yaml(data, path)
    except DshwError as error:
        if isinstance(line := error.problem.params.get("line"), int):
            _refuse(path, _causes(as_text(data, str(path), CONFIG_BYTES), line))
        raise
    text = as_text(data, str(path), CONFIG_BYTES)
    _refuse(path, chain(_misreadings(text), _mangled_patterns(text)))
    return written


def _refuse(path: Path, mistakes: Iterator[tuple[int, Problem]]) -> None:
    for line, why in mistakes:
        raise DshwError("bad_yaml", "{path}, line {line}: {why}", path=str(path), line=line, why=why)


def _causes(text: str, refused_line: int) -> Iterator[tuple[int, Problem]]:
    """Yield likely causes of a syntax error, from the refused line and the one before it."""
    for number, line in list(enumerate(text.split("\n")[:refused_line], 1))[-2:]:
        yield from ((number, why) for sign, why in _SIGNS_IN_A_LINE if sign.search(line))


def _misreadings(text: str) -> Iterator[tuple[int, Problem]]:
    """Yield the places where valid YAML probably does not mean what its author meant."""
    brackets: list[str] = []
    for token in yaml.scan(text, yaml.SafeLoader):
        start, end = token.start_mark.index, token.end_mark.index
        if isinstance(token, yaml.FlowSequenceStartToken | yaml.FlowMappingStartToken):
            brackets.append(text[start])
        elif isinstance(token, yaml.FlowSequenceEndToken | yaml.FlowMappingEndToken):
            brackets.pop()
        elif isinstance(token, yaml.FlowEntryToken) and brackets[-1] == "{":
            if text[start - 1].isdigit() and text[end].isdigit():
                yield token.start_mark.line + 1, _DECIMAL
        elif isinstance(token, yaml.ScalarToken) and (why := _mistake_in(text[start:end], token.plain, brackets)):
            yield token.start_mark.line + 1, why


def _mangled_patterns(text: str) -> Iterator[tuple[int, Problem]]:
    """Yield each redaction pattern that YAML has changed. It would match nothing, and nobody would notice."""
    node = yaml.compose(text, yaml.SafeLoader)
    for key in ("redaction", "patterns"):
        entries = node.value if isinstance(node, yaml.MappingNode) else ()
        node = next((value for name, value in entries if name.value == key), None)
    for item in node.value if isinstance(node, yaml.SequenceNode) else ():
        if item.tag == "tag:yaml.org,2002:str":
            is_cut = item.style is None and _RUNS_INTO_A_COMMENT.match(text, item.end_mark.index)
            is_mangled = is_cut or (item.style in ("|", ">") and item.value.endswith("\n"))
        else:
            is_mangled = True
        if is_mangled:
            yield item.start_mark.line + 1, _PATTERN


def _mistake_in(scalar: str, is_plain: bool, brackets: list[str]) -> Problem | None:
    if not is_plain:
        return _BACKSLASH if _WINDOWS_PATH.match(scalar) else _ESCAPE if _PATTERN_ESCAPE.match(scalar) else None
    if brackets[-1:] == ["["] and ("，" in scalar or "、" in scalar):
        return _COMMA
    if _LEADING_ZERO.fullmatch(scalar):
        return _OCTAL
    return _QUOTES if _CURLY.fullmatch(scalar) else None
