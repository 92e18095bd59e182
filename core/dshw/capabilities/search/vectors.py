"""Computes and caches the embeddings of entries."""

from collections.abc import Sequence
from contextlib import closing, suppress
from hashlib import blake2b
from pathlib import Path

import numpy as np

from dshw.base.errors import DshwError
from dshw.base.paths import cache_dir
from dshw.base.store import Store
from dshw.capabilities.search.embedding import Encoder, Matrix

_SCHEMA = ["CREATE TABLE vectors (text BLOB PRIMARY KEY, vector BLOB NOT NULL)"]
_SAVED_EVERY = 256  # so that work which is cut short is not lost


class Meanings:
    def __init__(self, encoder: Encoder, vectors: list[Matrix]) -> None:
        self._encoder, self._matrix = encoder, np.array(vectors)

    def closeness(self, query: str) -> list[float]:
        """Return the cosine of the query with each text."""
        return (self._matrix @ self._encoder.encode([query])[0]).tolist() if self._matrix.size else []


class Vectors:
    def __init__(self, folder: Path) -> None:
        self._encoder = Encoder(folder)
        self._model = f"{folder} {(folder / 'model.safetensors').stat().st_mtime_ns} "

    def of(self, texts: Sequence[str]) -> Meanings:
        keys = [blake2b((self._model + text).encode(errors="replace"), digest_size=16).digest() for text in texts]
        with closing(Store(cache_dir() / "vectors.sqlite", _SCHEMA)) as store:
            known: dict[bytes, bytes] = {}
            with suppress(DshwError), store.read() as db:
                known = dict(db.execute("SELECT text, vector FROM vectors"))
            new = list({key: text for key, text in zip(keys, texts, strict=True) if key not in known}.items())
            for batch in (dict(new[start : start + _SAVED_EVERY]) for start in range(0, len(new), _SAVED_EVERY)):
                vectors = self._encoder.encode(list(batch.values()))
                made = {key: vector.tobytes() for key, vector in zip(batch, vectors, strict=True)}
                known |= made
                with suppress(DshwError), store.write() as db:
                    db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", made.items())
        return Meanings(self._encoder, [np.frombuffer(known[key], np.float32) for key in keys])
