"""The screen of tokens and cost over the whole home. Each row opens into the sessions behind it."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

from msgspec.structs import replace
from textual.message import Message
from textual.widget import Widget

from dshw.analysis.usage.budgets import budget_statuses
from dshw.analysis.usage.report import UsageReport, usage_csv, usage_of
from dshw.analysis.usage.scope import By, UsageScope, scope_of
from dshw.analysis.usage.spending import Spending
from dshw.base.errors import DshwError
from dshw.base.files import write_whole
from dshw.base.paths import expand_user
from dshw.pricing.what_if import parse_what_if
from dshw.sessions.span_refs import SpanRef
from dshw_tui.sessions.pane import SessionsPane
from dshw_tui.text import figures, glyphs
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line, joined, wrap
from dshw_tui.ui.bars import ButtonBar, LineBar
from dshw_tui.ui.drawn import Canvas, DrawnList
from dshw_tui.ui.screen import View
from dshw_tui.ui.workers import in_thread
from dshw_tui.usage.text import budgets as budget_texts
from dshw_tui.usage.text import table
from dshw_tui.usage.text.table import GROUPINGS, UsageTable

_RANGES = {"": later("all time"), "30d": later("30 days"), "7d": later("7 days"), "today": later("today")}


@dataclass
class _Level:
    """One step of the drill-down: how its rows are grouped, and where its cursor is."""

    by: By
    cursor: int | None = None
    key: str = ""  # of the row that the next level lies inside


@dataclass
class UsageQuery:
    """What the view shows. It outlives the view, so that coming back from a trace restores it."""

    levels: list[_Level] = field(default_factory=lambda: [_Level("day")])
    range: str = ""  # `since..until`
    filter: str = ""
    in_tokens: bool = False
    what_if: str = ""


class UsageView(View):
    TITLE = later("Usage")
    KEY_SCOPES: ClassVar[tuple[str, ...]] = ("usage", "view")
    DEFAULT_CSS = "UsageView #chart { height: 30%; max-height: 12; margin: 1 0; }"

    class Counted(Message):
        def __init__(self, asked: object, report: UsageReport, days: UsageReport, notes: list[Line]) -> None:
            super().__init__()
            self.asked, self.report, self.days, self.notes = asked, report, days, notes

    def __init__(self, picker: SessionsPane, query: UsageQuery | None = None) -> None:
        super().__init__()
        self._picker, self._query = picker, query or UsageQuery()
        self._report: UsageReport | None = None
        self._days: UsageReport | None = None
        self._notes: list[Line] = []
        self._table: tuple[int, UsageTable] | None = None  # with the width that it was made for
        self._asked = object()
        self._had_all_logs = False
        self._tabs, self._list = ButtonBar(), DrawnList(self._row_line)
        self._chart, self._caveats = Canvas(self._draw_chart, "chart"), Canvas(self._draw_caveats)
        self._head, self._total = LineBar(self._head_line), LineBar(self._total_line)

    def parts(self) -> Iterable[Widget]:
        return self._tabs, self._chart, self._head, self._list, self._total, self._caveats

    def on_mount(self) -> None:
        self._picker.listed.subscribe(self, lambda _: self._count())
        self._reload()

    # Counting

    @property
    def _level(self) -> _Level:
        return self._query.levels[-1]

    @property
    def is_loading(self) -> bool:
        return self._report is None

    def _scope(self, written: str) -> UsageScope:
        """Parse a range such as `7d` or `2026-12-01..2026-12-24`, within the rows that have been opened."""
        since, dots, until = written.strip().partition("..")
        if not (dots or since.endswith(("d", "w"))):  # one day or month, unlike `7d`
            until = since
        scope = scope_of(since.strip(), until.strip(), None, self.workbench.now_ms)
        return replace(scope, within=tuple((level.by, level.key) for level in self._query.levels[:-1]))

    def _reload(self) -> None:
        """Clear the rows and count again, after the query has changed."""
        self._report = None
        self._list.set_length(0, [[(t("Reading sessions…"), "dim")]])
        self._tabs.set_buttons([(self._tab(by), partial(self._group, by)) for by in GROUPINGS])
        self._count()

    def _count(self) -> None:
        """Add up the usage in a thread, and post `Counted`."""
        if (listing := self._picker.listing) is None:
            return
        if listing.unread and self._report and self._had_all_logs:
            return  # as after a new price: the rows would shrink for a moment, and the user would lose their place
        self._had_all_logs = not listing.unread
        self._asked = asked = object()
        now = dt.datetime.fromtimestamp(self.workbench.now_ms / 1000, dt.UTC).astimezone()
        workbench, query, now_ms = self.workbench, self._query, self.workbench.now_ms
        home, by, scope = workbench.open_home(), self._level.by, self._scope(query.range)
        matches = home.session_filter(query.filter, now)

        def count() -> None:
            try:
                what_if = parse_what_if(query.what_if, workbench.prices, now_ms) if query.what_if else None
            except DshwError as error:
                what_if, query.what_if = None, ""
                workbench.toast(explain(error.problem), "error")
            # While logs are still unread, the spend history would take them for deleted ones.
            spending = Spending(listing.sessions) if listing.unread else home.spending(listing.sessions)
            sessions, currency = list(filter(matches, spending.sessions)), figures.currency()
            report = usage_of(sessions, by, scope, currency, what_if=what_if, now_ms=now_ms)
            days = report if by == "day" else usage_of(sessions, "day", scope, currency)
            budgets = map(budget_texts.line, budget_statuses(spending.sessions, workbench.config, now_ms))
            notes = [*table.notes(report), *budgets, *table.caveats(report, spending.faults)]
            self.post_message(self.Counted(asked, report, days, notes))

        in_thread(self, "count", count)

    def on_usage_view_counted(self, counted: Counted) -> None:
        if counted.asked is not self._asked:
            return
        before, rows = self._report, counted.report.rows
        if before and before.rows:  # the cursor stays on its row as a running session reorders them
            key = before.rows[self._list.cursor].key
            self._level.cursor = next((index for index, row in enumerate(rows) if row.key == key), self._list.cursor)
        self._report, self._days, self._notes = counted.report, counted.days, counted.notes
        self._list.set_length(len(rows), [[(self._why_empty(), "dim")]])
        start = len(rows) - 1 if self._level.by in ("day", "month") else 0
        self._list.place_cursor(start if self._level.cursor is None else self._level.cursor, reveal=before is None)
        self._redraw()

    def _why_empty(self) -> str:
        if self._query.range or self._query.filter:
            return t("No usage matches. {key} changes the range.", key=self.workbench.keymap.key_for("scope"))
        return t("There is no usage in {home}.", home=self.workbench.home)

    # Drawing

    def _redraw(self) -> None:
        if not (report := self._report):
            return
        query, listing = self._query, self._picker.listing
        trail = "".join(f"{level.key or t('(none)')} {glyphs.FOLDED} " for level in query.levels[:-1])
        zone = dt.datetime.fromtimestamp(self.workbench.now_ms / 1000, dt.UTC).astimezone().strftime("UTC%z")
        note: Line = [
            (t("still reading {count} logs", count=listing.unread) if listing and listing.unread else "", "warn"),
            (f"/ {query.filter}" if query.filter else "", "accent"),
            (t(_RANGES[query.range]) if query.range in _RANGES else query.range, "accent"),
            (zone, "dim"),
        ]
        self.set_title([(trail, "accent"), *table.headline(report)], joined(note))
        self._table = None
        self._chart.display = self._head.display = self._total.display = bool(report.rows)
        self._caveats.styles.height = len(self._draw_caveats(self.size.width - 2, 0))
        for canvas in (self._chart, self._caveats):
            canvas.redraw()
        for widget in (self._head, self._list, self._total):
            widget.refresh()

    def on_resize(self) -> None:
        self._redraw()

    def _tab(self, by: By) -> Line:
        return [(f"[{t(GROUPINGS[by])}]", "key") if by == self._level.by else (f" {t(GROUPINGS[by])} ", "dim")]

    def _table_for(self, report: UsageReport) -> UsageTable:
        width = self._list.line_width - 2
        if self._table is None or self._table[0] != width:
            self._table = width, UsageTable(report, width, self._query.in_tokens)
        return self._table[1]

    def _head_line(self, _: int) -> Line:
        return [(" ", "plain"), *self._table_for(self._report).head()] if self._report else []

    def _row_line(self, index: int, _: int) -> Line:
        return self._table_for(self._report).line(self._report.rows[index]) if self._report else []

    def _total_line(self, _: int) -> Line:
        return [(" ", "plain"), *self._table_for(self._report).total()] if self._report else []

    def _draw_caveats(self, width: int, _: int) -> list[Line]:
        notes = self._notes if self._report else []
        rows = [row for line in notes for row in wrap(line, max(10, width - 1))]
        if len(rows) > (room := max(3, self.size.height // 5)):  # the table comes first on a small screen
            rows[room - 1 :] = [[(glyphs.ELLIPSIS + " " + t("dshw usage prints all of these notes."), "dim")]]
        return [[(" ", "plain"), *row] for row in rows]

    def _draw_chart(self, width: int, height: int) -> list[Line]:
        if not (self._report and self._days and self._days.rows):
            return []
        marked = self._report.rows[self._list.cursor].key if self._report.by == "day" else None
        in_tokens = self._query.in_tokens or not self._days.total.cost
        return table.day_chart(self._days.rows, width - 1, height, in_tokens, marked)

    def guide(self) -> list[Line]:
        return [
            [(t("A request counts on the day it was sent. What a fork copied counts once, for its parent."), "plain")]
        ]

    # Actions

    def cursor_moved(self) -> None:
        self._chart.redraw()

    def on_virtual_list_chosen(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        if not (self._report and self._report.rows):
            return
        row = self._report.rows[self._list.cursor]
        self._level.cursor, self._level.key = self._list.cursor, row.key
        if self._report.by != "session":
            self._query.levels.append(_Level("session"))
            self._reload()
            return
        if not row.sessions:  # judge runs that were started by hand
            return
        if not any(session.log for session in row.sessions.values()):
            self.workbench.toast(t("Its log is not in this home."), "warning")
            return
        app, again = self.app, partial(UsageView, self._picker, self._query)
        self.go_to(SpanRef(row.key, tab="summary"), lambda: app.push_screen(again()))

    def action_back(self) -> None:
        if len(self._query.levels) == 1:
            super().action_back()
        else:
            self._query.levels.pop()
            self._reload()

    def _group(self, by: By) -> None:
        self._query.levels[-1] = _Level(by)
        self._reload()

    def _next_grouping(self, by: int) -> None:
        groupings = list(GROUPINGS)
        self._group(groupings[(groupings.index(self._level.by) + by) % len(groupings)])

    def action_next_tab(self) -> None:
        self._next_grouping(1)

    def action_previous_tab(self) -> None:
        self._next_grouping(-1)

    def action_unit(self) -> None:
        self._query.in_tokens = not self._query.in_tokens
        self._redraw()

    def action_compare(self) -> None:
        def accepted(text: str) -> None:
            self._query.what_if = text.strip()
            self._reload()

        self.prompt.ask(t("what if"), self._query.what_if, hint="off-peak, deepseek-flash", accepted=accepted)

    def action_scope(self) -> None:
        ranges, now = list(_RANGES), self._query.range
        self._narrow(ranges[(ranges.index(now) + 1) % len(ranges)] if now in ranges else "", self._query.filter)

    def action_dates(self) -> None:
        accepted = partial(self._narrow, filter=self._query.filter)
        self.prompt.ask(t("days"), self._query.range, hint="2026-12-01..2026-12-24", accepted=accepted)

    def action_filter(self) -> None:
        accepted = partial(self._narrow, self._query.range)
        self.prompt.ask("/", self._query.filter, hint="cwd:shop model:pro -is:subagent", accepted=accepted)

    def _narrow(self, range: str, filter: str) -> None:
        try:
            self._scope(range)
            self.workbench.open_home().session_filter(filter)
        except DshwError as error:
            self.workbench.toast(explain(error.problem), "error")
        else:
            self._query.range, self._query.filter, self._level.cursor = range.strip(), filter.strip(), None
            self._reload()

    def action_export(self) -> None:
        workbench = self.workbench

        def save(report: UsageReport, name: str) -> None:
            path = expand_user(name.strip()).absolute()
            try:  # without the byte order mark, Excel misreads Chinese
                write_whole(path, [usage_csv(report, workbench.config).encode("utf-8-sig")])
                workbench.toast(t("Saved to {path}", path=path))
            except DshwError as error:
                workbench.toast(explain(error.problem), "error")

        if report := self._report:
            name = f"dshw-usage-by-{report.by}.csv"
            self.prompt.ask(
                t("save as"), name, accepted=lambda name: in_thread(self, "save", partial(save, report, name))
            )
