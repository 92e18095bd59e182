"""A literal text to look for, in any case: exactly in a string, and roughly but quickly in a log's raw bytes."""

import json
import re
from itertools import product

from dshw.base.errors import UsageError

# What no JSON writer escapes, and so stands in a log as it does in the text.
_UNESCAPED_RUN = re.compile(r"[\w .,:;()\[\]{}#$%*?!@^|~-]+", re.ASCII)
_WIDE_RUN = re.compile(r"[^\x00-\x7f]+")
_SELECTIVE_LENGTH = 4
_WIDE_PATTERN_LENGTH = 2  # each further character would mean more spellings, and each spelling one more scan
_BEFORE, _AFTER = 40, 120  # characters of a snippet around its match
_SPACES = re.compile(r"\s+")


class SearchText:
    def __init__(self, text: str) -> None:
        if not text:
            raise UsageError("empty_search", "There is nothing to search for. Give some text.")
        self.pattern = re.compile("".join(f"[{re.escape(_cases(character))}]" for character in text))
        plain, wide = (max(run.findall(text), key=len, default="") for run in (_UNESCAPED_RUN, _WIDE_RUN))
        self._plain = plain.lower()
        self._wide = _byte_patterns(wide[:_WIDE_PATTERN_LENGTH]) if wide and len(plain) < _SELECTIVE_LENGTH else None

    def find(self, text: str) -> re.Match[str] | None:
        return self.pattern.search(text) if not self._plain or self._plain in text.lower() else None

    def may_be_in(self, lines: bytes) -> bool:
        """False only if no string in these lines of JSON holds the text, not even as JSON inside a string."""
        if self._wide:
            return any(pattern.search(lines) for pattern in self._wide)
        return self._plain.encode() in lines.lower()


def snippet_of(match: re.Match[str], most_before: int = _BEFORE) -> tuple[str, str, str]:
    """Return a match on one line: what leads up to it, itself, and what follows."""
    text, (start, end) = match.string, match.span()
    lead = text[max(0, start - most_before - 1) : start].rpartition("\n")[2]
    before = _SPACES.sub(" ", "…" + lead[1:] if len(lead) > most_before else lead)
    return before.lstrip(), match[0], _SPACES.sub(" ", text[end : end + _AFTER]).rstrip()


def _cases(character: str) -> str:
    """Return a character's cases. With `re.IGNORECASE`, `k` would match the Kelvin sign, which no byte scan finds."""
    forms = {character, character.lower(), character.upper(), character.upper().lower()}
    return "".join(sorted(form for form in forms if len(form) == 1 and form.isascii() == character.isascii()))


def _byte_patterns(wide: str) -> list[re.Pattern[bytes]]:
    """Return patterns for the text's UTF-8 spellings and JSON escapes. Each starts with a literal, to be quick."""
    cases = list(map(_cases, wide))
    spellings = ("".join(forms).encode("utf-8", "surrogatepass") for forms in product(*cases))
    escapes = "|".join(json.dumps(form)[3:7] for form in "".join(cases))
    return [*(re.compile(spelling) for spelling in spellings), re.compile(rf"\\u(?i:{escapes})".encode())]
