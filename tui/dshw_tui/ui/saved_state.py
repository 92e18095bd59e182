"""Saves how the workbench was left, so that it opens the same way. A bad file never keeps it from opening."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct, field

from dshw.base.errors import DshwError
from dshw.base.files import read_start, write_whole
from dshw.base.paths import data_dir
from dshw.sessions.grouping import Order

VERSION = 1
_MAX_BYTES = 1 << 20
_SELECTIONS_KEPT = 100

ThemeName = Literal["dark", "light"]


class Selection(Struct, frozen=True):
    """The session that was selected when the workbench closed, and when that was."""

    session: str
    left_ms: int


class _Versioned(Struct):
    version: int = VERSION


class SavedState(_Versioned):
    """The content of `workbench.json`."""

    panes: tuple[int, ...] = ()  # their numbers, starting with the one in focus
    zoomed: bool = False
    hidden: tuple[int, ...] = ()
    sizes: dict[str, int] = field(default_factory=dict)  # the steps by which each border was moved
    order: Order = "recent"
    # From the setting to the theme chosen over it, so that changing the setting wins.
    themes: dict[ThemeName, ThemeName] = field(default_factory=dict)
    # By the folder that the workbench was started in.
    selections: dict[str, Selection] = field(default_factory=dict)


def state_path() -> Path:
    return data_dir() / "workbench.json"


def load_state() -> SavedState:
    """Return the saved state, or the defaults if the file is missing or unreadable."""
    try:
        return msgspec.json.decode(read_start(state_path(), _MAX_BYTES), type=SavedState)
    except (DshwError, ValueError, RecursionError):
        return SavedState()


def save_state(state: SavedState) -> None:
    """Save the state, keeping selections that another workbench has saved since. Leave a newer release's file alone."""
    if _is_newer():
        return
    selections = sorted((load_state().selections | state.selections).items(), key=lambda item: item[1].left_ms)
    merged = msgspec.structs.replace(state, selections=dict(selections[-_SELECTIONS_KEPT:]))
    with suppress(DshwError, OSError, ValueError):
        data_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
        write_whole(state_path(), [msgspec.json.encode(merged)], overwrite=True)


def forget_selections(sessions: Collection[str]) -> None:
    """Remove these sessions' ids from the saved state."""
    stored = load_state()
    kept = {folder: chosen for folder, chosen in stored.selections.items() if chosen.session not in sessions}
    if kept != stored.selections and not _is_newer():
        write_whole(
            state_path(), [msgspec.json.encode(msgspec.structs.replace(stored, selections=kept))], overwrite=True
        )


def _is_newer() -> bool:
    """Read the version alone, since a newer release may have changed the other fields."""
    try:
        return msgspec.json.decode(read_start(state_path(), _MAX_BYTES), type=_Versioned).version > VERSION
    except (DshwError, ValueError, RecursionError):
        return False
