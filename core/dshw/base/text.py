"""Makes text from logs, models and files safe to put on a terminal."""

import re

_COLOUR = re.compile(r"\x1b\[[0-9;:]*[mK]")
_LINE_BREAK = re.compile("\r\n|[\r\u2028\u2029]")
# Controls, bidirectional overrides and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_PRINTABLE_ASCII = b"\n" + bytes(range(0x20, 0x7F))


def clean(text: str) -> str:
    """Drop colour codes and make every other control character visible. Only `\\n` survives as it is."""
    if _is_printable(text):
        return text
    return _UNSAFE.sub(_picture, _LINE_BREAK.sub("\n", _COLOUR.sub("", text))).expandtabs(4)


def one_line(text: str, limit: int = 200) -> str:
    """Return the start of `text`, cleaned and on one line."""
    line = text[:limit].strip()
    if line.isprintable():
        return line
    line = " ".join(text[: 2 * limit].split())
    return (line if line.isprintable() else clean(line))[:limit]


def encodable(text: str) -> str:
    """Replace each half of a surrogate pair, which UTF-8 cannot hold, with U+FFFD."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _is_printable(lines: str) -> bool:
    if lines.isascii():  # three times as quick
        return not lines.encode().translate(None, _PRINTABLE_ASCII)
    return lines.replace("\n", "").isprintable()


def _picture(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else "\ufffd"
