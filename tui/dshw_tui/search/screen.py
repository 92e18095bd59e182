"""The screen that searches every session as the user types. It is kept when closed, with its hits."""

import time
from collections.abc import Awaitable, Iterable
from functools import partial

from msgspec.structs import replace
from textual.message import Message
from textual.widget import Widget

from dshw.analysis.search.scanner import SearchHit, SessionHits
from dshw.base.errors import DshwError, Problem
from dshw_tui.search import text as hit_rows
from dshw_tui.text import glyphs
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line, Piece, fit, joined
from dshw_tui.ui.help_screen import guide_line
from dshw_tui.ui.interface import WorkbenchBase, workbench_of
from dshw_tui.ui.reader import Reader
from dshw_tui.ui.reading_keys import ReadingKeys
from dshw_tui.ui.screen import View
from dshw_tui.ui.virtual_list import LineView, VirtualList
from dshw_tui.ui.workers import in_thread, sleep_or_cancel

_TYPING_PAUSE_S, _REPORT_S = 0.12, 0.1
_MOST_HITS = 10_000
_TABS = {"prompt": "input", "arguments": "input"}  # of the inspector; every other part is in its output


class _HitList(VirtualList):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[tuple[SessionHits, SearchHit | Problem | None]] = []  # with None, the session's heading

    def is_selectable(self, index: int) -> bool:
        return isinstance(self.rows[index][1], SearchHit)

    def line(self, index: int, width: int) -> Line:
        found, item = self.rows[index]
        if isinstance(item, Problem):
            return fit([(f"  {glyphs.WARNING} {hit_rows.partly_searched(found)}", "warn")], width)
        return (
            hit_rows.hit_line(item, width)
            if item
            else hit_rows.session_heading(found, width, workbench_of(self).now_ms)
        )


class _Search:
    """One search, and how far it has come."""

    def __init__(self, text: str = "", terms: str = "") -> None:
        self.text, self.terms = text, terms
        self.done = self.total = self.hits = self.sessions = 0
        self.partial: list[SessionHits] = []  # listed last, so that a damaged log never stands above the hits
        self.running = bool(text)
        self.stopped = False  # before the last log
        self.problem: Problem | None = None


