"""The one place that tunes the garbage collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_A_COLLECTION = 50_000  # Python's 700 would search a long log's objects for garbage again and again


def collect_garbage_seldom() -> None:
    gc.set_threshold(_OBJECTS_A_COLLECTION)


def put_off_next_collection() -> None:
    """For the start of the workbench, which makes more objects than one collection's worth and keeps most of them."""
    gc.set_threshold(4 * _OBJECTS_A_COLLECTION)
    gc.callbacks.append(lambda *_: collect_garbage_seldom())


@contextmanager
def without_collecting_garbage() -> Iterator[None]:
    """Turn the collector off, then freeze what was made. For imports, or for reading that a process does only once."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
