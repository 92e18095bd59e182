"""Makes sure that a widget hears of being shown, resized or hidden, and that a toast is drawn whole."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from textual._compositor import Compositor, ReflowResult
from textual.geometry import Region, Size
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets._toast import Toast


class _Compositor(Compositor):
    """Reports what has changed since its last report.

    Textual compares with the last arrangement instead. A scroll, or a look at a widget's region, can make one just
    ahead of the layout, which then finds no change: a pane is drawn, but never starts to watch what it shows.
    """

    def __init__(self) -> None:
        super().__init__()
        self._reported: dict[Widget, Size] = {}

    def reflow(self, parent: Widget, size: Size) -> ReflowResult:
        super().reflow(parent, size)
        self._full_map_invalidated = False  # Textual would arrange everything again at the next look
        before, now = self._reported, {widget: place.region.size for widget, place in self._full_map.items()}
        self._reported = now
        return ReflowResult(
            hidden=before.keys() - now.keys(),
            shown=now.keys() - before.keys(),
            resized={widget for widget in before.keys() & now.keys() if before[widget] != now[widget]},
        )

    def clear(self) -> None:
        super().clear()
        self._reported = {}

    def _render_chops(self, crop: Region, is_rendered_line: Callable[[int], bool]) -> Sequence[Mapping[int, Strip]]:
        """Textual cuts a toast at the edges of the widgets under it, which blanks a wide character astride one."""
        chops = list(super()._render_chops(crop, is_rendered_line))
        for widget, (region, clip) in self.visible_widgets.items():
            if isinstance(widget, Toast) and (seen := region.intersection(clip)).overlaps(crop):
                for y, whole in zip(seen.line_range, widget.render_lines(seen.translate(-region.offset)), strict=True):
                    if is_rendered_line(y):
                        covered = {x: Strip([], 0) for x in chops[y] if x in seen.column_range}
                        chops[y] = {**chops[y], **covered, seen.x: whole}
        return chops


class BaseScreen(Screen[None]):
    """The base of every screen."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._compositor = _Compositor()
