"""Takes a snapshot before each step of an attached run, and at the end of each turn. Only with `snapshots.enabled`.

A step that only read is no reason to skip one: the user, a subagent or a background job may have changed a file.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dshw.base.paths import data_dir
from dshw.extension.hooks import AskBridge, BeforeStop, Hook, HookEvent
from dshw.settings import Config

if TYPE_CHECKING:
    from dshw.snapshots.recorder import SnapshotRecorder

_PATIENCE_S = 30


class StepBegins(HookEvent, frozen=True, kw_only=True, tag="step_begins"):
    """A step is about to ask the model, and waits for the hooks. Their result is not used."""


class LiveSnapshots:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._recorder: SnapshotRecorder | None = None

    def hooks(self, config: Config) -> Iterator[Hook[Any]]:
        settings = config.snapshots
        if not (settings.enabled or (data_dir() / "snapshots").exists()):
            return
        # A worker that has no snapshots to take or to expire starts without these.
        from dshw.snapshots.recorder import SnapshotRecorder  # noqa: PLC0415
        from dshw.snapshots.store import SnapshotMoment  # noqa: PLC0415

        recorder = self._recorder = self._recorder or SnapshotRecorder(self._home)
        recorder.configure(settings)

        async def take(event: HookEvent, ask_bridge: AskBridge) -> None:
            if event.session and event.workspace and event.turn is not None:
                moment = SnapshotMoment(
                    event.session, event.turn, event.step if isinstance(event, StepBegins) else None
                )
                # Within a turn, a file that came to be ignored would look as if the agent had deleted it.
                between_turns = moment.step == 1 and not event.subagent
                await recorder.take_within(_PATIENCE_S, Path(event.workspace), moment, drop_ignored=between_turns)

        if settings.enabled:
            yield Hook(StepBegins, take, timeout_s=_PATIENCE_S)
            yield Hook(BeforeStop, take, timeout_s=_PATIENCE_S)

    def is_stale(self) -> bool:
        return False

    def close(self) -> None:
        if self._recorder:
            self._recorder.close()
