"""Harness homes in their usual places, under the test's own user folder."""

import sys
from pathlib import Path

from tests.support.logs import simple

_APP_DATA = {"win32": "AppData/Roaming", "darwin": "Library/Application Support"}.get(sys.platform, ".config")


def command_home(*sessions):
    return _home(Path.home() / ".dsh", sessions)


def desktop_home(*sessions):
    return _home(Path.home() / _APP_DATA / "dsh-desktop" / "harness", sessions)


def _home(path, sessions):
    (path / "profiles").mkdir(parents=True)
    for name in sessions:
        simple(name).save(path)
    return path
