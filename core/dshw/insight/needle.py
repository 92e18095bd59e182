"""A literal text to look for, in any case: exactly in a string, and roughly but quickly in a log's raw bytes."""

import json
import re
from itertools import product

from dshw.base.errors import UsageError

# What no JSON writer escapes, and so stands in a log as it does in the text.
_UNESCAPED_RUN = re.compile(r"[\w .,:;()\[\]{}#$%*?!@^|~-]+", re.ASCII)
_WIDE_RUN = re.compile(r"[^\x00-\x7f]+")
_TELLING_LENGTH = 4
_WIDE_SIGN_LENGTH = 2  # each further character would mean more spellings, and each spelling one more scan


class Needle:
    def __init__(self, text: str) -> None:
        if not text:
            raise UsageError("empty_search", "There is nothing to search for. Give some text.")
        self.pattern = re.compile("".join(f"[{re.escape(_cases(character))}]" for character in text))
        self._signs = _signs(text)

    def may_be_in(self, lines: bytes) -> bool:
        """False only if no string in these lines of JSON holds the text, not even as JSON inside a string."""
        lowered = lines.lower()
        return any(sign in lowered for sign in self._signs)


def _cases(character: str) -> str:
    """Not `re.IGNORECASE`, by which `k` is also the Kelvin sign: a scan of bytes could not agree with that."""
    forms = {character, character.lower(), character.upper(), character.upper().lower()}
    return "".join(sorted(form for form in forms if len(form) == 1 and form.isascii() == character.isascii()))


def _signs(text: str) -> set[bytes]:
    """Wherever a log has `text`, its bytes have one of these, once they are in lower case."""
    plain, wide = (max(run.findall(text), key=len, default="") for run in (_UNESCAPED_RUN, _WIDE_RUN))
    if len(plain) >= _TELLING_LENGTH or not wide:
        return {plain.lower().encode()}
    cases = list(map(_cases, wide[:_WIDE_SIGN_LENGTH]))
    escapes = (json.dumps(form)[1:7] for forms in cases for form in forms)  # a writer may escape any one of them
    return {sign.encode("utf-8", "surrogatepass") for sign in (*map("".join, product(*cases)), *escapes)}
