"""Finds the replaced plugins in a home, and reads the settings that each one runs with. It changes nothing there."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from dshw.base.errors import DshwError, Problem, problem
from dshw.base.jsonfile import read_json
from dshw.base.paths import expand_user
from dshw.base.yamlfile import read_yaml
from dshw.cordis.patch import PATCH_NAME, Row, operations, read_patch, rows_within
from dshw.cordis.profiles import profile_folder, profile_folders
from dshw.harness.predecessors import predecessor_in, profile_packages
from dshw.migrate.table import PLUGINS, Plugin

_SETTINGS = "settings.yaml"
_IMPORTED_SETTINGS = "settings.yaml.imported"  # what harness 0.2 renames it to, once it is in a profile's patch


class Install(NamedTuple):
    """What a home has of one plugin."""

    plugin: Plugin
    in_use: bool  # installed and switched on
    settings: dict[str, Any]
    captures: list[Path]
    marks: Path | None
    problems: list[Problem]


class _Use(NamedTuple):
    """A plugin in one profile."""

    is_on: bool | None  # None if it is not installed there
    settings: dict[str, Any]


def find_installs(home: Path, profile: str | None = None) -> tuple[list[Install], list[Problem]]:
    """Return the plugins that are installed or have left something, and a problem for each file that is unreadable."""
    folders = {profile: profile_folder(home, profile)} if profile else profile_folders(home)
    names = sorted(folders, key=lambda name: name != "web")  # the web app is where the plugins have a settings page
    problems: list[Problem] = []
    shared = _operations(home, problems)
    layers = {name: (profile_packages(folders[name]), _operations(folders[name], problems) + shared) for name in names}
    current, imported = (_sections(home / name, problems) for name in (_SETTINGS, _IMPORTED_SETTINGS))
    installs = []
    for plugin in PLUGINS:
        uses = {name: _use(plugin, *layer) for name, layer in (layers or {"": ([], shared)}).items()}
        uses = {name: use for name, use in uses.items() if use != (None, {})}
        chosen = max(uses, key=lambda name: (bool(uses[name].is_on), bool(uses[name].settings)), default=None)
        is_on, settings = (None, {}) if chosen is None else uses[chosen]
        settings = (settings or _section(plugin, imported)) | _section(plugin, current)
        if is_on is not None and (settings.get("enabled") is False or _is_switched_off(plugin, home)):
            is_on = False
        others = [name for name, use in uses.items() if use.settings and use.settings != uses[chosen or ""].settings]
        said = "These are the settings of the profile {chosen}. For those of {other}, add --profile {other}."
        notes = [problem("migration_note", said, chosen=chosen or "", other=other) for other in others]
        marks = home / plugin.marks if plugin.marks and (home / plugin.marks).is_file() else None
        captures = list(_capture_folders(plugin, home, settings))
        if uses or settings or captures or marks:
            installs.append(Install(plugin, bool(is_on), settings, captures, marks, notes))
    return installs, problems


def _operations(folder: Path, problems: list[Problem]) -> list[Row]:
    try:
        return [each for each in operations(read_patch(folder / PATCH_NAME)) if isinstance(each, dict)]
    except DshwError as error:
        problems.append(error.problem)
        return []


def _sections(path: Path, problems: list[Problem]) -> dict[str, Any]:
    try:
        found = read_yaml(path) if path.exists() else None
    except DshwError as error:
        problems.append(error.problem)
        return {}
    return found if isinstance(found, dict) else {}


def _section(plugin: Plugin, sections: dict[str, Any]) -> dict[str, Any]:
    return next((found for name in plugin.sections if isinstance(found := sections.get(name), dict)), {})


def _use(plugin: Plugin, packages: list[str], patch: list[Row]) -> _Use:
    """Apply a profile's operations in order. As in the harness, a later `config` replaces an earlier one whole."""
    is_installed = any(predecessor_in(package) in plugin.packages for package in packages)
    rows: dict[str, Row] = {name: {} for name in plugin.sections}
    for operation in patch:
        if isinstance(inserted := operation.get("insert"), list):
            for row in rows_within(inserted):
                if predecessor_in(str(row.get("name"))) in plugin.packages:
                    is_installed, rows[str(row.get("id", row["name"]))] = True, dict(row)
        elif str(operation.get("id")) in rows:
            rows[str(operation["id"])] |= operation
    present = [row for row in rows.values() if row]
    enabled = [row for row in present if row.get("disabled") is not True]
    configs = (row["config"] for row in enabled if isinstance(row.get("config"), dict))
    settings = {str(name): value for config in configs for name, value in config.items()}
    return _Use(bool(enabled or not present) if is_installed else None, settings)


def _is_switched_off(plugin: Plugin, home: Path) -> bool:
    with suppress(DshwError):  # to the plugin too, a missing or broken file means on
        state = read_json(home / plugin.switch) if plugin.switch else None
        return isinstance(state, dict) and state.get("enabled") is False
    return False


def _capture_folders(plugin: Plugin, home: Path, settings: dict[str, Any]) -> Iterator[Path]:
    if plugin.captures:
        named = [settings["dir"]] if isinstance(settings.get("dir"), str) else []
        for folder in dict.fromkeys(home / expand_user(each) for each in (*named, plugin.captures)):
            if (folder / "index.jsonl").is_file():
                yield folder
