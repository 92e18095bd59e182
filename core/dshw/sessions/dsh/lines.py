"""Splits a growing log file into lines, reading each byte once.

Lines travel in batches, here and in every later stage: going through one stage at a time keeps its
code and data in the processor's cache, which makes a long log about twice as quick to read.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import zip_longest
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from dshw.base import jsontext
from dshw.base.errors import Problem
from dshw.base.limits import LOG_LINE_BYTES, MIB
from dshw.sessions import problems
from dshw.sessions.dsh.frames import Chunks, Frames
from dshw.sessions.events import LogPosition

_SEAM_BYTES = 64
_LINES_PER_OFFSET = 2 * LOG_LINE_BYTES  # a place is a chunk's offset times this, plus a count of lines from there


class LineBatch(Struct):
    """Consecutive lines of a log, or the reason why some were skipped."""

    place: LogPosition  # of the first line; each further one is one more
    number: int  # likewise, counting from 1 at the start of the file
    lines: list[bytes]
    skipped: Problem | None = None


class LogLines:
    """Reads a log's lines, plain or compressed, and continues where it stopped when the log grows."""

    def __init__(self, path: Path, offset: int = 0, *, compressed: bool | None = None, pause_at: int = 0) -> None:
        """Unless `compressed` says, the file's name does. `pause_at` is an offset past which little is wanted."""
        self.path = path
        compressed = path.suffix in (".zstd", ".zst") if compressed is None else compressed
        self._chunks = Frames(offset, pause_at) if compressed else Chunks(offset)
        self._number = 1
        self._unfinished: LineBatch | None = None  # its `lines` are the pieces of one line whose end is yet to come
        self._unfinished_bytes = 0
        self._last_byte = b"\n"
        self._inode: int | None = None
        self._seam = b""  # the bytes just before the offset, to notice a rewrite

    @property
    def offset(self) -> int:
        return self._chunks.offset

    @property
    def tail(self) -> Problem | None:
        """The problem at the end of the file, if any. The next write may put it right."""
        torn = self._unfinished and any(piece.strip() for piece in self._unfinished.lines)
        return self._chunks.tail or (problems.torn_line(self._number) if torn else None)

    @property
    def framing_fault(self) -> Problem | None:
        """A problem with frames that are valid zstd and lose nothing, but are not as the harness writes them."""
        chunks = self._chunks
        if not isinstance(chunks, Frames):
            return None
        if chunks.first_skippable is not None:
            return problems.skippable_frame(chunks.first_skippable)
        return problems.frame_ends_mid_line() if chunks.tail is None and self._last_byte != b"\n" else None

    def can_continue(self) -> bool:
        """Whether the file still starts with what was read. If not, reading must begin again."""
        if self._chunks.peeked:
            return False
        with self.path.open("rb") as file:
            return self._inode in (None, os.fstat(file.fileno()).st_ino) and self._seam == self._read_seam(file)

    def read(self) -> Iterator[LineBatch]:
        """Yield the lines written since the last call."""
        with self.path.open("rb") as file:
            stat = os.fstat(file.fileno())
            for offset, chunk in self._chunks.read(file, stat.st_size):
                if isinstance(chunk, Problem):
                    self._unfinished = None
                    yield LineBatch(offset * _LINES_PER_OFFSET, self._number, [], chunk)
                else:
                    self._last_byte = chunk[-1:] or self._last_byte
                    yield from self._split(chunk, offset * _LINES_PER_OFFSET)
            self._inode, self._seam = stat.st_ino, self._read_seam(file)
        if self._unfinished and _is_whole(self._unfinished.lines):  # saved without a final newline
            yield from self._finish()

    def _split(self, chunk: bytes, place: LogPosition) -> Iterator[LineBatch]:
        stream = BytesIO(chunk)
        while lines := stream.readlines(MIB // 4):
            last = None if lines[-1].endswith(b"\n") else lines.pop()
            first = int(bool(lines and self._unfinished))
            if first:
                yield from self._extend(place, lines[0])
                yield from self._finish()
            yield LineBatch(place + first, self._number + first, lines[first:])
            place += len(lines)
            self._number += len(lines)
            if last:
                yield from self._extend(place, last)

    def _extend(self, place: LogPosition, piece: bytes) -> Iterator[LineBatch]:
        if self._unfinished is None:
            self._unfinished, self._unfinished_bytes = LineBatch(place, self._number, []), 0
        self._unfinished_bytes += len(piece)
        if self._unfinished_bytes <= LOG_LINE_BYTES:
            self._unfinished.lines.append(piece)
        elif self._unfinished.lines:
            self._unfinished.lines.clear()
            yield LineBatch(self._unfinished.place, self._number, [], problems.line_too_large(self._number))

    def _finish(self) -> Iterator[LineBatch]:
        batch, self._unfinished = self._unfinished, None
        if batch and batch.lines:
            batch.lines = [b"".join(batch.lines)]
            yield batch

    def _read_seam(self, file: BinaryIO) -> bytes:
        file.seek(max(0, self.offset - _SEAM_BYTES))
        return file.read(min(self.offset, _SEAM_BYTES))


def lines_at(path: Path, places: Iterable[LogPosition]) -> Iterator[tuple[LogPosition, bytes]]:
    """Read some lines again, in the order of the file. A place with no line any more is left out."""
    by_offset: dict[int, set[LogPosition]] = defaultdict(set)
    for place in places:
        by_offset[place // _LINES_PER_OFFSET].add(place)
    offsets = sorted(by_offset)
    # Where frames had to be read one by one, the offsets lie close together, and each needs only its own frame.
    for offset, following in zip_longest(offsets, offsets[1:], fillvalue=0):
        wanted, lines = by_offset[offset], LogLines(path, offset, pause_at=following)
        place, last = offset * _LINES_PER_OFFSET, max(wanted)
        for line in (line for batch in lines.read() for line in batch.lines):
            if place in wanted:
                yield place, line
            place += 1
            if place > last:
                break


def _is_whole(pieces: list[bytes]) -> bool:
    if not (pieces and pieces[-1].rstrip().endswith(b"}")):
        return False
    try:
        jsontext.loads(b"".join(pieces).decode("utf-8-sig", "replace"))
    except ValueError:
        return False
    return True
