"""Attaches the bridge to a harness home, and detaches it. Both are planned first, and a dry run shows that plan."""

import os
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dshw.base.errors import DshwError, unreadable, unwritable
from dshw.base.files import replace_file
from dshw.base.paths import cache_dir, config_dir, data_dir
from dshw.cordis.patch import (
    BRIDGE_ROW,
    PATCH_NAME,
    Js,
    Row,
    inserted_rows,
    operations,
    read_patch,
    with_rows,
    without_rows,
)
from dshw.cordis.profiles import profile_folder, profile_folders
from dshw.harness.bridge_files import FOLDER, LOADER, STAMP, is_from_first_release, is_from_other_release, shipped_files
from dshw.harness.skills import without_disabled
from dshw.harness.status import status_folder

SKILLS_ROW = "dshw-skills"
_IDS = (BRIDGE_ROW, SKILLS_ROW)
# A row cannot name the loader's file in a way that always works: releases resolve a relative path against different
# folders, and an absolute one breaks when the home is moved. So the row is a module of its own, which imports it.
_IMPORT_LOADER = (
    "data:text/javascript,export const name='dshw-bridge',inject=['tools','systemPrompt'],"
    "apply=(ctx,config)=>import(config.loader).then(loader=>loader.apply(ctx,config),"
    "()=>console.error('dshw/bridge.mjs did not load, so nothing is guarded or captured. Run dshw attach.'))"
)


class Change(NamedTuple):
    """A change to one file. None means that the file does not exist."""

    path: Path
    before: bytes | None
    after: bytes | None


def plan_attach(home: Path, profile: str | None = None) -> list[Change]:
    """Return the changes that attaching would make. There are none if it is attached already."""
    _require_target(home, profile)
    patches = patch_files(home)
    if profile is not None and bridge_row(patches[None]):  # some releases fail on a row that loads twice
        raise DshwError("attached_to_home", "The whole home is attached. Run dshw detach first to narrow that.")
    now_covered = [path for name, path in patches.items() if name and profile is None]
    return [*plan_files(home), *_removals(now_covered), *_addition(patches[profile], rows_for())]


def plan_files(home: Path) -> list[Change]:
    """Plan the copy of the bridge and skills, in an order that is safe to interrupt.

    The loader comes first, since it can do without the rest. The stamp comes last, so that the copy is made again.
    """
    changes = _file_changes({**_copied_bridge(home), **wanted_files(home)})
    return sorted(changes, key=lambda change: (change.path.name != LOADER, change.path.name == STAMP))


def follow_upgrade(home: Path) -> None:
    """Renew the home's copies if another release made them."""
    if is_from_first_release(home) or is_from_other_release(home):
        apply(home, plan_files(home))


def is_served_by_us(home: Path) -> bool:
    """Whether the home's worker is this installation of dshw, and not another one on the machine."""
    rows = filter(None, map(bridge_row, patch_files(home).values()))
    pythons = (config.get("python") for row in rows if isinstance(config := row.get("config"), dict))
    return {Path(str(python)).parent for python in pythons} == {Path(sys.executable).parent}


def plan_detach(home: Path, profile: str | None = None) -> list[Change]:
    """Return the changes that detaching would make. The copied files stay while any profile still uses them."""
    _require_target(home, profile)
    patches = patch_files(home)
    if profile is not None and bridge_row(patches[None]):
        raise DshwError("attached_to_home", "The whole home is attached. Run dshw detach without --profile.")
    detached = [path for name, path in patches.items() if profile in (None, name)]
    still_used = any(bridge_row(path) for path in patches.values() if path not in detached)
    files = [] if still_used else _file_changes({**_copied_bridge(home), **dict.fromkeys(shipped_files(home))})
    return [*_removals(detached), *files]


def apply(home: Path, changes: list[Change]) -> None:
    """Make the changes, stopping at a file that was edited since it was planned. Then remove empty folders."""
    for path, before, after in changes:
        try:
            if _contents(path) != before:
                raise DshwError("changed_meanwhile", "{path} has just been changed. Try again.", path=str(path))
            if after is None:
                path.unlink()
            else:
                _replace(path.resolve(), after)  # through a link, as into a repository of dot-files
        except OSError as error:
            raise unwritable(path, error) from error
    for folder, _, _ in os.walk(home / FOLDER, topdown=False):
        with suppress(OSError):  # it is not empty
            Path(folder).rmdir()


def patch_files(home: Path) -> dict[str | None, Path]:
    """Return the patch files by profile. The key None is the home's own patch, which applies to every profile."""
    folders: dict[str | None, Path] = {None: home, **profile_folders(home)}  # type: ignore[dict-item]
    return {name: folder / PATCH_NAME for name, folder in folders.items()}


