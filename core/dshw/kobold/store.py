"""Stores what dshw's processes share about a server: who launched it, who uses it, and its jobs."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Literal, Self
from urllib.parse import quote

import psutil
from msgspec import Struct, field

from dshw.base import jsontext
from dshw.base.errors import Problem, problem
from dshw.base.paths import data_dir
from dshw.base.processes import ProcessId, this_process
from dshw.base.store import Store
from dshw.llm.endpoint import Endpoint

_MIGRATIONS = (
    """
    CREATE TABLE launches (address TEXT PRIMARY KEY, launch BLOB NOT NULL);
    CREATE TABLE jobs (
        key TEXT PRIMARY KEY, address TEXT NOT NULL, running INTEGER NOT NULL,
        cancelled INTEGER NOT NULL DEFAULT 0, job BLOB NOT NULL
    );
    CREATE TABLE batch_answers (key TEXT PRIMARY KEY, saved_at REAL NOT NULL, answer BLOB NOT NULL);
    CREATE INDEX batch_answers_by_age ON batch_answers (saved_at);
    """,
)
_JOBS_KEPT = 50
ANSWERS_KEPT_S = 7 * 86_400


class Launch(Struct):
    """The server that we launched last at an address. Times are epoch seconds."""

    phase: Literal["stopped", "loading", "up", "stopping", "failed"] = "stopped"
    kind: Literal["koboldcpp", "llama-server"] = "koboldcpp"
    url: str = ""
    command: list[str] = []
    folder: str = ""
    server: ProcessId | None = None
    supervisor: ProcessId | None = field(default=None, name="keeper")  # its name in stored records
    users: list[ProcessId] = []
    pinned: bool = False  # started by a command that has since ended, and so not stopped by `exit`
    stop_behavior: str = "never"
    idle_s: float = 0
    launched_at: float = 0
    load_by: float = 0
    used_at: float = 0
    swapped_to: str | None = None  # the choice of the last swap
    reloaded_at: float = 0  # when a server that had unloaded its model was last asked to load it
    problem: Problem | None = None
    warnings: list[Problem] = []
    cleaned: bool = False  # it has ended, its launch file is gone and its log is redacted
    redacted_with: str = ""  # a hash of the rules that the store was last redacted with

    @property
    def ours(self) -> bool:
        """Whether a process that we can prove we started is still there."""
        if self.phase in ("stopped", "failed"):
            return False
        return any(process and process.alive for process in (self.server, self.supervisor))

    def tree(self) -> list[psutil.Process]:
        return self.server.tree() if self.server else []


class ServerJob(Struct):
    """One request to the server, running or ended."""

    key: str  # the `genkey` that the server knows it by
    label: str
    owner: ProcessId
    began_at: float
    images: int = 0
    progress_at: float = 0
    ended_at: float | None = None
    output_tokens: int = 0  # an estimate until the job ends
    tokens_per_s: float | None = None
    truncated: bool = False
    problem: Problem | None = None
    session: str | None = None  # this and the next are set if an agent's tool call asked for it
    call_id: str | None = None

    @property
    def running(self) -> bool:
        return self.ended_at is None


def listening_host(endpoint: Endpoint) -> str:
    return endpoint.url.host.replace("localhost", "127.0.0.1")


def _open_store() -> Store:
    return Store(data_dir() / "kobold.sqlite", _MIGRATIONS, wait_s=2)


def forget_session(session: str) -> int:
    """Delete the jobs that a session's agent asked for, at every address. Returns how many there were."""
    with closing(_open_store()) as store:
        return store.erase("DELETE FROM jobs WHERE json_extract(CAST(job AS TEXT), '$.session') = ?", session)


class ServerStore:
    """The launch record, jobs and files of the server at one address."""

    def __init__(self, address: str) -> None:
        self.address = address
        self.folder = data_dir() / "kobold" / address
        self.log_path = self.folder / "server.log"
        self.copy_path = self.folder / "launch.kcpps"
        self.key_path = self.folder / "launch.key"  # the running server's password, for llama-server and for clients
        self.unpack_folder = self.folder / "unpacked"
        self.store = _open_store()

    @classmethod
    def at(cls, endpoint: Endpoint) -> Self:
        return cls(quote(f"{listening_host(endpoint)}-{endpoint.port}", safe=""))

    def launch(self) -> Launch:
        with self.store.read() as db:
            return self._launch(db)

    @contextmanager
    def editing(self) -> Iterator[Launch]:
        """Yield the launch record and save it afterwards. Until then, no other process can change it or begin a job."""
        with self.store.write() as db:
            launch = self._launch(db)
            yield launch
            db.execute("REPLACE INTO launches VALUES (?, ?)", (self.address, jsontext.dumps(launch)))

    def _launch(self, db: sqlite3.Connection) -> Launch:
        row = db.execute("SELECT launch FROM launches WHERE address = ?", (self.address,)).fetchone()
        return jsontext.decode(row[0], Launch) if row else Launch()

    def save(self, job: ServerJob) -> None:
        with self.store.write() as db:
            db.execute(
                "INSERT INTO jobs (key, address, running, job) VALUES (?, ?, ?, ?)"
                " ON CONFLICT (key) DO UPDATE SET running = excluded.running, job = excluded.job",
                (job.key, self.address, job.running, jsontext.dumps(job)),
            )
            db.execute(
                "DELETE FROM jobs WHERE NOT running AND rowid <= (SELECT max(rowid) FROM jobs) - ?", [_JOBS_KEPT]
            )

    def jobs(self) -> list[ServerJob]:
        """Return the jobs, newest first. A running job whose process has gone is marked as ended."""
        with self.store.read() as db:
            rows = db.execute("SELECT job FROM jobs WHERE address = ? ORDER BY rowid DESC", (self.address,)).fetchall()
        jobs = [jsontext.decode(row[0], ServerJob) for row in rows]
        for job in jobs:
            if job.running and not job.owner.alive:
                job.ended_at = job.progress_at or job.began_at
                job.problem = problem("ABORTED", "The program that asked for it ended.")
                self.save(job)
        return jobs

    def version(self) -> int:
        """Return a number that changes whenever another connection has written."""
        with self.store.read() as db:
            return int(db.execute("PRAGMA data_version").fetchone()[0])

    def cancel(self, key: str) -> None:
        """Ask the process that runs a job to give it up."""
        with self.store.write() as db:
            db.execute("UPDATE jobs SET cancelled = 1 WHERE key = ?", (key,))

    def is_cancelled(self, key: str) -> bool:
        with self.store.read() as db:
            return bool(db.execute("SELECT 1 FROM jobs WHERE key = ? AND cancelled", (key,)).fetchone())


def new_job(label: str, images: int) -> ServerJob:
    return ServerJob(f"dshw-{os.urandom(8).hex()}", label, this_process(), time.time(), images)
