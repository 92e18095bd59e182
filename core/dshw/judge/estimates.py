"""Estimates the tokens of a call before it is made, for plans and budgets."""

from dshw.pricing.usage import Usage

ASSUMED_OUTPUT_TOKENS = 1_000
_BYTES_PER_TOKEN = 3.5


def estimate_usage(prompt_bytes: int, output: int = ASSUMED_OUTPUT_TOKENS) -> Usage:
    """Estimate the usage of a call whose prompt has this size in UTF-8."""
    return Usage(round(prompt_bytes / _BYTES_PER_TOKEN), output=output)
