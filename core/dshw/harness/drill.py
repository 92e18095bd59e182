"""Sends harmless probes through the installed guard, to show that it is live."""

import asyncio
import json
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from dshw.base import clock, jsontext
from dshw.base.errors import DshwError, Problem, problem
from dshw.base.files import write_whole
from dshw.extension.hooks import HookResult
from dshw.guard.fallback.policy import DRILL_TOOL
from dshw.guard.rules import PROBES
from dshw.harness.attach import bridge_row, patch_files
from dshw.harness.bridge_files import is_from_first_release
from dshw.harness.hook_table import HookTable
from dshw.harness.lapses import OLD_BRIDGE
from dshw.harness.live_config import LiveConfig
from dshw.harness.status import BridgeStatus, bridge_statuses
from dshw.harness.worker_check import broken_worker_error, run_python
from dshw.sessions.logs import require_home
from dshw.settings.guard import Guard

_TIMEOUT_S = 15
_POLL_S = 0.05
# Each command with its expected decision. The last one shows that the parser sees through wrappers.
_PROBES = [*((command, decision) for decision, command in PROBES.items()), (f"env sh -c '{PROBES['deny']}'", "deny")]


class DrillProbe(Struct, frozen=True):
    command: str
    expected: str  # allow, ask or deny
    passed: bool  # it would have run
    ok: bool
    said: str = ""  # to the agent


class DrillResult(Struct, frozen=True):
    harness: int | None  # its process id. None if none is running, so that only the installed worker was tried
    probes: Sequence[DrillProbe] = ()
    problem: Problem | None = None

    @property
    def ok(self) -> bool:
        return not self.problem and all(probe.ok for probe in self.probes)


def drill(home: Path, settings: Guard) -> list[DrillResult]:
    """Probe each running harness, or the installed worker if none is running."""
    require_home(home)
    if not settings.enabled:
        raise DshwError("guard_off", "The guard is off: the settings say guard.enabled: false.")
    if is_from_first_release(home):
        raise DshwError(OLD_BRIDGE.code, OLD_BRIDGE.template)
    if running := [status for status in bridge_statuses(home) if status.is_alive(clock.now_ms())]:
        return [_through_harness(status, settings) for status in running]
    row = next(filter(None, map(bridge_row, patch_files(home).values())), None)
    if row is None:
        raise DshwError("not_attached", "dshw is not attached, so nothing is guarded. Run dshw attach.")
    return [_through_worker(home, config if isinstance(config := row.get("config"), dict) else {})]


def _through_harness(status: BridgeStatus, settings: Guard) -> DrillResult:
    asked, answered = status.file("drill"), status.file("drilled")
    answered.unlink(missing_ok=True)
    write_whole(asked, [jsontext.dumps([command for command, _ in _PROBES])], overwrite=True)
    deadline = time.monotonic() + _TIMEOUT_S
    try:
        while not answered.exists():
            if time.monotonic() > deadline:
                late = "Harness {pid} did not answer. If it started before the last dshw attach, restart it."
                return DrillResult(status.pid, problem=problem("no_answer", late, pid=status.pid))
            time.sleep(_POLL_S)
        results = json.loads(answered.read_bytes())
    finally:
        asked.unlink(missing_ok=True)
        answered.unlink(missing_ok=True)
    probes = []
    for (command, expected), result in zip(_PROBES, results, strict=True):
        passed, said = result["passed"], "" if result["passed"] else result["said"].removeprefix("Error: ")
        # No one is asked during a drill. Something other than our rule may stop a probe, and that proves nothing.
        may_pass = (settings.unanswered if expected == "ask" else expected) == "allow"
        ok = passed if may_pass else f"dshw rule drill-{expected}" in said
        probes.append(DrillProbe(command, expected, passed, ok, said))
    return DrillResult(status.pid, probes)


def _through_worker(home: Path, config: dict[str, Any]) -> DrillResult:
    """Have the Python that the patch file names decide the probes, with the settings that it would read."""
    try:
        printed = run_python(config, home, "-m", __name__, str(home))
    except DshwError as error:
        return DrillResult(None, problem=error.problem)
    try:
        verdicts = msgspec.json.decode(printed.rpartition(b"\n")[2], type=list[HookResult])
    except msgspec.DecodeError:
        return DrillResult(None, problem=broken_worker_error(config, "it does not answer").problem)
    probes = [
        DrillProbe(command, expected, said.decision == "allow", said.decision == expected, said.reason)
        for (command, expected), said in zip(_PROBES, verdicts, strict=True)
    ]
    return DrillResult(None, probes)


async def _verdicts(home: Path) -> list[HookResult]:
    async def no_bridge(method: str, _: object) -> None:
        raise DshwError("harness_error", "The harness could not do that: {why}", why=f"none runs to serve {method}")

    hooks = HookTable(home)
    hooks.configure(LiveConfig().config)
    events = ({"tool": DRILL_TOOL, "arguments": {"command": command}} for command, _ in _PROBES)
    return [await hooks.run("before_tool", event, no_bridge) for event in events]


if __name__ == "__main__":
    sys.stdout.buffer.write(b"\n" + jsontext.dumps(asyncio.run(_verdicts(Path(sys.argv[1])))))
