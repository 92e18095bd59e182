"""Markers for tests that cannot work on some platform. Such a test is deselected there, and its marker says why."""

import ctypes
import os
import sys

import pytest

WINDOWS = sys.platform == "win32"
WINE = WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")

needs_git = pytest.mark.not_under_wine("git for Windows is not installed there")

_DESELECTS = {"not_on_windows": WINDOWS, "not_under_wine": WINE}
_LINUX_FIXTURES = {"llama": "llama-server", "ollama": "Ollama", "sandbox": "bubblewrap"}


def pytest_configure(config):
    if WINDOWS:  # most tests read a command's output as UTF-8. Those in tests/windows take this away again
        os.environ["PYTHONIOENCODING"] = "utf-8"
    for name in _DESELECTS:
        config.addinivalue_line("markers", f"{name}(reason): deselect the test where it cannot work")


def pytest_collection_modifyitems(config, items):
    kept, deselected = [], []
    for item in items:
        for name in _LINUX_FIXTURES.keys() & item.fixturenames:
            item.add_marker(pytest.mark.not_on_windows(f"{_LINUX_FIXTURES[name]} is installed for Linux only"))
        marks = [mark for mark in item.iter_markers() if mark.name in _DESELECTS]
        if not all(mark.args for mark in marks):
            raise pytest.UsageError(f"{item.nodeid} must say why it cannot work on a platform")
        (deselected if any(_DESELECTS[mark.name] for mark in marks) else kept).append(item)
    items[:] = kept
    config.hook.pytest_deselected(items=deselected)
