"""The screen of the panes, which can put off its painting."""

from collections.abc import Iterator
from contextlib import contextmanager

from textual.events import ScreenResume

from dshw_tui.ui.compositor import BaseScreen


class PanesScreen(BaseScreen):
    """Painting the whole screen takes far longer than laying it out, so the start paints only what will stay."""

    BLANK = True  # the panes cover it, and Textual would still draw each of its lines

    _holds = 0
    owes_a_paint = False  # the terminal shows less than the widgets do

    @contextmanager
    def unpainted(self) -> Iterator[None]:
        """Paint nothing until the block ends.

        In `App.batch_update`, widgets would not learn their sizes, and the screen would stay asleep afterwards.
        """
        self._holds += 1
        try:
            yield
        finally:
            self._holds -= 1
            if self.owes_a_paint and not self._holds and self.is_running:
                self.refresh()
                self.call_later(self._on_timer_update)  # without waiting for the next frame

    def on_screen_resume(self, event: ScreenResume) -> None:
        event.refresh_styles &= self.stack_updates > 0  # at the start, each widget has only just been styled

    def _compositor_refresh(self) -> None:
        self.owes_a_paint = self._holds > 0
        if self.owes_a_paint:
            self._dirty_widgets.clear()
        else:
            super()._compositor_refresh()
