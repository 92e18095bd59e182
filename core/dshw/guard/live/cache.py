"""A bounded cache for what a feature remembers about each session."""

from collections.abc import Callable
from typing import TypeVar

_MOST_KEPT = 256
K = TypeVar("K")
T = TypeVar("T")


def get_or_create(memory: dict[K, T], key: K, make: Callable[[], T]) -> T:
    """Return the value for `key`, making it if needed. The least recently used value is dropped."""
    memory[key] = value = memory.pop(key) if key in memory else make()
    if len(memory) > _MOST_KEPT:
        del memory[next(iter(memory))]
    return value
