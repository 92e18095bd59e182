"""The Capabilities pane: a search box, a list and a reader."""

from collections.abc import Callable
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.containers import Vertical

from dshw.capabilities.entry import Capability, Marks
from dshw.sessions.session import Session
from dshw.sessions.span_refs import SpanRef
from dshw_tui.capabilities.rows import Row, Rows
from dshw_tui.text import glyphs
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import Line, joined
from dshw_tui.ui import text_actions
from dshw_tui.ui.bars import LineBar
from dshw_tui.ui.help_screen import guide_line
from dshw_tui.ui.pane import Pane
from dshw_tui.ui.prompt import Prompt
from dshw_tui.ui.reader import Reader
from dshw_tui.ui.workers import in_thread

if TYPE_CHECKING:
    from dshw.capabilities.search.finder import Match
    from dshw_tui.capabilities.inventory_loader import InventoryLoader

_ROOM_FOR_BOTH = 20  # rows; with fewer, the reader takes the list's place when asked for
_AFTER_START_S = 0.5
_ALL, _UNUSED = "", "unused"


class CapabilitiesPane(Pane):
    NUMBER, TITLE, COLUMN = 6, later("Capabilities"), "side"
    KEY_SCOPES = ("capabilities",)
    DEFAULT_CSS = """
    CapabilitiesPane { height: 0.5fr; }
    CapabilitiesPane > #entries { height: 1fr; }
    CapabilitiesPane > Reader { height: 1fr; display: none; }
    CapabilitiesPane.-tall > Reader, CapabilitiesPane.-reading > Reader { display: block; }
    CapabilitiesPane.-reading > #entries { display: none; }
    """

    def __init__(self) -> None:
        super().__init__()
        self.rows, self.reader, self._prompt = Rows(), Reader(), Prompt()
        self._top = LineBar(self._top_line)
        self._box = Vertical(self._prompt, self._top, self.rows, id="entries", classes="box")
        self.reader.add_class("box")
        self._started = False
        self._visited = False  # the focus is in the pane, and its coming has brought a scan
        self._query, self._filter = "", _ALL
        self._mode: Literal["entries", "sessions", "changes"] = "entries"
        self._entry: Capability | None = None  # under the cursor, or whose sessions are listed
        self._sought: Capability | None = None  # whose latest call the user has asked for
        self._listed: object = None  # the question that the rows answer
        self._waiting: list[Callable[[Capability], object]] = []
        self._names: dict[str, str] = {}

    @cached_property
    def loader(self) -> "InventoryLoader":
        from dshw_tui.capabilities.inventory_loader import InventoryLoader  # noqa: PLC0415 (loads the search)

        self._started = True
        return InventoryLoader(self)

    @property
    def is_current(self) -> bool:
        """Whether what it shows has caught up with what was asked."""
        if not self.display:
            return True
        answered = self._started and self.loader.has_scanned and self.loader.has_answered
        return answered and (not self.reader.display or self.reader.is_current)

    @property
    def is_loading(self) -> bool:
        return not (self._started and self.loader.has_answered and self._listed == self._question())

    def compose(self) -> ComposeResult:
        yield self._box
        yield self.reader

    def on_mount(self) -> None:
        self.redraw()

    def on_show(self) -> None:
        self.set_timer(_AFTER_START_S, self._start)

    def _start(self) -> None:
        """Load the search in a thread, since its imports would freeze the screen, and then scan."""

        def load() -> None:
            import_module("dshw_tui.capabilities.listing")
            self.call_later(self._scan_without_use)

        if not self._started:
            in_thread(self, "load", load)

    def _scan_without_use(self) -> None:
        """Scan, but do not count use yet.

        Reading every log would compete with the picker, so that waits for the focus.
        """
        if not self._started:
            self.loader.refresh(with_use=False)

    def on_resize(self) -> None:
        self.set_class(self.size.height >= _ROOM_FOR_BOTH, "-tall")
        self._inspect()

    def take_focus(self) -> None:
        self.remove_class("-reading")
        self.screen.set_focus(self.rows)

    def on_descendant_focus(self) -> None:
        self._top.display = not self._prompt.display  # they share a line
        if not self._visited:
            self._visited = True
            self.loader.refresh()

    def on_descendant_blur(self) -> None:
        self._visited = self._visited and self.has_focus_within
        self._top.display = not self._prompt.display

    def set_sessions(self, sessions: list[Session]) -> None:
        self._names = {session.id: session.name for session in sessions}

    def guide(self) -> list[Line]:
        return [
            [(t("Say what you want to do, in English or Chinese, or give a name."), "dim")],
            guide_line("12× 3d", t("calls in all sessions, and the age of the last")),
            guide_line(t("dropped"), t("the harness ignores it; its page says why")),
            guide_line(t("shadowed"), t("the harness loads another of that name")),
            guide_line(t("restricted"), t("the user must name it")),
        ]

    # Drawing

    def on_inventory_loader_news(self) -> None:
        self.redraw()
        sought, self._sought = self._sought, None
        if sought and sought == self._entry and self.has_focus_within:
            self._go_to_latest_call(sought)

    def cursor_moved(self) -> None:
        self._inspect()

    def on_virtual_list_chosen(self) -> None:
        self.action_open()

    def redraw(self) -> None:
        self._box.border_title = self.workbench.styled(self.heading())
        self._top.refresh()
        if not self._started or self.loader.entries is None:
            self.rows.show([], [[(t("Scanning…"), "dim")]])
            return
        from dshw_tui.capabilities import listing  # noqa: PLC0415 (loads the search)

        loader, now_ms = self.loader, self.workbench.now_ms
        if self._mode == "entries":
            rows, empty = listing.entries(loader, self._filter, self._filter == _UNUSED, now_ms)
        elif self._mode == "changes":
            rows, empty = listing.changes(loader, now_ms)
        else:
            rows, empty = listing.sessions(loader, self._entry, self._names, now_ms)
        listed = self._question()
        staying = self._entry.id if self._entry and self._mode == "entries" else self.rows.selected_key
        self.rows.show(rows, [[(empty, "dim")]], at=staying if listed == self._listed else None)
        self._listed = listed
        warning = f"{glyphs.WARNING} {len(loader.problems)}" if loader.problems else ""
        scope = t("never used") if self._filter == _UNUSED else t(self._filter or "all")
        count = sum(isinstance(row, Row) for row in rows)
        self._box.border_subtitle = self.workbench.styled(
            joined([(warning, "warn"), (scope, "key"), (str(count), "dim")])
        )
        self._inspect()
        self._serve_waiting()

    def _question(self) -> object:
        return self.loader.found and self.loader.found[:2], self._filter

    def _top_line(self, _width: int) -> Line:
        if self._mode == "changes":
            return [(f" {t('Changes and problems')}", "strong")]
        if self._mode == "sessions" and self._entry:
            return [(f" {t('Sessions that used {name}', name=self._entry.name)}", "strong")]
        key = self.workbench.keymap.key_for("filter")
        return [(f" {key} ", "key"), (self._query, "plain") if self._query else (t("What do you want to do?"), "faint")]

    def _inspect(self) -> None:
        row = self.rows.selected
        if self._mode == "entries":
            self._entry = row.item if row and isinstance(row.item, Capability) else None
        if self._started and (self.has_class("-tall") or self.has_class("-reading")):
            from dshw_tui.capabilities.text import entry_document  # noqa: PLC0415 (loads the search)

            facts = self._match(), self.loader.usage, self.workbench.now_ms, str(self.workbench.home)
            self.reader.show(partial(entry_document, self._entry, *facts) if self._entry else Document)

    def _match(self) -> "Match | None":
        matches = self.loader.found.answer.matches if self.loader.found else []
        return next((match for match in matches if match.entry == self._entry), None)

    # Actions

    def _switch(self, mode: Literal["entries", "sessions", "changes"]) -> None:
        self._mode = mode
        self.take_focus()
        self.redraw()

    def _ask(self, query: str) -> None:
        self._query = query
        self._top.refresh()
        self.loader.search(query, () if self._filter in (_ALL, _UNUSED) else (self._filter,))

    def action_filter(self) -> None:
        self._switch("entries")
        self._prompt.ask("/", self._query, hint=t("such as: transcribe a recording"), changed=self._ask)

    def _turn_filter(self, by: int) -> None:
        filters = [_ALL, *self.loader.types, _UNUSED]
        self._filter = filters[((filters.index(self._filter) if self._filter in filters else 0) + by) % len(filters)]
        self._ask(self._query)
        self._switch("entries")

    def action_next_tab(self) -> None:
        self._turn_filter(1)

    def action_previous_tab(self) -> None:
        self._turn_filter(-1)

    def action_open(self) -> None:
        row = self.rows.selected
        if row and isinstance(row.item, SpanRef):
            self.workbench.go_to(row.item)
        elif row and isinstance(row.item, Capability):
            self.add_class("-reading")
            self.screen.set_focus(self.reader)
            self._inspect()

    def action_back(self) -> None:
        if self._mode == "entries" and not self.reader.has_focus:
            self._filter = _ALL
            self._ask("")
        self._switch("entries")

    def _with_entry(self, work: Callable[[Capability], object]) -> None:
        """Run `work` on the selected entry, once any search under way has been answered."""
        self._waiting.append(work)
        self._serve_waiting()

    def _serve_waiting(self) -> None:
        while self._waiting and not self.is_loading:
            work = self._waiting.pop(0)
            if self._entry and self._mode != "changes":
                work(self._entry)

    def action_trace(self) -> None:
        if self._mode == "sessions":
            self.action_open()
        else:
            self._with_entry(self._go_to_latest_call)

    def _go_to_latest_call(self, entry: Capability) -> None:
        """Jump to the entry's latest call. If use is still being read, jump later, unless the user has moved on."""
        from dshw_tui.capabilities import listing  # noqa: PLC0415 (loads the search)

        self._sought = None if self.loader.usage else entry
        if self.loader.usage and (use := self.loader.usage.of(entry)) and use.visits:
            self.workbench.go_to(listing.span_of(use.visits[0]))
        elif self.loader.usage:
            self.workbench.toast(listing.why_no_visits(self.loader, entry))

    def action_scope(self) -> None:
        self._with_entry(lambda _: self._switch("entries" if self._mode == "sessions" else "sessions"))

    def action_changes(self) -> None:
        self._switch("entries" if self._mode == "changes" else "changes")

    def action_reload(self) -> None:
        self.loader.refresh(retry=True)

    def action_copy(self) -> None:
        from dshw.capabilities.advice import call_of  # noqa: PLC0415 (loads the search)

        def copy(entry: Capability) -> None:
            match = self._match()
            text_actions.copy(self.workbench, call_of(entry, match.part if match else None))

        self._with_entry(copy)

    def action_editor(self) -> None:
        def edit(entry: Capability) -> None:
            if entry.type != "tool" and Path(entry.source).is_file():
                text_actions.edit_file(self.workbench, entry.source)
                self.loader.refresh()
            else:
                self.workbench.toast(t("It has no file to open."))

        self._with_entry(edit)

    def _mark(self, change: Callable[[Marks], Marks]) -> None:
        self._with_entry(lambda entry: self.loader.mark(entry, change))

    def action_alias(self) -> None:
        self._switch("entries")
        self._prompt.ask(
            t("Alias"),
            hint=t("other words to find it by"),
            accepted=lambda alias: self._mark(lambda marks: marks.with_aliases([alias])),
        )

    def action_write(self) -> None:
        self._switch("entries")
        before = self._entry.marks.note if self._entry else ""
        self._prompt.ask(t("Note"), before, accepted=lambda note: self._mark(partial(replace, note=note)))

    def action_hide(self) -> None:
        self._mark(lambda marks: replace(marks, hidden=not marks.hidden))

    def action_more(self) -> None:
        self._mark(lambda marks: marks.with_priority(marks.priority + 1))

    def action_less(self) -> None:
        self._mark(lambda marks: marks.with_priority(marks.priority - 1))
