"""Searches a session's log for secrets, and for the session's relatives."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from dshw.redaction import Memory, Redactor
from dshw.redaction.known_secrets import Kinship
from dshw.redaction.printouts import Printouts
from dshw.sessions import events as ev
from dshw.sessions.dsh.layout import LogFile, current_log, logs_named
from dshw.sessions.dsh.reader import LogReader
from dshw.sessions.logs import session_folders

_PLAIN_ID = re.compile(r"[\w-]{1,200}", re.ASCII)  # such an id is also its folder's name


def find_log(home: Path, session: str) -> LogFile | None:
    if _PLAIN_ID.fullmatch(session):
        return next(logs_named(home, session), None)
    folders = [folder for folder, id in session_folders(home).items() if id == session]
    return next(filter(None, (current_log(str(folder)) for folder in folders)), None)


class LogSecrets(NamedTuple):
    links: list[Kinship]  # that the log names
    offset: int | None  # where to go on from; None if the log ends in the middle of a record, or before a secret


def session_in(log: LogFile) -> str | None:
    reader = LogReader(Path(log.path))
    with suppress(OSError):
        return next((reader.header.id for _ in reader.read() if reader.header), None)
    return None


def learn_from(log: LogFile, session: str, memory: Memory, offset: int = 0) -> LogSecrets:
    """Add to the memory the secrets in the rest of the log, as far as it can be read."""
    reader, redactor, links = LogReader(Path(log.path), offset), Redactor().remembering(memory), []
    printouts = Printouts()
    with suppress(OSError):  # whoever needs the log itself reports that
        for events in reader.read():
            for event in events:
                for text in _texts(event):
                    redactor.learn(text)
                if isinstance(event, ev.ToolCall):
                    printouts.note_call(event.call_id, event.arguments)
                elif isinstance(event, ev.ToolResult):
                    memory.add(printouts.secrets_in(event.call_id, event.text))
                elif isinstance(event, ev.Answer):  # a result that has not come by now never will
                    printouts = Printouts()
                elif isinstance(event, ev.SubagentStarted):
                    links.append(Kinship(event.child_id, session, subagent=True))
                elif isinstance(event, ev.ForkPoint):  # the subagents so far were its parent's
                    links.clear()
    if reader.header and reader.header.parent:
        links.append(Kinship(session, reader.header.parent, reader.header.subagent))
    return LogSecrets(links, None if reader.lines.tail or printouts.is_waiting else reader.lines.offset)


def recall_from(log: Path, memory: Memory) -> None:
    """Turn the memory's fingerprints back into values, where the log has them. Half a value can then be found too."""
    redactor = Redactor().remembering(memory).known_only()
    with suppress(OSError):
        for event in chain.from_iterable(LogReader(log).read()):
            for text in _texts(event):
                redactor.text(text)


def _texts(event: ev.Event) -> Iterator[str]:
    if isinstance(event, ev.ToolCall):
        yield event.arguments
    elif isinstance(event, ev.Message | ev.Answer | ev.FailedAttempt | ev.ToolResult | ev.CompactionSummary):
        yield from (text for block in event.blocks for text in (block.text, block.arguments) if text)
        if isinstance(event, ev.ToolResult) and event.meta:  # such as the diff of an edit
            yield bytes(event.meta).decode(errors="replace")
