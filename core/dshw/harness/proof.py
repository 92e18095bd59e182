"""Proves that attaching works: one scripted turn of the real harness, attached, in a temporary home."""

import asyncio
import os
import re
from pathlib import Path

from msgspec import Struct

from dshw.base.errors import Problem, problem
from dshw.base.text import one_line
from dshw.cordis.patch import PATCH_NAME, with_rows
from dshw.guard.rules import PROBES
from dshw.harness.attach import apply, plan_files, rows_for
from dshw.harness.status import bridge_statuses
from dshw.launcher.launch import Driver, Launcher, exit_message
from dshw.launcher.locate import harness_commands
from dshw.launcher.processes import ProcessResult
from dshw.launcher.temporary_home import temporary_home
from dshw.settings.plugins import Plugins

_ANSWER = "The trial run ended:"
_VERDICT = "dshw rule drill-deny"  # only the worker says this
_CACHES = ("XDG_CACHE_HOME", "PKG_NATIVE_CACHE_PATH")  # the wheel unpacks its native modules into the second
_LEFT_OUT = re.compile(r"^(?:DSH|DEEPSEEK)|KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)


class TrialRun(Struct, frozen=True):
    """The result of one harness's trial run."""

    harness: str  # its command
    version: str | None
    problem: Problem | None = None


def prove(settings: Plugins) -> list[TrialRun]:
    """Try each harness that can be found. This needs no key or network, and touches none of the user's files."""
    return [asyncio.run(_trial_run(command, settings.timeout_s)) for command in harness_commands(settings.harness)]


def proofs_json(proofs: list[TrialRun] | None) -> list[dict[str, object]] | None:
    """Return the `proofs` field of `attach --json` and `doctor --json`. None means that no trial was asked for."""
    if proofs is None:
        return None
    return [{"harness": proof.harness, "version": proof.version, "ok": not proof.problem} for proof in proofs]


async def _trial_run(command: list[str], timeout_s: float) -> TrialRun:
    driver = Driver("dshw-proof", Path(__file__).with_name("proof.mjs"), {"command": PROBES["deny"], "answer": _ANSWER})
    with temporary_home() as home:
        state = home.root / "state"
        apply(home.path, plan_files(home.path))
        (home.path / PATCH_NAME).write_bytes(with_rows(None, rows_for(state)).encode())
        # The user's own variables stay, since a version manager needs them to find Node, and Python to find dshw.
        env = {name: value for name, value in os.environ.items() if not _LEFT_OUT.search(name)}
        env |= dict.fromkeys(_CACHES, str(home.user_folder))
        launcher = Launcher(command, home, env, timeout_s)
        version = await launcher.version()
        result = await launcher.run("headless", driver, "Try the guard.")
        captured = sum(status.calls - status.lost for status in bridge_statuses(home.path, state))
    harness = command[-1]
    failure = _failure(result, captured, timeout_s)
    message = "The trial run of {harness} with dshw attached failed. {why}"
    return TrialRun(harness, version, failure and problem("proof_failed", message, harness=harness, why=failure))


def _failure(result: ProcessResult, captured: int, timeout_s: float) -> Problem | None:
    message = exit_message(result.output)
    if result.code is None:
        return problem("proof_failed", "It had not finished after {seconds:g} s.", seconds=timeout_s)
    if result.code:
        return problem("proof_failed", "It exited with code {code}: {said}", code=result.code, said=message)
    if _ANSWER not in result.output:
        return problem("proof_failed", "It exited without doing its task. {said}", said=message)
    if _VERDICT not in result.output:
        return problem("proof_failed", "The worker did not guard it: {said}", said=one_line(result.output, 600))
    return None if captured else problem("proof_failed", "Its model calls were not captured.")
