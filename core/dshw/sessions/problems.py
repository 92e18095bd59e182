"""Every problem that a log can have, and what each means for our totals and for the harness."""

from dshw.base.errors import Param, Problem, problem, reason
from dshw.base.limits import LOG_LINE_BYTES, MIB, NESTING
from dshw.base.text import one_line

RELEASE = "0.2.1rc2"  # the harness that every claim of refusal is about
NEWEST_FORMAT = 4
# Written by later releases than that. A log is not at fault for holding one.
LATER_EVENTS = frozenset({"subagent-name/bound"})

# One log with such a fault stops the harness from listing any session of its home.
BLOCKS_LISTING = frozenset({"wrong_folder", "wrong_file_name", "retired_header_field"})
# Checked against the real harness in tests/e2e/sessions/test_refusals.py.
HARNESS_REFUSES = BLOCKS_LISTING | {
    *("bad_frame", "bad_framing", "bad_line", "bad_envelope", "seq_break", "unknown_event", "newer_format"),
    *("no_header", "bad_header", "bad_event", "bad_order", "bad_surface", "bad_reference", "unpaired_call"),
    *("duplicate_id", "mixed_compression"),
}
# Something was lost or guessed, so the totals may be short.
LOSSY = frozenset(
    {"bad_frame", "bad_line", "bad_envelope", "bad_field", "seq_break", "clock_back", "too_large", "too_deep"}
)
# Events may be missing at that place.
GAPS = LOSSY - {"clock_back", "bad_field"}


def unreadable_file(error: OSError) -> Problem:
    return problem("unreadable_file", "The log cannot be read: {why}.", why=reason(error))


def no_log(found: str) -> Problem:
    return problem("no_log", "The folder holds no log, only the leftover file {name}.", name=found)


def empty_log() -> Problem:
    return problem("empty_log", "The log file is empty.")


def not_zstd() -> Problem:
    return problem("not_zstd", "The file is not zstd data, although its name ends in .zstd.")


def no_header() -> Problem:
    return _refused(
        "no_header", "The log does not start with a session header. Harness {release} will refuse this log."
    )


def bad_header(field: str) -> Problem:
    return _refused(
        "bad_header",
        "The header's {field} is missing, invalid or not allowed. Harness {release} will refuse this log.",
        field=one_line(field),
    )


def retired_header_field(field: str) -> Problem:
    return _refused(
        "retired_header_field",
        "The header has the retired field {field}. Harness {release} will refuse this log.",
        field=field,
    )


def no_fork_point() -> Problem:
    return _refused(
        "bad_header",
        "The header says isSeeded, but no event marks the fork point. Harness {release} will refuse this log.",
    )


def header_not_alone() -> Problem:
    return _refused(
        "bad_framing",
        "The first zstd frame does not hold the header alone, as happens when a log is compressed anew. "
        "Harness {release} will refuse this log.",
    )


def frame_ends_mid_line() -> Problem:
    return _refused(
        "bad_framing", "The last zstd frame is whole, but its last line is not. Harness {release} will refuse this log."
    )


def skippable_frame(offset: int) -> Problem:
    return _refused(
        "bad_framing",
        "There is a skippable zstd frame at byte {offset}. Harness {release} will refuse this log.",
        offset=offset,
    )


def edited_line(line: int) -> Problem:
    return _refused(
        "bad_framing",
        "Line {line} is blank or starts with a byte order mark. Harness {release} will refuse this log.",
        line=line,
    )


def wrong_folder(expected: str) -> Problem:
    return _refused(
        "wrong_folder",
        "By the id and cwd in its header, the log belongs in sessions/{folder}. "
        "Harness {release} will refuse this log.",
        folder=expected,
    )


def wrong_file_name(name: str, found: int) -> Problem:
    return _refused(
        "wrong_file_name",
        "The file is named {name}, but its header says format {found}. Harness {release} will refuse this log.",
        name=name,
        found=found,
    )


def duplicate_id(workspace: str) -> Problem:
    return _refused(
        "duplicate_id",
        "A session with the same id is in sessions/{folder}. Harness {release} will refuse this log.",
        folder=workspace,
    )


def mixed_compression(name: str) -> Problem:
    return _refused(
        "mixed_compression",
        "{name} is not compressed the way the home's other logs are. Harness {release} will refuse this log.",
        name=name,
    )


