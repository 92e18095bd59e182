"""Keeps a running time on screen current, without drawing all day."""

from collections.abc import Callable

from textual.widget import Widget

from dshw_tui.ui.interface import workbench_of

_FRESH_MS, _SLOW_TICK_MS = 10_000, 5_000


def keep_time(widget: Widget, last_event_ms: Callable[[], int | None], redraw: Callable[[], object]) -> None:
    """Call `redraw` every second after an event, and less often once all has been quiet for a while.

    `last_event_ms` returns None while no time is running.
    """
    drawn_ms = 0

    def tick() -> None:
        nonlocal drawn_ms
        if (event_ms := last_event_ms()) is not None and widget.is_on_screen:
            now_ms = workbench_of(widget).now_ms
            if now_ms - event_ms < _FRESH_MS or abs(now_ms - drawn_ms) >= _SLOW_TICK_MS:
                drawn_ms = now_ms
                redraw()

    widget.set_interval(1, tick)