class SearchView(ReadingKeys, View):
    TITLE = later("Search")
    KEY_SCOPES = ("search", "view")
    DEFAULT_CSS = """
    SearchView > Vertical.box { height: 2fr; }
    SearchView > Reader.box { height: 1fr; }
    """

    class Progressed(Message, bubble=False):
        def __init__(self, search: _Search, found: list[SessionHits], last: bool = False) -> None:
            super().__init__()
            self.search, self.found, self.last = search, found, last

    def __init__(self) -> None:
        super().__init__()
        self.hits, self.preview = _HitList(), Reader()
        self.preview.add_class("box")
        self._search = _Search()
        self._list_filter = ""

    def parts(self) -> Iterable[Widget]:
        return [self.hits]

    def parts_below(self) -> Iterable[Widget]:
        return [self.preview]

    @property
    def is_loading(self) -> bool:
        return self._search.running and not self._search.hits

    def guide(self) -> list[Line]:
        return [
            guide_line(t("the text"), t("is literal and of any length; case does not matter")),
            guide_line(t("it looks in"), t("prompts, answers, reasoning, arguments, output, errors and summaries")),
            guide_line(t("the filter"), t("is the picker's: is:failed cwd:shop model:pro tool:bash since:2d")),
            guide_line("2.5", t("turn 2, step 5")),
        ]

    def open(self, app: WorkbenchBase, terms: str) -> None:
        """Show the view and ask for a text. `terms` is the session list's filter, adopted if it has changed."""
        if not app.is_screen_installed(self):
            app.install_screen(self, "search")
        # The app waits for this before it looks at the next key, so text typed ahead lands in the prompt.
        app.call_next(self._prompt_when_mounted, app.push_screen(self), terms)

    async def _prompt_when_mounted(self, mounted: Awaitable[object], terms: str) -> None:
        await mounted
        if terms != self._list_filter:
            self._list_filter = terms
            self._on_change(terms=terms)
        self._draw()
        self.set_focus(self.hits)
        self.action_search()

    # Searching

    def _start(self, text: str, terms: str) -> None:
        self._search = _Search(text, terms)
        self.hits.rows = []
        self.hits.place_cursor(0)
        in_thread(self, "search", partial(self._run_search, self._search))
        self._draw()
        self._show_hit()

    def _run_search(self, wanted: _Search) -> None:
        sleep_or_cancel(_TYPING_PAUSE_S)
        unreported: list[SessionHits] = []
        report_at, hits = 0.0, 0

        def progress(done: int) -> None:
            nonlocal unreported, report_at
            sleep_or_cancel()
            if time.monotonic() >= report_at:
                wanted.done, report_at = done, time.monotonic() + _REPORT_S
                self.post_message(self.Progressed(wanted, unreported))
                unreported = []

        try:
            home = self.workbench.open_home()
            logs = home.logs_to_search(wanted.terms) if wanted.text else []
            wanted.total = len(logs)
            results = home.search_logs(logs, wanted.text, wanted.terms, progress=progress) if wanted.text else ()
            for found in results:
                unreported.append(found)
                hits += len(found.hits)
                if hits >= _MOST_HITS:
                    wanted.stopped = True
                    break
        except DshwError as error:
            wanted.problem = error.problem
        self.post_message(self.Progressed(wanted, unreported, last=True))

    def on_search_view_progressed(self, message: Progressed) -> None:
        search, rows = message.search, self.hits.rows
        if search is not self._search or not search.running:
            return
        had_hits = search.hits
        for found in message.found:
            if found.hits:
                rows += [(found, item) for item in (None, *found.hits)]
                search.hits += len(found.hits)
                search.sessions += 1
            if found.session.partial:
                search.partial.append(found)
        if message.last:
            self._finish()
        self._draw()
        if search.hits and not had_hits:
            self.hits.place_cursor(1)
            self._show_hit()

    def _finish(self) -> None:
        self._search.running = False
        if self.hits.rows:
            self.hits.rows += [(found, found.session.problems[0]) for found in self._search.partial]

    # Drawing

    def _draw(self) -> None:
        search = self._search
        self.hits.set_length(len(self.hits.rows), self._placeholder())
        detail: Line = [(search.text, "plain"), (f"  / {search.terms}" if search.terms else "", "accent")]
        self.set_title(detail if search.text or search.terms else None, joined(self._notes()))

    def _notes(self) -> Iterable[Piece]:
        search = self._search
        if search.hits:
            yield hit_rows.hit_count(search.hits, search.sessions), "dim"
        if search.partial:
            yield t("not searched in full: {count}", count=len(search.partial)), "warn"
        if search.running or search.stopped:
            done = t("{done:,} of {total:,} searched", done=search.done, total=search.total)
            yield (done if search.running else t("stopped with {done}", done=done)), "warn"

    def _placeholder(self) -> list[Line]:
        search = self._search
        if search.problem:
            return [[(f"{glyphs.FAILED} {explain(search.problem)}", "bad")]]
        if not search.text:
            return [[(t("Type any piece of a prompt, an answer, a command or its output."), "dim")]]
        if search.running:
            return [[(t("Searching…"), "dim")]]
        lines: list[Line] = [[(t("No hits. Sessions searched: {count:,}.", count=search.total), "strong")]]
        if search.terms:
            lines.append([(t("{key} changes the filter.", key=self.workbench.keymap.key_for("filter")), "dim")])
        lines = [[(t("Stopped before any hit."), "strong")]] if search.stopped else lines
        return lines + [[(hit_rows.partly_searched(found), "warn")] for found in search.partial]

    @property
    def _chosen(self) -> tuple[SessionHits, SearchHit] | None:
        found, hit = self.hits.rows[self.hits.cursor] if self.hits.rows else (None, None)
        return (found, hit) if found and isinstance(hit, SearchHit) else None

    def _show_hit(self) -> None:
        chosen = self._chosen
        self.preview.border_title = self.workbench.styled(hit_rows.hit_title(chosen[1]) if chosen else [])
        self.preview.show(
            partial(hit_rows.passage, chosen[0].session, chosen[1], self._search.text) if chosen else Document
        )

    def cursor_moved(self) -> None:
        self._show_hit()

    def on_virtual_list_chosen(self) -> None:
        self.action_open()

    # Actions

    def _on_change(self, text: str | None = None, terms: str | None = None) -> None:
        search = self._search
        text = search.text if text is None else text
        terms = search.terms if terms is None else terms.strip()
        if (text, terms) != (search.text, search.terms):
            self._start(text, terms)

    def action_search(self) -> None:
        """Ask for a text. The prompt starts empty, and the last hits stay until something is typed."""
        last = self._search.text
        self.prompt.ask(t("search"), hint=last, changed=lambda text: self._on_change(text or last))

    def action_filter(self) -> None:
        hint = "is:failed tool:bash since:2h"
        self.prompt.ask(t("filter"), self._search.terms, hint=hint, changed=lambda terms: self._on_change(terms=terms))

    def action_reload(self) -> None:
        self._start(self._search.text, self._search.terms)

    def action_cancel(self) -> None:
        if self._search.running:
            self.workers.cancel_group(self, "search")
            self._search.stopped = True
            self._finish()
            self._draw()

    def action_open(self) -> None:
        if chosen := self._chosen:
            hit = chosen[1]
            span_ref = replace(hit.span_ref, tab=_TABS.get(hit.part, "output"), sought=hit.match)
            self.go_to(span_ref, partial(self.app.push_screen, self))

    def text_beside(self) -> LineView:
        return self.preview

    def action_back(self) -> None:
        self.action_cancel()
        super().action_back()
