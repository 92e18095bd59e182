"""Breaks a copy of the guard in one place at a time, to show that its tests can fail."""

import shutil
import subprocess
import sys
import venv

import pytest

from tests.e2e.guard.drills import DRILLS
from tests.support.paths import ROOT

pytestmark = pytest.mark.usefixtures("sandbox")


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    """A Python in which a copy of the core is the installed one, since a harness's worker ignores PYTHONPATH."""
    folder = tmp_path_factory.mktemp("drills")
    core = shutil.copytree(ROOT / "core", folder / "core")
    venv.create(folder / "venv", symlinks=True)
    (site,) = folder.glob("venv/lib/*/site-packages")
    (site / "drills.pth").write_text("\n".join([str(core), *sys.path]))
    return folder / "venv/bin/python", core / "dshw"


@pytest.mark.parametrize("drill", DRILLS, ids=lambda drill: drill.promise)
def test_breaking_a_promise_fails_its_test(copy, drill, tmp_path):
    python, package = copy
    source = (package / drill.file).read_text("utf-8")
    assert source.count(drill.sound) == 1, "the drill no longer fits the code"
    (package / drill.file).write_text(source.replace(drill.sound, drill.broken), "utf-8")
    try:
        command = [python, "-m", "pytest", "-xq", "-n0", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'run'}"]
        done = subprocess.run([*command, drill.test], cwd=ROOT, capture_output=True, text=True, check=False)
    finally:
        (package / drill.file).write_text(source, "utf-8")
    assert done.stdout.splitlines()[-1].startswith("1 failed"), done.stdout
