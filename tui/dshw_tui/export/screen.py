"""Writes the session to a file, after showing what was taken out of it."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from textual.message import Message
from textual.widget import Widget

from dshw.analysis.export.bundle import Bundle, gather_bundle
from dshw.analysis.export.contents import Export
from dshw.analysis.export.shareable import with_masks
from dshw.analysis.export.target import checked_target
from dshw.base.drafts import write_out
from dshw.base.errors import DshwError, Problem
from dshw.base.text import clean
from dshw.redaction import Redactor
from dshw.redaction.leftovers import Leftover
from dshw_tui.export.text.formats import FORMATS, FormatName, render
from dshw_tui.export.text.review import review
from dshw_tui.export.text.words import redaction_note
from dshw_tui.sessions.text import short_id
from dshw_tui.text import glyphs
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line, fit
from dshw_tui.ui.reader import Reader
from dshw_tui.ui.reading_keys import ReadingKeys
from dshw_tui.ui.screen import View
from dshw_tui.ui.virtual_list import LineView, VirtualList
from dshw_tui.ui.workers import in_thread, sleep_or_cancel

_NAME_CELLS = 11
_LEFT_IN_LINES = 6


class _Wanted(NamedTuple):
    """What has to be read from the logs."""

    redacted: bool = True
    as_bundle: bool = False
    turns: int | None = None


class _Formats(VirtualList):
    def line(self, index: int, width: int) -> Line:
        chosen = list(FORMATS.values())[index]
        return [*fit([(chosen.title, "strong")], _NAME_CELLS), (t(chosen.purpose), "dim")]


class _LeftIn(VirtualList, can_focus=False):
    """The random-looking strings that redaction left in, and which of them the user has masked."""

    def __init__(self) -> None:
        super().__init__()
        self.masked: set[str] = set()
        self._rows: list[Leftover] = []

    def show(self, rows: list[Leftover]) -> None:
        self._rows, self.display = rows, bool(rows)
        self.styles.height = min(len(rows), _LEFT_IN_LINES) + 2
        self.set_length(len(rows))
        self.place_cursor(0)

    def on_virtual_list_chosen(self, chosen: VirtualList.Chosen) -> None:
        chosen.stop()  # a double click here is not a choice of format

    def toggle(self) -> None:
        if self._rows:
            self.masked ^= {self._rows[self.cursor].text}
            self.refresh()

    def chosen(self) -> list[str]:
        return [row.text for row in self._rows if row.text in self.masked]

    def line(self, index: int, width: int) -> Line:
        text, before = self._rows[index]
        state: Line = [(t("masked"), "good")] if text in self.masked else [(t("left in"), "warn")]
        return [*fit(state, _NAME_CELLS), (clean(before).lstrip(), "dim"), (text, "plain")]


class ExportView(ReadingKeys, View):
    """Offers the formats, and shows what redaction removed and what it left in."""

    TITLE = later("Export")
    KEY_SCOPES = ("export", "view")
    DEFAULT_CSS = f"ExportView > Vertical.box {{ height: {len(FORMATS) + 2}; }}"

    class Loaded(Message, bubble=False):
        def __init__(self, wanted: _Wanted, outcome: Export | Bundle | Problem) -> None:
            super().__init__()
            self.wanted, self.outcome = wanted, outcome

    class Written(Message, bubble=False):
        def __init__(self, name: FormatName, target: str, problem: Problem | None) -> None:
            super().__init__()
            self.name, self.target, self.problem = name, target, problem

    def __init__(self, source: Path) -> None:
        super().__init__()
        self._source = source
        self._formats, self._review = _Formats(), Reader()
        self._review.add_class("box")
        self._left_in = _LeftIn()
        self._left_in.add_class("box")
        self._wanted = _Wanted()
        self._export: Export | Bundle | None = None
        self._has_failed = False
        self._when_loaded: Callable[[], None] | None = None  # the user went on before the log was read

    def parts(self) -> Iterable[Widget]:
        return [self._formats]

    def parts_below(self) -> Iterable[Widget]:
        return [self._left_in, self._review]

    def on_mount(self) -> None:
        self._formats.set_length(len(FORMATS))
        self._review.border_title = self.workbench.styled([(t("Before you share it"), "strong")])
        self._load(self._wanted)

    def _show_notice(self, line: Line) -> None:
        document = Document()
        document.line(line)
        self._review.show(lambda: document)

    def _load(self, wanted: _Wanted) -> None:
        def work() -> None:
            outcome: Export | Bundle | Problem
            try:
                outcome = self._gather(wanted)
            except DshwError as error:
                outcome = error.problem
            sleep_or_cancel()
            self.post_message(self.Loaded(wanted, outcome))

        self._wanted, self._export, self._has_failed = wanted, None, False
        self._left_in.show([])
        self._show_notice([(t("Reading the log…"), "dim")])
        in_thread(self, "gather", work)

    def _gather(self, wanted: _Wanted) -> Export | Bundle:
        home = self.workbench.open_home()
        redactor = Redactor.from_config(self.workbench.config) if wanted.redacted else None
        if wanted.as_bundle:
            return gather_bundle(home, self._source, redactor, wanted.turns, check_cancelled=sleep_or_cancel)
        return home.export(self._source, redactor, check_cancelled=sleep_or_cancel)

    def on_export_view_loaded(self, loaded: Loaded) -> None:
        if loaded.wanted != self._wanted:
            return
        go_on, self._when_loaded = self._when_loaded, None
        if isinstance(export := loaded.outcome, Problem):
            self._show_notice([(f"{glyphs.FAILED} {explain(export)}", "bad")])
            self._has_failed = True
            if go_on:
                self.type_ahead.drop()
            return
        self._export = export
        if isinstance(export, Export):
            self.set_title([(export.traces[0].session.name[:80], "plain")])
        self._review.show(partial(review, export))
        self._left_in.show(export.left_in)
        self._title_left_in()
        if go_on:
            go_on()
            self.type_ahead.release()

    def _once_loaded(self, go_on: Callable[[], None]) -> None:
        if not self._when_loaded:
            self.type_ahead.hold()  # or the dot of a file's name would turn redaction off
        self._when_loaded = go_on

    def _title_left_in(self) -> None:
        counts = {"count": self._left_in.length, "masked": len(self._left_in.chosen())}
        title = t("Random-looking strings: {count:,}, of which you masked {masked:,}", **counts)
        self._left_in.border_title = self.workbench.styled([(title, "strong")])

    def on_virtual_list_chosen(self) -> None:
        self.action_open()

    def cursor_moved(self) -> None:
        """A bundle holds more than the other formats, so it has a review of its own."""
        if (as_bundle := self._format == "bundle") != self._wanted.as_bundle:
            self._load(_Wanted(self._wanted.redacted, as_bundle))

    @property
    def _format(self) -> FormatName:
        return list(FORMATS)[self._formats.cursor]

    def action_open(self) -> None:
        if self._has_failed:
            return
        if self._export is None:
            self._once_loaded(self.action_open)
        elif isinstance(self._export, Bundle) and (turns := self._export.traces[0].session.turns) > 1:
            label = t("turns to keep (1 to {count})", count=turns)
            self.prompt.ask(label, hint=t("all"), accepted=self._keep_turns)
        else:
            self._offer_a_name()

    def _keep_turns(self, typed: str) -> None:
        typed = typed.strip()
        if typed and not (typed.isdecimal() and int(typed[:9])):
            self.workbench.toast(t("Type a number of turns, or nothing for all of them."), "error")
            self.action_open()
        elif (turns := int(typed[:9]) if typed else None) == self._wanted.turns:
            self._offer_a_name()
        else:
            self._once_loaded(self._offer_a_name)
            self._load(self._wanted._replace(turns=turns))

    def _offer_a_name(self) -> None:
        if self._export:
            stem = "".join(c if c.isalnum() else "-" for c in short_id(self._export.traces[0].session))
            self._ask_for_target(self._format, f"dshw-{stem}{FORMATS[self._format].suffix}")

    def _ask_for_target(self, name: FormatName, target: str) -> None:
        self.prompt.ask(t("save as"), target, accepted=lambda typed: self._write(name, typed.strip()))

    def _write(self, name: FormatName, target: str, overwrite: bool = False) -> None:
        if not (target and (export := self._export)):
            return

        masks = self._left_in.chosen()

        def work() -> None:
            try:
                path = checked_target(target, self.workbench.home, overwrite)
                final = with_masks(export, masks)
                pieces = []
                for piece in render(final, name):  # first, so that a draft exists only for as long as writing takes
                    sleep_or_cancel()  # leaving the view cancels, and then no file appears
                    pieces.append(piece)
                write_out(path, pieces, overwrite)
            except DshwError as error:
                self.post_message(self.Written(name, target, error.problem))
            else:
                self.workbench.toast(f"{t('Wrote {path}.', path=path)} {redaction_note(final.secrets_removed)}")
                self.post_message(self.Written(name, target, None))

        self.box.border_subtitle = self.workbench.styled([(t("Writing…"), "warn")])
        in_thread(self, "write", work)

    def on_export_view_written(self, written: Written) -> None:
        def replace_if_agreed(answer: str) -> None:
            if answer.strip().lower() in ("y", "yes"):
                self._write(written.name, written.target, overwrite=True)
            else:
                self._ask_for_target(written.name, written.target)

        self.box.border_subtitle = ""
        if written.problem is None:
            if self.is_active:
                self.action_back()
        elif written.problem.code == "exists":
            self.prompt.ask(t("That file exists. Replace it? y/N"), accepted=replace_if_agreed)
        else:
            self.workbench.toast(explain(written.problem), "error")
            self._ask_for_target(written.name, written.target)

    def action_reveal(self) -> None:
        self._load(self._wanted._replace(redacted=not self._wanted.redacted))

    def action_mark(self) -> None:
        self._left_in.toggle()
        self._title_left_in()

    def action_next(self) -> None:
        self._left_in.step(1)

    def action_previous(self) -> None:
        self._left_in.step(-1)

    def text_beside(self) -> LineView:
        return self._review
