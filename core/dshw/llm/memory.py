"""Remembers for a day what was found out about a model, so that each process need not be refused again."""

import time
from contextlib import suppress
from hashlib import sha256

import msgspec
from msgspec import Struct, field

from dshw.base import jsontext
from dshw.base.errors import DshwError
from dshw.base.files import write_whole
from dshw.base.paths import cache_dir
from dshw.llm.adaptations import Adaptation
from dshw.llm.endpoint import Endpoint

_KEPT_S = 86_400


class Known(Struct):
    adaptations: list[Adaptation] = []
    since: float = field(default_factory=time.time)


class AdaptationMemory:
    """One model's file in the cache. If it cannot be read or written, the only loss is a refused request."""

    def __init__(self, endpoint: Endpoint, model: str) -> None:
        name = sha256(jsontext.dumps([endpoint.origin, endpoint.url.path, model])).hexdigest()[:32]
        self._path = cache_dir() / "servers" / f"{name}.json"

    def recall(self) -> Known:
        with suppress(OSError, ValueError, msgspec.MsgspecError):
            known = msgspec.json.decode(self._path.read_bytes(), type=Known)
            if 0 <= time.time() - known.since < _KEPT_S:
                return known
        return Known()

    def add(self, learned: list[Adaptation]) -> None:
        known = self.recall()
        known.adaptations = [*(each for each in known.adaptations if each not in learned), *learned]
        with suppress(OSError, DshwError):
            self._path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            write_whole(self._path, [jsontext.dumps(known)], overwrite=True)
