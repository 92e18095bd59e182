"""Ranges of a text, and the text with those ranges masked."""

from collections.abc import Iterable

MASK = "[REDACTED]"
Span = tuple[int, int]


def merged(spans: Iterable[Span]) -> list[Span]:
    """Sort the spans, and join those that overlap or touch."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1]:
            result[-1] = (result[-1][0], max(end, result[-1][1]))
        else:
            result.append((start, end))
    return result


def masked(text: str, spans: Iterable[Span], start: int = 0, end: int | None = None) -> str:
    """Return `text[start:end]` with the spans masked. A span that began before `start` has had its mask already."""
    end = len(text) if end is None else end
    parts, kept_from = [], start
    for first, last in spans:
        if first < end and last > start:
            if first >= start:
                parts += [text[kept_from:first], MASK]
            kept_from = last
    return "".join([*parts, text[kept_from:end]])
