"""Writes a copy into a temporary home, where it can be checked, and from there into the user's."""

import hashlib
import uuid
from pathlib import Path

from dshw.base import clock, jsontext
from dshw.base.errors import DshwError, unreadable, unwritable
from dshw.base.limits import MIB, NESTING
from dshw.repair.faults import REWRITTEN, cures
from dshw.repair.outcome import Repair
from dshw.repair.workspaces import workspace_for
from dshw.sessions.dsh import writer
from dshw.sessions.dsh.layout import current_log, logs_named, session_folder
from dshw.sessions.dsh.lines import LogLines
from dshw.sessions.dsh.loader.shapes import is_name
from dshw.sessions.dsh.rebuild import rebuild
from dshw.sessions.dsh.rebuild.source import Progress, header_of
from dshw.sessions.dsh.upgrade import preset_name
from dshw.sessions.session import Session, SessionOrigin

_PLAIN_LOG = writer.LOG_NAME.removesuffix(".zstd")


def name_copy(repair: Repair, home: Path, folder: Path | None) -> None:
    """Give the repair its copy's id and workspace, and find the copy if an earlier repair wrote it.

    The id follows from the original's bytes. So a log is copied once, and again only if it has changed since.
    """
    log = Path(repair.source.log)
    try:
        with log.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()
        repair.cwd = str(folder) if folder else workspace_for(log, header_of(log).get("cwd"))
    except OSError as error:
        raise unreadable(log, error) from error
    id = _id_from(digest, repair.source.id)
    earlier = next(logs_named(home, id), None)
    if earlier and folder and Path(earlier.path).parent != session_folder(home, repair.cwd, id):
        id = _id_from(digest, f"{repair.source.id} {folder}")
        earlier = current_log(str(session_folder(home, repair.cwd, id)))
    repair.copy_id = id
    if earlier:
        repair.state, repair.copy_log = "exists", earlier.path


def write_draft(repair: Repair, stage: Path, progress: Progress, *, bare: bool = False) -> Path:
    """Write the copy as a plain log in the home `stage`, and tell the repair what it keeps, changes and loses."""
    assert repair.cwd
    assert repair.copy_id
    log, draft = Path(repair.source.log), draft_of(repair, stage)
    try:
        original = header_of(log)
        preset = {"agentPreset": preset_name(name)} if is_name(name := original.get("agentPreset")) else {}
        header = writer.new_header(repair.copy_id, repair.cwd, clock.now_ms(), isSeeded=True, **preset)
        draft.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("w+b", buffering=MIB) as file:
            file.write(jsontext.dumps(header) + b"\n")
            rebuilt = rebuild(log, file, bare=bare, moved=repair.cwd != original.get("cwd"), progress=progress)
            origin = SessionOrigin(repair.source.id, "repair", renumbered=rebuilt.renumbered)
            ending = writer.end_of_copy(header, rebuilt.events, origin)
            file.writelines(jsontext.dumps(event) + b"\n" for event in ending)
    except OSError as error:
        raise (unreadable(log, error) if error.filename == str(log) else unwritable(draft, error)) from error
    except RecursionError:  # only just shallow enough to decode; anything deeper counts as a hole
        said = "An event of {id} nests far more than {levels} levels, and cannot be copied."
        raise DshwError("too_deep", said, id=repair.source.id, levels=NESTING) from None
    is_damaged = (
        repair.source.status == "unreadable" or not original or any(fix.effect == "lost" for fix in rebuilt.fixes)
    )
    if is_damaged and not (rebuilt.kept.prompts or rebuilt.kept.answers):
        said = "There is nothing to save: no prompt or answer of {id} can be read."
        raise DshwError("nothing_to_save", said, id=repair.source.id)
    repair.state, repair.kept = "planned", rebuilt.kept
    repair.fixes = [*cures(repair.source, original, repair.cwd), *rebuilt.fixes] or [REWRITTEN]
    return draft


def stage_original(session: Session, stage: Path) -> None:
    """Put a sound log into the home `stage` as it is, but plain."""
    log, copy = Path(session.log), session_folder(stage, session.cwd, session.id) / _PLAIN_LOG
    try:
        copy.parent.mkdir(parents=True)
        with copy.open("wb") as file:
            for batch in LogLines(log).read():
                file.writelines(batch.lines)
    except OSError as error:
        raise unwritable(copy, error) from error


def publish(repair: Repair, stage: Path, home: Path) -> None:
    assert repair.cwd
    try:
        Path(repair.cwd).mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise unwritable(repair.cwd, error) from error
    with draft_of(repair, stage).open("rb", buffering=MIB) as lines:
        log = writer.publish(home, jsontext.loads(next(lines).decode()), lines)
    repair.state, repair.copy_log = "written", str(log)


def draft_of(repair: Repair, stage: Path) -> Path:
    assert repair.copy_id
    return session_folder(stage, repair.cwd, repair.copy_id) / _PLAIN_LOG


def _id_from(digest: bytes, text: str) -> str:
    mixed = hashlib.sha256(digest + text.encode(errors="surrogatepass")).digest()
    return f"session-{uuid.UUID(bytes=mixed[:16], version=4)}"
