"""Finds secrets in text and JSON and masks them, leaving ordinary code as it is."""

from dshw.base.redaction.memory import Memory
from dshw.base.redaction.redactor import RULES_VERSION, Redactor
from dshw.base.redaction.spans import MASK
from dshw.base.redaction.stream import StreamRedactor

__all__ = ["MASK", "RULES_VERSION", "Memory", "Redactor", "StreamRedactor"]
