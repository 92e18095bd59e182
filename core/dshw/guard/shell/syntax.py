"""Parses with tree-sitter, within the limits."""

import time

from tree_sitter import Language, Node, Parser, Point

from dshw.guard.shell.budget import PARSE_CPU_S, Budget, PastLimitError

_CHUNK_BYTES = 2048


def parse(language: Language, source: bytes, budget: Budget) -> Node:
    parser = Parser(language)
    if len(source) > _CHUNK_BYTES:
        _try_in_time(parser, source)
    root = parser.parse(source).root_node
    budget.spend(root.descendant_count)
    return root


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def between(source: bytes, start: int, end: int) -> str:
    return source[start:end].decode(errors="replace")


def _try_in_time(parser: Parser, source: bytes) -> None:
    """Only a parse that is fed in chunks can be cut short. Its tree is slow to read, so it is not kept."""
    deadline = time.thread_time() + PARSE_CPU_S

    def chunk(offset: int, _: Point) -> bytes:
        return source[offset : offset + _CHUNK_BYTES] if time.thread_time() < deadline else b""

    parser.parse(chunk)
    if time.thread_time() >= deadline:
        raise PastLimitError
