"""The lines that stand in for panes with nothing to show."""

from collections.abc import Callable, Mapping

from textual import events
from textual.strip import Strip
from textual.widget import Widget

from dshw_tui.text.lines import Line, fit
from dshw_tui.ui.pane import Pane
from dshw_tui.ui.theme import paint


class VacancyLines(Widget):
    """One line for each such pane, at the foot of a column. A click opens the pane."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "VacancyLines { dock: bottom; height: 0; }"

    def __init__(self, open: Callable[[Pane], object]) -> None:
        super().__init__()
        self._open = open
        self._rows: list[tuple[Pane, Line]] = []

    def show(self, vacancies: Mapping[Pane, Line]) -> None:
        self._rows = list(vacancies.items())
        self.styles.height = len(self._rows)
        self.refresh()

    def render_line(self, y: int) -> Strip:
        line: Line = []
        for pane, vacancy in self._rows[y : y + 1]:
            line = [("   ", "plain"), *pane.heading(), ("  ", "plain"), *vacancy]  # in line with the titles of boxes
        return paint(fit(line, self.size.width), self.size.width, self.app.current_theme.dark)

    def on_click(self, event: events.Click) -> None:
        for pane, _ in self._rows[event.y : event.y + 1]:
            self._open(pane)
