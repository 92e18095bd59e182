"""The parts of a run's view that show what it waits for, and take the user's answer.

Every answer names the `Pending` that its panel showed, so the harness refuses it if the run has moved on.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.containers import Vertical

from dshw.live import held_calls
from dshw.live.attention import Agent
from dshw.live.control import Control
from dshw.live.orders import REFUSALS
from dshw.live.runs import Pending, RunCall, UserAnswer, UserQuestion
from dshw_tui.live.text import prompts
from dshw_tui.live.watch import LiveWatch
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import explain, t
from dshw_tui.text.lines import Line
from dshw_tui.ui import text_actions
from dshw_tui.ui.drawn import DrawnList
from dshw_tui.ui.interface import WorkbenchBase, workbench_of
from dshw_tui.ui.prompt import Prompt
from dshw_tui.ui.reader import Reader

QUIET_S = 0.5  # nobody reads a prompt sooner, so a key within this time was meant for something else


class _Page(Reader):
    """A reader that knows when its subject came into view, and whether all of it has been."""

    def __init__(self) -> None:
        super().__init__()
        self.build: Callable[[], Document] = Document
        self.appeared_at: float | None = None
        self.shrinks = False  # to the height of a short text
        self._has_shown_the_end = False

    def introduce(self, build: Callable[[], Document]) -> None:
        """Show a new subject, which the user cannot have read yet."""
        self.appeared_at, self._has_shown_the_end = None, False
        self.turn_to(build)

    def turn_to(self, build: Callable[[], Document]) -> None:
        self.build = build
        self.show(build)

    def on_reader_ready(self, ready: Reader.Ready) -> None:
        if ready.build is self.build and self.appeared_at is None:
            self.appeared_at = time.monotonic()
        if ready.build is self.build and self.shrinks:
            self.styles.height = max(1, len(ready.lines))

    def scroll_to_line(self, top: int) -> None:
        super().scroll_to_line(top)
        self._has_shown_the_end = self.has_been_read

    @property
    def has_been_read(self) -> bool:
        return self._has_shown_the_end or (self.is_current and self.top + self.page >= self.length)


class Panel(Vertical):
    """Shows what an agent is doing. Its subclasses show one kind of `Pending` each, and have the keys for it."""

    KEY_SCOPES: ClassVar[tuple[str, ...]] = ()
    DEFAULT_CSS = """
    Panel { display: none; }
    Panel > DrawnList { max-height: 40%; }
    HoldPanel > DrawnList { margin-bottom: 1; }
    QuestionPanel > Reader { max-height: 55%; margin-bottom: 1; }
    """

    def __init__(self, prompt: Prompt) -> None:
        super().__init__()
        self.page, self._prompt = _Page(), prompt
        self.shown: Pending | None = None
        self._cwd: str | None = None

    @property
    def workbench(self) -> WorkbenchBase:
        return workbench_of(self)

    def compose(self) -> ComposeResult:
        yield self.page

    def take_focus(self) -> None:
        self.screen.set_focus(self.page)

    def show(self, agent: Agent, pending: Pending) -> None:
        if self.shown is None or self.shown.id != pending.id:
            self.shown, self._cwd = pending, agent.session.cwd
            self.page.set_length(0)  # a reader keeps its old text until the new is ready, and that is another call
            self._introduce(pending)

    def put_away(self) -> None:
        self.shown, self.display = None, False
        self.page.set_length(0)

    def _introduce(self, pending: Pending) -> None:
        raise NotImplementedError

    def answerable(self) -> Pending | None:
        """Return what is shown, unless it has only just appeared. Keys that keep coming go on being ignored."""
        appeared_at, now = self.page.appeared_at, time.monotonic()
        if appeared_at is not None and now - appeared_at >= QUIET_S:
            return self.shown
        self.page.appeared_at = appeared_at and now
        self.workbench.clear_notifications()
        self.workbench.toast(t("This has only just appeared, so that key did nothing."))
        return None

    def _order(self, shown: Pending, give: Callable[[Control], object], done: str | None = None) -> None:
        def work(control: Control) -> str | None:
            give(control)
            return done

        self.workbench.pane(LiveWatch).order(shown.id, work)


class ApprovalPanel(Panel):
    KEY_SCOPES = ("approval",)

    def _introduce(self, pending: Pending) -> None:
        self.page.introduce(partial(prompts.approval_document, pending, self._cwd))

    def action_start(self) -> None:
        if not (shown := self.answerable()):
            return
        if self.page.has_been_read:
            self._order(shown, lambda control: control.approve(shown), t("Approved."))
        else:
            key = self.workbench.keymap.key_for("bottom")
            self.workbench.toast(t("There is more below. Read to the end first: {key} goes there.", key=key), "warning")

    def action_cancel(self) -> None:
        if shown := self.answerable():
            self._order(shown, lambda control: control.deny(shown), t("Denied."))


class _ListPanel(Panel):
    """A panel whose cursor is in a list."""

    def __init__(self, prompt: Prompt) -> None:
        super().__init__(prompt)
        self.list = DrawnList(self._line)
        self.page.can_focus = False

    def _line(self, index: int, width: int) -> Line:
        raise NotImplementedError

    def _list_rows(self, count: int) -> None:
        self.list.styles.height = count
        self.list.set_length(count)

    def take_focus(self) -> None:
        self.screen.set_focus(self.list)


class QuestionPanel(_ListPanel):
    """Asks the questions one by one, and sends the answers together."""

    KEY_SCOPES = ("question",)

    def __init__(self, prompt: Prompt) -> None:
        super().__init__(prompt)
        self.page.shrinks = True  # which keeps the choices right under the question
        self._answers: list[UserAnswer] = []
        self._ticked: set[int] = set()
        self._question = UserQuestion(id="", text="")

    def compose(self) -> ComposeResult:
        yield self.page
        yield self.list

    def _introduce(self, pending: Pending) -> None:
        self._ask(pending, [])

    def _ask(self, pending: Pending, answers: list[UserAnswer]) -> None:
        """Show the question that follows those answered."""
        self._answers, self._ticked, self._question = answers, set(), pending.questions[len(answers)]
        self._list_rows(len(self._question.options) + 1)
        self.list.place_cursor(0)
        count = len(pending.questions)
        self.page.introduce(partial(prompts.question_document, self._question, len(answers) + 1, count))

    def _line(self, index: int, width: int) -> Line:
        option = self._question.options[index] if index < len(self._question.options) else None
        return prompts.option_line(option, index in self._ticked if self._question.multiple else None)

    def action_toggle_fold(self) -> None:
        if self._question.multiple and self.list.cursor < len(self._question.options):
            self._ticked ^= {self.list.cursor}
            self.list.refresh()

    def action_previous(self) -> None:
        if self.shown and self._answers:
            self._ask(self.shown, self._answers[:-1])

    def action_open(self) -> None:
        question, earlier, shown = self._question, self._answers, self.shown
        is_typed = self.list.cursor == len(question.options)
        chosen = sorted(self._ticked) or ([] if is_typed else [self.list.cursor])
        labels = tuple(question.options[index].label for index in chosen)

        def typed(text: str) -> None:
            if shown and text.strip():
                self._give(shown, [*earlier, UserAnswer(question.id, labels, text)])

        if is_typed:  # at once, or the words that follow would be taken for keys
            self._prompt.ask(t("answer"), accepted=typed, needs_enter=True)
        elif shown := self.answerable():
            self._give(shown, [*earlier, UserAnswer(question.id, labels)])

    def _give(self, shown: Pending, answers: list[UserAnswer]) -> None:
        if shown is self.shown and len(answers) < len(shown.questions):
            self._ask(shown, answers)
        elif len(answers) < len(shown.questions):
            self.workbench.toast(explain(REFUSALS["answered"]), "error")
        else:
            self._order(shown, lambda control: control.answer(shown, answers), t("Answered."))

    def action_cancel(self) -> None:
        if shown := self.answerable():
            self._order(shown, lambda control: control.deny(shown), t("Declined."))


class HoldPanel(_ListPanel):
    """Lists a step's calls with the guard's verdicts, and shows the one under the cursor in full."""

    KEY_SCOPES = ("hold",)

    def __init__(self, prompt: Prompt) -> None:
        super().__init__(prompt)
        self._calls: tuple[RunCall, ...] = ()

    def compose(self) -> ComposeResult:
        yield self.list
        yield self.page

    def _introduce(self, pending: Pending) -> None:
        same_calls = [call.id for call in self._calls] == [call.id for call in pending.calls]
        self._calls = pending.calls
        self._list_rows(len(self._calls))
        if not same_calls:
            self.list.place_cursor(next((index for index, call in enumerate(self._calls) if call.matched), 0))
        self.page.introduce(partial(prompts.call_document, pending, self._call, self._cwd))

    @property
    def _call(self) -> RunCall:
        return self._calls[self.list.cursor]

    def _line(self, index: int, width: int) -> Line:
        return prompts.call_line(self._calls[index], width)

    def cursor_moved(self) -> None:
        if self.shown:
            self.page.turn_to(partial(prompts.call_document, self.shown, self._call, self._cwd))

    def action_open(self) -> None:
        call, shown = self._call, self.shown
        if shown is None or call.output is not None:
            self.action_replace()
            return
        if not shown.editable:  # the prompt opens all the same, or what the user types next would be taken for keys
            self.workbench.toast(explain(REFUSALS["not_editable"]), "warning")

        def edited(line: str) -> None:
            if line != held_calls.as_line(call):
                self._edit(shown, call, held_calls.from_line(call, line))

        self._prompt.ask(call.tool[:20], held_calls.as_line(call), accepted=edited, needs_enter=True)

    def action_editor(self) -> None:
        call = self._call
        if (shown := self.shown) and call.output is None:
            text_actions.edit_text(self.workbench, held_calls.as_page(call), ".json", partial(self._edit, shown, call))
        elif shown:
            result = call.replacement or call.output or ""
            text_actions.edit_text(self.workbench, result, ".txt", partial(self._replace, shown, call))

    def action_replace(self) -> None:
        if shown := self.shown:
            hint, replace = (
                t("what the model gets in place of the call's result"),
                partial(self._replace, shown, self._call),
            )
            self._prompt.ask(t("result"), hint=hint, accepted=replace, needs_enter=True)

    def action_cancel(self) -> None:
        call = self._call
        if call.output is not None:
            self.workbench.toast(t("This call has already run. You can replace its result."), "warning")
        elif shown := self.answerable():
            self._order(shown, lambda control: control.skip(shown, call.id))

    def _edit(self, shown: Pending, call: RunCall, arguments: str) -> None:
        self._order(shown, lambda control: control.edit(shown, call.id, arguments))

    def _replace(self, shown: Pending, call: RunCall, result: str) -> None:
        if result:
            self._order(shown, lambda control: control.replace(shown, call.id, result))
