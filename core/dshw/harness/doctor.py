"""Checks whether the bridge is attached, loaded and alive, and says what to do if not."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from dshw.base.errors import DshwError, Problem, distinct, problem
from dshw.cordis.patch import Row, read_patch
from dshw.extension.doctor import Coverage
from dshw.harness.attach import bridge_row, patch_files, wanted_files
from dshw.harness.bridge_files import FOLDER, is_from_first_release, is_from_other_release
from dshw.harness.lapses import OLD_BRIDGE
from dshw.harness.status import BridgeStatus, bridge_statuses, status_folder
from dshw.harness.worker_check import run_python

RECENT_MS = 86_400_000
_WRITING_MS = 3000  # allowed for a call to reach the store


class BridgeHealth(Struct, frozen=True, kw_only=True):
    attached: list[str | None]  # profiles; None stands for the whole home
    loaded: bool  # by some harness, since it was attached
    running: list[BridgeStatus]
    lost: int  # calls of the last day
    coverage: Coverage | None  # None if nothing is attached
    problems: list[Problem]

    @property
    def alive(self) -> bool:
        return any(status.worker for status in self.running)


def examine_bridge(home: Path, now_ms: int, *, thorough: bool = False) -> BridgeHealth:
    """Without `thorough`, this is cheap enough to repeat every few seconds.

    A thorough examination also parses every patch file, and starts the worker's Python.
    """
    problems: list[Problem] = []
    rows, attached_ms = _rows(home, problems, thorough)
    known = bridge_statuses(home)
    statuses = [status for status in known if now_ms - status.beat_ms < RECENT_MS]
    running = [status for status in statuses if status.is_alive(now_ms)]
    coverage = None
    if rows:
        problems += _installation_problems(home, list(rows.values()), thorough)
        coverage = Coverage(
            since_ms=max(attached_ms, now_ms - RECENT_MS, *_silence_cutoffs(statuses, running)),
            until_ms=now_ms - _WRITING_MS if running else now_ms,
            whole_home=None in rows,
        )
    elif running:
        problems += map(_still_running, running)
    elif not problems:  # a patch that cannot be read may hold our rows, and attaching would fail on it
        problems.append(problem("not_attached", "dshw is not attached. Run dshw attach to capture model calls."))
    problems += _status_problems(statuses, running, now_ms)
    has_run = bool(rows) and any(status.beat_ms >= attached_ms for status in known)
    return BridgeHealth(
        attached=list(rows),
        loaded=bool(running) or has_run,
        running=running,
        lost=sum(status.lost_by(now_ms) for status in statuses),
        coverage=coverage,
        problems=distinct(problems),
    )


def _rows(home: Path, problems: list[Problem], thorough: bool) -> tuple[dict[str | None, Row], int]:
    """Return the bridge's rows by profile, and the time at which they were attached."""
    rows, times = {}, [_modified_ms(home / FOLDER / "bridge.mjs")]
    for profile, patch in patch_files(home).items():
        try:
            if thorough:
                read_patch(patch)
            if row := bridge_row(patch):
                rows[profile] = row
                times.append(_modified_ms(patch))
        except DshwError as error:
            problems.append(error.problem)
    return rows, next(filter(None, times), 0)


def _installation_problems(home: Path, rows: list[Row], thorough: bool) -> Iterator[Problem]:
    settings: dict[str, Any] = config if isinstance(config := rows[0].get("config"), dict) else {}
    bridge = home / FOLDER / "bridge.mjs"
    if not bridge.is_file():
        yield problem("bridge_missing", "{path} is gone. Run dshw attach again.", path=str(bridge))
    elif is_from_first_release(home):
        yield OLD_BRIDGE
    elif thorough and _is_altered(home):
        yield problem("bridge_outdated", "The bridge or its skills are not this dshw's. Run dshw attach again.")
    if settings.get("status") != str(status_folder()):
        yield problem(
            "other_state",
            "The bridge writes to {path}, where this dshw does not look. Set the same DSHW_DIR, or attach again.",
            path=str(Path(str(settings.get("status"))).parent),
        )
    if thorough:
        try:
            run_python(settings, home, "-c", "import dshw.harness.worker")
        except DshwError as error:
            yield error.problem


def left_running(home: Path, now_ms: int) -> list[Problem]:
    """Report the harnesses that still run the bridge after a detach. Most read their patches only at start."""
    if (home / FOLDER / "bridge.mjs").exists():  # some profile is still attached, and a status names no profile
        return []
    return [_still_running(status) for status in bridge_statuses(home) if status.is_alive(now_ms)]


def _silence_cutoffs(statuses: list[BridgeStatus], running: list[BridgeStatus]) -> Iterator[int]:
    """Yield the times before which uncaptured calls need no report, because a restart would not help them."""
    for status in statuses:
        is_ready = status in running and status.worker
        if is_ready or status.calls > status.lost:  # whatever was wrong before this harness has been put right
            yield status.started_ms
        if status.lost:  # a bridge that counted its losses was loaded
            yield status.beat_ms


def _is_altered(home: Path) -> bool:
    if is_from_other_release(home):  # the next worker renews them
        return False
    try:
        return any((path.read_bytes() if path.is_file() else None) != data for path, data in wanted_files(home).items())
    except DshwError:  # invalid settings, which are reported separately
        return False


def _status_problems(statuses: list[BridgeStatus], running: list[BridgeStatus], now_ms: int) -> Iterator[Problem]:
    for status in running:
        if status.build is None:
            said = "Harness {pid} runs the bridge of dshw 0.1.0. Run dshw attach, and restart the harness."
            yield problem("bridge_outdated", said, pid=status.pid)
        elif status.fault:
            code = "store_failing" if status.worker else "worker_down"
            yield problem(code, "Harness {pid} cannot capture now. {why}", pid=status.pid, why=status.fault)
        if status.refused:
            yield problem(
                "tool_refused",
                "The harness refused the tools {names}. If another plugin has those names, remove it, "
                "or rename ours in tools.override.",
                names=", ".join(status.refused),
            )
    # Losses of a harness that has since been replaced are history, and only counted.
    for status in running or statuses[:1]:
        if status.unguarded:
            yield problem("unguarded", "Tool calls that ran unguarded: {count}.", count=status.unguarded)
        if lost := status.lost_by(now_ms):
            why = status.lost_to or status.fault
            yield problem(
                "calls_lost", "Calls not captured: {lost} of {calls}. {why}", lost=lost, calls=status.calls, why=why
            )


def _still_running(status: BridgeStatus) -> Problem:
    return problem(
        "still_running",
        "Harness {pid} has loaded the bridge, and may go on capturing, guarding and steering. Restart it to be sure.",
        pid=status.pid,
    )


def _modified_ms(path: Path) -> int:
    return int(path.stat().st_mtime * 1000) if path.exists() else 0
