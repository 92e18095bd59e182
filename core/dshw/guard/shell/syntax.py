"""Parses with tree-sitter."""

from tree_sitter import Language, Node, Parser


def parse(language: Language, source: bytes) -> Node:
    return Parser(language).parse(source).root_node


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def between(source: bytes, start: int, end: int) -> str:
    return source[start:end].decode(errors="replace")
