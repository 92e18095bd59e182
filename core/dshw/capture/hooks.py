"""Connects the recorder to the bridge."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from dshw.capture.recorder import Recorder
from dshw.extension.hooks import Handler, TellBridge
from dshw.settings import Config

_REPORTS = ("call_begin", "call_chunks", "call_end", "call_fate")


class LiveCapture:
    """It has no hooks, since the bridge reports a model call without waiting for an answer."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._config: Config | None = None
        self._recorder: Recorder | None = None

    def connect(self, config: Config, tell: TellBridge) -> dict[str, Handler]:
        self._config, self._recorder = config, Recorder(self._home, config, partial(tell, "recorded"))
        return {method: partial(self._recorder.add, method) for method in _REPORTS}

    def hooks(self, config: Config) -> tuple[()]:
        if self._recorder and config is not self._config:
            self._recorder.configure(config)
        self._config = config
        return ()

    def bridge_settings(self, warnings: Sequence[str]) -> dict[str, object]:
        return {"capture": bool(self._config and self._config.capture.enabled)}

    def is_stale(self) -> bool:
        return False

    def close(self) -> None:
        if self._recorder:
            self._recorder.close()
