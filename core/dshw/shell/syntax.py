"""Parses with tree-sitter, within the limits."""

import time

from tree_sitter import Language, Node, Parser, Point

from dshw.shell.budget import ParseBudget, PastLimitError

_CHUNK_BYTES = 2048


def parse(language: Language, source: bytes, budget: ParseBudget) -> Node:
    parser = Parser(language)
    if len(source) > _CHUNK_BYTES:
        budget.spend(_try_in_time(parser, source, budget.parse_by))
        return parser.parse(source).root_node
    root = parser.parse(source).root_node
    budget.spend(root.descendant_count)
    return root


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def between(source: bytes, start: int, end: int) -> str:
    return source[start:end].decode(errors="replace")


def _try_in_time(parser: Parser, source: bytes, parse_by: float) -> int:
    """Count the nodes. Only a parse that is fed in chunks can be cut short, but its tree is too slow to read."""
    deadline = (time.thread_time() + parse_by) / 2  # the other half of the time is for the parse that is kept

    def chunk(offset: int, _: Point) -> bytes:
        return source[offset : offset + _CHUNK_BYTES] if time.thread_time() < deadline else b""

    count = parser.parse(chunk).root_node.descendant_count
    if time.thread_time() >= deadline:
        raise PastLimitError
    return count
