"""The list of verdicts, kept current, with the scores of the one under the cursor."""

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message

from dshw.base.errors import DshwError, Problem
from dshw.judge.store import JudgeStore
from dshw.judge.verdict import Verdict
from dshw_tui.present import glyphs
from dshw_tui.present import verdict_words as words
from dshw_tui.present.i18n import explain, t
from dshw_tui.present.lines import Line, Piece
from dshw_tui.present.verdict_report import glance
from dshw_tui.widgets.shell import in_thread, rest, shell_of
from dshw_tui.widgets.virtual_list import LineView, VirtualList

_POLL_S, _AGES_S = 0.5, 20
_LISTED = 300

_Entry = tuple[Verdict, Piece]  # with its result


class _VerdictList(VirtualList):
    def __init__(self) -> None:
        super().__init__()
        self.entries: list[_Entry] = []

    def line(self, index: int, width: int) -> Line:
        return words.list_line(*self.entries[index], width, shell_of(self).now_ms)


class _Glance(LineView, can_focus=False):
    DEFAULT_CSS = "_Glance { height: 6; border-top: solid $border-blurred; }"

    def __init__(self) -> None:
        super().__init__()
        self._verdict: Verdict | None = None
        self._lines: list[Line] = []

    def show(self, verdict: Verdict | None) -> None:
        self._verdict, self.display = verdict, verdict is not None
        self._lines = glance(verdict, self.line_width - 1)[: self.page] if verdict else []
        self.set_length(len(self._lines))

    def on_resize(self) -> None:
        self.show(self._verdict)

    def line(self, index: int, width: int) -> Line:
        return [(" ", "plain"), *self._lines[index]]


class History(Vertical):
    class Listed(Message, bubble=False):
        def __init__(self, entries: list[_Entry], fault: Problem | None = None) -> None:
            super().__init__()
            self.entries, self.fault = entries, fault

    def __init__(self) -> None:
        super().__init__(classes="box")
        self.list, self._glance = _VerdictList(), _Glance()
        self.store = JudgeStore()
        self._stored: list[_Entry] | None = None
        self._live: _Entry | None = None
        self._fault: Problem | None = None

    def compose(self) -> ComposeResult:
        yield self.list
        yield self._glance

    def on_mount(self) -> None:
        self._arrange()
        self.set_interval(_AGES_S, self.list.refresh)

    def on_show(self) -> None:
        in_thread(self, "list", self._keep_listing)

    def on_hide(self) -> None:
        self.workers.cancel_group(self, "list")

    def _keep_listing(self) -> None:
        """Polls, since the agent's verdicts are written by another process."""
        seen = None
        while True:
            try:
                if (revision := self.store.revision()) != seen:
                    self.post_message(self.Listed([(each, words.result(each)) for each in self.store.briefs(_LISTED)]))
                    seen = revision
            except DshwError as error:
                self.post_message(self.Listed([], error.problem))
                seen = None
            rest(_POLL_S)

    def on_history_listed(self, message: Listed) -> None:
        self._stored, self._fault = message.entries, message.fault
        self._arrange()

    def set_live(self, verdict: Verdict) -> None:
        """It is listed until the store has it."""
        is_new = not self._live or self._live[0].id != verdict.id
        self._live = (verdict, words.result(verdict))
        self._arrange()
        if is_new:
            self.list.move_cursor(0)

    @property
    def selected(self) -> Verdict | None:
        return self.list.entries[self.list.cursor][0] if self.list.entries else None

    @property
    def is_loaded(self) -> bool:
        return self._stored is not None

    def on_virtual_list_moved(self) -> None:
        self._glance.show(self.selected)

    def _arrange(self) -> None:
        before, stored = self.selected, self._stored or []
        ids = [verdict.id for verdict, _ in stored]
        self.list.entries = [self._live, *stored] if self._live and self._live[0].id not in ids else stored
        self.list.set_length(len(self.list.entries), self._placeholder())
        kept = (at for at, (verdict, _) in enumerate(self.list.entries) if before and verdict.id == before.id)
        self.list.place_cursor(next(kept, 0))
        self._glance.show(self.selected)

    def _placeholder(self) -> list[Line]:
        if self._fault:
            return [[(f"{glyphs.FAILED} {explain(self._fault)}", "bad")]]
        if not self.is_loaded:
            return [[(t("Reading verdicts…"), "dim")]]
        shell = shell_of(self)
        keys = {"mark": shell.keymap.key_for("mark"), "judge": shell.keymap.key_for("compare")}
        setup: list[Line] = [[(t("First name a model under judge.models: run dshw config edit"), "dim")]]
        return [
            [(t("No verdicts yet."), "strong")],
            *([] if shell.config.judge.models else setup),
            [(t("In the sessions, mark two with {mark} and press {judge} to have them scored.", **keys), "dim")],
        ]
