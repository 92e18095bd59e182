"""What a feature remembers of each session."""

from collections.abc import Callable
from typing import TypeVar

_MOST_KEPT = 256
K = TypeVar("K")
T = TypeVar("T")


def recall(memory: dict[K, T], key: K, make: Callable[[], T]) -> T:
    """Makes the value if it is new, and forgets the one least recently used."""
    memory[key] = value = memory.pop(key) if key in memory else make()
    if len(memory) > _MOST_KEPT:
        del memory[next(iter(memory))]
    return value
