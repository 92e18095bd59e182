"""Small made-up logs."""

import json

import dshw
from dshw.sessions.dsh.writer import frame
from dshw_tui.demo.writer import Call, SessionWriter

NOW_MS = 1_797_595_200_000  # Friday 2026-12-18 12:00 UTC, off-peak
HOSTILE = (
    "[/a/b] [bold]x[/] [b + [Warning] {0} {x} $name \\ \x1b[2J\x1b]0;owned\x07 \x00\x9b \u202eRTL\r\n"
    "\ud83d 数据 👨‍👩‍👧‍👦\u2028[@click=app.leave]y[/] \\"
)


def writer(name="test", cwd="/work/shop", ago_ms=3_600_000, **options):
    return SessionWriter(name, cwd, NOW_MS - ago_ms, **options)


def simple(name="test", **options):
    """One turn of two steps, with a call that works and a command that fails."""
    log = writer(name, **options)
    log.title(f"Title of {name}")
    log.turn(f"Prompt of {name}")
    failing = Call("bash", {"command": "make"}, "no rule\n[exit code: 2]", 700)
    log.step("Looking.", Call("read", {"file_path": "Makefile"}, "all:"), failing, think="Read first.")
    log.step("It has no rule.")
    return log


def framed(records):
    """A frame for each record, as small as the harness's own."""
    return b"".join(frame([record]) for record in records)


def plain(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def put(home, log, data, name="session.v4.jsonl.zstd"):
    path = log.folder(home) / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def trace_of(home, log):
    return dshw.Home(home).trace(log.save(home))


def spans(trace, kind):
    return [span for span in trace.spans if span.kind == kind]


def codes(session):
    return [problem.code for problem in session.problems]


def first(log, kind):
    return next(record for record in log.records if record["type"] == kind)
