"""Makes `screenshots/` from the demo: `poe screenshots [NAME ...]`.

Needs the fonts DejaVu Sans Mono and WenQuanYi Micro Hei (Debian: fonts-dejavu-core, fonts-wqy-microhei).
"""

import asyncio
import os
import sys
import tempfile
from html import escape
from typing import NamedTuple

import resvg_py
from rich.cells import cell_len

from dshw_tui.demo import sandbox
from dshw_tui.text.i18n import use_language
from tests.support.browser import page_picture
from tests.support.logs import NOW_MS
from tests.support.paths import ROOT
from tests.support.played import played

FOLDER = ROOT / "screenshots"
CELL_WIDTH, CELL_HEIGHT, FONT_SIZE, BASELINE = 9, 18, 15, 14


class Shot(NamedTuple):
    size: tuple[int, int]
    keys: list[str]
    at_s: float = 90  # into the demo's run, which is over by then
    language: str = "en"


def on(name):
    """The keys that choose a session."""
    return ["1", "/", *name, "enter", "escape"]


SHOTS = {
    "dashboard": Shot((180, 50), ["2", "G"], at_s=36),
    "dashboard-zh": Shot((180, 50), ["2", "G"], at_s=36, language="zh"),
    "workbench": Shot((150, 44), [*on("overdue"), "2", "n", "n", "n"]),
    "transcript": Shot((120, 40), [*on("overdue"), "V"]),
    "cost": Shot((150, 42), [*on("reservations"), "2", "j", "j", "J"]),
    "capture-live": Shot((100, 32), ["3"], at_s=36),
    "kobold": Shot((100, 18), ["4"]),
    "judge": Shot((140, 45), ["5", "a", *"jjj", "enter", "n"]),
    "judge-ranking": Shot((120, 40), ["5", "a", *"jjjj", "enter"]),
    "decisions": Shot((120, 24), ["W"]),
    "usage": Shot((120, 32), ["u"]),
    "stats": Shot((120, 32), ["S", "]"]),
    "cache-miss": Shot((150, 40), [*on("overdue"), "!", "enter"]),
    "context": Shot((120, 40), [*on("Daily"), "C"]),
    "capabilities": Shot((100, 24), ["6", "/", *"读扫描的发票", "enter"]),
    "search": Shot((120, 30), ["*", *"grace", "enter", "j"]),
    "compare": Shot((120, 28), [*on("what if"), "c"]),
}


def strips_of(app):
    return app.screen._compositor.render_strips()


def to_png(strips):
    """One character to a cell, so that Chinese lines up as it does in a terminal."""
    grounds, glyphs = [], []
    for row, strip in enumerate(strips):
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
    size = f'width="{strips[0].cell_length * CELL_WIDTH}" height="{len(strips) * CELL_HEIGHT}"'
    font = f'font-family="DejaVu Sans Mono, WenQuanYi Micro Hei" font-size="{FONT_SIZE}"'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>{"".join(grounds + glyphs)}</svg>'
    return bytes(resvg_py.svg_to_bytes(svg_string=svg))


async def shoot(shot):
    async with played(shot.size, shot.at_s) as (screen, _):
        for key in shot.keys:
            await screen.press(key)
            await screen.settled()
            await screen.until(lambda: not screen.judge.display or screen.judge.history.is_loaded)
        await screen.until(lambda: screen.capabilities.is_current)
        await screen.pilot.pause(1)
        return to_png(strips_of(screen.app))


def main(names):
    FOLDER.mkdir(exist_ok=True)
    os.environ.pop("NO_COLOR", None)
    with tempfile.TemporaryDirectory() as state:
        os.environ["DSHW_DIR"] = state
        with sandbox(NOW_MS) as home:
            use_language("en")
            (FOLDER / "export.png").write_bytes(page_picture(home))
        for name in names or SHOTS:
            use_language(SHOTS[name].language)
            (FOLDER / f"{name}.png").write_bytes(asyncio.run(shoot(SHOTS[name])))
            print(FOLDER / f"{name}.png")


if __name__ == "__main__":
    main(sys.argv[1:])
