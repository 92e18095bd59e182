import pytest

from dshw.capabilities.search.dictionary import dictionary


@pytest.fixture(autouse=True, scope="session")
def compiled_dictionary(tmp_path_factory):
    """Once for all tests, and away from the developer's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DSHW_DIR", str(folder := tmp_path_factory.mktemp("dictionary")))
        dictionary.cache_clear()
        dictionary()
    return folder / "dictionary.msgpack"


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """Makes PATH one empty folder. The function puts a shell script there."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("XDG_DATA_DIRS", str(tmp_path / "share"))

    def install(name, body=""):
        (path := folder / name).write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path

    return install
