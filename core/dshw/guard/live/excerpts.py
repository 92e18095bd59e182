"""Shortens what is shown to the decision model."""

from dshw.base import jsontext
from dshw.redaction import Redactor


def excerpt(value: object, most: int, redactor: Redactor) -> str:
    """The start and the end. It is masked before it is cut, since half a secret would not be recognised."""
    masked = redactor.value(value)
    text = masked if isinstance(masked, str) else jsontext.dumps(masked).decode()
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}\n[{len(text) - most} characters left out]\n{text[-most // 2 :]}"
