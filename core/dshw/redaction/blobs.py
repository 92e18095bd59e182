"""Secrets among runs of base64: private keys, with or without their first line, and encoded text."""

import base64
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from dshw.redaction import values
from dshw.redaction.lines import line_at, lines_after
from dshw.redaction.spans import Span

_BASE64 = "A-Za-z0-9+/="
_CLASSES = bytes(ord("a" if re.match(f"[{_BASE64}]", chr(code)) else " ") for code in range(256))
_LONG_RUN, _SHORT_RUN = b"a" * 32, b"a" * 12
# Three bytes of ASCII leave only some characters for the first three of their four, which rules out nearly all names.
_ENCODED_ASCII = re.compile(
    r"(?<![A-Za-z0-9+])(?>(?:[I-Za-f][C-HS-Xi-nyz0-3][ABEFIJMNQRUVYZcdghklopstwx014589][A-Za-z0-9+/]){2,})"
    r"[A-Za-z0-9+/]{0,4}={0,2}(?![A-Za-z0-9+/])"
)
_LOGIN = re.compile(r"(?!(?:arrayconnection|cursor|id|offset|urn):)([A-Za-z][\w.@+\\-]{0,63}):(?!//)(\S{4,128})\r?\n?")
_NUMBER_OR_UUID = re.compile(r"\d+|[0-9a-f]{8}-[0-9a-f-]{27}")
_PRIVATE = re.compile(r"[A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----")
_FIRST_LINE = re.compile(rf"(?s).{{0,240}}?([{_BASE64}]{{32,}}+(?: [{_BASE64}]{{32,}}+)*)")
_KEY_LINE = re.compile(rf"""["']?([{_BASE64}]+)(?:["'].{{0,4}})?""")
_LONG_PIECE = re.compile(rf"[A-Za-z0-9/][{_BASE64}]{{23,255}}")
_KEY_WIDTHS = (64, 70)  # of PEM and of OpenSSH
_DOTTED_KEY = re.compile(r"[0-9a-f]{32}\.([A-Za-z0-9]{16})(?![A-Za-z0-9])")  # Zhipu's, which has no prefix
_NO_VENDOR = "call|chatcmpl|cs|event|file|id|msg|pk|req|request|resp|run|sha|span|tool|toolu|trace|user"
_VENDOR = re.compile(rf"(?<![\w/.-])(?!(?:{_NO_VENDOR})[\d_-])[A-Za-z]{{2,10}}(?:[_-][a-z0-9]{{1,8}}){{0,2}}[_-]$")
_PRIVATE_DER = re.compile(r"MII.{3}IBA(?:AK[BC]|DA)|MIG.AgEA|MC4CAQAwBQYDK2V|MHcCAQEE|b3BlbnNzaC1rZXktdjE")
_LONGEST_DECODED = 1 << 16

PEM_CUES = ("-----begin ",)


def private_key(text: str, _: int, end: int) -> Iterator[Span]:
    """Yield what follows the first line of a private key."""
    if not (header := _PRIVATE.match(text, end)):
        return
    closing = text.find("-----END", header.end(), header.end() + _LONGEST_DECODED)
    reopening = text.find("-----BEGIN", header.end(), closing) if closing >= 0 else 0
    if first := _FIRST_LINE.match(text, header.end(), closing if reopening < 0 else len(text)):
        yield (header.end(), closing) if reopening < 0 else (first.start(1), _block_end(text, first.end(1)))


def in_runs(text: str, ascii_text: bytes, holds_a_secret: Callable[[str], bool]) -> list[Span]:
    """Return the secrets that no cue announces. `ascii_text` has one byte for each character of the text."""
    classes = ascii_text.translate(_CLASSES) + b" "
    if (first := classes.find(_SHORT_RUN)) < 0:
        return []
    return [*_encoded_texts(text, classes, first, holds_a_secret), *_long_runs(text, classes, first, holds_a_secret)]


