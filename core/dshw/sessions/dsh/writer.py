"""Writes session logs in the harness's format 4, which the harness can resume."""

import json
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import zstandard

from dshw.sessions.dsh.layout import folder_for

Json = dict[str, Any]

LOG_NAME = "session.v4.jsonl.zstd"


class LogWriter:
    """Builds one session's log in memory, and saves it whole.

    `records` holds the header and then the events, as the harness spells them. `header` sets fields of the header,
    such as `parentSession`. The caller decides which events make a valid conversation.
    """

    def __init__(self, id: str, cwd: str, created_ms: int, /, **header: Any) -> None:
        self.id, self.cwd = id, cwd
        identity = {"type": "session", "version": 4, "id": id, "createdAt": created_ms, "cwd": cwd}
        self.records: list[Json] = [identity | {"isSeeded": False, "delegationDepth": 0} | header]

    def add_event(self, kind: str, data: Json, time_ms: int, **envelope: Any) -> int:
        """Append an event and return its seq. `envelope` holds the fields beside `data`, such as `surfaceOp`."""
        seq = len(self.records) - 1
        self.records.append({"type": kind, "seq": seq, "time": time_ms, "data": data, **envelope})
        return seq

    def folder(self, home: Path) -> Path:
        """Return the folder in which the harness looks for this session."""
        return home / "sessions" / folder_for(self.cwd, self.id)

    def save(self, home: Path) -> Path:
        """Write the log and return its path. A reader sees the old file or the new one, never a part."""
        log = self.folder(home) / LOG_NAME
        log.parent.mkdir(parents=True, exist_ok=True)
        header, *events = self.records
        draft = log.with_name(f"{uuid.uuid4().hex}.tmp")
        draft.write_bytes(frame([header]) + frame(events))  # the harness wants the header in a frame of its own
        return draft.replace(log)


def frame(records: Sequence[Json]) -> bytes:
    """Encode records as one zstd frame of JSON lines, as the harness does for each write."""
    lines = "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)
    return zstandard.ZstdCompressor(write_checksum=True, write_content_size=False).compress(lines.encode())
