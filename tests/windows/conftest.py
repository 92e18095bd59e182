"""Tests that need Windows. Commands run as they do for a user: in the system's code page, and with the path limit."""

import json
import locale
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def stock_windows(isolated, monkeypatch):
    for name in ("PYTHONUTF8", "PYTHONIOENCODING", "SHELL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("path_limit")))


class Piped:
    """Runs `dshw`, and reads its output in the code page, as PowerShell does."""

    def __init__(self, home):
        self.home = home

    def text(self, *args, code=0, input=b""):
        command = [sys.executable, "-m", "dshw_tui", "--home", self.home, *args]
        done = subprocess.run(command, input=input, capture_output=True, timeout=240)
        printed, told = (stream.decode(locale.getencoding()) for stream in (done.stdout, done.stderr))
        assert done.returncode == code, printed + told
        return printed

    def json(self, *args, **options):
        return json.loads(self.text(*args, "--json", **options))


@pytest.fixture
def piped(home):
    return Piped(home)
