import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from dshw.base.errors import DshwError
from dshw.base.store import Store

FIRST = "CREATE TABLE notes (text TEXT); INSERT INTO notes VALUES ('a;b');"
SECOND = "ALTER TABLE notes ADD COLUMN stars INTEGER DEFAULT 3"
WRITER = f"""
import itertools, pathlib, sys
from dshw.base.store import Store
store = Store(pathlib.Path(sys.argv[1]), [{FIRST!r}], wait_s=60)
for n in itertools.islice(itertools.count(), int(sys.argv[2])):
    with store.write() as db:
        db.executemany("INSERT INTO notes VALUES (?)", [(f"{{n}}" * 2000,)] * 10)
    print(n, flush=True)
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "new" / "notes.db"


def notes(store):
    with closing(store), store.read() as db:
        return db.execute("SELECT * FROM notes").fetchall()


def failure(store):
    with pytest.raises(DshwError) as raised, closing(store), store.write():
        pass
    return raised.value.code


@pytest.mark.not_on_windows("it has access lists in place of modes")
def test_only_the_owner_can_read_any_of_its_files(path):
    with closing(Store(path, [FIRST])) as store, store.write():
        modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in [path.parent, *path.parent.iterdir()]}
    assert modes == {"new": 0o700, "notes.db": 0o600, "notes.db-wal": 0o600, "notes.db-shm": 0o600}


def test_migrations_run_once_and_all_or_nothing(path):
    assert notes(Store(path, [FIRST])) == [("a;b",)]
    assert failure(Store(path, [FIRST, f"{SECOND}; nonsense"])) == "store_unusable"
    assert notes(Store(path, [FIRST, SECOND])) == [("a;b", 3)]
    assert failure(Store(path, [FIRST])) == "store_too_new"


def test_a_write_that_raises_changes_nothing(path):
    store = Store(path, [FIRST])
    with pytest.raises(ZeroDivisionError), store.write() as db:
        db.execute("DELETE FROM notes").rowcount / 0
    assert notes(store) == [("a;b",)]


def test_a_locked_store_says_so_and_can_still_be_read(path):
    notes(Store(path, [FIRST]))
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert failure(Store(path, [FIRST], wait_s=0.01)) == "store_locked"
        assert notes(Store(path, [FIRST], wait_s=0.01)) == [("a;b",)]


def test_a_damaged_store_is_reported_and_kept(path):
    path.parent.mkdir()
    path.write_bytes(b"not a database" * 100)
    assert failure(Store(path, [FIRST])) == "store_damaged"
    assert path.read_bytes() == b"not a database" * 100


def test_processes_create_and_write_it_at_once(path):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, path, "5"], stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert len(notes(Store(path, [FIRST]))) == 1 + 4 * 5 * 10


def test_killing_a_writer_loses_nothing_committed(path):
    with subprocess.Popen([sys.executable, "-c", WRITER, path, "1000000"], stdout=subprocess.PIPE) as writer:
        committed = [writer.stdout.readline() for _ in range(20)]
        writer.kill()
        committed += writer.stdout.readlines()
    assert len(notes(Store(path, [FIRST]))) - 1 in (10 * len(committed), 10 * len(committed) + 10)
