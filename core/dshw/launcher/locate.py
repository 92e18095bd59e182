"""Finds the harnesses that are installed."""

import sysconfig
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from dshw.base.errors import DshwError
from dshw.base.paths import config_dir, expand_user
from dshw.base.programs import find_program


def harness_commands(configured: str | None) -> list[list[str]]:
    """Return the command that starts each harness.

    If the settings name one, that is the only one. Otherwise the one installed beside dshw comes first, and then any
    other on the PATH.
    """
    if configured:
        beside_config = config_dir() / expand_user(configured)
        return [[find_program(configured) or find_program(beside_config) or str(beside_config)]]
    found = []
    with suppress(ImportError, FileNotFoundError):
        found.append(list(import_module("deepseek_harness_runtime").resolve_bundled_launch_args()))
    on_path = find_program("dsh")
    if on_path and not (found and Path(on_path).parent == Path(sysconfig.get_path("scripts"))):
        found.append([on_path])
    return found


def harness_command(configured: str | None) -> list[str]:
    """Return the first of `harness_commands`, or raise `no_harness`."""
    if found := harness_commands(configured):
        return found[0]
    raise DshwError(
        "no_harness",
        "No harness was found. Install one with `pipx install --pip-args=--pre deepseek-harness-runtime-bin`, "
        "put your own dsh on the PATH, or set plugins.harness.",
    )


def typed_command(configured: str | None) -> list[str]:
    """Return the shortest words by which the user can start the first harness. With none installed, that is `dsh`."""
    if configured:
        return harness_command(configured)
    first = find_program(Path(sysconfig.get_path("scripts"), "dsh")) or find_program("dsh")
    return ["dsh"] if first == find_program("dsh") or first is None else [first]
