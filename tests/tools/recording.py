"""Records the tour at the top of the READMEs: `poe recording [LANGUAGE ...]`.

It presses keys in the real workbench, on the demo, and keeps the screen that each leads to. Only the waits are cut.
The installed harness really loads the repaired copy and runs the replay. Needs the same fonts as the screenshots.
"""

import asyncio
import os
import sys
import tempfile
from contextlib import chdir, contextmanager
from io import BytesIO
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from PIL import Image
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from dshw.base import clock
from dshw_tui.demo import sandbox
from dshw_tui.live.panels import QUIET_S
from dshw_tui.text.i18n import t, use_language
from tests.support.logs import NOW_MS
from tests.support.plugins import plugin
from tests.support.screen import running
from tests.tools.screenshots import FOLDER, on, strips_of, to_png

SIZE = (120, 32)
FILES = {"en": "tour.gif", "zh": "tour-zh.gif"}
LOOKING_S = QUIET_S + 0.1  # or the key that answers an approval would be taken for a slip
PLUGIN = """export function apply(ctx) {
  ctx.on('tools/pre-execute', (exec, next) =>
    exec.name === 'edit' ? { kind: 'deny', reason: 'No edits on a Friday.' } : next())
}"""


class Beat(NamedTuple):
    keys: str  # empty to go on watching
    sees: str  # what the screen shows once the keys have done their work
    hold_s: float = 0  # how long the recording shows that, if at all
    typed: str = ""  # before the keys


class Scene(NamedTuple):
    captions: dict[str, tuple[str, str]]  # the scene's name and its sentence, in each language
    session: str
    beats: list[Beat]


class Frame(NamedTuple):
    strips: list[Strip]
    hold_s: float


SCENES = [
    Scene(
        {"en": ("Explain", "See what failed, and what it cost"), "zh": ("解释", "看清哪里出了错，花了多少钱")},
        "overdue",
        [
            Beat("enter", "GRACE_DAYS", 2),
            Beat("n", "test_last_day_of_grace_is_free", 2),
            Beat("!", '"name": "mcp__members__lookup"', 2.6),
        ],
    ),
    Scene(
        {
            "en": ("Stop", "Answer a live run, and stop it when it loops"),
            "zh": ("停止", "审批进行中的运行，陷入循环就叫停"),
        },
        "logger",
        [
            Beat("ctrl+n", "justification", 1.8),
            Beat("o", "●"),
            Beat("t", "is-act"),
            Beat("F", "todo_write", 0.7),
            *(Beat("", call, 0.4) for call in ("journalctl", "read logger.toml", "edit logger.toml", "tail -n1")),
            Beat("", "↻", 1.8),
            Beat("O", "you stopped it", 2),
        ],
    ),
    Scene(
        {"en": ("Fork", "Go back to a step, and try something else"), "zh": ("分叉", "回到某一步，换个做法重跑")},
        "catalogue",
        [
            Beat("enter", "pytest -q"),
            Beat("n", "all tests pass", 2.2),
            Beat("Y", "@1.3", 0.8),
            Beat("enter", "esc"),
            Beat("enter", "really pass", 1.4, typed="Check that the tests really pass."),
            Beat("o", "git diff", 0.9),
            Beat("", "only B", 3),
        ],
    ),
    Scene(
        {
            "en": ("Repair", "Get back a session that the harness refuses"),
            "zh": ("修复", "找回 Harness 拒绝加载的会话"),
        },
        "rain",
        [
            Beat("ctrl+r", "weather-station-", 3),
            Beat("enter", "--session-id"),  # not shown, since the commands that resume the copy hold your paths
            Beat("enter", "↳ Calibrate", 1.2),
            Beat("V", "31.4 mm", 2),
        ],
    ),
    Scene(
        {
            "en": ("Replay", "Find out whether your plugin changes a run"),
            "zh": ("重放", "看看你的插件会不会改变这次运行"),
        },
        "overdue",
        [
            Beat("ctrl+y", "They did the same, step for step.", 2.4),
            Beat("escape i", "--plugin DIR"),
            Beat("enter", "Starting the harness…", 1.2, typed="--plugin ./careful"),
            Beat("", "No edits on a Friday.", 4),
        ],
    ),
]

_BAND = Style(color="#e6e9f0", bgcolor="#283046")
_CHOSEN = Style(color="#15161b", bgcolor="#7aa2f7", bold=True)
_OTHER, _KEY = _BAND + Style(color="#7f89a3"), _CHOSEN + Style(bgcolor="#e6e9f0")


def band(scene, keys, language):
    """Return the rows above the screen: every scene's name, this one's sentence, and the keys just pressed."""
    gap, margin = Segment(" ", _BAND), Strip.blank(SIZE[0], _BAND)
    names = [Segment(f" {each.captions[language][0]} ", _CHOSEN if each is scene else _OTHER) for each in SCENES]
    left = Strip([gap, *names, Segment(f"    {scene.captions[language][1]}", _BAND + Style(bold=True))])
    right = Strip([segment for key in keys for segment in (Segment(f" {key} ", _KEY), gap)])
    return [margin, Strip.join([left.adjust_cell_length(SIZE[0] - right.cell_length, _BAND), right]), margin]


async def play(screen, scene, language):
    """Yield the frames of one scene. Raise `AssertionError`, with the screen, if a key does not lead where it did."""
    while len(screen.app.screen_stack) > 1:
        await screen.press("escape")
    await screen.press(*on(scene.session))
    await screen.settled()
    screen.app.clear_notifications()
    pressed = []
    for beat in scene.beats:
        await screen.type(beat.typed)
        await screen.press(*beat.keys.split())
        pressed += beat.keys.split()
        await screen.sees(t(beat.sees))
        await screen.pilot.pause(LOOKING_S)
        if beat.hold_s:
            yield Frame([*band(scene, pressed, language), *strips_of(screen.app)], beat.hold_s)
            pressed = []


@contextmanager
def _clock_set_back():
    """Start at the same moment each time, since prices and ages depend on it."""
    now_ms = clock.now_ms
    lag_ms = now_ms() - NOW_MS
    with patch.object(clock, "now_ms", lambda: now_ms() - lag_ms):
        yield


async def record(language):
    use_language(language)
    with _clock_set_back(), sandbox() as home, chdir(home.parent):
        plugin(Path("careful"), PLUGIN)
        async with running(home, SIZE, demo=True, clock=lambda: clock.now_ms() / 1000) as screen:
            await screen.settled()
            return [frame for scene in SCENES async for frame in play(screen, scene, language)]


def save(frames, path):
    """Share one palette, so that a frame holds only the pixels that changed."""
    pictures = [Image.open(BytesIO(to_png(frame.strips))).convert("RGB") for frame in frames]
    width, height = pictures[0].size
    sheet = Image.new("RGB", (width, height * len(pictures)))
    for number, picture in enumerate(pictures):
        sheet.paste(picture, (0, number * height))
    palette = sheet.quantize(127, Image.Quantize.FASTOCTREE)
    first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
    first.save(path, save_all=True, append_images=rest, duration=[1000 * frame.hold_s for frame in frames], loop=0)


def main(languages):
    os.environ.pop("NO_COLOR", None)
    with tempfile.TemporaryDirectory() as state:
        os.environ["DSHW_DIR"] = state
        for language in languages or FILES:
            save(asyncio.run(record(language)), FOLDER / FILES[language])
            print(FOLDER / FILES[language])


if __name__ == "__main__":
    main(sys.argv[1:])
