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
# The log itself is sound, and is refused only while another file is in the way.
CONFLICTS = frozenset({"duplicate_id", "mixed_compression"})
NEEDS_REPAIR = (HARNESS_REFUSES - CONFLICTS) | {"lone_surrogate", "later_event"}
# Something was lost or guessed, so the totals may be short.
LOSSY = frozenset(
    {"bad_frame", "bad_line", "bad_envelope", "bad_field", "seq_break", "clock_back", "too_large", "too_deep"}
)
# Events may be missing at that place.
GAPS = LOSSY - {"clock_back", "bad_field"}


def unreadable_file(error: OSError) -> Problem:
    return problem("unreadable_file", "The log cannot be read: {why}.", why=reason(error))


def no_log(found: str) -> Problem:
    return problem("no_log", "Nothing was saved: the folder holds no log, only the leftover file {name}.", name=found)


def empty_log() -> Problem:
    return problem("empty_log", "The log file is empty.")


def not_zstd() -> Problem:
    return problem("not_zstd", "The log cannot be read: it is not zstd data, although its name ends in .zstd.")


def no_header() -> Problem:
    why = problem("no_header", "This is not a whole session log: it does not start with a session header.")
    said = "{why} Harness {release} will refuse this log. `dshw repair` saves any conversation in it."
    return problem("no_header", said, release=RELEASE, why=why)


def bad_header(field: str) -> Problem:
    return _refused(
        "bad_header",
        "The header's {field} is missing, invalid or not allowed.",
        field=one_line(field),
    )


def retired_header_field(field: str) -> Problem:
    return _refused(
        "retired_header_field",
        "The header has the retired field {field}.",
        field=field,
    )


def no_fork_point() -> Problem:
    return _refused(
        "bad_header",
        "The header says isSeeded, but no event marks the fork point.",
    )


def header_not_alone() -> Problem:
    return _refused(
        "bad_framing",
        "The first zstd frame does not hold the header alone, as happens when a log is compressed anew.",
    )


def frame_ends_mid_line() -> Problem:
    return _refused("bad_framing", "The last zstd frame is whole, but its last line is not.")


def skippable_frame(offset: int) -> Problem:
    return _refused(
        "bad_framing",
        "There is a skippable zstd frame at byte {offset}.",
        offset=offset,
    )


def edited_line(line: int) -> Problem:
    return _refused(
        "bad_framing",
        "Line {line} is blank or starts with a byte order mark.",
        line=line,
    )


def wrong_folder(expected: str) -> Problem:
    return _refused(
        "wrong_folder",
        "By the id and cwd in its header, the log belongs in sessions/{folder}.",
        folder=expected,
    )


def wrong_file_name(name: str, found: int) -> Problem:
    return _refused(
        "wrong_file_name",
        "The file is named {name}, but its header says format {found}.",
        name=name,
        found=found,
    )


def loose_log() -> Problem:
    return _refused("wrong_folder", "It is not in a session's folder.")


def duplicate_id(workspace: str) -> Problem:
    return _refused(
        "duplicate_id",
        "A session with the same id is in sessions/{folder}.",
        folder=workspace,
    )


def mixed_compression(name: str) -> Problem:
    return _refused(
        "mixed_compression",
        "{name} is not compressed the way the home's other logs are.",
        name=name,
    )


def refused_event(code: str, kind: str, seq: int, line: int, why: Problem) -> Problem:
    return _refused(
        code,
        "{type} at seq {seq}, line {line}: {why}",
        type=one_line(kind),
        seq=seq,
        line=line,
        why=why,
    )


def later_event(kind: str, seq: int) -> Problem:
    why = problem("later_event", "Event {type} at seq {seq} is from a later release.", type=kind, seq=seq)
    said = "Resuming this session needs a later harness than {release}, or `dshw repair`. {why}"
    return problem("later_event", said, type=kind, seq=seq, release=RELEASE, why=why)


def may_be_waiting() -> Problem:
    return problem(
        "writer_unseen",
        "It is not known whether this run has stopped or only waits. Its log is quiet, and its harness cannot be seen "
        "from here.",
    )


def writer_unseen() -> Problem:
    return problem(
        "writer_unseen",
        "This run counts as live only while its log grows. No process that writes the log can be seen from here; "
        "it may be in another container or belong to another user.",
    )


def newer_format(found: int) -> Problem:
    return _refused(
        "newer_format",
        "Format {found} is newer than format {known}, the last that dshw knows. Some of it may be misread.",
        found=found,
        known=NEWEST_FORMAT,
    )


