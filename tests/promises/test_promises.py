"""What every release has promised still holds."""

import json
import re
import shutil
from importlib import import_module

import pytest

import dshw
from dshw.base.paths import data_dir
from dshw.features import FEATURES
from tests.promises import files, names, stores
from tests.promises.releases import CURRENT, RELEASES
from tests.support.paths import ROOT
from tests.support.platforms import needs_git

pytestmark = needs_git

RENEW = "Raise dshw.__version__ if it has been released, then run poe promises"
NOT_PROMISED = {
    *("bridges", "kobold", "worker.log", "worker.log.1"),  # how processes stand, and their logs
    *("reruns", "templates", "workspaces"),  # the user's own files
}
_IN_STATE = re.compile(r'(?:data|config)_dir\(\)(?:\)|\.resolve\(\))? / (?:"([^"]+)"|([A-Z_]+)\b)')
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def listed(release):
    return set((release / "names.txt").read_text("utf-8").splitlines())


def as_known_to(old, new):
    """`new`, without the fields that were added after `old` was read."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: as_known_to(old[name], new[name]) for name in old if name in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_known_to, old, new))
    return new


def test_no_name_has_gone_and_each_new_one_is_listed(tmp_path):
    now = names.promised(tmp_path / "home")
    assert sorted(set().union(*map(listed, RELEASES)) - now) == []
    assert sorted(now - listed(CURRENT)) == [], RENEW


def test_the_library_exports_only_the_list():
    assert sorted(names.API) == dshw.__all__
    assert {"__init__", *(name for name in dir(dshw.Home) if not name.startswith("_"))} == set(
        names.API["Home"].split()
    )


@each_release
def test_its_stores_are_read_as_they_were(release):
    stores.restore(release)
    then = json.loads((release / "read.json").read_text("utf-8"))
    assert as_known_to(then, stores.read_all()) == then


@each_release
def test_its_stores_migrate_to_the_schema_of_new_ones_and_take_new_rows(release, tmp_path, monkeypatch):
    stores.restore(release)
    stores.write_all()
    migrated = stores.schemas()
    monkeypatch.setenv("DSHW_DIR", str(tmp_path / "new"))
    stores.write_all()
    assert migrated == stores.schemas(), "A released migration was edited. Add one instead"


@pytest.mark.parametrize(
    "release", [each for each in RELEASES if (each / "files").exists()], ids=lambda each: each.name
)
def test_what_it_wrote_elsewhere_is_read_as_it_was(release, tmp_path):
    folder = shutil.copytree(release / "files", tmp_path / "files")
    then = json.loads((folder / "read.json").read_text("utf-8"))
    assert as_known_to(then, files.read_all(folder)) == then


def test_every_store_has_a_current_fixture_with_rows_in_every_table():
    stores.write_all()
    assert stores.read_all().keys() == json.loads((CURRENT / "read.json").read_text("utf-8")).keys(), RENEW
    for name, (version, tables) in stores.schemas().items():
        fixture = (CURRENT / name).with_suffix(".sql").read_text("utf-8")
        assert f"PRAGMA user_version = {version};" in fixture, RENEW
        assert {table for table in tables if f'INSERT INTO "{table}"' not in fixture} <= set(stores.PASSING_TABLES)


def test_all_that_a_feature_declares_or_the_code_keeps_is_promised():
    declared = {spec.file for feature in FEATURES for spec in feature.stores}
    kept = set(names_in_the_state_folder())
    stores.write_all()
    covered = stores.read_all().keys() & {path.name for path in data_dir().iterdir()}
    assert (declared | kept) - covered == NOT_PROMISED, "Fill and read it in tests/promises/stores.py"


@pytest.mark.not_on_windows("it has no such modes")
def test_only_the_owner_can_read_what_is_stored():
    stores.write_all()
    by_hand = ("config.yaml", "guard-rules.yaml", "secrets.key")  # which the test wrote itself
    entries = [path for path in data_dir().iterdir() if path.is_file() and path.name not in by_hand]
    entries += [data_dir(), *(each for name in stores.FOLDERS for each in (data_dir() / name).iterdir())]
    assert [path.name for path in entries if path.stat().st_mode & 0o077] == []


def names_in_the_state_folder():
    """Each name, written out or as a constant, that the source puts after `data_dir()` or `config_dir()`."""
    for top in (ROOT / "core", ROOT / "tui"):
        for path in top.rglob("*.py"):
            for written, constant in _IN_STATE.findall(path.read_text("utf-8")):
                module = ".".join(path.relative_to(top).with_suffix("").parts)
                yield written or getattr(import_module(module), constant)
