"""The two themes, and what each role of text looks like in them."""

from functools import cache

from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.content import Content
from textual.filter import LineFilter
from textual.strip import Strip
from textual.theme import Theme

from dshw_tui.text import glyphs
from dshw_tui.text.lines import Line, Role, safe

# Each colour for the dark theme, then for the light one.
_COLOURS = {
    "ground": ("#15171c", "#fbfaf7"),
    "raised": ("#20242c", "#efede6"),
    "cursor": ("#2b3548", "#d7e3f8"),
    "text": ("#d5d9e0", "#24292f"),
    "dim": ("#9099a8", "#5c6470"),
    "faint": ("#626b7b", "#868d98"),
    "line": ("#3d4452", "#c3c6cc"),
    "blue": ("#7aa7f7", "#1f5fcf"),
    "cyan": ("#5fc7d4", "#0b7285"),
    "green": ("#8fc97a", "#2b7a32"),
    "yellow": ("#e5bc6a", "#8f6200"),
    "orange": ("#f09c62", "#b3500c"),
    "red": ("#f47c8b", "#c62339"),
    "purple": ("#bf9df2", "#7a41c4"),
}
_ROLES: dict[Role, str] = {
    "plain": "{text}",
    "dim": "{dim}",
    "faint": "{faint}",
    "label": "{dim}",
    "strong": "bold {text}",
    "emphasis": "italic {text}",
    "struck": "strike {dim}",
    "link": "underline {blue}",
    "accent": "{cyan}",
    "key": "bold {blue}",
    "good": "{green}",
    "warn": "{yellow}",
    "bad": "{red}",
    "match": "bold reverse {yellow}",
    "model": "{blue}",
    "tool": "{green}",
    "approval": "{yellow}",
    "retry": "{orange}",
    "compaction": "{purple}",
    "keyword": "{purple}",
    "string": "{green}",
    "number": "{orange}",
}


def _palette(dark: bool) -> dict[str, str]:
    return {name: pair[0 if dark else 1] for name, pair in _COLOURS.items()}


def _theme(name: str, dark: bool) -> Theme:
    colours = _palette(dark)
    return Theme(
        name,
        primary=colours["blue"],
        accent=colours["cyan"],
        warning=colours["yellow"],
        error=colours["red"],
        success=colours["green"],
        foreground=colours["text"],
        background=colours["ground"],
        surface=colours["raised"],
        panel=colours["raised"],
        dark=dark,
        variables={
            "border-blurred": colours["line"],
            "text-muted": colours["dim"],
            "block-cursor-background": colours["cursor"],
            "block-cursor-foreground": colours["text"],
            "scrollbar": colours["line"],
            "scrollbar-background": colours["ground"],
        },
    )


THEMES = {"dark": _theme("dshw-dark", dark=True), "light": _theme("dshw-light", dark=False)}


@cache
def _styles(dark: bool, ground: str) -> dict[Role, Style]:
    colours = _palette(dark)
    return {role: Style.parse(f"{look.format(**colours)} on {colours[ground]}") for role, look in _ROLES.items()}


def paint(line: Line, width: int, dark: bool, ground: str = "ground") -> Strip:
    """Return `line` as one row of a Line API widget, on the background colour named by `ground`."""
    styles = _styles(dark, ground)
    strip = Strip([Segment(text, styles[role]) for text, role in safe(line) if text])
    return strip.adjust_cell_length(width, styles["plain"])


def content(line: Line, dark: bool) -> Content:
    """Return `line` for a border title or a `Static`, either of which would read a plain `str` as markup."""
    colours = _palette(dark)
    return Content.assemble(*((text, _ROLES[role].format(**colours)) for text, role in safe(line)))


class AsciiOnly(LineFilter):
    """Replaces our symbols and box borders with ASCII, for terminals that lack them."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(text.translate(glyphs.TO_ASCII), style, control) for text, style, control in segments]
