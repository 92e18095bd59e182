"""The screen of the panes, which can put off its painting."""

from collections.abc import Iterator
from contextlib import contextmanager

from textual.screen import Screen


class PanesScreen(Screen[None]):
    """Painting the whole screen takes ten times as long as laying it out, so the start paints only what will stay."""

    _holds = 0

    @contextmanager
    def unpainted(self) -> Iterator[None]:
        """Paint nothing until the block ends. Unlike in `App.batch_update`, widgets still learn their sizes."""
        self._holds += 1
        try:
            yield
        finally:
            self._holds -= 1
            self.refresh()

    def _compositor_refresh(self) -> None:
        if self._holds:
            self._dirty_widgets.clear()
        else:
            super()._compositor_refresh()
