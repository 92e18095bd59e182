"""Keeps the sessions of a throwaway harness as bundles."""

import re
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from dshw.analysis.export.bundle import gather_bundle
from dshw.base.errors import unwritable
from dshw.base.files import write_whole
from dshw.redaction import Redactor
from dshw.sessions.logs import LogHome

_SUFFIX = ".dshw.zip"


def keep_sessions(home: Path, labels: Mapping[str, str], folder: Path) -> list[Path]:
    """Write each session of `home` that has a label to a new file in `folder`, which is named after that label."""
    logs = LogHome(home)
    readable = {session.id: session.log for session in logs.sessions() if session.status != "unreadable"}
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError) as error:
        raise unwritable(folder, error) from error
    kept = []
    for id, label in labels.items():
        if id in readable:  # a harness that crashed may not have written it
            bundle = gather_bundle(logs, readable[id], Redactor.from_config(logs.config), with_images=True)
            kept.append(_free_name(folder, re.sub(r"\W+", "-", label)[:80]))
            write_whole(kept[-1], [bundle.packed()])
    return kept


def _free_name(folder: Path, stem: str) -> Path:
    paths = (folder / f"{stem}{f'-{number}' if number > 1 else ''}{_SUFFIX}" for number in count(1))
    return next(path for path in paths if not path.exists())
