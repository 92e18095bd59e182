"""Parses a POSIX shell's text, respelling what the grammar would misread or reject."""

import re
import shlex
from itertools import takewhile

import tree_sitter_bash
from tree_sitter import Language, Node

from dshw.shell.budget import MOST_PIPES, ParseBudget, PastLimitError
from dshw.shell.syntax import parse

_BASH = Language(tree_sitter_bash.language())
# The grammar splits a word at a line continuation, and does not know `time` before a group.
_MISREAD = re.compile(rb"(?<=[^\s\\])\\\n(?=\S)|\\\r\n|\r(?=\n)|\btime +(?=[({]|for |while )")
_HERE_DOCUMENT = re.compile(rb"""<<-? *['"]?(\w++)([^\n]*+)\n.*?(?:^\t*\1$|\Z)""", re.DOTALL | re.MULTILINE)
_HERE_STRING = re.compile(r"""<<< *((?>(?:'[^']*+'|"(?>(?:[^"\\]|\\.)*)"|[^\s;&|<>()'"])+))""", re.DOTALL)
_OPENER = re.compile(r"""(?<!<)<<-? *(?P<quote>['"\\]?)(?P<end>\w++)['"]?""")
# In an unquoted here-document: a substitution and an escape mean what they would in a string, and a quote is text.
_QUOTE = re.compile(r"""(\$\([^()]*+\)|\\[^"])|\\?\"""", re.DOTALL)


def parse_bash(source: bytes, budget: ParseBudget) -> tuple[Node, bytes]:
    """The tree, and the text that it was made from."""
    source = _MISREAD.sub(b"", source) + b"\n"
    if source.count(b"|") > MOST_PIPES and _HERE_DOCUMENT.sub(rb"\2", source).count(b"|") > MOST_PIPES:
        raise PastLimitError
    root = parse(_BASH, source, budget)
    if root.has_error and b"<<" in source:
        mended = _with_echoed_input(source.decode()).encode()
        if mended != source and not (other := parse(_BASH, mended, budget)).has_error:
            return other, mended
    return root, source


def _with_echoed_input(text: str) -> str:
    """Spell here-documents and here-strings as `< <(echo TEXT)`.

    The grammar rejects a `;` or a second here-document on the line that starts one, and a here-string after `> file`.
    """
    lines = iter(_HERE_STRING.sub(lambda match: f"< <(echo {match[1]})", text).split("\n"))
    ends = set(re.findall(r"(?m)^\t*+(\w+)$", text))

    def echoed(opener: re.Match[str]) -> str:
        if opener["end"] not in ends:  # a shift, such as `1 << n`
            return opener[0]
        body = "\n".join(takewhile(lambda line: line.lstrip("\t") != opener["end"], lines))
        if opener["quote"]:
            return f"< <(echo {shlex.quote(body)})"
        return '< <(echo "{}")'.format(_QUOTE.sub(lambda match: match[1] or '\\"', body))

    return "\n".join(_OPENER.sub(echoed, line) for line in lines)
