"""Every fault that a log can have, and what each means for our totals and for the harness."""

from dshw.base.errors import Problem, problem, reason
from dshw.base.limits import LOG_LINE_BYTES, MIB, NESTING
from dshw.base.text import one_line

NEWEST_FORMAT = 4

# Checked against the real harness in tests/sessions/test_real_harness.py. Other faults may stop it too.
HARNESS_REFUSES = frozenset({"bad_frame", "bad_line", "bad_envelope", "seq_break", "unknown_event", "newer_format"})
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
    return problem("no_header", "The log does not start with a session header.")


def newer_format(found: int) -> Problem:
    return problem(
        "newer_format",
        "Format {found} is newer than format {known}, the last that dshw knows. Some of it may be misread. "
        "A harness that writes format {known} will refuse this log.",
        found=found,
        known=NEWEST_FORMAT,
    )


def bad_frame(offset: int, size: int) -> Problem:
    return problem(
        "bad_frame",
        "The {size} bytes from byte {offset} are corrupt (bad zstd frame or checksum) and were skipped. "
        "The harness will refuse this log.",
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
    return problem(
        "bad_line", "Line {line} is not a JSON event and was skipped. The harness will refuse this log.", line=line
    )


def bad_envelope(kind: str, line: int, fields: list[str]) -> Problem:
    return problem(
        "bad_envelope",
        "{type} on line {line} has a missing, invalid or surplus {fields}. The harness will refuse this log.",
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
    return problem(
        "seq_break",
        "Line {line} has seq {found} where {expected} was due. Both sides are shown. The harness will refuse this log.",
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
    return problem(
        "unknown_event",
        "Event {type} at seq {seq} is unknown and not marked ignorable. The harness will refuse this log.",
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


def _listed(fields: list[str]) -> str:
    return one_line(", ".join(dict.fromkeys(fields)))
