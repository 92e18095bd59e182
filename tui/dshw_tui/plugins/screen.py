"""The plugin kit: its jobs above, and the latest one's report below."""

import asyncio
from collections.abc import Iterable
from functools import partial

from textual.message import Message
from textual.widget import Widget

from dshw.base.errors import DshwError
from dshw_tui.plugins.jobs import CARRIED_OVER, JOBS, JobContext, JobQuestion
from dshw_tui.text import glyphs
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line, fit, text_of
from dshw_tui.ui import text_actions
from dshw_tui.ui.reader import Reader
from dshw_tui.ui.reading_keys import ReadingKeys
from dshw_tui.ui.screen import View
from dshw_tui.ui.virtual_list import LineView, VirtualList
from dshw_tui.ui.workers import in_thread, sleep_or_cancel

_NAMES = list(JOBS)
_NAME_CELLS = max(map(len, _NAMES)) + 2
_CANCEL_CHECK_S = 0.1


class _Jobs(VirtualList):
    def line(self, index: int, width: int) -> Line:
        name = _NAMES[index]
        return fit([*fit([(name, "strong")], _NAME_CELLS), (t(JOBS[name].purpose), "dim")], width)


class KitView(ReadingKeys, View):
    TITLE = later("Plugins, profiles and skills")
    KEY_SCOPES = ("kit", "view")
    DEFAULT_CSS = f"KitView > Vertical.box {{ height: {len(JOBS) + 2}; max-height: 50%; }}"

    class Done(Message, bubble=False):
        def __init__(self, context: JobContext, lines: list[Line]) -> None:
            super().__init__()
            self.context, self.lines = context, lines

    def __init__(self, job: str | None = None) -> None:
        super().__init__()
        self._first = job
        self._jobs, self._report = _Jobs(), Reader()
        self._report.add_class("box")
        self._lines: list[Line] = []
        self._answers: dict[str, str] = {}
        self._current: JobContext | None = None

    def parts(self) -> Iterable[Widget]:
        return [self._jobs]

    def parts_below(self) -> Iterable[Widget]:
        return [self._report]

    def guide(self) -> list[Line]:
        return [[(t("Each row is also a command: put dshw before it. Nothing is overwritten or published."), "plain")]]

    def on_mount(self) -> None:
        self._jobs.set_length(len(JOBS))
        self._show([[(t("Pick a job. Its report appears here."), "dim")]])
        if self._first:
            self._jobs.place_cursor(_NAMES.index(self._first), reveal=False)
            self.call_after_refresh(self.action_open)

    def on_virtual_list_chosen(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        if self._current:
            self.workbench.toast(t("A job is running. {key} cancels it.", key=self.workbench.keymap.key_for("cancel")))
        else:
            name = _NAMES[self._jobs.cursor]
            self._ask(
                name, JOBS[name].questions, JobContext(self.workbench.home, self.workbench.config, dict(self._answers))
            )

    def _ask(self, name: str, questions: tuple[JobQuestion, ...], context: JobContext) -> None:
        if not questions:
            self._start(name, context)
            return
        question = questions[0]
        default = question.default.format_map(context.answers)

        def answered(text: str) -> None:
            context.answers[question.key] = text.strip() or default
            self._ask(name, questions[1:], context)

        choices = ", ".join(question.choices(context)) if question.choices else ""
        label = f"{t(question.label)} ({choices[:60]})" if choices else t(question.label)
        last = context.answers.get(question.key, "") if question.key in CARRIED_OVER else ""
        self.prompt.ask(label, last, hint=default, accepted=answered)

    def _start(self, name: str, context: JobContext) -> None:
        async def watched() -> list[Line]:
            job = asyncio.ensure_future(JOBS[name].run(context))
            while not (await asyncio.wait([job], timeout=_CANCEL_CHECK_S))[0]:
                sleep_or_cancel()  # on leaving, `asyncio.run` cancels the job, which stops the harness
            return job.result()

        def work() -> None:
            try:
                lines = asyncio.run(watched())
            except DshwError as error:
                lines = [[(f"{glyphs.FAILED} ", "bad"), (explain(error.problem), "plain")]]
            self.post_message(self.Done(context, lines))

        self._current = context
        self._report.border_title = self.workbench.styled([(name, "strong")])
        self._show([[(t("Working… {key} cancels.", key=self.workbench.keymap.key_for("cancel")), "warn")]])
        in_thread(self, "job", work)

    def on_kit_view_done(self, done: Done) -> None:
        if done.context is self._current:
            self._current, self._answers = None, done.context.answers
            self._show(done.lines)

    def _show(self, lines: list[Line]) -> None:
        self._lines = lines
        self._report.show(partial(_document, lines))

    def action_cancel(self) -> None:
        if self._current:
            self._current = None
            self.workers.cancel_group(self, "job")
            self._show([[(t("Cancelled. What had been created stays."), "dim")]])

    def action_copy(self) -> None:
        text_actions.copy(self.workbench, "\n".join(map(text_of, self._lines)))

    def text_beside(self) -> LineView:
        return self._report


def _document(lines: list[Line]) -> Document:
    document = Document()
    document.line(*lines)
    return document
