"""Tells the user that a run needs them, in each way that the settings ask for."""

import os
from collections.abc import Sequence
from functools import partial

from textual.notifications import SeverityLevel

from dshw.base.errors import DshwError
from dshw.live.notices import Notice, run_command, without_secrets
from dshw_tui.live.text import runs as run_texts
from dshw_tui.sessions.text import status_word
from dshw_tui.text.i18n import explain, t
from dshw_tui.text.lines import text_of
from dshw_tui.ui.interface import WorkbenchBase

_MOST_TOASTS = 3
_LONGEST_NAME, _LONGEST_MESSAGE = 80, 160
_SEQUENCES = {"osc9": "\x1b]9;dshw: {text}\x07", "osc777": "\x1b]777;notify;dshw;{text}\x07"}


class Notifier:
    def __init__(self, workbench: WorkbenchBase) -> None:
        self._workbench = workbench
        self._is_bell_switched = False  # against its setting, for the moment
        self._last_fault = ""

    @property
    def _rings(self) -> bool:
        return self._workbench.config.bell != self._is_bell_switched

    def toggle_bell(self) -> None:
        self._is_bell_switched = not self._is_bell_switched
        if self._rings:
            self._workbench.toast(t("The bell will ring when a run waits for you or ends."))
        else:
            self._workbench.toast(t("The bell is off."))

    def tell(self, notices: Sequence[Notice], on_show: str | None) -> None:
        """The run that is `on_show` gets no toast about a prompt, which it would only cover."""
        workbench, settings = self._workbench, self._workbench.config.notify
        if not (wanted := [notice for notice in notices if notice.kind in settings.events]):
            return
        if self._rings:
            workbench.bell()
        if settings.toast:
            self._toast([each for each in wanted if each.session.id != on_show or each.kind in ("looping", "ended")])
        if settings.terminal != "none" or settings.command:
            workbench.run_worker(partial(self._send_out, wanted), thread=True)

    def _toast(self, notices: Sequence[Notice]) -> None:
        for notice in notices[:_MOST_TOASTS]:
            name = run_texts.name_of(notice.session)[:_LONGEST_NAME]
            self._workbench.toast(f"{name}: {_message(notice)[:_LONGEST_MESSAGE]}", _severity(notice))
        if more := notices[_MOST_TOASTS:]:
            self._workbench.toast(t("There is news of other runs too: {count}.", count=len(more)))

    def _send_out(self, notices: Sequence[Notice]) -> None:
        """Runs in a thread. A fault is shown once, however many notices meet it."""
        workbench, settings = self._workbench, self._workbench.config.notify
        for notice in notices:
            if not workbench.is_running:
                return
            try:
                texts = run_texts.name_of(notice.session), _message(notice)
                title, message = (without_secrets(text, notice.session.id, workbench.config) for text in texts)
                if sequence := _SEQUENCES.get(settings.terminal):
                    workbench.call_later(
                        workbench.write_to_terminal, _past_tmux(sequence.format(text=f"{title}: {message}"))
                    )
                if settings.command:
                    run_command(settings.command, notice, title, message)
            except DshwError as error:
                if (fault := explain(error.problem)) != self._last_fault:
                    self._last_fault = fault
                    workbench.toast(fault, "error")


def _message(notice: Notice) -> str:
    if notice.agent is None:
        return status_word(notice.session.shown_status)
    doing = text_of(run_texts.doing(notice.agent))
    return f"{status_word('waiting')}, {doing}" if notice.kind == "waiting" else doing


def _severity(notice: Notice) -> SeverityLevel:
    if notice.kind != "ended":
        return "warning"
    return "information" if notice.session.status in ("done", "cancelled") else "error"


def _past_tmux(sequence: str) -> str:
    return "\x1bPtmux;" + sequence.replace("\x1b", "\x1b\x1b") + "\x1b\\" if "TMUX" in os.environ else sequence
