"""The screen that charts how a session's context filled up, request by request."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace
from textual import events
from textual.widget import Widget

from dshw.analysis.findings.explain import Explanation
from dshw.analysis.requests.content import largest
from dshw.analysis.requests.logged import LoggedRequest
from dshw.sessions.span_refs import SpanRef
from dshw_tui.requests import text
from dshw_tui.requests.text import ContextChart
from dshw_tui.sessions.text import caveats
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import Line
from dshw_tui.trace.list_screen import TraceListView
from dshw_tui.trace.pane import TracePane
from dshw_tui.ui.drawn import Canvas


class ContextView(TraceListView):
    TITLE = later("Context")
    DEFAULT_CSS = """
    ContextView > .box { height: 2fr; }
    ContextView Canvas { height: 3fr; max-height: 18; margin-bottom: 1; }
    ContextView DrawnList { height: 2fr; }
    ContextView > Reader.box { height: 1fr; max-height: 14; }
    """
    _explanation: Explanation

    def __init__(self, trace: TracePane, cursor: int | None = None) -> None:
        super().__init__(trace, cursor)
        self._canvas = Canvas(self._draw_chart)
        self._requests: list[LoggedRequest] = []
        self._full = 0
        self._chart: tuple[tuple[int, int], ContextChart] | None = None  # with the size that it was made for

    def parts(self) -> Iterable[Widget]:
        yield self._canvas
        yield self.list

    def catch_up(self) -> None:
        if explanation := self.trace.explanation:
            self._explanation, self._requests, self._chart = explanation, explanation.own_requests, None
            self._full = text.full_scale(self._requests) if self._requests else 0
            self.set_title([(explanation.session.name[:80], "plain")], *caveats(explanation.session)[-1:])
            nothing: Line = [(t("This session has made no request."), "dim")]
            self.show_rows(len(self._requests), [nothing], start_on=len(self._requests) - 1)
        else:
            self._requests = []
            self.show_waiting()
        self._canvas.display = bool(self._requests)
        self._canvas.redraw()

    def _draw_chart(self, width: int, height: int) -> list[Line]:
        if not self._requests:
            return []
        if self._chart is None or self._chart[0] != (width, height):
            self._chart = (width, height), ContextChart(self._requests, width - 1, height)
        return self._chart[1].lines(self.list.cursor)

    def cursor_moved(self) -> None:
        super().cursor_moved()
        self._canvas.redraw()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self._canvas and self._chart:
            self.list.move_cursor(self._chart[1].request_at(event.screen_x - self._canvas.region.x))

    def line(self, index: int, width: int) -> Line:
        return text.request_line(self._requests[index], self._full, width)

    def span_ref(self, index: int) -> SpanRef:
        return replace(self._requests[index].span_ref(self._explanation.session.id), tab="request")

    def details(self, index: int) -> Callable[[], Document]:
        explanation, logged = self._explanation, self._requests[index]

        def build() -> Document:
            document, large = Document(), largest(explanation.session, explanation.history, logged)
            document.line(*text.usage_lines(logged), *text.largest_lines(large))
            return document

        return build

    def guide(self) -> list[Line]:
        return [[(t("The provider reports a request's size. Its parts are estimated from their lengths."), "plain")]]
