"""Fits output to a stream that is not UTF-8, as a pipe or a file on Windows is not."""

import codecs
import io
import json
import re
import sys

from dshw_tui.text import glyphs

STAND_IN = "dshw.stand_in"
"""An error handler for `str.encode`. It gives the ASCII for a symbol of ours, and `?` for anything else."""

_NOT_ASCII = re.compile("[^\0-\x7f]+")


def _stand_in(error: UnicodeError) -> tuple[bytes, int]:
    assert isinstance(error, UnicodeEncodeError)
    return error.object[error.start : error.end].translate(glyphs.TO_ASCII).encode("ascii", "replace"), error.end


codecs.register_error(STAND_IN, _stand_in)


def use_stand_ins() -> None:
    """Make stdout and stderr take any text, such as help in a language that their code page lacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not _is_utf8(stream.encoding):
            stream.reconfigure(errors=STAND_IN)


def portable_json(data: bytes) -> bytes:
    """Escape all but ASCII, unless the reader is sure to take it for UTF-8. PowerShell decodes a pipe as it likes."""
    if data.isascii() or (_is_utf8(sys.stdout.encoding) and (sys.platform != "win32" or sys.stdout.isatty())):
        return data
    return _NOT_ASCII.sub(lambda found: json.dumps(found[0])[1:-1], data.decode()).encode()


def _is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name == "utf-8"
