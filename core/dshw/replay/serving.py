"""Lets a harness that the user drives run on a recording, in place of a key."""

from collections.abc import Sequence
from pathlib import Path

from dshw.base import jsontext
from dshw.base.files import write_whole
from dshw.replay.plugin_tools import plugin_tools
from dshw.replay.recording import load_recording
from dshw.replay.script import ScriptWriter
from dshw.replay.setup import Setup
from dshw.sessions.logs import LogHome, Reference

ROW = "dshw-recording"


async def recorded_model(
    home: LogHome, reference: Reference, folder: Path, plugins: Sequence[Path] = (), app: str = "web"
) -> list[dict[str, object]]:
    """Return the patch entries with which a profile answers each new session from a recording.

    Whatever is typed, a turn gets that turn's recorded replies. Only the tools of `plugins` really run. `app` is the
    stock profile that it is built on. The script is written to `folder`.
    """
    recording = load_recording(home, reference)
    own = await plugin_tools(home, Setup(profile=app, plugins=tuple(plugins)), app, recording.called_tools)
    script = ScriptWriter(recording, None, "recorded", own).script(required=own)
    write_whole(file := folder.absolute() / "recording.json", [jsontext.dumps(script)], overwrite=True)
    module = Path(__file__).with_name("serving.mjs").as_uri()
    return [{"insert": [{"id": ROW, "name": module, "config": {"script": str(file)}}]}]
