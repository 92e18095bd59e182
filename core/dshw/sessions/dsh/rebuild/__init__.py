"""Writes what can be saved of any log, however old or damaged, as events of format 4 that the harness loads.

    source ─► old_formats ─► conversation ─► draft

`source` reads the events past any damage, and `old_formats` respells them. `conversation` supplies the edges of turns
and steps, with `calls` to pair each call and `messages` to mend each message. `draft` numbers the events, and writes
only what the loader's rules accept. Each notes in `fixes` what it changed or left out.
"""

from pathlib import Path
from typing import IO

from msgspec import Struct

from dshw.sessions.dsh.rebuild.conversation import Conversation
from dshw.sessions.dsh.rebuild.draft import Kept, LogDraft
from dshw.sessions.dsh.rebuild.fixes import Fix, Fixes
from dshw.sessions.dsh.rebuild.old_formats import in_format_4
from dshw.sessions.dsh.rebuild.source import Progress, SourceLog


class Rebuilt(Struct, frozen=True):
    events: int  # how many were written, and so the next seq
    kept: Kept
    fixes: list[Fix]
    renumbered: list[int]  # the first turn and step that the log numbered differently


def rebuild(
    log: Path, file: IO[bytes], *, bare: bool = False, moved: bool = False, progress: Progress | None = None
) -> Rebuilt:
    """Append the events to `file`, which must be readable too. They suit a session with `isSeeded` and no parent.

    A sound log keeps its times and its numbers of turns and steps, but not its seqs. With `bare`, only the conversation
    and the permissions are kept. With `moved`, the session gets another workspace. Damage raises no error.
    """
    fixes = Fixes()
    draft = LogDraft(file, fixes)
    conversation = Conversation(draft, fixes, bare=bare, moved=moved)
    for record in in_format_4(SourceLog(log, fixes).events(progress)):
        conversation.add(record)
    conversation.finish()
    return Rebuilt(draft.seq, draft.kept, fixes.listed(), conversation.renumbered)
