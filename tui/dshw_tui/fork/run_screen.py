"""The screen that follows a rerun, and leads from each run to its comparison with the original."""

import threading
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from textual.widget import Widget

from dshw.base.errors import DshwError, Problem
from dshw.fork.rerun import Rerun, RerunState
from dshw.fork.runs import ForkRun
from dshw.launcher.resume import resume_commands
from dshw.sessions.span_refs import SpanRef
from dshw_tui.compare.actions import compare_sessions
from dshw_tui.compare.text import step_line
from dshw_tui.console.resume import resume_lines
from dshw_tui.fork import text
from dshw_tui.fork.lineage import forked_line
from dshw_tui.fork.patch_screen import PatchView
from dshw_tui.fork.rows import ForkRows
from dshw_tui.judge.actions import judge_sessions
from dshw_tui.live import panels
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line
from dshw_tui.trace.pane import TracePane
from dshw_tui.ui.interface import WorkbenchBase
from dshw_tui.ui.reader import Reader
from dshw_tui.ui.reading_keys import ReadingKeys
from dshw_tui.ui.screen import View
from dshw_tui.ui.virtual_list import LineView
from dshw_tui.ui.workers import CancelledError, in_thread, sleep_or_cancel

_NAME = "rerun"  # under which the app keeps the screen, so that a rerun goes on while the user looks elsewhere
_MOST_ROWS = 8


