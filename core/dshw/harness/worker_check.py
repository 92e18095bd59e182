"""Tries the Python that a patch file names, started as the bridge would start it."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dshw.base.errors import DshwError, reason

_TIMEOUT_S = 60


def run_python(settings: Mapping[str, Any], home: Path, *arguments: str) -> bytes:
    """Run that Python, and return what it printed. `settings` is the config of the bridge's row."""
    command = [str(settings.get("python")), "-E", "-P", "-X", "utf8", *arguments]
    env = os.environ | (own if isinstance(own := settings.get("env"), dict) else {})
    try:
        done = subprocess.run(
            command, cwd=home, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_S, check=False
        )
    except OSError as error:
        raise broken_worker_error(settings, reason(error)) from error
    except subprocess.TimeoutExpired as error:
        raise broken_worker_error(settings, "it does not answer") from error
    if done.returncode:
        last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise broken_worker_error(settings, last_line or f"exit code {done.returncode}")
    return done.stdout


def broken_worker_error(settings: Mapping[str, Any], why: str) -> DshwError:
    python = str(settings.get("python"))
    return DshwError(
        "worker_broken", "{python} cannot run the worker: {why}. Run dshw attach again.", python=python, why=why
    )
