from tests.support.cli import dshw, dshw_json


def test_a_script_sets_is_refused_and_unsets(write_config):
    path = write_config("# mine\r\n")
    said = dshw_json("config", "set", "keys.less", "-")
    assert said == {"path": str(path), "key": "keys.less", "value": "-", "changed": True}
    written = path.read_bytes()
    assert written == b"# mine\r\nkeys:\r\n  less: '-'\r\n"

    assert dshw_json("config", "set", "keys.more", "-", code=1)["error"]["code"] == "bad_config"
    assert path.read_bytes() == written

    assert dshw("config", "unset", "keys.less").returncode == 0
    assert path.read_bytes() == b"# mine\r\n"
