"""Writes session logs in the harness's format 4, which the harness can resume."""

import json
import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import zstandard

from dshw.base import jsontext
from dshw.base.drafts import draft_in
from dshw.base.errors import DshwError, unwritable
from dshw.base.limits import MIB
from dshw.sessions.dsh.layout import current_log, folders_in, session_folder
from dshw.sessions.dsh.wire import ORIGIN
from dshw.sessions.session import SessionOrigin

Json = dict[str, Any]

LOG_NAME = "session.v4.jsonl.zstd"

_FRAME_BYTES = MIB // 4  # a reader decodes a whole frame to get at one of its lines
_BULK_LEVEL = 1  # twice as quick as the default, and in such frames still smaller than what the harness writes
_LOGS_SAMPLED = 50


class LogWriter:
    """Builds one session's log in memory, and saves it whole.

    `records` holds the header and then the events, as the harness spells them. `header` sets fields of the header,
    such as `parentSession`. The caller decides which events make a valid conversation.
    """

    def __init__(self, id: str, cwd: str, created_ms: int, /, **header: Any) -> None:
        self.id, self.cwd = id, cwd
        self.records: list[Json] = [new_header(id, cwd, created_ms, **header)]

    def add_event(self, kind: str, data: Json, time_ms: int, **envelope: Any) -> int:
        """Append an event and return its seq. `envelope` holds the fields beside `data`, such as `surfaceOp`."""
        seq = len(self.records) - 1
        self.records.append({"type": kind, "seq": seq, "time": time_ms, "data": data, **envelope})
        return seq

    def folder(self, home: Path) -> Path:
        """Return the folder in which the harness looks for this session."""
        return session_folder(home, self.cwd, self.id)

    def save(self, home: Path) -> Path:
        """Write a made-up log over any earlier state of it, and return its path. A real home needs `publish`."""
        log = self.folder(home) / LOG_NAME
        log.parent.mkdir(parents=True, exist_ok=True)
        header, *events = self.records
        draft = log.with_name(f"{uuid.uuid4().hex}.tmp")
        draft.write_bytes(frame([header]) + frame(events))  # the harness wants the header in a frame of its own
        return draft.replace(log)


def new_header(id: str, cwd: str, created_ms: int, /, **fields: Any) -> Json:
    """Return the first record of a log. `fields` are spelled as in the log, such as `isSeeded`."""
    identity = {"type": "session", "version": 4, "id": id, "createdAt": created_ms, "cwd": cwd}
    return identity | {"isSeeded": False, "delegationDepth": 0} | fields


def end_of_copy(header: Json, seq: int, origin: SessionOrigin) -> list[Json]:
    """Return the two events, from `seq` on, that end what a session with `isSeeded` has copied from another.

    The first names the source. The header's `parentSession` could, but `headless` and ACP refuse a session with one.
    """
    stamp = header["createdAt"]
    named = {"session": header["id"], "origin": msgspec.to_builtins(origin)}
    return [
        {"type": ORIGIN, "seq": seq, "time": stamp, "data": named, "ignorable": True},
        {"type": "session/end-seed", "seq": seq + 1, "time": stamp, "data": {"inherited": True}},
    ]


def publish(home: Path, header: Json, events: Iterable[Json | bytes], *, compressed: bool | None = None) -> Path:
    """Add a new session to a home, whole or not at all, and return its log. An existing log is never replaced.

    An event is a record, or a line with its newline. The log is `compressed` if most of the home's logs are.
    """
    sessions = home / "sessions"
    folder = session_folder(home, header.get("cwd"), header["id"])
    if current_log(str(folder)):
        raise DshwError("exists", "{path} already exists, and was left as it is.", path=str(folder))
    compressed = _is_compressed(home) if compressed is None else compressed
    log = folder / (LOG_NAME if compressed else LOG_NAME.removesuffix(".zstd"))
    # The harness looks only at folders here, so a draft that a crash leaves behind harms nothing.
    with draft_in(sessions, ".dshw-", ".tmp") as draft:
        try:
            sessions.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft.touch(0o600)
            with draft.open("wb") as file:
                batches = _batches(header, events)
                file.writelines(map(_compressor(_BULK_LEVEL).compress, batches) if compressed else batches)
                file.flush()
                os.fsync(file.fileno())
            folder.parent.mkdir(mode=0o700, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
            return draft.rename(log)
        except OSError as error:
            with suppress(OSError):
                folder.rmdir()
            raise unwritable(log, error) from error


def frame(records: Sequence[Json]) -> bytes:
    """Encode records as one zstd frame of JSON lines, as the harness does for each write."""
    lines = "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)
    return _compressor().compress(lines.encode())


def _compressor(level: int = 3) -> zstandard.ZstdCompressor:
    return zstandard.ZstdCompressor(level, write_checksum=True, write_content_size=False)


def _batches(header: Json, events: Iterable[Json | bytes]) -> Iterator[bytes]:
    yield jsontext.dumps(header) + b"\n"
    lines, size = [], 0
    for event in events:
        lines.append(line := event if isinstance(event, bytes) else jsontext.dumps(event) + b"\n")
        size += len(line)
        if size >= _FRAME_BYTES:
            yield b"".join(lines)
            lines, size = [], 0
    if lines:
        yield b"".join(lines)


def _is_compressed(home: Path) -> bool:
    """One log of the other kind would stop the harness from using the whole home."""
    logs = filter(None, map(current_log, islice(folders_in(home), _LOGS_SAMPLED)))
    suffixes = [Path(log.path).suffix for log in logs]
    return suffixes.count(".zstd") >= suffixes.count(".jsonl")
