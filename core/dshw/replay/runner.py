"""Replays recordings. Those that need the same profile share one start of the harness."""

import asyncio
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from dshw.base.errors import DshwError
from dshw.replay.batch import Progress, ReplayBatch, ReplayJob
from dshw.replay.recording import load_recording
from dshw.replay.results import ReplayResult
from dshw.replay.setup import Setup
from dshw.replay.steps import RecordedCall
from dshw.replay.workspace import live_calls
from dshw.sessions.dsh.layout import current_log
from dshw.sessions.logs import LogHome, Reference


def _decline(_reference: str, _calls: list[RecordedCall]) -> bool:
    return False


async def replay(
    home: LogHome,
    references: Sequence[Reference],
    setup: Setup = Setup(),  # noqa: B008 (it is frozen)
    *,
    keep: Path | None = None,
    confirm: Callable[[str, list[RecordedCall]], bool] = _decline,
    on_progress: Callable[[Progress], None] | None = None,
) -> list[ReplayResult]:
    """Return a result for each session or file, in order. A folder stands for its zips. Cancel the task to stop.

    Each replay's logs are kept in a new folder under `keep`, if that is given. Before live tools run anything from a
    file, `confirm` is shown the calls. Breakpoints apply only if there is an `on_progress` to tell of them.
    A fault of one recording is in its result, and only a wrong set-up is raised.
    """
    setup.check(home.path)
    results = [ReplayResult(reference=each) for reference in references for each in expanded(reference)]
    by_profile: dict[str, list[ReplayJob]] = {}
    for result in results:
        try:
            recording = load_recording(home, result.reference)
            session = recording.session
            result.session, result.title, result.log = session.id, session.name, Path(session.log)
            calls = live_calls(recording) if setup.tools == "live" else []
            if calls and recording.is_imported and not confirm(result.reference, calls):
                raise DshwError("not_confirmed", "Its calls were not run, since that was not confirmed.")
            by_profile.setdefault(setup.profile_for(recording), []).append(ReplayJob(recording, result))
        except DshwError as error:
            result.problem = error.problem
        await asyncio.sleep(0)  # to be cancelled
    for profile, jobs in by_profile.items():
        await ReplayBatch(home, setup, profile, keep, on_progress).play(jobs)
    return results


def expanded(reference: Reference) -> list[str]:
    """Return the zips in a folder that is no session, or else the reference itself."""
    text = os.fspath(reference)
    if os.path.isdir(text) and not current_log(text):  # noqa: PTH112 (it takes any text without raising)
        if zips := sorted(str(path) for path in Path(text).glob("*.zip") if not path.name.startswith(".")):
            return zips
        raise DshwError("no_session", "{path} holds no bundles, which end in .zip.", path=text)
    return [text]
