"""The screen on which the user makes a fork's changes, and learns what running it may cost."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from textual.widget import Widget

from dshw.base.errors import DshwError
from dshw.base.text import one_line
from dshw.fork.folders import why_todays_files
from dshw.fork.forks import MOST_TIMES, home_for, write_forks
from dshw.fork.plan import Plan
from dshw.fork.point import Point
from dshw.fork.profiles import likely_profile
from dshw.fork.rerun import Rerun
from dshw.fork.site import Site, read_site
from dshw_tui.fork import text
from dshw_tui.fork.demo import DemoMachine
from dshw_tui.fork.fields import ForkField, edits_of, fields_of
from dshw_tui.fork.lineage import forked_line
from dshw_tui.fork.resume_screen import ResumeView
from dshw_tui.fork.rows import ForkRows
from dshw_tui.fork.run_screen import RerunView
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line, fit
from dshw_tui.ui import text_actions
from dshw_tui.ui.reader import Reader
from dshw_tui.ui.reading_keys import ReadingKeys
from dshw_tui.ui.screen import View
from dshw_tui.ui.virtual_list import LineView
from dshw_tui.ui.workers import in_thread, sleep_or_cancel

_LABEL_CELLS = 26
_MOST_ROWS = 9


class ForkView(ReadingKeys, View):
    TITLE = later("Fork")
    KEY_SCOPES = ("fork", "view")
    AUTO_FOCUS = "ForkRows"
    DEFAULT_CSS = """
    ForkView > Vertical.box { height: 4; }
    ForkView > #summary { height: 9; }
    """

    def __init__(self, source: Path, point: Point, call_id: str | None = None) -> None:
        super().__init__()
        self._source, self._point, self._call_id = source, point, call_id
        self._site: Site | None = None
        self._fields: list[ForkField] = []
        self._changes: dict[ForkField, str] = {}
        self._times = 1
        self._is_busy = False  # a fork is on its way, so a second key must not make another
        self.list, self.detail, self.summary = ForkRows(self._line), Reader(), Reader("summary")
        self.detail.add_class("box")
        self.summary.add_class("box")
        self.type_ahead.hold()

    def parts(self) -> Iterable[Widget]:
        return [self.list]

    def parts_below(self) -> Iterable[Widget]:
        return [self.detail, self.summary]

    def on_mount(self) -> None:
        self.list.set_length(0, [[(t("Reading the log…"), "dim")]])
        in_thread(self, "read", self._read)

    def _read(self) -> None:
        try:
            home = self.workbench.open_home()
            site = read_site(home, self._source, self._point, sleep_or_cancel)
            profile = likely_profile(home_for(home, site), site.session)
            self.call_later(self._show, site, fields_of(site, profile))
        except DshwError as error:
            self.call_later(self.detail.show, partial(_failure, error))
            self.call_later(self.list.set_length, 0, [[(t("This cannot be forked."), "bad")]])
            self.call_later(self.type_ahead.drop)

    def _show(self, site: Site, fields: list[ForkField]) -> None:
        self._site, self._fields = site, fields
        self.set_title([(f"{site.session.name[:80]} @{site.point}", "plain")])
        self.box.styles.height = min(len(fields), _MOST_ROWS) + 2
        self.list.set_length(len(fields))
        self.list.place_cursor(next((at for at, each in enumerate(fields) if each.call_id == self._call_id), 0))
        self._redraw()
        self.type_ahead.release()

    # Drawing

    def _line(self, index: int, width: int) -> Line:
        field = self._fields[index]
        changed = field in self._changes
        mark: Line = [(t("changed"), "match"), ("  ", "plain")] if changed else []
        return [*fit([(field.label, "label")], _LABEL_CELLS), *mark, (one_line(self._value(field), width), "plain")]

    def _value(self, field: ForkField) -> str:
        return self._changes.get(field, field.original)

    def _redraw(self) -> None:
        self.list.refresh()
        self.cursor_moved()
        if self._site:
            self.summary.show(partial(self._summary, self._site, dict(self._changes), self._times))

    def cursor_moved(self) -> None:
        field = self._fields[self.list.cursor]
        self.detail.show(partial(_detail, field, self._changes.get(field)))

    def _summary(self, site: Site, changes: dict[ForkField, str], times: int) -> Document:
        document = Document()
        try:
            plan = Plan(site, edits_of(changes))
        except DshwError as error:
            return _failure(error)
        document.line([(text.cost_text(plan.estimate(self.workbench.prices, times), times), "strong")])
        document.line([(text.kept_text(plan), "plain")])
        if self.workbench.demo:
            document.line([(t("The demo plays a script: no file is copied, and no model is asked."), "dim")])
        elif why := why_todays_files(plan):
            document.line([(t("It runs in a new folder.") + " ", "plain"), (explain(why), "warn")])
            if not self.workbench.config.snapshots.enabled:
                key = self.workbench.keymap.key_for("setup")
                document.line([(t("{key} sets up snapshots.", key=key), "key")])
        else:
            document.line([(t("It runs in a new folder, with the files as they were at that point."), "plain")])
        return document

    # Changing

    def on_virtual_list_chosen(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        """A text of one line is changed in place, and a longer one in the editor."""
        if not self._fields:
            return
        field = self._fields[self.list.cursor]
        if (value := self._value(field)).isprintable() and len(value) < self.size.width:
            self.prompt.ask(field.label, value, accepted=partial(self._change, field))
        else:
            self.action_editor()

    def action_editor(self) -> None:
        if self._fields:
            field = self._fields[self.list.cursor]
            extension = f".{field.language or 'txt'}"
            text_actions.edit_text(self.workbench, self._value(field), extension, partial(self._change, field))

    def action_cancel(self) -> None:
        if self._fields:
            self._changes.pop(self._fields[self.list.cursor], None)
            self._redraw()

    def _change(self, field: ForkField, saved: str) -> None:
        self._changes.pop(field, None)
        if (value := field.change_in(saved)) is not None:
            self._changes[field] = value
        self._redraw()

    def action_more(self) -> None:
        self._repeat(self._times + 1)

    def action_less(self) -> None:
        self._repeat(self._times - 1)

    def _repeat(self, times: int) -> None:
        if self._fields:
            self._times = max(1, min(times, MOST_TIMES))
            self._redraw()

    def text_beside(self) -> LineView:
        return self.detail

    # Forking

    def action_start(self) -> None:
        self._go(self._rerun)

    def action_save(self) -> None:
        self._go(self._write)

    def _go(self, work: Callable[[Plan], Callable[[], object]]) -> None:
        """Do `work` in a thread, and then what it returns. This screen stays below, so that no change is lost."""
        site, edits = self._site, edits_of(self._changes)
        if site is None or self._is_busy:
            return
        self._is_busy = True

        def in_background() -> None:
            try:
                self.app.call_from_thread(work(Plan(site, edits)))
            except DshwError as error:
                self.workbench.toast(explain(error.problem), "error")
            finally:
                self._is_busy = False

        in_thread(self, "fork", in_background)

    def _rerun(self, plan: Plan) -> Callable[[], object]:
        profile = next(self._value(field) for field in self._fields if field.name == "profile")
        machine = DemoMachine() if self.workbench.demo else None
        rerun = Rerun(self.workbench.open_home(), plan, times=self._times, profile=profile, machine=machine)
        return partial(RerunView.start, self.workbench, rerun)

    def _write(self, plan: Plan) -> Callable[[], object]:
        (fork,) = write_forks(self.workbench.open_home(), plan, check_cancelled=sleep_or_cancel)
        remarks = [forked_line(fork.id, fork.cwd), *text.note_lines(fork.notes)]
        return lambda: self.app.push_screen(ResumeView(Path(fork.log), remarks))


def _detail(field: ForkField, changed: str | None) -> Document:
    document = Document()
    if changed is not None and field.original and not field.is_one_word:
        document.diff(field.label, field.original + "\n", changed + "\n")
    elif value := changed or field.original:
        document.body(value, field.language)
    elif field.name == "prompt":
        document.line([(t("A message that the model reads before it goes on. You may leave it empty."), "dim")])
    return document


def _failure(error: DshwError) -> Document:
    document = Document()
    document.line([(explain(error.problem), "bad")])
    return document
