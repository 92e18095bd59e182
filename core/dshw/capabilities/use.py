"""How often each entry was really used, from the session logs. What a fork copied counts for its parent alone."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from msgspec import Struct

from dshw.base import jsontext
from dshw.base.errors import DshwError
from dshw.base.paths import cache_dir
from dshw.base.store import Store
from dshw.base.text import encodable
from dshw.capabilities.entry import Capability
from dshw.capabilities.probes.offered import logs_in
from dshw.capabilities.probes.probe import digest, stamp
from dshw.sessions import events as ev
from dshw.sessions.dsh.layout import LogFile
from dshw.sessions.dsh.reader import LogReader
from dshw.sessions.dsh.tools import command_failure, parse_arguments
from dshw.shell.classify import programs_in

_SCHEMA = ["CREATE TABLE logs (home BLOB, log BLOB, seal INTEGER, visits BLOB, PRIMARY KEY (home, log))"]
_SKILL_LOADED = re.compile(r'<skill_content name="([^"]+)"')


class Visit(Struct):
    """One session's use of one thing."""

    session: str
    calls: int = 0
    failures: int = 0
    last_ms: int = 0
    call_id: str | None = None  # of the last call


class Use(Struct, frozen=True):
    visits: list[Visit]  # latest first

    @property
    def calls(self) -> int:
        return sum(visit.calls for visit in self.visits)

    @property
    def failures(self) -> int:
        return sum(visit.failures for visit in self.visits)

    @property
    def last_ms(self) -> int | None:
        return self.visits[0].last_ms if self.visits else None


class CapabilityUsage:
    """The use of all entries. It is keyed by what the logs call a thing, such as `tool bash` or `skill pdf`."""

    def __init__(self, logs: Iterable[dict[str, Visit]]) -> None:
        self._visits: dict[str, list[Visit]] = {}
        for log in logs:
            for handle, visit in log.items():
                self._visits.setdefault(handle, []).append(visit)

    def of(self, entry: Capability) -> Use | None:
        """Return an entry's use, or None if logs cannot show it."""
        if entry.type == "mcp":
            return self._sum(handle for handle in self._visits if handle.startswith(f"tool {entry.call}"))
        if entry.type == "tool":
            return self._sum([f"{'tool' if entry.key else 'program'} {entry.name}"])
        if entry.type in ("skill", "memory"):
            return self._sum([f"file {entry.source}", *([f"skill {entry.name}"] if entry.loadable else [])])
        return None

    def never_used(self, entry: Capability) -> bool:
        return (use := self.of(entry)) is not None and not use.visits

    def of_tool(self, name: str) -> Use:
        return self._sum([f"tool {name}"])

    def _sum(self, handles: Iterable[str]) -> Use:
        sums: dict[str, Visit] = {}
        visits = [visit for handle in handles for visit in self._visits.get(handle, ())]
        for visit in sorted(visits, key=lambda visit: -visit.last_ms):
            total = sums.setdefault(visit.session, Visit(visit.session, 0, 0, visit.last_ms, visit.call_id))
            total.calls += visit.calls
            total.failures += visit.failures
        return Use(list(sums.values()))


def read_usage(
    home: Path, entries: Iterable[Capability], between_logs: Callable[[], None] = lambda: None
) -> CapabilityUsage:
    """Count use in the logs, reading only those that have changed. `between_logs` may raise to cancel."""
    programs = {entry.name for entry in entries if entry.is_program}
    recipe, key = digest((stamp(__file__), sorted(programs))), os.fsencode(home)
    with closing(Store(cache_dir() / "use.sqlite", _SCHEMA)) as store:
        saved = {}
        with suppress(DshwError), store.read() as db:
            saved = {row[0]: row[1:] for row in db.execute("SELECT log, seal, visits FROM logs WHERE home = ?", (key,))}
        now = {}
        for log in logs_in(home):
            between_logs()
            path, seal = os.fsencode(log.path), digest((recipe, log))
            is_known = path in saved and saved[path][0] == seal
            now[path] = saved[path] if is_known else (seal, jsontext.dumps(_visits_in(log, programs)))
        if now != saved:
            with suppress(DshwError), store.write() as db:
                db.execute("DELETE FROM logs WHERE home = ?", (key,))
                db.executemany("INSERT INTO logs VALUES (?, ?, ?, ?)", [(key, path, *row) for path, row in now.items()])
    return CapabilityUsage(jsontext.decode(visits, dict[str, Visit]) for _, visits in now.values())


def _visits_in(log: LogFile, programs: Collection[str]) -> dict[str, Visit]:
    reader, count = LogReader(Path(log.path)), _Count(programs)
    with suppress(OSError):  # the picker reports it
        for events in reader.read():
            if reader.header:
                count.add(events, reader.header)
    return count.visits if reader.header and (count.forked or not reader.header.seeded) else {}


class _Count:
    def __init__(self, programs: Collection[str]) -> None:
        self._programs = programs
        self.visits: dict[str, Visit] = {}
        self.forked = False
        self._open: dict[str, tuple[str, list[Visit]]] = {}

    def add(self, events: list[ev.Event], header: ev.Header) -> None:
        for event in events:
            if isinstance(event, ev.ToolCall):
                visits = [self._visit(each, header, event.time, event.call_id) for each in self._used(event, header)]
                self._open[event.call_id] = event.name, visits
            elif isinstance(event, ev.ToolResult) and event.call_id in self._open:
                self._ended(event, *self._open.pop(event.call_id))
            elif isinstance(event, ev.Message) and event.source == "skill-invocation" and not event.replaces:
                for name in _SKILL_LOADED.findall(ev.text_of(event.blocks))[:1]:
                    self._visit(f"skill {name}", header, event.time, None)
            elif isinstance(event, ev.ForkPoint):
                self.visits, self._open, self.forked = {}, {}, True

    def _used(self, call: ev.ToolCall, header: ev.Header) -> Iterator[str]:
        yield f"tool {call.name}"
        if call.name not in ("skill", "read", "bash", "pwsh"):
            return
        arguments = parse_arguments(call.arguments) or {}
        if call.name == "skill":
            yield f"skill {arguments.get('name')}"
        elif call.name == "read" and (path := str(arguments.get("file_path"))).endswith(".md"):
            yield f"file {os.path.normpath(Path(header.cwd or '', path))}"
        elif isinstance(command := arguments.get("command"), str):
            programs = programs_in(command, "powershell" if call.name == "pwsh" else "bash")
            yield from (f"program {name}" for name in programs if name in self._programs)

    def _visit(self, handle: str, header: ev.Header, time_ms: int, call_id: str | None) -> Visit:
        visit = self.visits.setdefault(encodable(handle), Visit(encodable(header.id)))
        visit.calls += 1
        visit.last_ms, visit.call_id = time_ms, call_id and encodable(call_id)
        return visit

    def _ended(self, result: ev.ToolResult, tool: str, visits: list[Visit]) -> None:
        """Count a failed call. Of the programs in a command that failed, only the last is blamed."""
        if result.is_error or command_failure(tool, result):
            of_tool, *of_programs = visits
            for visit in (of_tool, *of_programs[-1:]):
                visit.failures += 1
