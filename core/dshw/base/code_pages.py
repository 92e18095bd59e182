"""Reads what other programs write. That is UTF-8, or on Windows as often the system's code page, such as 936."""

import locale
from contextlib import suppress

from dshw.base.files import decode_text


def piped_as_unicode(data: bytes) -> bytes:
    """Convert what came down a pipe to UTF-8, if it is in the code page. Anything else stays as it is."""
    try:
        decode_text(data)
    except UnicodeDecodeError:
        with suppress(UnicodeDecodeError):
            return data.decode(locale.getencoding()).encode()
    return data


def decode_output(data: bytes) -> str:
    """Decode a program's output a line at a time, since the programs that it starts may write the other encoding."""
    return "".join(map(_decode_line, data.splitlines(keepends=True)))


def _decode_line(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError as error:
        is_cut = error.end == len(line) and error.start > 0 and not line[: error.start].isascii()
        with suppress(UnicodeDecodeError):
            if not is_cut:
                return line.decode(locale.getencoding())
    return line.decode(errors="replace")