def _long_runs(text: str, classes: bytes, done: int, holds_a_secret: Callable[[str], bool]) -> Iterator[Span]:
    while (start := classes.find(_LONG_RUN, done)) >= 0:
        done = end = classes.find(b" ", start)
        start += text[start] == "+" and end - start - 1 in _KEY_WIDTHS  # a diff's sign
        if end - start in _KEY_WIDTHS and _is_a_key_line(text, start, end):
            done = _block_end(text, end)
            if not _is_public(text, start, done):
                yield start, done
        elif (dotted := _DOTTED_KEY.match(text, end - 32)) and not dotted[1].islower():
            yield dotted.span()
        elif key := _vendors_key(text, start, end):
            done = key[1]
            yield key
        else:
            start = text.rfind("=", start, end - 3) + 1 or start
            if _PRIVATE_DER.match(text, start) or holds_a_secret(decoded(text[start:end])):
                yield start, end


def _encoded_texts(text: str, classes: bytes, end: int, holds_a_secret: Callable[[str], bool]) -> Iterator[Span]:
    """Yield the base64 of a login or of a named secret, which may be too short for `_long_runs`."""
    while (start := classes.find(_SHORT_RUN, end)) >= 0:
        end = classes.find(b" ", start)
        if run := _ENCODED_ASCII.search(text, start, end):
            plain = decoded(run[0])
            if password_in(plain) or (len(run[0]) < len(_LONG_RUN) and holds_a_secret(plain)):
                yield run.span()


def password_in(text: str) -> str:
    """Return the password of `user:password`, or "". APIs encode their ids alike, as in `Order:1042`."""
    if not (login := _LOGIN.fullmatch(text)):
        return ""
    is_an_id = _NUMBER_OR_UUID.fullmatch(login[2]) and login[1] not in ("admin", "root", "user")
    return "" if is_an_id else login[2]


def _vendors_key(text: str, start: int, end: int) -> Span | None:
    """Find a key written as a short word and 32 or more letters of both cases and digits. Vendors' ids are shorter."""
    prefix = _VENDOR.search(text, max(0, start - 32), start) if text[start - 1 : start] in ("_", "-") else None
    body = text[start:end]
    if prefix and body.isalnum() and not (body.islower() or body.isupper()) and values.looks_random(body):
        return prefix.start(), values.token_end(text, end)
    return None


def key_lines(key: str) -> list[str]:
    """Return the long runs of base64 in a key of several lines, whatever gutter stands between them."""
    return _LONG_PIECE.findall(key)


def decoded(value: str) -> str:
    """Return the text that the value encodes in base64, or ""."""
    with suppress(ValueError):
        value = value[:_LONGEST_DECODED].rstrip("=")
        text = base64.b64decode(value + "=" * (-len(value) % 4), validate=True).decode()
        return text if "".join(text.split()).isprintable() else ""
    return ""


def encodings(value: str) -> list[str]:
    """Return the value in base64, as `base64` prints it after `printf` and after `echo`, without the padding."""
    return [base64.b64encode(each.encode()).decode().rstrip("=") for each in (value, f"{value}\n")]


def _is_a_key_line(text: str, start: int, end: int) -> bool:
    """Whether the run has a line to itself, and is neither hexadecimal nor text."""
    value, line = text[start:end], line_at(text, start)
    is_alone = (text[start - 1 : start] in "\"'" and text.startswith("\n", end)) or (
        line is not None and line.body >= start and text[end : end + 1] in "\r\n\"'"
    )
    return (
        is_alone and not value.islower() and not value.isupper() and values.looks_random(value) and not decoded(value)
    )


def _block_end(text: str, end: int) -> int:
    """Return where the lines of base64 that go on from `end` stop. The last of them may be short."""
    for line in lines_after(text, end):
        if not (more := _KEY_LINE.fullmatch(text, line.body, line.end)):
            cut = _LONG_PIECE.match(text, line.body)  # a line that was cut short, and has a note after it
            return cut.end() if cut and values.looks_random(cut[0]) else end
        if len(more[1]) < 56:
            return more.end(1) if more[1].endswith("=") or values.looks_random(more[1], 8) else end
        end = more.end(1)
    return end


def _is_public(text: str, start: int, end: int) -> bool:
    """Whether a marker next to the block calls it a certificate, a signature or the like."""
    before, after = text[max(0, start - 200) : start], text[end : end + 200]
    markers = before.partition("-----BEGIN")[2][:40] + after.partition("-----END")[2][:40]
    return bool(markers) and "PRIVATE" not in markers
