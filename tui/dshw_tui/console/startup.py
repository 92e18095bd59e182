"""Keeps the garbage collector from slowing the workbench's start."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_collecting_garbage() -> Iterator[None]:
    """Import with the collector off, then freeze what was made: a great many objects that live for ever."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
