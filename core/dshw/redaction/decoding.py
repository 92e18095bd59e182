"""A text with its colour codes and escapes undone, and the way back to offsets in the original."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator

from dshw.redaction.spans import Span

_COLOUR = r"(?:\[[0-9;?]{0,32}[A-Za-z]|\(B)"
# A run of backslashes is taken whole, so JSON inside JSON needs no further pass.
_ESCAPE = re.compile(rf"""\\(?<!\\\\)\\*+(?:(?:u001[bB]|x1[bB]|033){_COLOUR}|([nrt"'/])|u([0-9a-fA-F]{{4}}))""")
_ESCAPE_OR_COLOUR = re.compile(rf"\x1b{_COLOUR}|{_ESCAPE.pattern}")  # which is slower to search for
_STRING_OF_LINES = re.compile(r'"(?<!\\")((?>(?:[^"\\\n]++|\\++[^n\n])*)\\++n(?>(?:[^"\\\n]++|\\.)+))"')
_INNER_STRING_OF_LINES = re.compile(
    r'\\"(?<!\\\\")((?>(?:[^"\\\n]++|\\{3,}+"|\\++[^n"\n])*)\\{2,}+n(?>(?:[^"\\\n]++|\\{3,}+"|\\++[^"\n])+))\\"'
)
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_WEB_ESCAPE = re.compile(r"%([2-7][0-9A-F])|&(quot|amp|lt|gt|#39|#x27);")
_WEB_SIGN = re.compile(r"%(?:3[AD]|2[02])")
_ENTITIES = {"quot": '"', "amp": "&", "lt": "<", "gt": ">", "#39": "'", "#x27": "'"}


class Decoded:
    def __init__(self, raw: str, escape: re.Pattern[str], decode: Callable[[re.Match[str]], str]) -> None:
        self._raw, self._escape, self._decode = raw, escape, decode
        self.text = escape.sub(decode, raw)
        self._starts: list[int] = []  # of each stretch of `text` that is a copy of the original, or one escape
        self._origins: list[Span] = []

    def original(self, span: Span) -> Span:
        """Return where a span of `text` was before decoding."""
        if len(self.text) == len(self._raw):
            return span
        return self._origin(span[0])[0], self._origin(span[1] - 1)[1]

    def _origin(self, at: int) -> Span:
        if not self._starts:  # most texts hold no secret, and never need the map
            self._map()
        index = bisect_right(self._starts, at) - 1
        start, end = self._origins[index]
        if end > start:
            return start, end
        start += at - self._starts[index]
        return start, start + 1

    def _map(self) -> None:
        self._starts, self._origins, removed = [0], [(0, 0)], 0
        for match in self._escape.finditer(self._raw):
            self._starts.append(match.start() - removed)
            self._origins.append(match.span())
            removed += len(match[0]) - len(self._decode(match))
            self._starts.append(match.end() - removed)
            self._origins.append((match.end(), match.end()))


def decode(text: str) -> Decoded | None:
    """Undo colour codes and backslash escapes. Return None if there can be none."""
    if "\x1b" in text:
        return Decoded(text, _ESCAPE_OR_COLOUR, _unescaped)
    return Decoded(text, _ESCAPE, _unescaped) if "\\" in text else None


def readings(text: str) -> Iterator[tuple[str, Callable[[Span], Span]]]:
    """Yield each way to read the text, with the function that takes its spans back to the original."""
    # One character is far quicker to search for than several, so it is tried first.
    if "\\" in text and "\\n" in text:
        # A string of several lines is a text of its own, whose first and last lines end at the quotes.
        text = _STRING_OF_LINES.sub(r"\n\1\n", text)
        if "\\\\n" in text:
            text = _INNER_STRING_OF_LINES.sub(r" \n\1\n ", text)
    plain = decode(text)
    back = plain.original if plain else _same
    yield (text := plain.text if plain else text), back
    # A reading of its own, since in `user:p%2Fss@host` the escape is what keeps the password in one piece.
    if ("%" in text and _WEB_SIGN.search(text)) or ("&" in text and "&quot;" in text):
        web = Decoded(text, _WEB_ESCAPE, _unquoted)
        yield web.text, lambda span: back(web.original(span))


def _same(span: Span) -> Span:
    return span


def _unescaped(match: re.Match[str]) -> str:
    if letter := match[1]:
        return _CONTROLS.get(letter, letter)
    return chr(int(match[2], 16)) if match[2] else ""


def _unquoted(match: re.Match[str]) -> str:
    return chr(int(match[1], 16)) if match[1] else _ENTITIES[match[2]]
