"""The plugin rows that a home's own files add or change, read without starting the harness."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dshw.base.errors import DshwError
from dshw.capabilities.probes.foreign import mapping, read_json, records, strings, text
from dshw.cordis.patch import PATCH_NAME, Row, operations, read_patch
from dshw.cordis.profiles import profile_folders


class Placed(NamedTuple):
    row: Row
    source: Path


def row_files(home: Path) -> list[Path]:
    """Return the files that hold rows, in the order in which they apply. The home's patch is last."""
    files = []
    for folder in profile_folders(home).values():
        files += [folder / "cordis.yml", *_bundle_patches(folder), folder / PATCH_NAME]
    return [path for path in (*files, home / "cordis.yml", home / PATCH_NAME) if path.is_file()]


def read_rows(home: Path, files: list[Path]) -> tuple[list[Placed], dict[Path, DshwError]]:
    """Return the rows with later changes applied, and the error of each file that cannot be read.

    A change to one of the harness's own rows is a row with no `name`.
    """
    rows: list[Placed] = []
    faults = {}
    for path in files:
        try:
            steps = records(operations(read_patch(path)))
        except DshwError as error:
            faults[path] = _without_quotation(error, path)
            continue
        for step in steps:
            if "insert" in step or path.name == "cordis.yml":
                rows += (Placed(row, path) for row in _flattened(records(step.get("insert", [step]))))
                continue
            reach = _profile_of(home, path) or home
            changed = [row for row, at in rows if row.get("id") == step.get("id") and at.is_relative_to(reach)]
            for row in changed:
                row.update(step)
            if not changed:
                rows.append(Placed(step, path))
    return rows, faults


def _flattened(rows: list[Row]) -> Iterator[Row]:
    """Yield each row, followed by those that a group holds in its `config`."""
    for row in rows:
        yield row
        if isinstance(row.get("config"), list):
            off = {"disabled": True} if row.get("disabled") is True else {}
            yield from (inner | off for inner in _flattened(records(row["config"])))


def _bundle_patches(profile: Path) -> Iterator[Path]:
    for name in strings(_manifest(profile, "dsh", "profile").get("bundles")):
        folder = profile / "node_modules" / name
        if patch := text(_manifest(folder, "dsh", "bundle"), "patch"):
            yield folder / patch


def _manifest(folder: Path, *keys: str) -> dict[str, object]:
    try:
        return mapping(read_json(folder / "package.json"), *keys)
    except DshwError:  # the plugins' probe reports it
        return {}


def _profile_of(home: Path, path: Path) -> Path | None:
    return next((folder for folder in path.parents if folder.parent == home / "profiles"), None)


def _without_quotation(fault: DshwError, path: Path) -> DshwError:
    """Drop the YAML parser's own words from an error, since they may quote a secret."""
    if fault.code != "bad_yaml":
        return fault
    line = fault.problem.params.get("line", 1)
    return DshwError("bad_yaml", "{path}, line {line}: not valid YAML.", path=str(path), line=line)
