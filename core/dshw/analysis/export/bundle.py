"""A bundle: the logs of a session and its subagents, redacted, in one zip that dshw opens and replays.

It is laid out as the harness's own export is, so whatever reads that reads a bundle.
"""

import gzip
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple, Self

from msgspec import field
from msgspec.structs import replace

from dshw.analysis.export.redactor import REMEMBERED, ExportRedactor, everywhere
from dshw.analysis.export.relatives import recall_for_file
from dshw.analysis.export.shareable import Shareable
from dshw.analysis.family import CheckCancelled, inherited_events, never_cancel, traces_with_subagents
from dshw.base import jsontext
from dshw.base.errors import DshwError, Problem, reason
from dshw.base.files import read_start
from dshw.base.limits import IMAGE_BYTES
from dshw.base.version import __version__
from dshw.redaction import Redactor
from dshw.secrets.family import shared_memory
from dshw.secrets.logs import learn_from
from dshw.sessions.dsh import rows
from dshw.sessions.dsh.layout import SUBAGENTS, LogFile
from dshw.sessions.dsh.lines import LogLines
from dshw.sessions.dsh.masking import Masks, Record, masked_records
from dshw.sessions.logs import LogHome, Reference, home_around
from dshw.sessions.session import Session
from dshw.sessions.trace import Trace

# What cannot be parsed cannot be redacted. It is left out, and the log stays damaged in the same place.
_DAMAGED, _TORN = b"(damaged, and left out)\n", b"(torn, and left out)"
_IMAGE = re.compile(rb'"attachmentId":"sha256:([0-9a-f]{64})"')


class _Log(NamedTuple):
    """A log's lines, kept compressed since there may be any number."""

    gzipped: bytes
    size: int

    @classmethod
    def of(cls, records: Iterable[Record]) -> Self:
        with gzip.GzipFile(fileobj=(kept := BytesIO()), mode="wb", compresslevel=1) as file:
            file.writelines(each if isinstance(each, bytes) else jsontext.dumps(each) + b"\n" for each in records)
            size = file.tell()
        return cls(kept.getvalue(), size)

    def lines(self) -> Iterator[bytes]:
        with gzip.GzipFile(fileobj=BytesIO(self.gzipped)) as file:
            yield from file

    def records(self) -> Iterator[Record]:
        return (jsontext.decode(line, dict[str, Any]) if line.startswith(b"{") else line for line in self.lines())


class _Part(NamedTuple):
    """One session of a bundle."""

    trace: Trace  # not redacted, and never written
    last_turn: int | None  # None for all of its log


class Bundle(Shareable, frozen=True):
    parts: list[_Part]
    logs: list[_Log]
    images: dict[str, bytes] = field(default_factory=dict)  # by their place in a home
    images_left_out: int = 0

    @property
    def traces(self) -> list[Trace]:
        return [part.trace for part in self.parts]

    def masked_with(self, masks: Masks) -> Self:
        masks = masks._replace(text=lru_cache(REMEMBERED)(masks.text))
        return replace(self, logs=[_Log.of(masked_records(log.records(), masks)) for log in self.logs])

    def lines_holding(self, wanted: str) -> list[str]:
        """Return the different lines of its texts that hold `wanted`."""
        found: dict[str, None] = {}

        def note(text: str, _: str) -> str:
            found.update(dict.fromkeys(line for line in text.split("\n") if wanted in line))
            return text

        self.masked_with(everywhere(note))
        return list(found)

    def packed(self) -> bytes:
        """Return the file."""
        from dshw.sessions.dsh.archive import ABOUT, BUNDLE_SCHEMA, ArchiveEntry, pack  # noqa: PLC0415 - slow

        versions = {"schema": BUNDLE_SCHEMA, "dshw": __version__}
        about = jsontext.dumps(versions | {"secrets_removed": self.secrets_removed, "partial": self.partial})
        entries = [ArchiveEntry(name, len(data), [data]) for name, data in {ABOUT: about, **self.images}.items()]
        for number, (trace, log) in enumerate(zip(self.traces, self.logs, strict=True)):
            folder = f"{SUBAGENTS}/{number}/" if number else ""  # not by its id, which the user may have masked
            version = f".v{trace.session.format}" if trace.session.format else ""
            entries.append(ArchiveEntry(f"{folder}session{version}.jsonl", log.size, log.lines()))
        return pack(entries)


