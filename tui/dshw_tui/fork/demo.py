"""Plays a scripted rerun in the demo, which has no harness, model or files."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from dshw.base import clock, jsontext
from dshw.base.errors import problem
from dshw.cordis.profiles import Profile
from dshw.fork.folders import Workplace
from dshw.fork.harness import Ended, Harness, News, Ready
from dshw.fork.plan import Plan
from dshw.sessions.dsh.layout import session_folder
from dshw.sessions.dsh.lines import LogLines
from dshw.sessions.dsh.tools import parse_arguments
from dshw.sessions.dsh.writer import LOG_NAME, Json, frame
from dshw.sessions.locks import holding
from dshw_tui.demo.writer import Call, SessionWriter

_POLL_S = 0.1


class DemoMachine:
    def __init__(self) -> None:
        self._number = 0

    def workplace(self, plan: Plan, chosen: Path | None, check_cancelled: Callable[[], None]) -> Workplace:
        self._number += 1
        note = problem("demo", "The demo plays a script: no file is copied, and no model is asked.")
        return Workplace(Path(f"{plan.site.session.cwd}-rerun-{self._number}"), False, [note])

    @contextmanager
    def harness(self, home: Path, cwd: Path, profile: Profile, provider: str) -> Iterator[Harness]:
        player = _Player(home, str(cwd), self._number)
        try:
            yield player
        finally:
            player.stop()


class _Continuation(SessionWriter):
    """Goes on with a fork's log, as the harness would."""

    def __init__(self, log: Path, model: str) -> None:
        records = [jsontext.decode(line, Json) for batch in LogLines(log).read() for line in batch.lines]
        super().__init__(log.parent.name, records[0]["cwd"], max(clock.now_ms(), records[-1]["time"]), model)
        self.records = records
        self._turn = sum(record["type"] == "turn/start" for record in records)
        self._introduced = self._turn > 0

    def begin(self) -> None:
        """Start a turn with what the fork has waiting."""
        last = self.records[-1]
        queued = last["data"]["inserted"] if last["type"] == "agent/inbox/spliced" else []
        self.turn(queued[-1]["content"][0].get("text", "") if queued else "")
        if queued:
            claim = {"target": "next-step", "start": 0, "removedCount": len(queued), "inserted": []}
            self.emit("agent/inbox/spliced", claim)
        else:
            self._prompt = None


class _Player:
    def __init__(self, home: Path, cwd: str, number: int) -> None:
        self._home, self._cwd, self._number = home, cwd, number
        self._log: Path | None = None
        self._waiting: list[Json] = []
        self._lock = ExitStack()

    def order(self, kind: str, **fields: Any) -> None:
        folder = session_folder(self._home, self._cwd, fields["session"])
        self._log = folder / LOG_NAME
        self._lock.enter_context(holding(folder))  # which shows that the session is live
        log = _Continuation(self._log, fields["options"]["model"])
        written = len(log.records)
        _script(log, self._number, fields["reply"])
        self._waiting = log.records[written:]

    def news(self) -> list[News]:
        time.sleep(_POLL_S)
        if self._log is None:
            return [Ready("ok")]
        if due := [record for record in self._waiting if record["time"] <= clock.now_ms()]:
            with self._log.open("ab") as file:
                file.write(frame(due))
        del self._waiting[: len(due)]
        return [] if self._waiting else [Ended()]

    def stop(self) -> None:
        self._lock.close()


def _script(log: _Continuation, number: int, reply: Json | None) -> None:
    log.begin()
    if reply:
        asked = (block for block in reply["content"] if block["type"] == "tool-call")
        log.step("", *(Call(each["name"], parse_arguments(each["arguments"]) or {}, "Done.") for each in asked))
    if number % 3 == 0:  # so that several runs have something to tell apart
        log.step("I'll see how it is used first.", Call("grep", {"pattern": "def "}, "14 matches in 3 files"))
    log.step(
        "I'll look at what has changed so far.", Call("bash", {"command": "git diff --stat"}, "1 file changed", 90)
    )
    log.step("Now the tests, before I claim anything.", Call("bash", {"command": "pytest -q"}, "12 passed", 600))
    log.step("The change is in place, and all 12 tests pass.")
