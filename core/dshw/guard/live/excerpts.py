"""Shortens what is shown to the decision model."""

from dshw.base import jsontext
from dshw.base.cutting import cut
from dshw.redaction import Redactor


def excerpt(value: object, most: int, redactor: Redactor) -> str:
    """Return the start and the end of a value. It is redacted first, since half a secret is not recognized."""
    masked = redactor.value(value)
    text = masked if isinstance(masked, str) else jsontext.dumps(masked).decode()
    return cut(text, most, "ends", notice="\n[{count} characters left out]\n", notice_in_budget=False).text
