"""`dshw patch`."""

import base64

from dshw.snapshots.folders import make_folder
from tests.support.cli import dshw, dshw_json
from tests.support.logs import framed, put, simple
from tests.support.workspaces import contents, fill, git


def test_a_reruns_session_gives_a_patch_in_a_file_or_as_json(home, tmp_path):
    workspace = fill(tmp_path / "workspace", {"gbk.txt": "一\r\n".encode("gbk")})
    folder = fill(make_folder(workspace).path, {"gbk.txt": "二\r\n".encode("gbk")})
    log, target = simple(cwd=str(folder)), tmp_path / "rerun.patch"
    put(home, log, framed(log.records))
    command = ("--home", home, "patch", log.id)

    assert "git apply" in dshw(*command, "-o", target).stderr
    assert dshw_json(*command, "-o", target, code=1)["error"]["code"] == "exists"
    record = dshw_json(*command)
    assert (record["files"], base64.b64decode(record["patch_base64"])) == (["gbk.txt"], target.read_bytes())
    git(workspace, "apply", str(target))
    assert contents(workspace) == contents(folder)
