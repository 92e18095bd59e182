"""What a tool gave before a plugin changed or withheld it, which the harness does not log.

A recording that holds it serves that to the plugin, in place of the plugin's own work. So its replay fails when the
plugin no longer does that work.
"""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from dshw.base import jsontext
from dshw.base.errors import unwritable
from dshw.base.paths import create_private
from dshw.replay.steps import Json, RecordedCall, RecordedResult

TOOL_OUTPUT = "plugin:dshw/tool-output"  # an ignorable event, which sets `RecordedCall.output`
# The output of a call that was stopped before it reached its tool.
NEVER_RAN = RecordedResult(
    [{"type": "text", "text": "Error: The call reached its tool. When it was recorded, it was stopped before that."}],
    is_error=True,
    error={"name": "ReplayError", "code": "DSHW_NO_RESULT"},
)


def is_plain_failure(call: RecordedCall) -> bool:
    """Whether its result is a failure with no code. A plugin's denial is, and so is many a tool's own failure."""
    return call.result is not None and call.result.is_error and not call.result.code


def output_event(turn: int, step: int | None, call: RecordedCall, output: RecordedResult) -> Json | None:
    """Return the data of the event that notes a call's output, unless its result says the same."""
    if call.result is None or (output.content, output.is_error) == (call.result.content, call.result.is_error):
        return None
    return {"turn": turn, "step": step, "callId": call.id, "output": msgspec.to_builtins(output)}


def write_with_outputs(folder: Path, records: Iterable[Json], outputs: Iterable[Json]) -> Path:
    """Write a new log in `folder`, of the records and then an event for each output."""
    header, *events = records
    for output in outputs:
        stamp = {"seq": events[-1]["seq"] + 1, "time": events[-1]["time"]}
        events.append({"type": TOOL_OUTPUT, **stamp, "data": output, "ignorable": True})
    log = folder / (f"session.v{header['version']}.jsonl" if header["version"] else "session.jsonl")
    try:
        create_private(log)
        log.write_bytes(b"".join(jsontext.dumps(record) + b"\n" for record in (header, *events)))
    except OSError as error:
        raise unwritable(log, error) from error
    return log