class RerunView(ReadingKeys, View):
    TITLE = later("Rerun")
    KEY_SCOPES: tuple[str, ...] = ("rerun_question", "rerunning", "rerun", "view")  # type: ignore[misc]  # see `_redraw`
    AUTO_FOCUS = "ForkRows"

    def __init__(self, rerun: Rerun) -> None:
        super().__init__()
        self._rerun, self.state = rerun, RerunState()
        self._cancelled = threading.Event()
        self._problem: Problem | None = None
        self._turned_at = 0.0  # when a question last came into view or left it, which changes what the keys do
        self.list, self.detail = ForkRows(self._line), Reader()
        self.detail.add_class("box")

    @classmethod
    def start(cls, workbench: WorkbenchBase, rerun: Rerun) -> None:
        if cls.return_to(workbench):
            workbench.toast(t("This rerun is still going. Wait for it, or cancel it first."), "warning")
            return
        if workbench.is_screen_installed(_NAME):
            earlier = workbench.get_screen(_NAME)
            workbench.uninstall_screen(earlier)
            earlier.remove()
        workbench.install_screen(cls(rerun), _NAME)
        workbench.push_screen(_NAME)

    @classmethod
    def return_to(cls, workbench: WorkbenchBase) -> bool:
        """Show the rerun that is still going, if there is one."""
        if is_going := workbench.is_screen_installed(_NAME) and workbench.get_screen(_NAME, cls).is_going:
            workbench.push_screen(_NAME)
        return is_going

    @property
    def is_going(self) -> bool:
        return self.state.phase != "ended"

    def parts(self) -> Iterable[Widget]:
        return [self.list]

    def parts_below(self) -> Iterable[Widget]:
        return [self.detail]

    def on_mount(self) -> None:
        self.box.styles.height = min(self._rerun.times, _MOST_ROWS) + 2
        self._redraw()
        in_thread(self, "rerun", self._run)

    def _run(self) -> None:
        problem, shown = None, None
        try:
            with suppress(CancelledError), closing(self._rerun.run(self._check_cancelled)) as states:
                for state in states:
                    if state != shown and state.phase != "ended":
                        self.call_later(self._show, shown := state)
        except DshwError as error:
            problem = error.problem
        self.call_later(self._finish, self._rerun.state, problem)

    def _check_cancelled(self) -> None:
        sleep_or_cancel()
        if self._cancelled.is_set():
            raise CancelledError

    # Drawing

    def _show(self, state: RerunState) -> None:
        before, self.state = self.state, state
        if state.questions[:1] != before.questions[:1]:
            self._turned_at = time.monotonic()
            self.detail.scroll_to_line(0)
            if state.questions and not self.is_current:
                self._call_back(text.question_text(state.questions[0]))
        self._redraw(follow=len(state.runs) > len(before.runs) and self.list.cursor >= len(before.runs) - 1)

    def on_screen_resume(self) -> None:
        if self.state.questions:
            self._turned_at = time.monotonic()

    def _finish(self, state: RerunState, problem: Problem | None) -> None:
        self._problem = problem
        self._show(state)
        if not self.is_current:
            said = explain(problem) if problem else t("The rerun has ended. Its forks stand under the original.")
            self.workbench.toast(said, "error" if problem else "information")
        elif self._rerun.times == 1 and state.runs and state.runs[0].session.status == "done" and not problem:
            self.action_open()

    def _call_back(self, why: str) -> None:
        key = self.workbench.keymap.key_for("fork")
        self.workbench.toast(f"{why} {t('{key} returns to the rerun.', key=key)}", "warning")

    def _redraw(self, follow: bool = False) -> None:
        state, plan = self.state, self._rerun.plan
        first = ("rerun_question",) if state.questions else ("rerunning",) if self.is_going else ()
        self.KEY_SCOPES = (*first, "rerun", "view")
        phase = text.phase_text(state)
        if self._cancelled.is_set():
            phase = t("Stopping…") if self.is_going else t("Cancelled.")
        self.set_title([(f"{plan.site.session.name[:80]} @{plan.site.point}", "plain")], [(phase, "accent")])
        self.list.set_length(len(state.runs), [[(phase, "dim")]])
        if follow:
            self.list.place_cursor(len(state.runs) - 1)
        self.cursor_moved()
        if self.is_current:
            self.workbench.draw_hints()

    def _line(self, index: int, width: int) -> Line:
        return text.run_line(index + 1, self.state.runs[index], width, is_going=self.is_going)

    def cursor_moved(self) -> None:
        self.detail.show(partial(self._detail, self.state, self._selected), rewind=False)

    def _detail(self, state: RerunState, run: ForkRun | None) -> Document:
        """While it runs, only as many of the newest steps are shown as fit."""
        document = Document()
        if state.questions:
            document.line([(text.question_text(state.questions[0]), "approval")], [])
            document.body(state.questions[0].arguments, "json")
            return document
        if self._problem:
            document.line([(explain(self._problem), "bad")], [])
        if len(state.runs) > 1 and (tally := list(text.tally_lines(self._rerun.plan, state.runs))):
            document.line(*tally, [])
        document.line(*text.note_lines(state.notes))
        if run:
            document.line(forked_line(run.session.id, run.session.cwd), [])
            room = max(1, self.detail.page - len(document.lines) - 2)
            steps = run.steps[-room:] if self.is_going else run.steps
            document.line(*(step_line(step, self.detail.line_width - 2) for step in steps))
        if run and run.failure:
            document.line([(run.failure, "bad")])
        if run and state.phase == "ended":
            commands = resume_commands(run.session, self.workbench.config.plugins.harness)
            hint = t("{key} takes its changes to the files as a patch.", key=self.workbench.keymap.key_for("changes"))
            document.line([], [(hint, "key")], [], *resume_lines(commands))
        return document

    # Keys

    @property
    def _selected(self) -> ForkRun | None:
        return self.state.runs[self.list.cursor] if self.state.runs else None

    def on_virtual_list_chosen(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        if run := self._selected:
            folders = self._rerun.plan.site.session.folder, run.session.folder
            compare_sessions(self.workbench, *folders, partial(self._ask_the_judge, folders))

    def _ask_the_judge(self, folders: tuple[Path, Path]) -> None:
        while isinstance(self.app.screen, View):
            self.app.pop_screen()
        judge_sessions(self.workbench, folders, False, back_to=TracePane.NUMBER)

    def action_changes(self) -> None:
        if run := self._selected:
            self.app.push_screen(PatchView(run.session.folder))

    def action_trace(self) -> None:
        if run := self._selected:
            self.go_to(SpanRef(run.session.id), partial(self._reopen, self.workbench))

    def _reopen(self, workbench: WorkbenchBase) -> None:
        if workbench.get_screen(_NAME) is self:
            workbench.push_screen(self)

    def _is_too_soon(self) -> bool:
        """Whether the key was meant for what was there before, and say so if it was."""
        is_drawn = self.detail.is_current or not self.state.questions
        if is_drawn and time.monotonic() - self._turned_at >= panels.QUIET_S:
            return False
        self._turned_at = time.monotonic()  # a key that is held down goes on being ignored
        self.workbench.clear_notifications()
        self.workbench.toast(t("This has only just appeared, so that key did nothing."))
        return True

    def action_start(self) -> None:
        if not self.state.questions or self._is_too_soon():
            return
        if self.detail.top + self.detail.page < self.detail.length:
            key = self.workbench.keymap.key_for("read_on")
            self.workbench.toast(t("Read the call to its end first. {key} scrolls.", key=key))
        else:
            self._rerun.answer(self.state.questions[0], allow=True)

    def action_cancel(self) -> None:
        if self._is_too_soon():  # the one key denies a call and cancels the rerun
            return
        if self.state.questions:
            self._rerun.answer(self.state.questions[0], allow=False)
        else:
            self._cancelled.set()
            self._redraw()

    def action_back(self) -> None:
        super().action_back()
        if self.is_going:
            while isinstance(self.app.screen, View):
                self.app.pop_screen()
            self._call_back(t("It goes on."))

    def text_beside(self) -> LineView:
        return self.detail