def gather_bundle(
    home: LogHome,
    session: Reference,
    redactor: Redactor | None,
    turns: int | None = None,
    with_images: bool = False,
    check_cancelled: CheckCancelled = never_cancel,
) -> Bundle:
    """Read a session, or its first `turns`, with the subagents that it had started by then."""
    traces = traces_with_subagents(home, session)
    parts = _first_turns(traces, turns) if turns else [_Part(trace, None) for trace in traces]
    bundle = Bundle(parts, [_Log.of(_records(part, check_cancelled)) for part in parts])
    if redactor:
        bundle = _redacted(bundle, [trace.session for trace in traces], redactor, check_cancelled)
    digests = {found.decode() for log in bundle.logs for line in log.lines() for found in _IMAGE.findall(line)}
    images = dict(_images(traces[0].session, digests)) if with_images else {}
    return replace(bundle, images=images, images_left_out=len(digests) - len(images))


def _redacted(bundle: Bundle, family: list[Session], redactor: Redactor, check_cancelled: CheckCancelled) -> Bundle:
    export_redactor = ExportRedactor(redactor.remembering(shared_memory()), check_cancelled, lists_leftovers=True)
    recall_for_file(family, export_redactor.memory)
    export_redactor.learn_secrets(inherited_events(family[0], check_cancelled))
    for session in family:  # a turn that is not kept may be the one that gives a secret away
        learn_from(LogFile(session.log), session.id, export_redactor.memory)
    for masks in export_redactor.passes():
        bundle = bundle.masked_with(masks)
    return replace(bundle, secrets_removed=export_redactor.count, left_in=export_redactor.leftovers())


def _first_turns(traces: list[Trace], count: int) -> list[_Part]:
    """Cut the session after `count` turns, and each subagent after the last turn that it had begun by then."""
    parts: list[_Part] = []
    ends_ms: dict[str | None, float] = {}  # of the sessions so far
    for trace in traces:
        turns = [span for span in trace.spans if span.kind == "turn"]
        parents_end_ms = ends_ms.get(trace.session.parent, -1) if parts else float("inf")
        if trace.session.created_ms > parents_end_ms:
            continue
        kept = turns[: max(1, sum(turn.start_ms <= parents_end_ms for turn in turns)) if parts else count]
        if len(kept) == len(turns):
            parts.append(_Part(trace, None))
            ends_ms[trace.session.id] = max(parents_end_ms, trace.end_ms)
        else:
            spans = [span for span in trace.spans if span.seq < turns[len(kept)].seq]
            parts.append(_Part(replace(trace, spans=spans), kept[-1].turn))
            ends_ms[trace.session.id] = kept[-1].reach_ms(kept[-1].start_ms)
    return parts


def _records(part: _Part, check_cancelled: CheckCancelled) -> Iterator[Record]:
    """Yield a log's records, up to the end of the part's last turn."""
    log, last_turn = LogLines(Path(part.trace.session.log)), part.last_turn
    is_in_the_last = False
    for record in _parsed(log, check_cancelled):
        kind = record.get("type") if isinstance(record, dict) else None
        if is_in_the_last and kind == "turn/start":  # after a crash, a turn may have no end
            return
        yield record
        if is_in_the_last and kind == "turn/end":
            return
        if last_turn and isinstance(record, dict) and isinstance(data := record.get("data"), dict):
            is_in_the_last |= data.get("turn") == last_turn
    if log.tail and not part.trace.session.is_live:  # under a live writer, that is only a write in progress
        yield _TORN if log.tail.code == "torn_tail" else _DAMAGED


def _parsed(log: LogLines, check_cancelled: CheckCancelled) -> Iterator[Record]:
    try:
        for batch in log.read():
            check_cancelled()
            if batch.skipped:
                yield _DAMAGED
            parsed = (rows.parse(line, 0) for line in batch.lines if not line.isspace())
            yield from (_DAMAGED if isinstance(each, Problem) else each for each in parsed)
    except OSError as error:
        raise DshwError("unreadable_file", "The log cannot be read: {why}.", why=reason(error)) from error


def _images(session: Session, digests: set[str]) -> Iterator[tuple[str, bytes]]:
    """Yield the images that are still there, each with its place."""
    home = home_around(session.folder) or session.folder
    for digest in sorted(digests):
        place = f"attachments/v1/objects/{digest[:2]}/{digest}"
        with suppress(DshwError):
            if sha256(data := read_start(home / place, IMAGE_BYTES)).hexdigest() == digest:
                yield place, data
