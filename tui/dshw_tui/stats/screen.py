"""The screen of stats. A row opens into its sessions, a session into its steps, and a step into the trace."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

from textual.widget import Widget

from dshw.analysis.stats.report import Stats
from dshw.analysis.stats.tally import Loss, Occurrence
from dshw.analysis.stats.words import ErrorWords, step_words
from dshw.base.errors import DshwError, Problem
from dshw.sessions.session import Session
from dshw_tui.sessions.pane import SessionsPane
from dshw_tui.stats import text
from dshw_tui.stats.counter import Counted, Counter
from dshw_tui.stats.topics import FINDINGS, TOOLS, TOPICS, AnyRow, Column, StatsTopic, sorted_by, worst_steps_first
from dshw_tui.text import glyphs
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line, joined
from dshw_tui.ui.bars import ButtonBar, LineBar
from dshw_tui.ui.drawn import Canvas, DrawnList
from dshw_tui.ui.screen import View
from dshw_tui.ui.workers import LatestJob, in_thread

_WIDEST_STEP = 140


@dataclass
class StatsQuery:
    """What the view shows. It outlives the view, so that coming back from a trace restores it."""

    filter: str
    topic: StatsTopic = TOOLS
    order: Column = TOOLS.columns[0]
    opened: list[str] = field(default_factory=list)  # the name of a row, and then the id of one of its sessions
    cursor: object = None  # the key of the row under the cursor, once the user has moved it


class StatsView(View):
    TITLE = later("Stats")
    KEY_SCOPES: ClassVar[tuple[str, ...]] = ("stats", "view")
    DEFAULT_CSS = "StatsView #trend { height: 35%; min-height: 6; max-height: 14; }"

    def __init__(self, picker: SessionsPane, query: StatsQuery) -> None:
        super().__init__()
        self._picker, self._query = picker, query
        self._stats: Stats | None = None
        self._problem: Problem | None = None
        self._words: dict[str, ErrorWords] = {}
        self._unread = 0
        self._opened: list[AnyRow] = []
        self._table: text.Table | None = None  # None while steps are shown
        self._steps: list[Occurrence] = []
        self._step_words: dict[object, str | Problem | None] = {}
        self._keys: list[object] = []  # of the rows in the list
        self._fetch = LatestJob(self, "words")
        self._tabs, self._head, self._list = ButtonBar(), LineBar(self._head_line), DrawnList(self._row_line)
        self._trend = Canvas(self._draw_trend, "trend")

    def parts(self) -> Iterable[Widget]:
        return self._tabs, self._head, self._list, self._trend

    def on_mount(self) -> None:
        self._count()

    @property
    def is_loading(self) -> bool:
        return not (self._problem or (self._stats and not self._unread))

    def guide(self) -> list[Line]:
        notes = (
            t("A call fails if its tool reports an error, or its command exits non-zero."),
            t("Times leave out the wait for an approval. 95 in 100 calls took no longer than p95."),
            t("What a fork or a repaired copy inherited counts once, for its source."),
            t("~ marks an estimate, and ≥ a cost that leaves out what has no price."),
        )
        return [[(note, "plain")] for note in notes]

    # Counting

    def _count(self) -> None:
        self._stats = self._problem = None
        self._arrange()
        in_thread(self, "count", Counter(self.workbench, self._picker, self._query.filter, self.post_message).run)

    def on_counted(self, counted: Counted) -> None:
        if counted.filter == self._query.filter:
            result, self._words, self._unread = counted.result, counted.words, counted.unread
            self._stats, self._problem = (None, result) if isinstance(result, Problem) else (result, None)
            self._arrange(reveal=not self._keys)

    def _arrange(self, reveal: bool = True) -> None:
        """Fill the list with what the query has opened, as far as that still exists."""
        query = self._query
        rows = query.topic.rows(self._stats) if self._stats else []
        self._opened = []
        for name in query.opened:
            if (row := next((row for row in rows if row.name == name), None)) is None:
                rows = []
                break
            self._opened.append(row)
            rows = row.by_session
        if len(self._opened) == 2:
            self._table, self._steps = None, worst_steps_first(query.order, self._opened[1].occurrences)
            self._keys = list(map(_key, self._steps))
            self._fetch_step_words(self._opened[1].sessions[0][0], self._steps)
        else:
            rows = sorted_by(query.order, rows)
            namer = text.session_name if query.opened else text.namer(query.topic, self._words)
            self._table = text.Table(query.topic, rows, namer, query.order, of_sessions=bool(query.opened))
            self._keys = [row.name for row in rows]
        self._list.set_length(len(self._keys), [self._why_empty()])
        self._list.place_cursor(self._keys.index(query.cursor) if query.cursor in self._keys else 0, reveal)
        self._redraw()

    def _fetch_step_words(self, session: Session, steps: list[Occurrence]) -> None:
        workbench, of_findings = self.workbench, self._query.topic is FINDINGS

        def fetch() -> dict[object, str | Problem | None]:
            try:
                findings = workbench.open_home().explain(session.log).occurrences if of_findings else []
            except DshwError:  # the log has just gone, and the next count drops its steps
                findings = []
            return dict(zip(map(_key, steps), step_words(session, steps, findings), strict=True))

        def show(words: dict[object, str | Problem | None]) -> None:
            self._step_words = words
            self._list.refresh()

        if not self._step_words.keys() >= set(self._keys):
            self._fetch.run(fetch, show)

    # Drawing

    def _why_empty(self) -> Line:
        if self._problem:
            return [(explain(self._problem), "bad")]
        if self._stats is None or self._unread:
            return [(t("Reading sessions…"), "dim")]
        if self._query.opened or (self._query.filter and not self._stats.sessions):
            return [(t("No session matches."), "dim")]
        if not (self._stats.sessions or self._stats.partial):
            return [(t("There are no sessions in {home}.", home=self.workbench.home), "dim")]
        return [(t(self._query.topic.empty), "dim")]

    def _redraw(self) -> None:
        stats, query = self._stats, self._query
        note: Line = [
            (t("still reading {count} logs", count=self._unread) if self._unread else "", "warn"),
            (text.caveat(stats) if stats else "", "warn"),
            (f"/ {query.filter}" if query.filter else "", "accent"),
        ]
        self.set_title(self._trail() or (text.headline(stats) if stats else []), joined(note))
        self._tabs.set_buttons([(self._tab(topic), partial(self._turn_to, topic)) for topic in TOPICS])
        self._trend.redraw()
        self._head.refresh()
        self._list.refresh()

    def _trail(self) -> Line:
        namers = text.namer(self._query.topic, self._words), text.session_name
        names = [name(row) for name, row in zip(namers, self._opened, strict=False)]
        return [(f" {glyphs.FOLDED} ".join(names), "accent")] if names else []

    def _tab(self, topic: StatsTopic) -> Line:
        label = t(topic.title) + (f" {len(topic.rows(self._stats)):,}" if self._stats else "")
        return [(f"[{label}]", "key") if topic is self._query.topic else (f" {label} ", "dim")]

    def _head_line(self, _: int) -> Line:
        width = self._list.line_width - 1
        if not self._keys:
            return []
        return [(" ", "plain"), *(self._table.head(width) if self._table else text.steps_head(width))]

    def _row_line(self, index: int, width: int) -> Line:
        if self._table:
            return self._table.line(index, width)
        return text.step_line(self._steps[index], self._step_words.get(self._keys[index]), min(width, _WIDEST_STEP))

    def _draw_trend(self, width: int, height: int) -> list[Line]:
        """Chart the row under the cursor, or the one that has been opened."""
        if self._opened:
            row = self._opened[0]
        elif self._table and self._table.rows:
            row = self._table.rows[self._list.cursor]
        else:
            return []
        return text.detail(self._query.topic, self._query.order, row, self._words, width, height)

    # Actions

    def cursor_moved(self) -> None:
        self._query.cursor = self._keys[self._list.cursor] if self._keys else None
        self._trend.redraw()

    def on_virtual_list_chosen(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        if not self._keys:
            return
        query, index = self._query, self._list.cursor
        if self._table:
            query.opened.append(self._table.rows[index].name)
            query.cursor, self._step_words = None, {}
            self._fetch.cancel()
            self._arrange()
        else:
            query.cursor, app = self._keys[index], self.app
            again = partial(StatsView, self._picker, query)
            self.go_to(self._steps[index].span_ref(query.opened[1]), lambda: app.push_screen(again()))

    def action_back(self) -> None:
        if self._query.opened:
            self._query.cursor = self._query.opened.pop()
            self._arrange()
        else:
            super().action_back()

    def _turn_to(self, topic: StatsTopic) -> None:
        self._query = StatsQuery(self._query.filter, topic, topic.columns[0])
        self._arrange()

    def action_next_tab(self) -> None:
        self._turn_to(TOPICS[(TOPICS.index(self._query.topic) + 1) % len(TOPICS)])

    def action_previous_tab(self) -> None:
        self._turn_to(TOPICS[TOPICS.index(self._query.topic) - 1])

    def action_sort(self) -> None:
        query, columns = self._query, self._query.topic.columns
        query.order, query.cursor = columns[(columns.index(query.order) + 1) % len(columns)], None
        self._arrange()

    def action_filter(self) -> None:
        self.prompt.ask("/", self._query.filter, hint="since:7d cwd:shop -is:subagent", accepted=self._set_filter)

    def _set_filter(self, filter: str) -> None:
        try:
            self.workbench.open_home().session_filter(filter)
        except DshwError as error:
            self.workbench.toast(explain(error.problem), "error")
        else:
            self._query = StatsQuery(filter.strip(), self._query.topic, self._query.order)
            self._count()


def _key(step: Occurrence) -> object:
    """Tell a step from the others of its session, in a way that lasts while the log grows."""
    return step.time_ms, step.call_id, step.seq if isinstance(step, Loss) else None
