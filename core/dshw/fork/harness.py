"""The user's harness, started with `driver.mjs` for a rerun, and the messages to and from that."""

import asyncio
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Literal, Protocol

from msgspec import Struct

from dshw.base import jsontext
from dshw.base.errors import DshwError, unwritable
from dshw.cordis.profiles import Profile
from dshw.launcher.driven import DrivenHarness
from dshw.launcher.launch import Driver, Launcher, exit_message
from dshw.launcher.user_home import user_home

_POLL_S = 0.1
_EXIT_S = 8  # longer than the driver allows itself


class Ready(Struct, tag="ready"):
    access: Literal["ok", "no_key", "no_provider"]


class Asked(Struct, tag="asked", frozen=True):
    """A tool call waits for the user's approval."""

    number: int
    tool: str
    reason: str
    arguments: str = ""


class Answered(Struct, tag="answered"):
    number: int


class Ended(Struct, tag="ended"):
    """The fork's turn has ended, well or badly. Its log says which."""


class Failed(Struct, tag="failed"):
    why: str


News = Ready | Asked | Answered | Ended | Failed


class Harness(Protocol):
    def order(self, kind: str, **fields: object) -> None:
        """Tell the driver to `run` a fork, or give it the `answer` to a question."""

    def news(self) -> list[News]:
        """Wait a moment, and return what the driver has said since. Raise if the harness has failed or gone."""


class RunningHarness:
    """Use it from one thread. It gets on only while that thread is in `news` or `stop`."""

    def __init__(self, runner: asyncio.Runner, launcher: Launcher, profile: Profile, provider: str) -> None:
        self._runner = runner
        self._orders, news = launcher.home.root / "orders.jsonl", launcher.home.root / "news.jsonl"
        self._orders.touch()
        config = {"orders": str(self._orders), "news": str(news), "provider": provider}
        driver = Driver("dshw-rerun", Path(__file__).with_name("driver.mjs"), config)
        self._harness = DrivenHarness[News](partial(launcher.drive, profile, driver), news, News)
        runner.run(self._harness.start())

    def order(self, kind: str, **fields: object) -> None:
        try:
            with self._orders.open("ab") as file:
                file.write(jsontext.dumps({"type": kind, **fields}) + b"\n")
        except OSError as error:
            raise unwritable(self._orders, error) from error

    def news(self) -> list[News]:
        news = self._runner.run(self._harness.poll(_POLL_S))
        if failed := next((each for each in news if isinstance(each, Failed)), None):
            raise DshwError("rerun_failed", "The harness could not run the fork: {why}", why=failed.why[:600])
        if not news and (result := self._harness.result):
            said = "The harness exited with code {code}: {why}"
            raise DshwError("rerun_failed", said, code=str(result.code), why=exit_message(result.output))
        return news

    def stop(self) -> None:
        """Let it close its logs. If it has not said a word yet, it has none open."""
        if self._harness.has_reported and not self._harness.result:
            self.order("stop")
            self._runner.run(self._harness.poll(_EXIT_S))


@contextmanager
def running_harness(
    command: Sequence[str], home: Path, workspace: Path, profile: Profile, provider: str
) -> Iterator[RunningHarness]:
    """Start the harness as the user would. It has gone, with all that it started, by the end of the block."""
    with user_home(home, workspace) as place, asyncio.Runner() as runner:  # closing the runner kills what is left
        harness = RunningHarness(runner, Launcher(command, place, os.environ, None), profile, provider)
        try:
            yield harness
        finally:
            harness.stop()
