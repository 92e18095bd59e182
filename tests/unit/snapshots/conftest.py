import pytest

from dshw.snapshots.recorder import SnapshotRecorder
from tests.support.workspaces import fill


@pytest.fixture
def workspace(tmp_path):
    return fill(tmp_path / "工作 区", {"a.txt": "one\n", "src/b.py": "print(1)\n"})


@pytest.fixture
def recorder(home):
    recorder = SnapshotRecorder(home)
    yield recorder
    recorder.close()
