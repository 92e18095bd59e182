"""A damaged recording never passes, and the damage is not blamed on the harness."""

import asyncio
import zipfile
from io import BytesIO

from dshw.analysis.export.bundle import gather_bundle
from dshw.redaction import Redactor
from dshw.replay.runner import replay
from dshw.replay.setup import Setup
from dshw.sessions.logs import LogHome


def test_what_follows_from_damage_is_no_divergence(recorded, tmp_path):
    home = LogHome(recorded.home)
    with zipfile.ZipFile(BytesIO(gather_bundle(home, recorded.ids["subagents"], Redactor()).packed())) as whole:
        files = {name: whole.read(name) for name in whole.namelist()}
    for number, damaged in enumerate(name for name in files if name.endswith(".jsonl")):
        with zipfile.ZipFile(tmp_path / f"damaged-{number}.zip", "w") as copy:
            for name, data in files.items():
                copy.writestr(name, data.replace(b'"step/end"', b"broken", int(name == damaged)))
    results = asyncio.run(replay(home, sorted(tmp_path.glob("damaged-*")), Setup(timeout_s=180)))
    assert [(each.problem.code, each.divergence) for each in results] == [("damaged_recording", None)] * 3
