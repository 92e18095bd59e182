"""Redacts a text that arrives in pieces, in a time that is linear in its length."""

from dshw.redaction.redactor import Redactor
from dshw.redaction.spans import masked

_OPEN = 1024  # the end of the text that what follows may still turn into a secret
_CONTEXT = 1024  # what is read again before it, for a name or a heading that came earlier
_FIRST_CREDIT, _MOST_REREADS = 1 << 18, 8


class StreamRedactor:
    """Redacts a growing text, which it holds in memory only. Each `shown` reads what is new and a little before it."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._pieces: list[str] = []
        self._read = 0  # how many of the pieces
        self._settled = ""
        self._context = self._open = ""
        self._swept_at, self._credit = 0, _FIRST_CREDIT  # the memory's version, and how much may be read again

    def feed(self, piece: str) -> None:
        self._pieces.append(piece)

    def shown(self) -> str:
        """Return the text so far, masked, and without an end that might yet turn out to be a secret."""
        new = "".join(self._pieces[self._read :])
        self._open, self._credit = self._open + new, self._credit + _MOST_REREADS * len(new)
        self._read = len(self._pieces)
        text, start = self._context + self._open, len(self._context)
        spans, safe = self._redactor.scan_unfinished(text)
        if len(self._open) > 2 * _OPEN:
            end = text.rfind("\n", len(text) - 2 * _OPEN, len(text) - _OPEN) + 1 or len(text) - _OPEN
            self._settled += masked(text, spans, start, end)
            self._context, self._open, start = text[max(0, end - _CONTEXT) : end], text[end:], end
        self._mask_what_was_learned()
        return self._settled + masked(text, spans, start, safe)

    def _mask_what_was_learned(self) -> None:
        """Without the credit, a text full of secrets would be read again for each. `finish` misses none."""
        memory = self._redactor.memory
        if memory and memory.version != self._swept_at and self._credit >= len(self._settled):
            self._swept_at, self._credit = memory.version, self._credit - len(self._settled)
            self._settled = self._redactor.known_only().text(self._settled)

    def finish(self) -> str:
        """Return the whole text, exactly as `Redactor.text` masks it."""
        return self._redactor.text("".join(self._pieces))
