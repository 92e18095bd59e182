"""A home in words, for the command and the screen."""

from dshw.base.paths import home_from_variable
from dshw.sessions.homes import KnownHome
from dshw_tui.text import figures, glyphs
from dshw_tui.text.i18n import later, t, tn
from dshw_tui.text.lines import Line, Piece, joined

_KEEPERS = {"command": later("The dsh command"), "desktop": later("The desktop app"), None: later("Another home")}


def label(home: KnownHome) -> Line:
    return [(f"{glyphs.STATUS['done']} " if home.default else "  ", "good"), (t(_KEEPERS[home.kept_by]), "strong")]


def contents(home: KnownHome, now_ms: int) -> Line:
    if home.sessions is None:
        return [(t("the folder has gone"), "bad")]
    pieces: list[Piece] = [(tn("1 session", "{count} sessions", home.sessions, count=home.sessions), "plain")]
    if home.updated_ms:
        pieces.append((t("last used: {age}", age=figures.age(home.updated_ms, now_ms)), "dim"))
    return joined(pieces)


def variable_note() -> list[Line]:
    said = t("DSH_HOME is set, and comes before the home that you choose.")
    return [[(said, "warn")]] if home_from_variable() else []
