"""How the workbench was left, so that it opens that way. A convenience: its faults never keep the workbench shut."""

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
_LARGEST = 1 << 20
_PLACES_KEPT = 100

ThemeName = Literal["dark", "light"]


class Selection(Struct, frozen=True):
    session: str
    left_ms: int


class SavedState(Struct):
    version: int = VERSION
    panes: tuple[int, ...] = ()  # their numbers, starting with the one in focus
    zoomed: bool = False
    order: Order = "recent"
    # From the setting to the theme chosen over it, so that changing the setting wins.
    themes: dict[ThemeName, ThemeName] = field(default_factory=dict)
    # By the folder that the workbench was started in.
    selections: dict[str, Selection] = field(default_factory=dict)


def memory_path() -> Path:
    return data_dir() / "workbench.json"


def recall() -> SavedState:
    try:
        return msgspec.json.decode(read_start(memory_path(), _LARGEST), type=SavedState)
    except (DshwError, ValueError, RecursionError):
        return SavedState()


def keep(memory: SavedState) -> None:
    """Selections that another workbench has made meanwhile stay, and so does a newer release's file."""
    stored = recall()
    if stored.version > VERSION:
        return
    selections = sorted((stored.selections | memory.selections).items(), key=lambda item: item[1].left_ms)
    merged = msgspec.structs.replace(memory, selections=dict(selections[-_PLACES_KEPT:]))
    with suppress(DshwError, OSError, ValueError):
        data_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
        write_whole(memory_path(), [msgspec.json.encode(merged)], overwrite=True)


def forget_selections(sessions: Collection[str]) -> None:
    stored = recall()
    kept = {folder: chosen for folder, chosen in stored.selections.items() if chosen.session not in sessions}
    if kept != stored.selections and stored.version <= VERSION:
        write_whole(
            memory_path(), [msgspec.json.encode(msgspec.structs.replace(stored, selections=kept))], overwrite=True
        )
