"""The tour at the top of the READMEs can still be recorded."""

import sys

import pytest
from PIL import Image

from tests.support import screen
from tests.support.paths import ROOT
from tests.tools import recording

pytestmark = pytest.mark.anyio


async def test_the_script_reaches_every_scene_and_shows_no_path_of_this_machine(tmp_path, monkeypatch):
    monkeypatch.setattr(screen, "PATIENCE_S", 90)
    frames = await recording.record("en")

    assert 20 <= sum(frame.hold_s for frame in frames) <= 40
    shown = "".join(strip.text.strip("│ ") for frame in frames for strip in frame.strips)
    assert [path for path in (str(ROOT), sys.prefix, str(tmp_path)) if path in shown] == []
    assert "the result of edit differs" in shown

    recording.save([frames[0], frames[-1]], tmp_path / "tour.gif")
    with Image.open(tmp_path / "tour.gif") as saved:
        assert (saved.n_frames, saved.info["duration"]) == (2, 1000 * frames[0].hold_s)
