import pytest

from tests.tools.drills import DRILLS, ROOT


@pytest.mark.parametrize("drill", DRILLS, ids=lambda drill: drill.promise)
def test_each_drill_still_fits_the_code(drill):
    file, _, test = drill.test.partition("::")
    assert (ROOT / "core" / "dshw" / drill.file).read_text("utf-8").count(drill.sound) == 1
    assert f"def {test.partition('[')[0]}(" in (ROOT / file).read_text("utf-8")
