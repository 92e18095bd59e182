"""What each of the harness's own tools does, and how it reports failure.

`table` has the facts as plain data. `calls` reads a call's arguments by them, and `results` its result.
"""

from dshw.sessions.tools.calls import (
    Edit,
    Program,
    awaited_job,
    delegates,
    gist,
    kind_of,
    parse_arguments,
    program_of,
    requested_edit,
    waits,
    written_path,
)
from dshw.sessions.tools.results import (
    PRESUMED_DEAD,
    Exit,
    JobState,
    applied_edits,
    command_failure,
    exit_of,
    job_exit_code,
    job_state,
    started_job,
    started_subagent,
    timed_out,
)
from dshw.sessions.tools.table import ASKS_THE_USER, ONLY_READS, SHELLS, TOOLS, Kind, Language, Tool

__all__ = [
    "ASKS_THE_USER",
    "ONLY_READS",
    "PRESUMED_DEAD",
    "SHELLS",
    "TOOLS",
    "Edit",
    "Exit",
    "JobState",
    "Kind",
    "Language",
    "Program",
    "Tool",
    "applied_edits",
    "awaited_job",
    "command_failure",
    "delegates",
    "exit_of",
    "gist",
    "job_exit_code",
    "job_state",
    "kind_of",
    "parse_arguments",
    "program_of",
    "requested_edit",
    "started_job",
    "started_subagent",
    "timed_out",
    "waits",
    "written_path",
]
