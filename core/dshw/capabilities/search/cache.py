"""Keeps what is slow to work out between runs, for as long as its inputs and the code here stay the same."""

from collections.abc import Callable
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import TypeVar

import msgspec

from dshw.base import jsontext
from dshw.base.errors import DshwError
from dshw.base.files import write_whole
from dshw.base.paths import cache_dir, create_private

T = TypeVar("T")

_KEY_BYTES = 16


def cached(name: str, shape: type[T], make: Callable[[], T], inputs: object = None) -> T:
    """Return the cached value, or else make and save it. A cache that cannot be read or written is skipped."""
    path = cache_dir() / f"{name}.msgpack"
    sources = sorted(file for file in Path(__file__).parent.iterdir() if file.suffix in (".py", ".txt"))
    key = blake2b(b"".join([*map(Path.read_bytes, sources), jsontext.dumps(inputs)]), digest_size=_KEY_BYTES).digest()
    with suppress(OSError, ValueError):
        if (data := path.read_bytes()).startswith(key):
            return msgspec.msgpack.decode(data[_KEY_BYTES:], type=shape)
    made = make()
    with suppress(OSError, DshwError):
        create_private(path)
        write_whole(path, [key, msgspec.msgpack.encode(made)], overwrite=True)
    return made
