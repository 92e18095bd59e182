"""Turns a log file into chunks of plain bytes, from any offset, stepping over what is corrupt."""

import re
from collections.abc import Iterator
from io import BytesIO
from itertools import islice
from typing import BinaryIO

import zstandard
from msgspec import Struct

from dshw.base.errors import Problem
from dshw.base.limits import LOG_LINE_BYTES, MIB
from dshw.sessions import problems

MAGIC = b"\x28\xb5\x2f\xfd"
_SKIPPABLE = b"\x2a\x4d\x18"  # the last three bytes of the magic number of a frame with no data, as pzstd writes
_FIND_SKIPPABLE = re.compile(re.escape(_SKIPPABLE)).search  # twice as quick as `in`
_BLOCK_BYTES = 128 * 1024  # the most that one block decodes to
_LONGEST_HEADER = 18
_RLE_BLOCK = 1
_RUN_BYTES = MIB // 8  # of frames decoded in one call
_RUN_MOST_PIECES = 32  # each as long as the run may be
_SENTINEL = b"\xff" * 64  # compressible, so that a torn raw block cannot pass it through undecoded
_SENTINEL_FRAME = zstandard.compress(_SENTINEL)


class Chunks:
    """Reads a plain log. `offset` is where the next read starts, and `tail` is any problem with the bytes past it."""

    def __init__(self, offset: int = 0) -> None:
        self.offset = offset
        self.tail: Problem | None = None
        self.peeked = False  # bytes past `offset` were handed out, and a later read would repeat them

    def read(self, file: BinaryIO, size: int) -> Iterator[tuple[int, bytes | Problem]]:
        """Yield each chunk, or the reason why one was skipped, with its offset."""
        file.seek(self.offset)
        while data := file.read(min(MIB // 4, size - self.offset)):
            self.offset += len(data)
            yield self.offset - len(data), data


class _Extent(Struct, gc=False):
    """A frame as its headers describe it."""

    end: int  # past the size of the file if the frame is torn
    most_bytes: int  # an upper bound on what it decodes to


class Frames(Chunks):
    """Reads a log of zstd frames. The magic number can occur inside a frame, so it does not prove a boundary."""

    def __init__(self, offset: int = 0, pause_at: int = 0) -> None:
        """A run of frames ends at `pause_at`, for a caller that will most likely stop reading there."""
        super().__init__(offset)
        self._pause_at = pause_at
        self.first_skippable: int | None = None  # its offset
        self._zstd = zstandard.ZstdDecompressor()

    def read(self, file: BinaryIO, size: int) -> Iterator[tuple[int, bytes | Problem]]:
        self.tail = None
        while (start := self.offset) < size and self.tail is None:
            file.seek(start)
            wanted = self._pause_at - start + len(MAGIC) if start < self._pause_at else _RUN_BYTES
            run = file.read(min(_RUN_BYTES, wanted, size - start))
            if start + len(run) < size:
                run = run[: max(0, run.rfind(MAGIC))]  # only a guess at a boundary, which decoding will check
            if run and not _FIND_SKIPPABLE(run) and (data := self._decode_run(run)) is not None:
                self.offset += len(run)
                yield start, data
            else:
                yield from self._read_one_by_one(file, start + max(1, len(run)), size)

    def _decode_run(self, run: bytes) -> bytes | None:
        """Decode many frames in one call. Return None unless they are all whole, valid and of modest size."""
        # The library is silent about a torn last frame, but a sentinel frame comes through only after a whole one.
        reader = self._zstd.stream_reader(run + _SENTINEL_FRAME, read_across_frames=True)
        try:
            pieces = list(islice(iter(lambda: reader.read(_RUN_BYTES), b""), _RUN_MOST_PIECES))
        except zstandard.ZstdError:
            return None
        if not (pieces and pieces[-1].endswith(_SENTINEL)):
            return None
        pieces[-1] = pieces[-1].removesuffix(_SENTINEL)
        return b"".join(pieces)

    def _read_one_by_one(self, file: BinaryIO, until: int, size: int) -> Iterator[tuple[int, bytes | Problem]]:
        while (start := self.offset) < until:
            extent = _measure(file, start, size)
            if extent and extent.end <= size and (data := self._decode(file, start, extent)) is not None:
                self.offset = extent.end
                yield start, data
            elif (resume := self._next_good_frame(file, start + 1, size)) is not None:
                self.offset = resume
                yield start, problems.bad_frame(start, resume - start)
            else:
                if extent and extent.end > size:
                    self.tail = problems.torn_tail(start)
                    yield from self._peek(file, start, size)
                else:
                    self.tail = problems.bad_frame(start, size - start) if start or extent else problems.not_zstd()
                return

    def _decode(self, file: BinaryIO, start: int, extent: _Extent) -> bytes | Problem | None:
        """Return the frame's bytes, or None if it is corrupt."""
        if not extent.most_bytes:
            self.first_skippable = start if self.first_skippable is None else self.first_skippable
            return b""
        if extent.end - start > LOG_LINE_BYTES + MIB:
            return problems.frame_too_large(start)
        file.seek(start)
        frame = file.read(extent.end - start)
        try:
            room = extent.most_bytes if extent.most_bytes <= LOG_LINE_BYTES else self._decoded_size(frame)
            if room > LOG_LINE_BYTES:
                return problems.frame_too_large(start)
            if zstandard.frame_content_size(frame) > room:
                return None  # the library would allocate whatever a corrupt header claims
            return self._zstd.decompress(frame, room or 1)
        except zstandard.ZstdError:
            return None

    def _decoded_size(self, frame: bytes) -> int:
        """Count a frame's decoded bytes without keeping them, and stop once past the limit."""
        total = 0
        for piece in self._zstd.read_to_iter(BytesIO(frame), write_size=MIB):
            total += len(piece)
            if total > LOG_LINE_BYTES:
                break
        return total

    def _next_good_frame(self, file: BinaryIO, position: int, size: int) -> int | None:
        while position < size:
            file.seek(position)
            window = file.read(MIB + len(MAGIC) - 1)
            found = -1
            while (found := window.find(MAGIC, found + 1)) >= 0:
                extent = _measure(file, position + found, size)
                if extent and extent.end <= size and self._decode(file, position + found, extent) is not None:
                    return position + found
            position += MIB
        return None

    def _peek(self, file: BinaryIO, start: int, size: int) -> Iterator[tuple[int, bytes]]:
        """Yield the whole lines in a torn last frame, which the harness keeps too."""
        file.seek(start)
        torn = file.read(min(size - start, LOG_LINE_BYTES))
        try:
            if self._decoded_size(torn) > LOG_LINE_BYTES:
                return
            data = self._zstd.decompressobj().decompress(torn)
        except zstandard.ZstdError:
            return
        if whole := data[: data.rfind(b"\n") + 1]:
            self.peeked = True
            yield start, whole


def _measure(file: BinaryIO, start: int, size: int) -> _Extent | None:
    """Follow the block headers of the frame at `start` (RFC 8878). None if no frame starts there."""
    file.seek(start)
    head = file.read(_LONGEST_HEADER)
    if not head.startswith(MAGIC):
        if head[1:4] == _SKIPPABLE and head[0] >> 4 == 5:
            return _Extent(start + 8 + int.from_bytes(head[4:8], "little"), 0)
        return _Extent(size + 1, 0) if MAGIC.startswith(head) else None
    try:
        position = start + zstandard.frame_header_size(head)
    except zstandard.ZstdError:
        return _Extent(size + 1, 0)
    most_bytes = 0
    while position + 3 <= size:
        file.seek(position)
        block = int.from_bytes(file.read(3), "little")
        if not block or block >> 3 > _BLOCK_BYTES:
            return None
        position += 3 + (1 if block >> 1 & 3 == _RLE_BLOCK else block >> 3)
        most_bytes += _BLOCK_BYTES
        if block & 1:
            checksum_bytes = head[4] & 4
            return _Extent(position + checksum_bytes, most_bytes)
    return _Extent(size + 1, 0)
