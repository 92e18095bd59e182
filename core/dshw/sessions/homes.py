"""Lists the harness homes that there are to choose from, and remembers the user's choice."""

import os
from pathlib import Path

from msgspec import Struct

from dshw.base.errors import DshwError, unwritable
from dshw.base.files import write_if_changed
from dshw.base.paths import Keeper, choice_file, chosen_home, harness_home, home_from_variable, used_homes
from dshw.sessions.dsh.layout import current_log, folders_in


class KnownHome(Struct, frozen=True):
    path: str
    kept_by: Keeper | None  # None if it is in neither's usual place
    default: bool  # it is used when no home is named
    sessions: int | None  # None if the folder has gone
    updated_ms: int | None  # when a log was last written


def known_homes() -> list[KnownHome]:
    """Return the homes in their usual places, then any other that was chosen or is in `$DSH_HOME`. No log is opened."""
    default, homes = os.path.realpath(harness_home()), []
    for path, keeper in _places():
        times = [log.modified_ns // 1_000_000 for folder in folders_in(path) if (log := current_log(folder))]
        count = len(times) if os.path.isdir(path) else None  # noqa: PTH112
        homes.append(KnownHome(str(path), keeper, os.path.realpath(path) == default, count, max(times, default=None)))
    return homes


def is_undecided() -> bool:
    """Whether there are several homes, and the user has not said which to use."""
    return not (home_from_variable() or chosen_home()) and len(_places()) > 1


def choose_home(path: Path) -> None:
    """Remember the home to use when none is named."""
    if not os.path.isdir(path):  # noqa: PTH112
        raise DshwError("no_home", "{path} is not a folder, so it cannot be a home.", path=str(path))
    write_if_changed(choice_file(), f"{path}\n".encode(errors="replace"))


def forget_choice() -> None:
    try:
        choice_file().unlink(missing_ok=True)
    except OSError as error:
        raise unwritable(choice_file(), error) from error


def _places() -> list[tuple[Path, Keeper | None]]:
    places: list[tuple[Path, Keeper | None]] = [(path, keeper) for keeper, path in used_homes().items()]
    places += [(path, None) for path in (chosen_home(), home_from_variable()) if path]
    distinct: dict[str, tuple[Path, Keeper | None]] = {}
    for place in places:
        distinct.setdefault(os.path.realpath(place[0]), place)  # some users link one home to the other
    return list(distinct.values())
