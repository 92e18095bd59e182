"""Which sessions need repair, and what a copy does about the faults that are not in their events."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dshw.base.errors import Problem, problem
from dshw.base.paths import is_folder
from dshw.sessions.dsh.layout import format_of
from dshw.sessions.dsh.rebuild.fixes import Fix, changed
from dshw.sessions.problems import NEEDS_REPAIR, NEWEST_FORMAT
from dshw.sessions.session import Session

_HEADER = changed("header_mended", "The header is written anew.")
_PLACE = changed("placed", "The copy is in the folder, and has the file name, that the harness expects.")
_FRAMES = changed("reframed", "The log is encoded anew, the way the harness reads it.")
_CURES = {
    **dict.fromkeys(("no_header", "bad_header", "retired_header_field"), _HEADER),
    **dict.fromkeys(("wrong_folder", "wrong_file_name", "duplicate_id"), _PLACE),
    **dict.fromkeys(("bad_framing", "not_zstd", "mixed_compression"), _FRAMES),
}
REWRITTEN = changed("rewritten", "The events are written anew, in the order and shape that the harness expects.")


def faults_of(session: Session) -> list[Problem]:
    """Return what keeps a session from being resumed, whatever else is in its home."""
    if session.status == "unreadable":
        return list(session.problems)
    found = [each for each in session.problems if each.code in NEEDS_REPAIR]
    if session.format is not None and session.format < NEWEST_FORMAT:
        said = "The log is in the old format {found}, which some builds of the harness fail to convert."
        found.append(problem("old_format", said, found=session.format))
    if session.cwd and not is_folder(session.cwd):
        found.append(problem("no_workspace", "Every turn will fail, since {path} is not there.", path=session.cwd))
    return found


def cures(session: Session, header: dict[str, Any], cwd: str) -> Iterator[Fix]:
    """Yield what a copy in `cwd` changes besides the events. `header` is the original's."""
    yield from {fix.what.code: fix for each in session.problems if (fix := _CURES.get(each.code))}.values()
    if session.format is not None and session.format < NEWEST_FORMAT:
        yield changed("converted", "Format {found} becomes format {known}.", found=session.format, known=NEWEST_FORMAT)
    elif session.format is not None and session.format > NEWEST_FORMAT:
        said = "Format {found} is read as format {known}. A harness that knows format {found} would lose less."
        yield changed("relabelled", said, found=session.format, known=NEWEST_FORMAT)
    if header.get("origin") == "subagent":
        yield changed("subagent_freed", "The subagent becomes a session of its own, which you can resume.")
    if cwd != header.get("cwd"):
        if is_folder(cwd):
            yield changed("workspace", "The copy works in {path}.", path=cwd)
        else:
            yield changed("workspace", "The copy works in a new, empty folder: {path}", path=cwd)


def older_logs(log: Path) -> list[Path]:
    """Return the same session's logs in earlier formats, the latest first."""
    formats = {each: number for each in log.parent.glob("session*") if (number := format_of(each.name)) is not None}
    return sorted((each for each in formats if formats[each] < formats.get(log, 0)), key=formats.__getitem__)[::-1]