def refused_event(code: str, kind: str, seq: int, line: int, why: Problem) -> Problem:
    return _refused(
        code,
        "{type} at seq {seq}, line {line}: {why} Harness {release} will refuse this log.",
        type=one_line(kind),
        seq=seq,
        line=line,
        why=why,
    )


def later_event(kind: str, seq: int) -> Problem:
    return problem(
        "later_event",
        "Event {type} at seq {seq} is from a later harness than {release}, so resuming needs that later release.",
        type=kind,
        seq=seq,
        release=RELEASE,
    )


def writer_unseen() -> Problem:
    return problem(
        "writer_unseen",
        "No process that writes this log can be seen from here; it may be in another container or belong to "
        "another user. The run counts as live while its log grows.",
    )


def newer_format(found: int) -> Problem:
    return _refused(
        "newer_format",
        "Format {found} is newer than format {known}, the last that dshw knows. Some of it may be misread. "
        "Harness {release} will refuse this log.",
        found=found,
        known=NEWEST_FORMAT,
    )


def bad_frame(offset: int, size: int) -> Problem:
    return _refused(
        "bad_frame",
        "The {size} bytes from byte {offset} are corrupt (bad zstd frame or checksum) and were skipped. "
        "Harness {release} will refuse this log.",
        offset=offset,
        size=size,
    )


def torn_tail(offset: int) -> Problem:
    return problem("torn_tail", "The last write, from byte {offset}, is unfinished.", offset=offset)


def torn_line(line: int) -> Problem:
    return problem("torn_tail", "The last line, number {line}, is unfinished.", line=line)


def frame_too_large(offset: int) -> Problem:
    return problem(
        "too_large",
        "The frame at byte {offset} decodes to more than {mib} MiB and was skipped.",
        offset=offset,
        mib=LOG_LINE_BYTES // MIB,
    )


def line_too_large(line: int) -> Problem:
    return problem(
        "too_large", "Line {line} is longer than {mib} MiB and was skipped.", line=line, mib=LOG_LINE_BYTES // MIB
    )


def too_deep(line: int) -> Problem:
    return problem(
        "too_deep", "Line {line} nests more than {levels} levels and was skipped.", line=line, levels=NESTING
    )


def bad_line(line: int) -> Problem:
    return _refused(
        "bad_line",
        "Line {line} is not a JSON event and was skipped. Harness {release} will refuse this log.",
        line=line,
    )


def bad_envelope(kind: str, line: int, fields: list[str]) -> Problem:
    return _refused(
        "bad_envelope",
        "{type} on line {line} has a missing, invalid or surplus {fields}. Harness {release} will refuse this log.",
        type=one_line(kind),
        line=line,
        fields=_listed(fields),
    )


def bad_field(kind: str, line: int, fields: list[str]) -> Problem:
    return problem(
        "bad_field",
        "{type} on line {line} has a missing or invalid {fields}.",
        type=one_line(kind),
        line=line,
        fields=_listed(fields),
    )


def seq_break(line: int, expected: int, found: int) -> Problem:
    return _refused(
        "seq_break",
        "Line {line} has seq {found} where {expected} was due. Both sides are shown. "
        "Harness {release} will refuse this log.",
        line=line,
        expected=expected,
        found=found,
    )


def clock_back(line: int, seconds: int) -> Problem:
    return problem(
        "clock_back",
        "The clock steps back by {seconds} seconds at line {line}, so the times around there are wrong.",
        line=line,
        seconds=seconds,
    )


def unknown_event(kind: str, seq: int) -> Problem:
    return _refused(
        "unknown_event",
        "Event {type} at seq {seq} is unknown and not marked ignorable. Harness {release} will refuse this log.",
        type=one_line(kind),
        seq=seq,
    )


def stray_result(seq: int) -> Problem:
    return problem("stray_result", "The tool result at seq {seq} answers no open call.", seq=seq)


def lone_surrogate(kind: str, seq: int) -> Problem:
    return problem(
        "lone_surrogate",
        "{type} at seq {seq} holds half a surrogate pair. Providers may answer every later request with HTTP 400.",
        type=one_line(kind),
        seq=seq,
    )


def more_problems(count: int) -> Problem:
    return problem("more_problems", "{count} more problems are marked in the trace.", count=count)


def _refused(code: str, template: str, /, **params: Param) -> Problem:
    return problem(code, template, release=RELEASE, **params)


def _listed(fields: list[str]) -> str:
    return one_line(", ".join(dict.fromkeys(fields)))
