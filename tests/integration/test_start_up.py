"""What a command does not need, it does not load."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    "module", ["dshw.analysis.findings.marks", "dshw.steering.annotator", "dshw.analysis.live", "dshw.live.timeline"]
)
def test_reading_the_stores_loads_no_redactor(module):
    script = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=120).split()
    assert module in loaded
    assert "dshw.redaction" not in loaded
