"""Proves that attaching works: one scripted turn of the real harness, attached, in a throwaway home."""

import asyncio
import json
import os
import re
import shutil
from pathlib import Path

from msgspec import Struct

from dshw.base.errors import Problem, problem
from dshw.base.text import one_line
from dshw.cordis.patch import PATCH_NAME, with_rows
from dshw.guard.rules import PROBES
from dshw.harness.attach import apply, plan_files, rows_for
from dshw.harness.status import bridge_statuses
from dshw.launcher import launch, processes
from dshw.settings.plugins import Plugins

_ANSWER = "The trial run ended:"
_VERDICT = "dshw rule drill-deny"  # only the worker says this
_CACHES = ("XDG_CACHE_HOME", "PKG_NATIVE_CACHE_PATH")  # the wheel unpacks its native modules into the second
_LEFT_OUT = re.compile(r"^(?:DSH|DEEPSEEK)|KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)


class Proof(Struct, frozen=True):
    harness: str  # its command
    version: str | None
    problem: Problem | None = None


def prove(settings: Plugins) -> list[Proof]:
    """One for each harness that can be found. It needs no key or network, and touches no file of the user's."""
    return [asyncio.run(_prove(command, settings.timeout_s)) for command in launch.harness_commands(settings)]


async def _prove(command: list[str], timeout_s: float) -> Proof:
    with launch.throwaway_home() as home:
        # The user's own variables stay, since a version manager needs them to find Node, and Python to find dshw.
        env = {name: value for name, value in os.environ.items() if not _LEFT_OUT.search(name)}
        env |= launch.own_variables(home) | dict.fromkeys(_CACHES, str(home.with_name("user")))
        workspace, state = home.with_name("workspace"), home.with_name("state")
        apply(home, plan_files(home))
        (home / PATCH_NAME).write_bytes(with_rows(None, rows_for(state)).encode())
        named = await processes.run([*command, "--version"], workspace, env, timeout_s)
        version = one_line(named.output, 40) if named.code == 0 else None
        arguments = ["--profile", "headless", "--patch", str(_write_patch(home)), "Try the guard."]
        ended = await processes.run([*command, *arguments], workspace, env, timeout_s)
        captured = sum(status.calls - status.lost for status in bridge_statuses(home, state))
    harness = command[-1]
    fault = _fault(ended, captured, timeout_s)
    said = "The trial run of {harness} with dshw attached failed. {why}"
    return Proof(harness, version, fault and problem("proof_failed", said, harness=harness, why=fault))


def _write_patch(home: Path) -> Path:
    model = Path(shutil.copy(Path(__file__).with_name("proof.mjs"), home.parent))
    row = {"id": "dshw-proof", "name": model.as_uri(), "config": {"command": PROBES["deny"], "answer": _ANSWER}}
    patch = home.with_name("proof.yml")
    patch.write_text(json.dumps([*({"id": id, "disabled": True} for id in launch.CALLS_OUT), {"insert": [row]}]))
    return patch


def _fault(ended: processes.Ended, captured: int, timeout_s: float) -> Problem | None:
    said = launch.last_words(ended.output)
    if ended.code is None:
        return problem("proof_failed", "It had not finished after {seconds:g} s.", seconds=timeout_s)
    if ended.code:
        return problem("proof_failed", "It exited with code {code}: {said}", code=ended.code, said=said)
    if _ANSWER not in ended.output:
        return problem("proof_failed", "It exited without doing its task. {said}", said=said)
    if _VERDICT not in ended.output:
        return problem("proof_failed", "The worker did not guard it: {said}", said=one_line(ended.output, 600))
    return None if captured else problem("proof_failed", "Its model calls were not captured.")
