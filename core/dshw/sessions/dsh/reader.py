"""Reads a log of any format as events, and picks up where it left off when the log grows."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from dshw.base.errors import Problem
from dshw.sessions import events as ev
from dshw.sessions import problems as faults
from dshw.sessions.dsh import rows, wire
from dshw.sessions.dsh.layout import format_of, id_from_folder
from dshw.sessions.dsh.lines import LineBatch, LogLines
from dshw.sessions.dsh.salvage import salvage
from dshw.sessions.events import Event, Header, LogPosition

if TYPE_CHECKING:
    from dshw.sessions.dsh.loader.check import LoaderCheck

# Each of these means that a stream with no message so far will not get one.
_ENDS_A_STREAM = {"llm/retry", "llm/retry-started", "step/start", "step/end", "turn/end"}
_CLOCK_SLACK_MS = 2_000


class LogReader:
    """Reads one log. A problem in it arrives as a `Damage` or `Flaw` event, and only `OSError` is raised."""

    def __init__(self, path: Path, offset: int = 0, check: "LoaderCheck | None" = None) -> None:
        """With `check`, the first fault for which the harness would refuse the log is among the events."""
        self.lines = LogLines(path, offset)
        self._check = check
        self.header: Header | None = None  # set before the first event that is not Damage
        self._context = wire.Context()
        self._next_seq = 0
        self._time = 0
        self._after_damage = False  # a jump in seq is then expected
        self._events: list[Event] = []
        self._seed_length: int | None = None
        self._awaiting_fork = False

    def read(self) -> Iterator[list[Event]]:
        """Yield, in batches, the events written since the last call."""
        for batch in self.lines.read():
            self._events = []
            if batch.skipped:
                self._damage(batch.place, batch.skipped)
            if self._check and (found := self._check.read(batch)):
                self._read_refused(batch, *found)
            else:
                self._read_lines(batch, 0, len(batch.lines))
            yield self._events

    def _read_lines(self, batch: LineBatch, start: int, stop: int) -> None:
        for index, row in enumerate(list(map(rows.decode_sound, batch.lines[start:stop])), start):
            if row is None:
                self._read_leniently(batch.lines[index], batch.place + index, batch.number + index)
            else:
                self._lift(rows.TYPE_NAMES[type(row)], row, batch.place + index, batch.number + index)

    def _read_refused(self, batch: LineBatch, index: int, refusal: Problem) -> None:
        """Mark the refusal at its line, unless reading that line has already given one."""
        self._read_lines(batch, 0, index)
        before = len(self._events)
        self._read_lines(batch, index, index + 1)
        found = [event.problem.code for event in self._events[before:] if isinstance(event, ev.Damage | ev.Flaw)]
        if refusal.code in faults.BLOCKS_LISTING or (faults.HARNESS_REFUSES | faults.GAPS).isdisjoint(found):
            seq = max(0, self._next_seq - 1)
            self._events.insert(before, ev.Damage("", seq, self._time, batch.place + index, refusal))
        self._read_lines(batch, index + 1, len(batch.lines))

    def _read_leniently(self, line: bytes, place: LogPosition, number: int) -> None:
        if line.isspace():
            return
        record = rows.parse(line, number)
        if isinstance(record, Problem):
            self._damage(place, record)
        elif self.header is None and record.get("type") == "session":
            self._read_header(record, place, number)
        elif self.header is None and "seq" not in record:  # some other kind of JSON file
            self._damage(place, faults.no_header())
        else:
            name, row, problems = rows.salvage_row(record, number, self._next_seq, self._time)
            self._lift(name, row, place, number, problems)

    def _read_header(self, record: dict[str, Any], place: LogPosition, number: int) -> None:
        bad_fields: list[str] = []
        found = salvage(record, wire.SessionHeader, "", bad_fields)
        self.header = Header(
            found.id or id_from_folder(self.lines.path.parent),
            (format_of(self.lines.path.name) or 0) if "version" in bad_fields else found.version,
            found.created_at,
            found.cwd or None,
            found.parent_session,
            subagent=found.origin == "subagent",
            seeded=found.is_seeded or bool(found.seed_length),
            preset=found.agent_preset,
        )
        if found.parent_session and self.header.format < 2 and found.seed_length is None and not found.origin:
            bad_fields.append("seedLength")
        self._time, self._seed_length, self._awaiting_fork = found.created_at, found.seed_length, self.header.seeded
        problems = [faults.bad_field("session", number, bad_fields)] if bad_fields else []
        if self.header.format > faults.NEWEST_FORMAT:
            problems.append(faults.newer_format(self.header.format))
        self._events += [ev.Damage("session", 0, self._time, place, problem) for problem in problems]

    def _damage(self, place: LogPosition, problem: Problem) -> None:
        self._after_damage = True
        self._events.append(ev.Damage("", self._next_seq, self._time, place, problem))

    def _lift(
        self, name: str, row: rows.Row, place: LogPosition, number: int, problems: Sequence[Problem] = ()
    ) -> None:
        context, events, data = self._context, self._events, row.data
        at = (name, row.seq, row.time, place)
        if row.seq != self._next_seq or row.time < self._time or self.header is None:
            self._note_break(at, number)
        self._next_seq = row.seq + (data.members if type(data) is wire.RunLine else 1)
        self._time, self._after_damage = row.time, False

        if name in _ENDS_A_STREAM and context.attempt.begun:
            events.append(context.take_attempt().failed(at, context, []))
        context.surface_op = row.surface_op
        event = data.lift(at, context)
        if self._awaiting_fork and self._is_first_own(event):
            self._awaiting_fork = False
            events.append(ev.ForkPoint(*at))
        if type(event) is ev.Copied and self.header and event.session == self.header.id:
            self.header = replace(self.header, parent=event.origin.source, origin=event.origin)
        if problems or context.bad_fields or context.stray_result:
            self._note_flaws(at, number, problems)
        events.append(event)

    def _note_break(self, at: wire.Stamp, number: int) -> None:
        _, seq, time, place = at
        if self.header is None:
            path = self.lines.path
            self.header = Header(id_from_folder(path.parent), format_of(path.name) or 0, time)
            self._events.append(ev.Damage("", seq, time, place, faults.no_header()))
        if seq != self._next_seq and not self._after_damage:
            self._events.append(ev.Damage("", seq, time, place, faults.seq_break(number, self._next_seq, seq)))
        elif seq and self._time - time > _CLOCK_SLACK_MS:  # a fork's first event is older than its header
            self._events.append(ev.Damage("", seq, time, place, faults.clock_back(number, (self._time - time) // 1000)))

    def _note_flaws(self, at: wire.Stamp, number: int, problems: Sequence[Problem]) -> None:
        context, found = self._context, list(problems)
        if context.bad_fields:
            found.append(faults.bad_field(at[0], number, context.bad_fields))
        if context.stray_result:
            found.append(faults.stray_result(at[1]))
        context.bad_fields, context.stray_result = [], False
        self._events += [ev.Flaw(*at, problem) for problem in found]

    def _is_first_own(self, event: Event) -> bool:
        """Whether a fork's own events start here, with no marker to say so."""
        assert self.header is not None
        if self._seed_length is not None:
            return event.seq >= self._seed_length
        # Copied events keep their old times, so this finds the spot even if damage took the marker.
        if event.time >= self.header.created_ms > 0 and isinstance(event, ev.ForkPoint):
            self._awaiting_fork = False
        return event.time > self.header.created_ms > 0 and isinstance(event, ev.TurnStart)
