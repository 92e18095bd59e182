"""Finds a text that ends by repeating itself, in any language and in linear time."""

import re

from dshw.base.text import one_line

# Lengths are in UTF-8 bytes, so that they mean about as many words in Chinese as in English.
_ROUNDS, _BYTES = 4, 500
_LONG_ROUNDS, _LONG_BYTES = 3, 2_000  # for a whole paragraph, and for anything without a letter, such as a table's rule
_PROBE = 80  # characters; the shortest loop has at least so many after its first round
_CUT_OFF = " \t\r\n…\ufffd" + "".join(map(chr, range(0xD800, 0xDC00)))  # what stopping a stream can leave at its end
_SHOWN = 80

_SENTENCE_END = re.compile(r"[.!?]\s+|[。！？]\s*")
_FILLER_CHARACTERS, _FILLER_SENTENCES, _FILLER_VARIETY = 2_000, 16, 4


def repeated_ending(text: str) -> str | None:
    """Return the start of what the text repeats at its end, on one line, or None if it ends normally."""
    if len(text) < _BYTES // 4:
        return None
    trimmed = text.rstrip(_CUT_OFF)
    if len(text) - len(trimmed) >= _LONG_BYTES:
        return repr(text[-8:])  # a flood of blanks, which only escapes can show
    unit = _periodic_tail(trimmed)
    return _filler(text) if unit is None else one_line(unit, _SHOWN)


def _periodic_tail(text: str) -> str | None:
    """Return the unit that the text's tail repeats, if it does so for long enough to be a loop.

    This is the Knuth-Morris-Pratt prefix function of the reversed text, which gives each tail's shortest period.
    """
    if text[-_PROBE:] not in text[:-1]:  # true of almost every text, and far quicker to find out
        return None
    backwards, borders, border = text[::-1], [0] * len(text), 0
    tails: dict[int, int] = {}  # by period: the length of the longest tail that has it
    for index in range(1, len(backwards)):
        while border and backwards[index] != backwards[border]:
            border = borders[border - 1]
        if backwards[index] == backwards[border]:
            border += 1
        borders[index] = border
        length = index + 1
        if length >= _LONG_ROUNDS * (length - border):
            tails[length - border] = length
    # Such periods grow geometrically, so there are few. The longest tail comes last.
    for period, length in reversed(tails.items()):
        tail = text[-length:]
        unit, size = tail[:period], len(tail.encode(errors="replace"))
        if size >= _LONG_BYTES or (size >= _BYTES and length >= _ROUNDS * period and any(map(str.isalpha, unit))):
            return unit
    return None


def _filler(text: str) -> str | None:
    """Return the last sentence of a text that ends in the same few sentences, in no fixed order.

    Code and tables repeat lines, so a sentence here has to be on one line.
    """
    tail = text[-_FILLER_CHARACTERS:]
    if tail.count(tail[-12:]) < _FILLER_SENTENCES // _FILLER_VARIETY:
        return None
    sentences = _SENTENCE_END.split(tail)[-_FILLER_SENTENCES - 1 : -1]  # the last is empty, or was cut off
    if len(sentences) < _FILLER_SENTENCES or any("\n" in each or len(letters_of(each)) < 4 for each in sentences):
        return None
    return one_line(sentences[-1], _SHOWN) if len(set(map(letters_of, sentences))) <= _FILLER_VARIETY else None


def letters_of(text: str) -> str:
    """Return the start of a text without its case, spaces and punctuation."""
    return re.sub(r"\W+", "", text[:_FILLER_CHARACTERS].casefold())