def bad_frame(offset: int, size: int) -> Problem:
    return _refused(
        "bad_frame",
        "The {size} bytes from byte {offset} are corrupt (bad zstd frame or checksum) and were skipped.",
        offset=offset,
        size=size,
    )


def torn_tail(offset: int) -> Problem:
    return problem(
        "torn_tail",
        "The latest events may be missing: the last write, from byte {offset}, is unfinished.",
        offset=offset,
    )


def torn_line(line: int) -> Problem:
    return problem(
        "torn_tail", "The latest event may be missing: the last line, number {line}, is unfinished.", line=line
    )


def frame_too_large(offset: int) -> Problem:
    return problem(
        "too_large",
        "Part of this session is not shown: the frame at byte {offset} decodes to more than {mib} MiB.",
        offset=offset,
        mib=LOG_LINE_BYTES // MIB,
    )


def line_too_large(line: int) -> Problem:
    return problem(
        "too_large",
        "An event is not shown: line {line} is longer than {mib} MiB.",
        line=line,
        mib=LOG_LINE_BYTES // MIB,
    )


def too_deep(line: int) -> Problem:
    return problem(
        "too_deep", "An event is not shown: line {line} nests more than {levels} levels.", line=line, levels=NESTING
    )


def bad_line(line: int) -> Problem:
    return _refused(
        "bad_line",
        "Line {line} is not a JSON event and was skipped.",
        line=line,
    )


def bad_envelope(kind: str, line: int, fields: list[str]) -> Problem:
    return _refused(
        "bad_envelope",
        "{type} on line {line} has a missing, invalid or surplus {fields}.",
        type=one_line(kind),
        line=line,
        fields=_listed(fields),
    )


def bad_field(kind: str, line: int, fields: list[str]) -> Problem:
    return problem(
        "bad_field",
        "Some figures may be wrong: {type} on line {line} has a missing or invalid {fields}.",
        type=one_line(kind),
        line=line,
        fields=_listed(fields),
    )


def seq_break(line: int, expected: int, found: int) -> Problem:
    return _refused(
        "seq_break",
        "Line {line} has seq {found} where {expected} was due. Both sides are shown.",
        line=line,
        expected=expected,
        found=found,
    )


def clock_back(line: int, seconds: int) -> Problem:
    return problem(
        "clock_back",
        "Some times are wrong: the clock steps back by {seconds} seconds at line {line}.",
        line=line,
        seconds=seconds,
    )


def unknown_event(kind: str, seq: int) -> Problem:
    return _refused(
        "unknown_event",
        "Event {type} at seq {seq} is unknown and not marked ignorable.",
        type=one_line(kind),
        seq=seq,
    )


def stray_result(seq: int) -> Problem:
    return problem(
        "stray_result",
        "A tool's output is shown without its call: the result at seq {seq} answers no open call.",
        seq=seq,
    )


def lone_surrogate(kind: str, seq: int) -> Problem:
    why = problem(
        "lone_surrogate",
        "A message holds half a character, such as a cut emoji (a lone surrogate in {type} at seq {seq}).",
        type=one_line(kind),
        seq=seq,
    )
    said = "This session's next requests may all fail with HTTP 400, which `dshw repair` cures. {why}"
    return problem("lone_surrogate", said, type=one_line(kind), seq=seq, why=why)


def more_problems(count: int) -> Problem:
    return problem("more_problems", "{count} more problems are marked in the trace.", count=count)


def cause(refusal: Problem) -> Problem:
    """Return a refusal without its opening words, for a text that already says what it means."""
    why = refusal.params.get("why")
    return why if refusal.code in HARNESS_REFUSES | NEEDS_REPAIR and isinstance(why, Problem) else refusal


def repaired(fault: Problem, copy: str) -> Problem:
    """Return a fault as it is told once the session has a repaired copy."""
    if fault.code not in NEEDS_REPAIR:
        return fault
    return problem(fault.code, "Repaired as {copy}: go on with that. {why}", copy=copy, why=cause(fault))


def _refused(code: str, template: str, /, **params: Param) -> Problem:
    params |= {"release": RELEASE, "why": problem(code, template, **params)}
    return problem(code, "This session needs `dshw repair`. Harness {release} will refuse this log. {why}", **params)


def _listed(fields: list[str]) -> str:
    return one_line(", ".join(dict.fromkeys(fields)))
