import subprocess
import sys

import pytest

from tests.support.paths import ROOT


@pytest.mark.parametrize("kind", ["damaged", "hostile", "live"])
def test_random_keys_clicks_and_resizes_crash_nothing(kind):
    command = [sys.executable, "-m", "tests.e2e.stress.monkey", kind, "--moves", "200"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert "1 of 1 runs survived" in done.stdout, done.stdout + done.stderr
