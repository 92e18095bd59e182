"""Finds secrets in text and JSON and masks them, leaving ordinary code as it is."""

from dshw.redaction.memory import Memory
from dshw.redaction.redactor import RULES_VERSION, Redactor
from dshw.redaction.spans import MASK
from dshw.redaction.stream import StreamRedactor

__all__ = ["MASK", "RULES_VERSION", "Memory", "Redactor", "StreamRedactor"]
