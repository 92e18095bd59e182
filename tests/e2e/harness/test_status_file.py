"""The status file, as the bridge's own code writes it."""

import json
import shutil
import subprocess
from importlib.resources import files

import pytest

_DRIVER = """
const [url, folder] = process.argv.slice(1)
const status = new (await import(url)).Status({ status: folder, home: folder })
status.write({ fault: '磁盘已满'.repeat(300) })
status.write({ fault: '' })
"""


def test_a_short_status_leaves_nothing_of_a_long_one(tmp_path):
    if not (node := shutil.which("node")):
        pytest.skip("needs Node")
    url = (files("dshw.harness") / "bridge" / "status.mjs").as_uri()
    subprocess.run([node, "--input-type=module", "-e", _DRIVER, url, tmp_path / "status"], check=True)
    (written,) = (tmp_path / "status").iterdir()
    assert json.loads(written.read_bytes())["fault"] == ""
