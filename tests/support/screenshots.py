"""Makes `screenshots/` from the demo: `python -m tests.support.screenshots`.

Needs the fonts DejaVu Sans Mono and WenQuanYi Micro Hei (Debian: fonts-dejavu-core, fonts-wqy-microhei).
"""

import asyncio
import os
import tempfile
from html import escape
from pathlib import Path

import resvg_py
from rich.cells import cell_len

from dshw_tui.demo import demo_home
from tests.support.browser import page_picture
from tests.support.live_scene import call_in_flight
from tests.support.logs import NOW_MS
from tests.support.screen import running

FOLDER = Path(__file__).parents[2] / "screenshots"
CELL_WIDTH, CELL_HEIGHT, FONT_SIZE, BASELINE = 9, 18, 15, 14

# name: size, config, keys
SHOTS = {
    "workbench": ((150, 44), "", ["2", "n", "n", "n"]),
    "cost": ((150, 42), "", ["j", "2", "j", "j"]),
    "light-diff": ((120, 40), "theme: light", ["G", "2", "f", *"edit", "enter", "]", "]"]),
    "dashboard": ((180, 50), "", ["2", "n"]),
    "small": ((80, 24), "", ["n"]),
    "ascii-waiting": ((120, 30), "glyphs: ascii", ["/", *"is:waiting", "enter"]),
    "capture-diff": ((120, 40), "", ["3", "k", "k", "k", "c"]),
    "judge": ((140, 45), "", ["5", "enter", "n"]),
    "judge-ranking": ((120, 40), "", ["5", "j", "enter"]),
    "usage": ((120, 32), "", ["u"]),
    "cache-miss": ((150, 40), "", ["!", "enter"]),
    "context": ((120, 40), "", ["/", *"Daily", "enter", "C"]),
    "changes": ((120, 32), "", ["D"]),
    "capabilities": ((150, 40), "", ["6", "/", *"读扫描的发票", "enter"]),
    "search": ((120, 30), "", ["*", *"grace", "enter", "j"]),
    "compare": ((120, 28), "", ["j", "m", "j", "j", "j", "c"]),
    "help": ((120, 40), "", ["2", "?"]),
}


def to_png(app):
    """One character to a cell, so that Chinese lines up as it does in a terminal."""
    grounds, glyphs = [], []
    for row, strip in enumerate(app.screen._compositor.render_strips()):
        column, y = 0, row * CELL_HEIGHT
        for text, style, _ in strip:
            ink, ground = (colour.get_truecolor().hex if colour else "#888" for colour in (style.color, style.bgcolor))
            ink, ground = (ground, ink) if style.reverse else (ink, ground)
            x, width = column * CELL_WIDTH, cell_len(text) * CELL_WIDTH
            grounds.append(f'<rect x="{x}" y="{y}" width="{width}" height="{CELL_HEIGHT}" fill="{ground}"/>')
            for character in text:
                look = f'fill="{ink}" font-weight="{"bold" if style.bold else "normal"}"'
                if not character.isspace():
                    glyphs.append(
                        f'<text x="{column * CELL_WIDTH}" y="{y + BASELINE}" {look}>{escape(character)}</text>'
                    )
                column += cell_len(character)
    size = f'width="{app.size.width * CELL_WIDTH}" height="{app.size.height * CELL_HEIGHT}"'
    font = f'font-family="DejaVu Sans Mono, WenQuanYi Micro Hei" font-size="{FONT_SIZE}"'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>{"".join(grounds + glyphs)}</svg>'
    return bytes(resvg_py.svg_to_bytes(svg_string=svg))


async def shoot(home, name, size, keys):
    async with running(home, size, demo=True) as screen:
        await screen.settled()
        for key in keys:
            await screen.press(key)
            await screen.settled()
            await screen.until(lambda: not screen.app.judge.display or screen.app.judge.history.is_loaded)
        await screen.until(lambda: screen.app.capabilities.is_current)
        await screen.pilot.pause(0.3)
        (FOLDER / f"{name}.png").write_bytes(to_png(screen.app))


def main():
    FOLDER.mkdir(exist_ok=True)
    os.environ.pop("NO_COLOR", None)
    with tempfile.TemporaryDirectory(prefix="") as state, demo_home(Path(state, "demo"), NOW_MS) as home:
        os.environ["DSHW_DIR"] = state
        for name, (size, config, keys) in SHOTS.items():
            Path(state, "config.yaml").write_text(config)
            asyncio.run(shoot(home, name, size, keys))
            print(FOLDER / f"{name}.png")
        Path(state, "config.yaml").write_text("")
        (FOLDER / "export.png").write_bytes(page_picture(home))
        (FOLDER / "capture-live.png").write_bytes(asyncio.run(call_in_flight(Path(state), to_png)))


if __name__ == "__main__":
    main()
