"""Holds the panes, and shows as many of them as the screen has room for."""

from collections.abc import Sequence
from functools import partial, partialmethod

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.geometry import Size

from dshw_tui.text.i18n import t
from dshw_tui.text.lines import Line
from dshw_tui.ui.bars import ButtonBar
from dshw_tui.ui.interface import workbench_of
from dshw_tui.ui.pane import Pane

_TWO_COLUMNS = Size(110, 20)
_EVERYTHING = Size(160, 45)


class PaneLayout(Vertical):
    """Shows one pane, two columns or all the panes, depending on the size. Hidden panes get a tab at the top."""

    KEY_SCOPES = ("desk",)
    DEFAULT_CSS = """
    PaneLayout #side { width: 34%; min-width: 42; max-width: 64; }
    PaneLayout #right { width: 1fr; }
    PaneLayout #main { height: 5fr; }
    PaneLayout #bottom { height: 2fr; }
    PaneLayout.-below #bottom { height: 5fr; }
    PaneLayout.-single #side { width: 1fr; max-width: 100%; min-width: 0; }
    """

    def __init__(self, first: Pane, zoomed: bool = False) -> None:
        super().__init__()
        self.by_recency = [first]  # starts with the pane in focus
        self._columns = {
            "side": Vertical(first, id="side"),
            "main": Vertical(id="main"),
            "bottom": Horizontal(id="bottom"),
        }
        self._right, self._tabs = Vertical(id="right"), ButtonBar()
        self.zoomed = zoomed

    @property
    def current(self) -> Pane:
        """The pane that has the focus, or had it last."""
        return self.by_recency[0]

    @property
    def panes(self) -> list[Pane]:
        return sorted(self.by_recency, key=lambda pane: pane.NUMBER)

    def compose(self) -> ComposeResult:
        yield self._tabs
        yield Horizontal(self._columns["side"], self._right)

    async def add(self, panes: Sequence[Pane], latest: Sequence[int] = ()) -> None:
        """Mount more panes. `latest` has pane numbers from an earlier run, the most recently used first."""
        self.by_recency += panes
        self.by_recency.sort(key=lambda pane: [*latest, pane.NUMBER].index(pane.NUMBER))
        self.lay_out()  # before mounting, so that a pane with no room is never drawn
        await self._right.mount(self._columns["main"], self._columns["bottom"])
        for pane in sorted(panes, key=lambda pane: pane.NUMBER):
            await self._columns[pane.COLUMN].mount(pane)
        self.current.take_focus()

    def show(self, pane: Pane) -> None:
        """Bring a pane into view and give it the focus."""
        self.promote(pane)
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

    def action_next_pane(self) -> None:
        self.show_number(self.current.NUMBER + 1)

    def action_previous_pane(self) -> None:
        self.show_number(self.current.NUMBER - 1)

    def action_zoom(self) -> None:
        if self.can_zoom:
            self.zoomed = not self.zoomed
            self.lay_out()

    def on_resize(self) -> None:
        self.lay_out()

    def lay_out(self) -> None:
        """Show the panes that have room, and hide the others."""
        visible = self._visible_panes()
        for pane in self.by_recency:
            pane.display = pane in visible
        for name, column in self._columns.items():
            column.display = any(name == pane.COLUMN for pane in visible)
        self._right.display = any(pane.COLUMN != "side" for pane in visible)
        self.set_class(self._zoomed_in(), "-single")
        self._tabs.display = self._zoomed_in() or not self._has_room_for(_EVERYTHING)
        self.set_class(self.current.COLUMN == "bottom" and self._has_room_for(_EVERYTHING), "-below")
        self.draw_tabs()
        workbench_of(self).draw_hints()

    @property
    def can_zoom(self) -> bool:
        return self._has_room_for(_TWO_COLUMNS) and not self.current.fills_screen

    def draw_tabs(self) -> None:
        self._tabs.set_buttons([(_tab(pane), partial(self.show, pane)) for pane in self.panes])

    def _visible_panes(self) -> list[Pane]:
        if self._zoomed_in():
            return self.by_recency[:1]
        if self._has_room_for(_EVERYTHING):
            return self.by_recency
        # The latest pane of each column. The bottom panes take turns with the main one.
        left = [pane for pane in self.by_recency if pane.COLUMN == "side"]
        right = [pane for pane in self.by_recency if pane.COLUMN != "side"]
        return left[:1] + right[:1]

    def _zoomed_in(self) -> bool:
        return self.zoomed or not self.can_zoom

    def _has_room_for(self, needed: Size) -> bool:
        return self.app.size.width >= needed.width and self.app.size.height >= needed.height


def _tab(pane: Pane) -> Line:
    name, badge = f"{pane.NUMBER} {t(pane.TITLE)}", pane.badge()
    if pane.display:
        return [(f"[{name}]", "key")]
    return [(name, "dim"), (" " if badge else "", "plain"), *badge]
