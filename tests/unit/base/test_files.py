import pytest

from dshw.base.errors import DshwError
from dshw.base.files import write_whole
from tests.support.platforms import WINDOWS


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_file_is_replaced_only_when_asked(folder):
    write_whole(folder / "a", [b"o", b"ne"])
    assert WINDOWS or (folder / "a").stat().st_mode & 0o777 == 0o600
    with pytest.raises(DshwError, match="already exists") as refusal:
        write_whole(folder / "a", [b"two"])
    assert refusal.value.code == "exists"
    assert contents(folder) == {"a": b"one"}
    write_whole(folder / "a", [b"two"], overwrite=True)
    assert contents(folder) == {"a": b"two"}


def test_an_interruption_after_the_name_is_taken_leaves_no_empty_file(folder, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("pathlib.Path.replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_whole(folder / "a", [b"one"])
    assert contents(folder) == {}


def test_a_file_that_appears_meanwhile_is_kept(folder):
    def pieces():
        (folder / "a").write_bytes(b"theirs")
        yield b"ours"

    with pytest.raises(DshwError, match="already exists"):
        write_whole(folder / "a", pieces())
    assert contents(folder) == {"a": b"theirs"}


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_an_interrupted_write_leaves_nothing(folder, fault):
    def pieces():
        yield b"half"
        raise fault

    (folder / "old").write_bytes(b"old")
    for name in ("old", "new"):
        with pytest.raises((KeyboardInterrupt, DshwError)):
            write_whole(folder / name, pieces(), overwrite=True)
    assert contents(folder) == {"old": b"old"}


@pytest.mark.parametrize(
    ("name", "why"),
    [(".", "not a regular file"), ("no/a", "Cannot write" if WINDOWS else "No such file"), ("a\0", "null")],
)
def test_a_bad_target_is_named(folder, name, why):
    with pytest.raises(DshwError, match=why):
        write_whole(folder / name, [b"x"], overwrite=True)
    assert contents(folder) == {}
