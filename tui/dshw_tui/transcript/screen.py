"""The transcript: the session in the trace pane, read as a conversation."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from functools import partial

from textual.widget import Widget

from dshw.analysis.transcript.messages import read_passages
from dshw.analysis.transcript.passages import INHERITED, Passage
from dshw.analysis.transcript.search import TranscriptSearch
from dshw.base.errors import DshwError, Problem
from dshw.sessions.span_refs import ref_to
from dshw_tui.sessions.text import short_id, status
from dshw_tui.text import figures, glyphs
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line, Piece, joined, spread
from dshw_tui.trace.feed import TraceFeed
from dshw_tui.trace.pane import TracePane
from dshw_tui.transcript.scroll import Scroll
from dshw_tui.transcript.sources import Sources
from dshw_tui.transcript.text.edition import Edition
from dshw_tui.transcript.text.passages import original_text
from dshw_tui.ui import text_actions
from dshw_tui.ui.bars import LineBar
from dshw_tui.ui.help_screen import guide_line
from dshw_tui.ui.screen import View
from dshw_tui.ui.workers import LatestJob, sleep_or_cancel

_READ_ROWS = 3


class TranscriptView(View):
    TITLE = later("Transcript")
    KEY_SCOPES = ("transcript", "run", "view")
    AUTO_FOCUS = "Scroll"

    def __init__(self, trace: TracePane) -> None:
        super().__init__()
        self.trace, self.text = trace, Scroll()
        self._bar = LineBar(self._whereabouts)
        self._sources = Sources(self, self._show)
        self._arrived_on: Passage | None = None
        self._search: TranscriptSearch | None = None
        self._searching = LatestJob(self, "search")
        self._found: list[Passage] | None = None  # None until the search has been through the run
        self._search_from = 0  # the passage on which the cursor was when the user began to type
        self._titles: object = None

    def parts(self) -> Iterable[Widget]:
        yield self._bar
        yield self.text

    @property
    def is_empty(self) -> bool:
        return self.text.passage is None

    @property
    def is_loading(self) -> bool:
        if self.text.edition is None:
            return self.trace.has_readable_log
        return self._search is not None and self._found is None

    def guide(self) -> list[Line]:
        return [
            [(t("In the margin"), "strong")],
            guide_line(glyphs.FAILED, t("it failed")),
            guide_line(glyphs.SERIOUS, t("a serious finding")),
            guide_line(glyphs.WARNING, t("another finding, or it did not finish")),
            guide_line(glyphs.TRUNK, t("inside a subagent, or copied from a fork's parent")),
        ]

    # Keeping up with the run

    def on_mount(self) -> None:
        self.trace.advanced.subscribe(self, lambda _: self._catch_up())
        self._catch_up()

    def _catch_up(self) -> None:
        feed = self.trace.feed
        if feed and feed.view:
            self._sources.update(feed.view.run, self.trace.others)
        if self.text.edition is None:
            waiting = t("Reading the log…") if feed else t("There is no session to look at yet.")
            self.text.placeholder = [(explain(feed.problem), "bad") if feed and feed.problem else (waiting, "dim")]
            self.text.refresh()
        self._draw_titles()

    def on_trace_feed_updated(self, message: TraceFeed.Updated) -> None:
        self._sources.feed_updated(message.feed)

    def _show(self, edition: Edition) -> None:
        was_empty, waterfall = self.is_empty, self.trace.waterfall
        self.text.placeholder = [(t("Nothing has been said in this session yet."), "dim")]
        self.text.show(edition)
        if was_empty and not self.is_empty:
            at = edition.transcript.nearest(waterfall.row.span) if waterfall.row else 0
            self._arrived_on = edition.passages[at]
            if self.text.following or (waterfall.state.following and edition.transcript.trace.session.is_live):
                self.text.action_bottom()
            else:
                self.text.go_to(at)
            self.workbench.draw_hints()
        self._run_search()

    # Titles

    def on_scroll_moved(self) -> None:
        self._bar.refresh()
        self._draw_titles()

    def _draw_titles(self) -> None:
        feed = self.trace.feed
        if not (feed and feed.view):
            return
        session, notes = feed.view.run.trace.session, list(self._search_notes())
        if feed.problem:
            notes.append((explain(feed.problem), "bad"))
        elif session.is_live:
            paused = t("not following, {key} follows", key=self.workbench.keymap.key_for("follow"))
            notes.append((t("following"), "accent") if self.text.following else (paused, "warn"))
        state = status(session.shown_status, feed.view.run.explanation.is_serious)
        titles = joined([state, (session.name[:80], "plain")]), joined(notes)
        if titles != self._titles:  # setting them repaints the whole box
            self._titles = titles
            self.set_title(*titles)

    def _search_notes(self) -> Iterable[Piece]:
        if self._search and self._found is None:
            yield t("{text}: searching…", text=self._search.text), "accent"
        elif self._search:
            count = len(self._found or ())
            yield t("{text}: {count} found", text=self._search.text, count=count), "accent" if count else "warn"

    def _whereabouts(self, width: int) -> Line:
        """Say where the cursor is: in whose conversation, at which step, and under which prompt."""
        edition, passage = self.text.edition, self.text.passage
        if not (edition and passage):
            return []
        transcript = edition.transcript
        span = turn = transcript.span(passage)
        while turn.parent:
            turn = transcript.traces[passage.source].span(turn.parent)
        opener = transcript.openers.get(passage.source)
        inside = "" if opener is None else t("copied") if opener.part == "inherited" else transcript.span(opener).detail
        if span.step is None:
            place = "" if span.turn is None else t("turn {number}", number=span.turn)
        else:
            place = t("step {turn}.{step}", turn=span.turn, step=span.step)
        where = joined([(inside[:30], "accent"), (place, "plain"), (turn.detail if turn.kind == "turn" else "", "dim")])
        return spread([(" ", "plain"), *where], [(f"  {figures.share(self.text.share_read)} ", "dim")], width)

    # Folding

    def _set_unfolded(self, unfolded: bool | None) -> bool:
        """Fold or unfold the passage under the cursor, or with None do the opposite. False if it was so already."""
        edition, passage = self.text.edition, self.text.passage
        if not (edition and passage):
            return False
        inner = edition.transcript.opens(passage)
        was_unfolded = self._sources.is_open(inner) if inner else self.text.is_unfolded(passage)
        if unfolded == was_unfolded:
            return False
        if not inner:
            self.text.set_unfolded(passage, not was_unfolded)
        elif was_unfolded:
            self._sources.close(inner)
        else:
            self.text.following = False
            self._sources.open(inner, edition.session(passage))
        return True

    def action_toggle_fold(self) -> None:
        self._set_unfolded(None)

    def action_open(self) -> None:
        self._set_unfolded(None)

    def on_scroll_chosen(self) -> None:
        self._set_unfolded(None)

    def action_unfold(self) -> None:
        self._set_unfolded(True)

    def action_fold(self) -> None:
        edition, passage = self.text.edition, self.text.passage
        if edition and passage and not self._set_unfolded(False) and passage.source in edition.transcript.openers:
            self.text.go_to(edition.transcript.indexes[edition.transcript.openers[passage.source]])

    def action_fold_all(self) -> None:
        self._sources.close_all()
        self.text.set_all_unfolded(False)

    def action_unfold_all(self) -> None:
        self.text.set_all_unfolded(True)

    def action_reveal(self) -> None:
        self.text.toggle_markdown()

    # Searching

    def action_find(self) -> None:
        self._search_from = self.text.cursor.at
        self.prompt.ask("/", hint=t("any text, also in reasoning and output"), changed=self._find)

    def action_filter(self) -> None:
        self.action_find()

    def _find(self, text: str) -> None:
        if text != (self._search.text if self._search else ""):
            self._searching.cancel()
            self._search, self._found = TranscriptSearch(text) if text else None, None
            self.text.highlight(self._search.needle.pattern if self._search else None)
            self._run_search()

    def _run_search(self) -> None:
        search, edition = self._search, self.text.edition
        if not (search and edition):
            return

        def work() -> list[Passage] | Problem:
            try:
                return search.passages(edition.transcript, sleep_or_cancel)
            except DshwError as error:
                return error.problem

        self._searching.run(work, self._take_found)

    def _take_found(self, found: list[Passage] | Problem) -> None:
        is_first, self._found = self._found is None, [] if isinstance(found, Problem) else found
        if is_first and isinstance(found, Problem):
            self.workbench.toast(explain(found), "error")
        elif is_first and (matches := self._matches()):
            self.text.go_to(_next_of(matches, self._search_from - 1, forward=True), "first match")
        self._draw_titles()

    def _matches(self) -> list[int]:
        indexes = self.text.edition.transcript.indexes if self.text.edition else {}
        return [indexes[passage] for passage in self._found or () if passage in indexes]

    def _go_to_match(self, forward: bool) -> None:
        if (matches := self._matches()) and not self.text.go_to_match_here(forward):
            self.text.go_to(_next_of(matches, self.text.cursor.at, forward), "first match" if forward else "last match")

    def action_next_match(self) -> None:
        self._go_to_match(forward=True)

    def action_previous_match(self) -> None:
        self._go_to_match(forward=False)

    # Moving about

    def action_next(self, forward: bool = True) -> None:
        if self._search:
            self._go_to_match(forward)
        elif (edition := self.text.edition) and (at := edition.next_problem(self.text.cursor.at, forward)) is not None:
            self.text.go_to(at)
        elif edition:
            self.workbench.toast(t("No step of this session failed."))

    def action_previous(self) -> None:
        self.action_next(forward=False)

    def _go_to_turn(self, forward: bool) -> None:
        if not (edition := self.text.edition):
            return
        here = self.text.cursor.at
        for at in range(here + 1, len(edition.passages)) if forward else range(here - 1, -1, -1):
            passage = edition.passages[at]
            if passage.part == "body" and edition.transcript.span(passage).kind == "turn":
                self.text.go_to(at)
                return
        (self.text.action_bottom if forward else self.text.action_top)()

    def action_pan_right(self) -> None:
        self._go_to_turn(forward=True)

    def action_pan_left(self) -> None:
        self._go_to_turn(forward=False)

    def action_read_on(self) -> None:
        self.text.scroll_rows(_READ_ROWS)

    def action_read_back(self) -> None:
        self.text.scroll_rows(-_READ_ROWS)

    def action_follow(self) -> None:
        self.text.action_bottom()

    # Leaving

    def action_back(self) -> None:
        if self._search:
            self._find("")
        else:
            self._leave()

    def action_transcript(self) -> None:
        self._leave()
        self.workbench.show_pane(self.trace.NUMBER)

    def _leave(self) -> None:
        """Close the view, with the waterfall on the step that was being read."""
        edition, passage, waterfall = self.text.edition, self.text.passage, self.trace.waterfall
        self.app.pop_screen()
        if not (edition and passage and waterfall.outline):
            return
        if self.text.following and edition.transcript.trace.session.is_live:
            waterfall.action_bottom()
        elif passage != self._arrived_on or waterfall.state.following:
            waterfall.go_to(waterfall.outline.position(edition.transcript.outermost(passage).key) or 0)

    def action_trace(self) -> None:
        edition, passage = self.text.edition, self.text.passage
        if (
            edition
            and passage
            and passage.source in edition.transcript.openers
            and not passage.source.endswith(INHERITED)
        ):
            self.app.pop_screen()
            self.trace.enter_subagent(ref_to(passage.source, edition.transcript.span(passage)))
        else:
            self.action_transcript()

    # Taking a message out

    def _fetch(self, receive: Callable[[str], object]) -> None:
        edition, passage = self.text.edition, self.text.passage
        if not (edition and passage):
            return
        unfolded = self.text.is_unfolded(passage)

        def build() -> Document:
            document = Document()
            for _, messages in read_passages(edition.transcript, [passage]):
                document.body(original_text(edition.transcript.span(passage), messages, unfolded), folded=True)
            return document

        text_actions.fetch(self, build, receive)

    def action_copy(self) -> None:
        self._fetch(partial(self.app.call_from_thread, text_actions.copy, self.workbench))

    def action_pager(self) -> None:
        self._fetch(partial(self.app.call_from_thread, text_actions.open_outside, self.workbench, editor=False))

    def action_editor(self) -> None:
        self._fetch(partial(self.app.call_from_thread, text_actions.open_outside, self.workbench, editor=True))

    def action_save(self) -> None:
        def save_as(name: str) -> None:
            self._fetch(partial(text_actions.save, self.workbench, name=name.strip()))

        if (edition := self.text.edition) and (passage := self.text.passage):
            stem = "".join(c if c.isalnum() else "-" for c in short_id(edition.session(passage)))
            self.prompt.ask(t("save as"), f"dshw-{stem}-{edition.transcript.span(passage).seq}.md", accepted=save_as)


def _next_of(indexes: list[int], here: int, forward: bool) -> int:
    """Return the next or previous of some sorted indexes, wrapping round."""
    return indexes[(bisect_right(indexes, here) if forward else bisect_left(indexes, here) - 1) % len(indexes)]
