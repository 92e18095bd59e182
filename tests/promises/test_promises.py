"""What every release has promised still holds."""

import json
import re

import pytest

import dshw
from tests.promises import names, stores
from tests.promises.releases import CURRENT, RELEASES
from tests.support.paths import ROOT

RENEW = "Raise dshw.__version__ if it has been released, then run poe promises"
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
    listed = {*names.API["Home"].split(), *names.HOME_INTERNALS.split()}
    assert {name for name in dir(dshw.Home) if not name.startswith("_")} <= listed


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


def test_every_store_has_a_current_fixture_with_rows_in_every_table():
    sources = "".join(path.read_text("utf-8") for folder in ("core", "tui") for path in ROOT.glob(f"{folder}/**/*.py"))
    stores.write_all()
    assert set(re.findall(r'data_dir\(\)\)? / "(\w[\w-]*\.(?:sqlite|json))"', sources)) <= stores.read_all().keys()
    for name, (version, tables) in stores.schemas().items():
        fixture = (CURRENT / name).with_suffix(".sql").read_text("utf-8")
        assert f"PRAGMA user_version = {version};" in fixture, RENEW
        assert [table for table in tables if f'INSERT INTO "{table}"' not in fixture] == []
