"""Shortens what is shown to the decision model."""

from dshw.base import jsontext
from dshw.base.cutting import cut
from dshw.redaction import Redactor


def excerpt(value: object, most: int, redactor: Redactor) -> str:
    """The start and the end. It is masked before it is cut, since half a secret would not be recognised."""
    masked = redactor.value(value)
    text = masked if isinstance(masked, str) else jsontext.dumps(masked).decode()
    return cut(text, most, "ends", notice="\n[{count} characters left out]\n", notice_in_budget=False).text
