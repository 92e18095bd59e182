"""Keeps the sessions of a throwaway harness as bundles."""

import re
from collections.abc import Mapping
from itertools import count, islice
from pathlib import Path

from dshw.analysis.export.bundle import gather_bundle
from dshw.base import jsontext
from dshw.base.errors import unwritable
from dshw.base.files import write_whole
from dshw.redaction import Redactor
from dshw.replay.outputs import NEVER_RAN, is_plain_failure, output_event, write_with_outputs
from dshw.replay.reading import read_records, read_steps
from dshw.replay.steps import RecordedResult
from dshw.sessions.logs import LogHome

_SUFFIX = ".dshw.zip"


def keep_sessions(home: Path, labels: Mapping[str, str], outputs: Mapping[str, str | None], folder: Path) -> list[Path]:
    """Write each session of `home` that has a label to a new file in `folder`, which is named after that label.

    `outputs` has the `StepResult.output` of each session whose step came to an end.
    """
    logs = LogHome(home)
    readable = {session.id: session.log for session in logs.sessions() if session.status != "unreadable"}
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError) as error:
        raise unwritable(folder, error) from error
    kept = []
    for id, label in labels.items():
        if id in readable:  # a harness that crashed may not have written it
            log = _with_output(Path(readable[id]), outputs[id]) if id in outputs else readable[id]
            bundle = gather_bundle(logs, log, Redactor.from_config(logs.config), with_images=True)
            kept.append(_free_name(folder, re.sub(r"\W+", "-", label)[:80]))
            write_whole(kept[-1], [bundle.packed()])
    return kept


def _with_output(log: Path, output: str | None) -> Path:
    """Return the log, or a copy that says what the tool gave, if the plugin changed or denied the step's call."""
    records = list(read_records(log))
    for step, call in islice(read_steps(records)[0].calls(), 1):
        if output or is_plain_failure(call):
            given = jsontext.decode(output.encode(), RecordedResult) if output else NEVER_RAN
            if event := output_event(step.turn, step.number, call, given):
                return write_with_outputs(log.parent, records, [event])  # where its subagents and images are found
    return log


def _free_name(folder: Path, stem: str) -> Path:
    paths = (folder / f"{stem}{f'-{number}' if number > 1 else ''}{_SUFFIX}" for number in count(1))
    return next(path for path in paths if not path.exists())
