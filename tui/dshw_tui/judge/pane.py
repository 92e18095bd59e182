"""The judge's pane. It loads the judge itself only once it is mounted, which is after the picker's first paint."""

import asyncio
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.timer import Timer
from textual.worker import Worker

from dshw.base.errors import DshwError
from dshw.base.paths import data_dir
from dshw.judge.feature import STORE_FILE
from dshw_tui.text import glyphs
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line
from dshw_tui.ui.help_screen import guide_line
from dshw_tui.ui.scoped_pane import ScopedPane

if TYPE_CHECKING:
    from dshw.judge.verdict import Verdict

_REDRAW_S = 0.2


def _has_verdicts() -> bool:
    """A store that fails counts as having some, so that the pane shows its error."""
    if not (data_dir() / STORE_FILE).exists():
        return False
    from dshw.judge.store import JudgeStore  # noqa: PLC0415 - the judge is slow to load

    try:
        with closing(JudgeStore()) as store:
            return store.revision() > 0
    except DshwError:
        return True


class JudgePane(ScopedPane):
    """Lists past verdicts, shows one in full, and has sessions judged."""

    NUMBER, TITLE, COLUMN = 5, later("Judge"), "bottom"
    KEY_SCOPES = ("judge",)
    DEFAULT_CSS = """
    JudgePane { width: 9fr; }
    JudgePane > ComparisonView, JudgePane.-open > VerdictHistory { display: none; }
    JudgePane.-open > ComparisonView { display: block; }
    """

    def __init__(self) -> None:
        super().__init__()
        self._loading: Worker[None] | None = None
        self._judging: Worker[None] | None = None
        self._live: Verdict | None = None  # the verdict being judged, from its plan to its end
        self._redrawing: Timer | None = None
        self._go_ahead = asyncio.Event()
        self._back_to: int | None = None
        self._awaiting_a_judge: tuple[Sequence[Path], bool] | None = None  # what was asked before one was set up

    def compose(self) -> ComposeResult:
        from dshw_tui.judge.history import VerdictHistory  # noqa: PLC0415 - the judge is slow to load
        from dshw_tui.judge.view import ComparisonView  # noqa: PLC0415 - the judge is slow to load

        self.history, self.view = VerdictHistory(self), ComparisonView()
        yield self.history
        yield self.view

    def on_mount(self) -> None:
        self.redraw()

    @property
    def is_empty(self) -> bool:
        return not (self.fills_screen or self.history.selected)

    @property
    def is_loading(self) -> bool:
        if self.fills_screen:
            return self._loading is not None and not self._loading.is_finished
        return not self.history.is_loaded

    def vacancy(self) -> Line:
        if self._live or _has_verdicts():
            return []
        key_for = self.workbench.keymap.key_for
        if self.workbench.config.judge.models:
            return [(t("No verdicts yet. {key} in the sessions asks for one.", key=key_for("compare")), "dim")]
        return [(t("No verdicts yet. {key} sets up a judge.", key=key_for("setup")), "dim")]

    def take_focus(self) -> None:
        self.screen.set_focus(self.view.report if self.fills_screen else self.history.list)

    def redraw(self) -> None:
        self.history.border_title = self.workbench.styled(self.scoped_heading())
        self.view.set_heading(self.heading())
        self.history.follow_settings()
        if self._awaiting_a_judge and self.workbench.config.judge.models:
            self._plan(*self._awaiting_a_judge)

    def rescoped(self) -> None:
        self.history.list_anew()

    def guide(self) -> list[Line]:
        return [
            [(t("Reading a verdict"), "strong")],
            guide_line(t("score"), t("from 0 to 1, on a scale of twenty letters from A (best) to T")),
            guide_line(t("logprobs"), t("the score weighs every letter that the judge might have written")),
            guide_line(t("letter"), t("the score is that of the one letter it wrote")),
            guide_line(t("shown first"), t("trust a win less if the two orders disagree")),
            guide_line(t("fitted score"), t("in a ranking: allows for how strong each rival was")),
            guide_line(t("share"), t("Bradley–Terry chance of winning; never a pass mark")),
        ]

    # Which verdict

    def open(self, id: str, back_to: int | None = None) -> None:
        """Show a stored verdict, or the one being judged, in the comparison view."""
        self._expand(back_to)
        if self._live and self._live.id == id:
            self.view.show(self._live)
        else:
            self.view.say([(t("Reading the verdict…"), "dim")])
            self._loading = self.run_worker(partial(self._load, id), group="load", exclusive=True)

    async def _load(self, id: str) -> None:
        try:
            self.view.show(await asyncio.to_thread(lambda: self.history.store.load(id)))
        except DshwError as error:
            self._fail(error)

    def _expand(self, back_to: int | None) -> None:
        if self._loading:
            self._loading.cancel()
        self._back_to, self.fills_screen, self._awaiting_a_judge = back_to, True, None
        self.add_class("-open")
        self.workbench.show_pane(self.NUMBER)

    def _fail(self, error: DshwError) -> None:
        self.view.say([(f"{glyphs.FAILED} {explain(error.problem)}", "bad")])

    # Asking the judge

    def judge_sessions(self, sessions: Sequence[Path], progress: bool, back_to: int) -> None:
        """Show what it would cost to judge these. Nothing is spent until the user says so."""
        if self._go_ahead.is_set():
            self.workbench.toast(t("The judge is still at work. Wait for it, or cancel it first."), "warning")
            return
        self._expand(back_to)
        self._plan(sessions, progress)

    def _plan(self, sessions: Sequence[Path], progress: bool) -> None:
        self._awaiting_a_judge = None
        self.view.say([(t("Reading the evidence…"), "dim")])
        self._judging = self.run_worker(partial(self._judge, sessions, progress), group="judge", exclusive=True)

    async def _judge(self, sessions: Sequence[Path], progress: bool) -> None:
        try:
            await asyncio.to_thread(import_module, "dshw_tui.judge.run_judge")  # the HTTP client is slow to load
            from dshw_tui.judge.run_judge import run_judge  # noqa: PLC0415 - the judge is slow to load

            await run_judge(sessions, progress, self.workbench, self.history.store, self._go_ahead, self._follow)
        except DshwError as error:
            if error.code == "no_judge" and not self.workbench.config.judge.models:
                self._awaiting_a_judge, key = (sessions, progress), self.workbench.keymap.key_for("setup")
                self.view.say([(t("No judge is set up. {key} sets one up.", key=key), "warn")])
            else:
                self._fail(error)
        finally:
            self._go_ahead.clear()
            self._live = None

    def _follow(self, verdict: "Verdict") -> None:
        """Show a verdict's new state. Redraws are throttled, since calls can end faster than a ranking is drawn."""
        self._live = verdict
        if verdict.status != "running" or not verdict.calls:
            self._draw_live()
        elif self._redrawing is None:
            self._redrawing = self.set_timer(_REDRAW_S, self._draw_live)

    def _draw_live(self) -> None:
        verdict, self._redrawing = self._live, None
        if verdict is None:
            return
        if verdict.status == "planned" or (self.view.verdict and self.view.verdict.id == verdict.id):
            self.view.show(verdict)
        if verdict.status != "planned":
            self.history.set_live(verdict)

    # Actions

    def on_virtual_list_chosen(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        if not self.fills_screen:
            if chosen := self.history.selected:
                self.open(chosen.id)
        elif self.view.verdict is self._live and self._live and self._live.status == "planned":
            self._go_ahead.set()
        else:
            self.view.enter()

    def action_trace(self) -> None:
        from dshw.judge.span_refs import span_of_verdict  # noqa: PLC0415 - the judge is slow to load

        if verdict := self.view.verdict if self.fills_screen else self.history.selected:
            if span_ref := (self.fills_screen and self.view.step) or span_of_verdict(verdict, self.scope or ()):
                self.workbench.go_to(span_ref)
            else:
                self.workbench.toast(t("This verdict concerns no session."))

    def action_back(self) -> None:
        if self.view.texts.has_focus:
            self.take_focus()
            return
        if self._judging and not self._go_ahead.is_set():
            self._judging.cancel()
        back_to = (self._back_to or self.NUMBER) if self.fills_screen else 1
        self.fills_screen, self._awaiting_a_judge = False, None
        self.remove_class("-open")
        self.workbench.show_pane(back_to)

    def action_cancel(self) -> None:
        if self._judging and self._go_ahead.is_set():
            self._judging.cancel()
        else:
            self.workbench.toast(t("The judge is not at work."))
