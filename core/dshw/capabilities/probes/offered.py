"""The tools that the model was offered lately. Logs are the only way to know them with no server started."""

from collections.abc import Iterator
from functools import partial
from heapq import nlargest
from pathlib import Path
from typing import Any

from dshw.base.limits import MIB
from dshw.capabilities.entry import Capability
from dshw.capabilities.probes import probe
from dshw.capabilities.probes.foreign import text
from dshw.capabilities.probes.probe import Source
from dshw.sessions.dsh.layout import LogFile, current_log, folders_in
from dshw.sessions.dsh.reader import LogReader
from dshw.sessions.events import RequestSettings

_LOGS = 8
_START_BYTES = MIB // 4  # tools are logged before the first request
_LONGEST_DESCRIPTION = 300  # the rest is instructions, which would match anything
_OUR_OWN = "capability_query"


def logs_in(home: Path) -> list[LogFile]:
    return [log for folder in folders_in(home) if (log := current_log(folder))]


def sources(home: Path) -> Iterator[Source]:
    logs = sorted(nlargest(_LOGS, logs_in(home), key=lambda log: log.modified_ns), key=lambda log: log.path)
    yield Source("", str(probe.digest([(log.path, min(log.size, _START_BYTES)) for log in logs])), partial(_read, logs))


def _read(logs: list[LogFile]) -> Iterator[Capability]:
    oldest_first = sorted(logs, key=lambda log: log.modified_ns)
    tools = {text(tool, "name"): tool for log in oldest_first for tool in _offered_in(log)}
    for name in sorted(tools.keys() - {"", _OUR_OWN}):
        description = text(tools[name], "description")[:_LONGEST_DESCRIPTION]
        yield Capability(type="tool", name=name, description=description, key="harness", call=name)


def _offered_in(log: LogFile) -> Iterator[dict[str, Any]]:
    reader = LogReader(Path(log.path))
    try:
        for events in reader.read():
            yield from (tool for event in events if isinstance(event, RequestSettings) for tool in event.tools)
            if reader.lines.offset >= _START_BYTES:
                return
    except OSError:  # the picker reports it
        return
