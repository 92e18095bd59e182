"""A disposable cache of each finished session's tally. If it fails, the logs are simply read again.

A tally holds no text of its session. `dshw forget` drops it, and so does `load` once its log has been deleted.
"""

import os
from collections.abc import Mapping
from contextlib import suppress

import msgspec

from dshw.analysis.findings.mark_cache import disposable_store, seal
from dshw.analysis.stats.tally import Tally
from dshw.base.errors import DshwError
from dshw.base.paths import cache_dir

_FILE = "stats.sqlite"
_SCHEMA = ["CREATE TABLE tallies (log BLOB NOT NULL UNIQUE, seal BLOB NOT NULL, record BLOB NOT NULL);"]
_DECODER = msgspec.msgpack.Decoder(Tally)


def save(log: str, state: object, tally: Tally) -> None:
    # msgpack has no room for a number beyond 64 bits, which a damaged log may hold.
    with suppress(DshwError, OverflowError), disposable_store(cache_dir() / _FILE, _SCHEMA) as store:
        row = os.fsencode(log), seal(state), msgspec.msgpack.encode(tally)
        with store.write() as db:
            db.execute("INSERT OR REPLACE INTO tallies VALUES (?, ?, ?)", row)


def load(states: Mapping[str, object]) -> dict[str, Tally]:
    """Return, by log, the tallies that this same code saved with these states."""
    tallies: dict[str, Tally] = {}
    if not (path := cache_dir() / _FILE).exists():
        return tallies
    with suppress(DshwError), disposable_store(path, _SCHEMA) as store:
        gone = []
        with store.read() as db:
            for key, saved in db.execute("SELECT log, seal FROM tallies").fetchall():
                if (log := os.fsdecode(key)) not in states:
                    gone += [] if os.path.exists(log) else [(key,)]  # noqa: PTH110 (it raises for no path)
                elif saved == seal(states[log]):
                    (record,) = db.execute("SELECT record FROM tallies WHERE log = ?", (key,)).fetchone()
                    with suppress(ValueError):
                        tallies[log] = _DECODER.decode(record)
        if gone:
            with store.write() as db:
                db.executemany("DELETE FROM tallies WHERE log = ?", gone)
    return tallies
