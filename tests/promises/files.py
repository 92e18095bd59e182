"""What dshw writes outside its state folder and later reads: forks, repaired copies, bundles, profiles and its rows."""

import json
from pathlib import Path
from unittest import mock

from dshw.analysis.export.bundle import gather_bundle
from dshw.base import jsontext
from dshw.cordis.patch import PATCH_NAME, with_rows
from dshw.cordis.profiles import Profile
from dshw.harness.attach import bridge_row, plan_detach, rows_for
from dshw.home import FullHome
from dshw.plugins.profile_file import profile_text, read_profile_file
from dshw.replay.recording import load_recording
from dshw.sessions.dsh.writer import end_of_copy, new_header, publish
from dshw.sessions.session import SessionOrigin
from dshw_tui.demo import stories
from tests.support.logs import NOW_MS, simple

PROFILE = Profile("mine", ("@deepseek-ai/dsh-base", "notes"), {"notes": "^1.2.0"}, "- {id: llm, disabled: true}\n")


def dump(folder):
    """Write the files into a new folder, with what is read from them."""
    home, source = folder / "home", simple("source")
    header, *events = source.records
    publish(home, header, events, compressed=False)
    for origin in (
        SessionOrigin(source.id, "fork", 1, 3, ["prompt"], "deepseek-official", "deepseek-flash", "headless"),
        SessionOrigin(source.id, "repair", renumbered=[1, 2]),
    ):
        header = new_header(f"session-{origin.reason}", source.cwd, NOW_MS, isSeeded=True)
        publish(home, header, [*events, *end_of_copy(header, len(events), origin)], compressed=False)

    with mock.patch("sys.executable", "/made-up/python"):
        (home / PATCH_NAME).write_text(with_rows("- {id: mine}\n", rows_for(Path("/made-up/state"))), "utf-8")
    (folder / "profile.dshp").write_text(profile_text(PROFILE), "utf-8")
    _write_bundle(folder / "run.dshw.zip", folder.parent.with_name("bundled"))
    (folder / "read.json").write_text(json.dumps(read_all(folder), indent=1) + "\n")


def _write_bundle(path, home):
    family = [log for log in stories.review_with_subagents(NOW_MS) if not log.records[0]["isSeeded"]]
    for log in family:
        log.save(home)
    root = min(family, key=lambda log: log.records[0]["delegationDepth"])
    path.write_bytes(gather_bundle(FullHome(home), root.id, None).packed())


def read_all(folder):
    home = FullHome(folder / "home")
    recording = load_recording(home, folder / "run.dshw.zip")
    read = {
        "sessions": {each.id: [each.kind, each.parent, each.origin, each.steps] for each in home.sessions()},
        "bundle": [[each.id for each in recording.family], recording.step_count, recording.problem],
        "profile": read_profile_file(folder / "profile.dshp"),
        "python": bridge_row(home.path / PATCH_NAME)["config"]["python"],
        "detached": [change.after.decode() for change in plan_detach(home.path)],
    }
    return json.loads(jsontext.dumps(read))
