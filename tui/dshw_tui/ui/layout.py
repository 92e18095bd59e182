"""Holds the panes, and shows as many of them as the screen has room for."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from contextvars import copy_context
from functools import partial, partialmethod

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.geometry import Size
from textual.message import Message

from dshw_tui.text.i18n import t
from dshw_tui.text.lines import Line
from dshw_tui.ui.bars import ButtonBar
from dshw_tui.ui.interface import workbench_of
from dshw_tui.ui.pane import Pane
from dshw_tui.ui.saved_state import SavedState
from dshw_tui.ui.sizes import Border, Sizes
from dshw_tui.ui.vacancies import VacancyLines
from dshw_tui.ui.workers import in_thread, poll

_TWO_COLUMNS = Size(110, 20)
_EVERYTHING = Size(160, 45)
_MAIN_FR = 5
_VACANCY_POLL_S = 1
_VACANCY_WAIT_S = 0.25  # the longest that the panes wait to learn which of them are empty


class PaneLayout(Vertical):
    """Shows one pane, two columns or all the panes, depending on the size. Those out of view get a tab at the top.

    A pane that the user has hidden, or that has nothing to show, is in view only while it is the current one.
    """

    KEY_SCOPES = ("desk",)
    DEFAULT_CSS = """
    /* Textual draws every container in full, though its children cover it. An invisible one only arranges them. */
    PaneLayout > #columns { visibility: hidden; }
    PaneLayout Pane, PaneLayout VacancyLines { visibility: visible; }
    PaneLayout #right { width: 1fr; }
    PaneLayout #bottom { height: 2fr; }
    PaneLayout.-below #bottom { height: 5fr; }
    """

    class VacanciesChanged(Message, bubble=False):
        def __init__(self, vacancies: dict[Pane, Line]) -> None:
            super().__init__()
            self.vacancies = vacancies

    class PaneNeeded(Message):
        """A pane that is not mounted yet has come into view."""

    def __init__(self, first: Pane, saved: SavedState) -> None:
        super().__init__()
        self.by_recency = [first]  # starts with the pane in focus
        self.mounted = [first]
        self.zoomed, self.hidden, self.sizes = saved.zoomed, set(saved.hidden), Sizes(saved.sizes)
        self._latest = saved.panes
        self._vacancies: dict[Pane, Line] = {}
        self._knows_vacancies = asyncio.Event()
        self._side_lines, self._right_lines = VacancyLines(self.show), VacancyLines(self.show)
        self._columns = {
            "side": Vertical(self._side_lines, first, id="side"),
            "main": Vertical(id="main"),
            "bottom": Horizontal(id="bottom"),
        }
        self._right, self._tabs = Vertical(id="right"), ButtonBar()

    @property
    def current(self) -> Pane:
        """The pane that has the focus, or had it last."""
        return self.by_recency[0]

    @property
    def panes(self) -> list[Pane]:
        return sorted(self.by_recency, key=lambda pane: pane.NUMBER)

    @property
    def in_view(self) -> list[Pane]:
        return [pane for pane in self.by_recency if pane.display]

    def compose(self) -> ComposeResult:
        yield self._tabs
        yield Horizontal(self._columns["side"], self._right, id="columns")

    # Taking in the panes

    async def add(self, panes: Sequence[Pane]) -> None:
        """Find more panes their places. They are mounted by `mount_panes`."""
        self.follow_vacancies(panes)
        await self._right.mount(self._right_lines, self._columns["main"], self._columns["bottom"])
        with suppress(TimeoutError):
            await asyncio.wait_for(self._knows_vacancies.wait(), _VACANCY_WAIT_S)
        self.by_recency += panes
        self.by_recency.sort(key=lambda pane: [*self._latest, pane.NUMBER].index(pane.NUMBER))
        self.lay_out()

    async def mount_panes(self, wanted: Sequence[Pane]) -> list[Pane]:
        """Mount those that are not mounted yet, and return them."""
        panes = [pane for pane in self.panes if pane in wanted and pane not in self.mounted]
        for pane in panes:
            column = self._columns[pane.COLUMN]
            later_ones = (other for other in column.query_children(Pane) if other.NUMBER > pane.NUMBER)
            await column.mount(pane, before=next(later_ones, None))
            if not self.app.is_running:  # it closed meanwhile, and the pane may have been left without its widgets
                return []
            self.mounted.append(pane)
        if self.current in panes:
            self.current.take_focus()
        return panes

    def follow_vacancies(self, panes: Sequence[Pane]) -> None:
        """Ask the panes whether they have anything to show: now, and from then on at intervals."""

        def ask() -> dict[Pane, Line]:
            return {pane: vacancy for pane in panes if (vacancy := pane.vacancy())}

        def report(vacancies: dict[Pane, Line]) -> None:
            self.post_message(self.VacanciesChanged(vacancies))

        context = copy_context()  # a pane that is not mounted finds the app only through this
        in_thread(self, "vacancies", partial(poll, partial(context.run, ask), report, _VACANCY_POLL_S))

    def on_pane_layout_vacancies_changed(self, message: VacanciesChanged) -> None:
        self._vacancies = message.vacancies
        self._knows_vacancies.set()
        self.lay_out()

    # Moving between them

    def show(self, pane: Pane) -> None:
        """Bring a pane into view and give it the focus."""
        self.promote(pane)
        if pane in self.mounted:
            pane.take_focus()

    def promote(self, pane: Pane) -> None:
        """Make a pane the current one, without moving the focus."""
        self.by_recency.sort(key=lambda other: other is not pane)
        self.lay_out()

    def show_number(self, number: int) -> None:
        self.show(self.panes[(number - 1) % len(self.panes)])

    action_pane_1 = partialmethod(show_number, 1)
    action_pane_2 = partialmethod(show_number, 2)
    action_pane_3 = partialmethod(show_number, 3)
    action_pane_4 = partialmethod(show_number, 4)
    action_pane_5 = partialmethod(show_number, 5)
    action_pane_6 = partialmethod(show_number, 6)
    action_pane_7 = partialmethod(show_number, 7)
    action_pane_8 = partialmethod(show_number, 8)
    action_pane_9 = partialmethod(show_number, 9)

    def action_next_pane(self, by: int = 1) -> None:
        ring = [pane for pane in self.panes if pane is self.current or pane.NUMBER not in self.hidden]
        self.show(ring[(ring.index(self.current) + by) % len(ring)])

    def action_previous_pane(self) -> None:
        self.action_next_pane(-1)

    # Sharing out the room

    def action_zoom(self) -> None:
        if self.can_zoom:
            self.zoomed = not self.zoomed
            self.lay_out()

    def action_hide_pane(self) -> None:
        workbench, pane = workbench_of(self), self.current
        others = [other for other in self.by_recency[1:] if self._wants_room(other)]
        if pane.NUMBER in self.hidden:
            self.hidden.remove(pane.NUMBER)
            self.lay_out()
            workbench.toast(t("{pane} is no longer hidden.", pane=t(pane.TITLE)))
        elif others:
            self.hidden.add(pane.NUMBER)
            self.show(next((other for other in others if other.display), others[0]))
            keys = {"digit": f"pane_{pane.NUMBER}", "key": "hide_pane"}
            shown = {name: workbench.keymap.key_for(verb) for name, verb in keys.items()}
            workbench.toast(
                t("{pane} is hidden. {digit} shows it, and {key} there keeps it.", pane=t(pane.TITLE), **shown)
            )
        else:
            workbench.toast(t("No other pane has anything to show."))

    def action_grow(self, by: int = 1) -> None:
        border, outwards = self.current.inner_border(self._zoomed_in()) or self._outer_border() or (None, 0)
        if border is None:
            workbench_of(self).toast(t("This already fills the screen."))
        elif self.sizes.move(border, by * outwards):
            self.lay_out()

    def action_shrink(self) -> None:
        self.action_grow(-1)

    def _outer_border(self) -> tuple[Border, int] | None:
        """Return the border that resizes the current pane, and the direction that enlarges it."""
        columns = {pane.COLUMN for pane in self.in_view}
        if self.current.COLUMN == "bottom" and "main" in columns:
            return "bottom", 1
        if "side" in columns and len(columns) > 1:
            return "side", 1 if self.current.COLUMN == "side" else -1
        return None

    def on_resize(self) -> None:
        self.lay_out()

    def lay_out(self) -> None:
        """Show the panes that have room, and hide the others."""
        visible, side = self._visible_panes(), self._columns["side"]
        shows_all = self._has_room_for(_EVERYTHING) and not self._zoomed_in()
        for pane in self.by_recency:
            pane.display = pane in visible
            pane.set_sizes(self.sizes)
        for name, column in self._columns.items():
            column.display = any(name == pane.COLUMN for pane in visible)
        # The first pane keeps to its column while the others are still to come.
        awaits_others = len(self.by_recency) == 1 and not self._zoomed_in()
        self._right.display = any(pane.COLUMN != "side" for pane in visible)
        side.styles.width = (
            self.sizes.side_width(self.app.size.width) if self._right.display or awaits_others else "1fr"
        )
        self._columns["main"].styles.height = self.sizes.height_above("bottom", _MAIN_FR)
        self.set_class(self._zoomed_in(), "-single")
        self.set_class(shows_all and self.current.COLUMN == "bottom" and self.current not in self._vacancies, "-below")
        self._tabs.display = not shows_all or any(pane.NUMBER in self.hidden for pane in self.by_recency)
        self._draw_vacancies(shows_all)
        self.draw_tabs()
        workbench_of(self).draw_hints()
        if any(pane not in self.mounted for pane in visible):
            self.post_message(self.PaneNeeded())

    @property
    def can_zoom(self) -> bool:
        return self._has_room_for(_TWO_COLUMNS) and not self.current.fills_screen

    def draw_tabs(self) -> None:
        self._tabs.set_buttons(
            [(_tab(pane, pane.NUMBER in self.hidden), partial(self.show, pane)) for pane in self.panes]
        )

    def _draw_vacancies(self, shows_all: bool) -> None:
        """Give each empty pane a line in its own column, or else in the other. On a smaller screen its tab must do."""
        rows: dict[VacancyLines, dict[Pane, Line]] = {self._side_lines: {}, self._right_lines: {}}
        for pane in self.panes:
            if shows_all and pane in self._vacancies and not (pane.display or pane.NUMBER in self.hidden):
                at_side = self._columns["side"].display if pane.COLUMN == "side" else not self._right.display
                rows[self._side_lines if at_side else self._right_lines][pane] = self._vacancies[pane]
        for lines, vacancies in rows.items():
            lines.show(vacancies)

    def _wants_room(self, pane: Pane) -> bool:
        return pane is self.current or not (pane.NUMBER in self.hidden or pane in self._vacancies)

    def _visible_panes(self) -> list[Pane]:
        if self._zoomed_in():
            return self.by_recency[:1]
        if self._has_room_for(_EVERYTHING):
            return list(filter(self._wants_room, self.by_recency))
        # The latest pane of each column, or else the column's first. The bottom panes take turns with the main one.
        visible: list[Pane] = []
        for at_side in (True, False):
            column = [pane for pane in self.by_recency if (pane.COLUMN == "side") == at_side]
            choices = column[:1] + sorted(column, key=lambda pane: pane.NUMBER)[:1]
            visible += list(filter(self._wants_room, choices))[:1]
        return visible

    def _zoomed_in(self) -> bool:
        return self.zoomed or not self.can_zoom

    def _has_room_for(self, needed: Size) -> bool:
        return self.app.size.width >= needed.width and self.app.size.height >= needed.height


def _tab(pane: Pane, hidden: bool) -> Line:
    name, badge = f"{pane.NUMBER} {t(pane.TITLE)}", pane.badge()
    if hidden:
        return [(f"({name})", "key" if pane.display else "faint")]
    if pane.display:
        return [(f"[{name}]", "key")]
    return [(name, "dim"), (" " if badge else "", "plain"), *badge]
