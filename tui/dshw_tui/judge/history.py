"""The list of verdicts, kept current, with the scores of the one under the cursor."""

from dataclasses import dataclass
from functools import partial

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message

from dshw.base.errors import Problem
from dshw.judge.store import JudgeStore
from dshw.judge.verdict import Verdict
from dshw_tui.judge.text import labels as words
from dshw_tui.judge.text.report import glance
from dshw_tui.text import glyphs
from dshw_tui.text.i18n import explain, t
from dshw_tui.text.lines import Line, Piece, width_of
from dshw_tui.ui.drawn import Canvas
from dshw_tui.ui.interface import workbench_of
from dshw_tui.ui.scoped_pane import Scope, ScopedPane
from dshw_tui.ui.virtual_list import VirtualList
from dshw_tui.ui.workers import in_thread, poll, sleep_or_cancel

_SETTLE_S, _POLL_S, _AGES_S = 0.03, 1, 20
_LISTED = 300

_Entry = tuple[Verdict, Piece]  # with its result


class _VerdictList(VirtualList):
    def __init__(self) -> None:
        super().__init__()
        self.entries: list[_Entry] = []
        self.column = 0

    def line(self, index: int, width: int) -> Line:
        return words.list_line(*self.entries[index], width, workbench_of(self).now_ms, self.column)


class _Glance(Canvas):
    DEFAULT_CSS = "_Glance { height: 1fr; border-top: solid $border-blurred; padding: 0 1; }"

    def __init__(self) -> None:
        super().__init__(lambda width, height: glance(self._verdict, width, height) if self._verdict else [])
        self._verdict: Verdict | None = None

    def show(self, verdict: Verdict | None) -> None:
        self._verdict, self.display = verdict, verdict is not None
        self.redraw()


class VerdictHistory(Vertical):
    @dataclass
    class Listed(Message, bubble=False):
        scope: Scope
        entries: list[_Entry]
        any_stored: bool = False
        fault: Problem | None = None

    def __init__(self, pane: ScopedPane) -> None:
        super().__init__(classes="box")
        self.list, self._glance = _VerdictList(), _Glance()
        self.store = JudgeStore()
        self._pane, self._shown = pane, False
        self._listed: VerdictHistory.Listed | None = None
        self._live: _Entry | None = None
        self._config = workbench_of(self).config

    def compose(self) -> ComposeResult:
        yield self.list
        yield self._glance

    def on_mount(self) -> None:
        self._arrange()
        self.set_interval(_AGES_S, self.list.refresh)

    def on_show(self) -> None:
        self._shown = True
        self.list_anew()

    def on_hide(self) -> None:
        self._shown = False
        self.workers.cancel_group(self, "list")

    def on_resize(self) -> None:
        self._arrange()

    def follow_settings(self) -> None:
        """The notice depends on the judge's settings, and the rows on the language."""
        if self._config is not (config := workbench_of(self).config):
            self._config = config
            self._arrange()
            self.list_anew()

    def list_anew(self) -> None:
        if self._live and self._live[0].status != "running":
            self._live = None
        if self._shown:
            in_thread(self, "list", partial(self._keep_listing, self._pane.scope))

    def _keep_listing(self, scope: Scope) -> None:
        """Poll the store, since another process writes the agent's verdicts."""

        def post_list(revision: int) -> None:
            briefs = self.store.about(scope, _LISTED) if scope else self.store.briefs(_LISTED)
            entries = [(each, words.listed_result(each)) for each in briefs]
            self.post_message(self.Listed(scope, entries, any_stored=revision > 0))

        def post_problem(problem: Problem) -> None:
            self.post_message(self.Listed(scope, [], fault=problem))

        sleep_or_cancel(_SETTLE_S)
        poll(self.store.revision, post_list, _POLL_S, on_error=post_problem)

    def on_verdict_history_listed(self, message: Listed) -> None:
        if message.scope == self._pane.scope:
            is_news = self._listed is not None and self._listed.scope == message.scope
            self._listed = message
            self._arrange(follow=is_news and not (self.list.cursor or self._pane.fills_screen))

    def set_live(self, verdict: Verdict) -> None:
        """List a running verdict until the store has it."""
        is_new = not self._live or self._live[0].id != verdict.id
        self._live = (verdict, words.listed_result(verdict))
        self._arrange()
        if is_new:
            self.list.move_cursor(0)

    @property
    def selected(self) -> Verdict | None:
        return self.list.entries[self.list.cursor][0] if self.list.entries else None

    @property
    def is_loaded(self) -> bool:
        return self._listed is not None and self._listed.scope == self._pane.scope

    def cursor_moved(self) -> None:
        self._glance.show(self.selected)

    def _arrange(self, follow: bool = False) -> None:
        """The cursor stays on its verdict, unless it is to `follow` the newest."""
        before, stored = self.selected, self._listed.entries if self._listed else []
        ids = [verdict.id for verdict, _ in stored]
        self.list.entries = [self._live, *stored] if self._live and self._live[0].id not in ids else stored
        self.list.column = 1 + max((width_of([result]) for _, result in self.list.entries), default=0)
        self.list.set_length(len(self.list.entries), self._placeholder())
        # The list takes the rows that it needs, up to half, and leaves the rest to the scores.
        self.list.styles.height = min(self.list.length, max(1, self.size.height // 2 - 1)) or "1fr"
        kept = (at for at, (verdict, _) in enumerate(self.list.entries) if before and verdict.id == before.id)
        self.list.place_cursor(0 if follow else next(kept, 0))
        if bool(before) != bool(self.selected):
            self._pane.workbench.draw_hints()
        self._glance.show(self.selected)

    def _placeholder(self) -> list[Line]:
        if not (listed := self._listed):
            return [[(t("Reading verdicts…"), "dim")]]
        if listed.fault:
            return [[(f"{glyphs.FAILED} {explain(listed.fault)}", "bad")]]
        workbench = workbench_of(self)
        keys = {"mark": workbench.keymap.key_for("mark"), "judge": workbench.keymap.key_for("compare")}
        setup: list[Line] = [[(t("{key} sets up a judge.", key=workbench.keymap.key_for("setup")), "dim")]]
        if listed.scope and listed.any_stored:
            ask = t("To score it, press {key} in the sessions.", key=keys["judge"])
            return [[(t("No verdict on this session."), "plain")], [(ask, "dim")], self._pane.all_sessions_hint()]
        if workbench.config.steering.mode != "manual":
            setup = [[(t("The judge will score the agent's work when it is about to stop."), "dim")]]
        elif workbench.config.judge.models:
            setup = []
        return [
            [(t("No verdicts yet."), "strong")],
            *setup,
            [(t("To score two sessions, mark each with {mark} and press {judge}.", **keys), "dim")],
        ]