def bridge_row(patch: Path) -> Row | None:
    """Return the bridge's row in a patch file, if it has one."""
    rows = inserted_rows(read_patch(patch)) if _mentions_dshw(patch) else []
    return next((row for row in rows if row.get("id") == BRIDGE_ROW), None)


def rows_for(state: Path | None = None) -> list[Row]:
    """Return the rows that attach dshw. `state` is a folder to use in place of the user's settings and stores."""
    loader = f"dshHomePath('{FOLDER}', '{LOADER}')"
    bridge = {
        "id": BRIDGE_ROW,
        "name": _IMPORT_LOADER,
        "config": {
            "loader": Js(f"process.getBuiltinModule('node:url').pathToFileURL({loader}).href"),
            "python": sys.executable,
            "home": Js("dshHomePath()"),
            "status": str(status_folder(state)),
            "env": {"DSHW_DIR": str(state)} if state else _state_variables(),
        },
    }
    skills = {
        "id": SKILLS_ROW,
        "name": "@deepseek-ai/dsh-skill-filesystem",
        "config": {
            "providerName": "dshw",
            "includeDefaultRoots": False,
            "customSkillDirs": [Js(f"dshHomePath('{FOLDER}', 'skills')")],
        },
    }
    return [bridge, skills]


def _require_target(home: Path, profile: str | None) -> None:
    """Raise unless the home exists, and the profile too if one is named."""
    from dshw.sessions.logs import require_home  # noqa: PLC0415 - the worker starts without the session index

    require_home(home)
    if profile is not None:
        profile_folder(home, profile)


def _state_variables() -> dict[str, str]:
    """Return the variables that lead the worker to dshw's state, even if the harness runs under another HOME."""
    if os.environ.get("DSHW_DIR"):
        return {"DSHW_DIR": str(data_dir())}
    folders = {"XDG_CONFIG_HOME": config_dir(), "XDG_DATA_HOME": data_dir(), "XDG_CACHE_HOME": cache_dir()}
    return {"DSHW_DIR": ""} | {name: str(folder.parent) for name, folder in folders.items()}


def _copied_bridge(home: Path) -> dict[Path, None]:
    """Mark the home's copy of the bridge for deletion. Another release's files may have other names."""
    return dict.fromkeys(path for path in (home / FOLDER / "bridge").glob("*") if path.suffix in (".mjs", ".json"))


def wanted_files(home: Path) -> dict[Path, bytes | None]:
    """Return the contents that dshw's files in the home should have. None means that a file should not exist."""
    return without_disabled(shipped_files(home), home / FOLDER / "skills")


def _file_changes(wanted: Mapping[Path, bytes | None]) -> list[Change]:
    """Compare only the files that dshw ships. The user may keep skills of their own beside them."""
    changes = (Change(path, _contents(path), wanted[path]) for path in sorted(wanted))
    return [change for change in changes if change.before != change.after]


def _addition(patch: Path, rows: list[Row]) -> list[Change]:
    text = read_patch(patch)
    if [row for row in inserted_rows(text) if row.get("id") in _IDS] == rows:
        return []
    rest = text and without_rows(text, _IDS)
    attached = with_rows(rest, rows)
    if not _adds_only(rest, attached, rows):
        raise DshwError("bad_patch", "Rows cannot be added to {path} without changing its others.", path=str(patch))
    return [Change(patch, _encoded(text), attached.encode())]


def _adds_only(before: str | None, after: str, rows: list[Row]) -> bool:
    from yaml import YAMLError  # noqa: PLC0415 - the worker starts without it

    ours = {"insert": rows}
    try:
        return operations(after) in ([*operations(before), ours], [ours, *operations(before)])
    except YAMLError:
        return False


def _removals(patches: list[Path]) -> list[Change]:
    texts = {patch: text for patch in patches if _mentions_dshw(patch) and (text := read_patch(patch))}
    changes = (Change(patch, text.encode(), _encoded(without_rows(text, _IDS))) for patch, text in texts.items())
    return [change for change in changes if change.before != change.after]


def _mentions_dshw(patch: Path) -> bool:
    """Whether a patch is worth parsing. A broken patch that dshw never touched should not cause an error."""
    return b"dshw" in (_contents(patch) or b"")


def _contents(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise unreadable(path, error) from error


def _encoded(text: str | None) -> bytes | None:
    return None if text is None else text.encode()


def _replace(path: Path, data: bytes) -> None:
    """Replace a file atomically, since a running harness may be watching it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        draft.touch(mode=0o600)
        draft.write_bytes(data)
        if path.exists():
            shutil.copymode(path, draft)
        replace_file(draft, path)
    finally:
        draft.unlink(missing_ok=True)
