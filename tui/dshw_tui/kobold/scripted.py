"""Stands in for the server in the demo."""

from collections.abc import Awaitable, Callable
from typing import NoReturn

from dshw.base.errors import DshwError
from dshw.kobold.server import Server
from dshw.kobold.status import Status
from dshw.kobold.tasks import LocalAnswer
from dshw.llm.chat import OnDelta
from dshw_tui.demo import local_model
from dshw_tui.kobold.remote import Remote
from dshw_tui.ui.workers import poll

_POLL_S = 0.5


class ScriptedRemote(Remote):
    def watch(self, report: Callable[[Status, list[str]], None], wants_log: Callable[[], bool]) -> None:
        with local_model.open_ledger() as records:
            poll(records.version, lambda _: report(local_model.status(records), local_model.LOG), _POLL_S)

    def ask(self, prompt: str, on_delta: OnDelta) -> LocalAnswer:
        return local_model.answer(prompt, on_delta)

    def _run(self, work: Callable[[Server], Awaitable[object]]) -> NoReturn:
        raise DshwError("scripted", "The demo's server is scripted, so there is nothing to start, stop or change.")
