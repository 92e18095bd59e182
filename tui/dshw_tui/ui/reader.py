"""Shows a document of any length, wrapped to the width."""

from collections.abc import Callable, Iterable, Iterator

from textual.message import Message

from dshw.base.errors import DshwError
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import explain, t
from dshw_tui.text.lines import Line, marked, wrap, wrap_hanging
from dshw_tui.ui.virtual_list import LineView
from dshw_tui.ui.workers import in_thread, sleep_or_cancel

_SETTLE_S = 0.04  # a held arrow key then loads only the row it stops on
_LINES_ABOVE_A_MATCH = 2


class Reader(LineView):
    """Builds and wraps its document in a thread. The old text stays until the new is ready, so nothing flickers."""

    class Ready(Message, bubble=False):
        def __init__(self, build: Callable[[], Document], lines: list[Line], empty: Line, start: int) -> None:
            super().__init__()
            self.build, self.lines, self.empty, self.start = build, lines, empty, start

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id)
        self._build: Callable[[], Document] = Document
        self._shown: Callable[[], Document] | None = None
        self._lines: list[Line] = []
        self._wrapped_at = 0
        self._rewind = False
        self._sought = ""

    @property
    def is_current(self) -> bool:
        """Whether the document that was last asked for is the one on screen."""
        return self._shown is self._build

    def show(self, build: Callable[[], Document], rewind: bool = True, sought: str = "") -> None:
        """Show the document that `build` returns. It runs in a thread, so it may read files.

        With `rewind`, scroll to the top, or to the first match of `sought`. Every match is highlighted.
        """
        self._build, self._rewind = build, rewind or self._rewind
        if rewind:
            self._sought = sought
        sought = self._sought
        self._wrapped_at = width = self.line_width - 1

        def prepare() -> None:
            sleep_or_cancel(_SETTLE_S if self._lines else 0)
            try:
                document, empty = build(), t("Nothing here for this row.")
            except DshwError as error:
                document, empty = Document(), explain(error.problem)
            lines = [row for line in document.lines for row in self._wrap(marked(line, sought), width)]
            matches = (number for number, line in enumerate(lines) if any(role == "match" for _, role in line))
            start = next(matches, 0) - _LINES_ABOVE_A_MATCH if sought else 0
            self.post_message(self.Ready(build, lines, [(empty, "dim")], start))

        if width > 1:
            in_thread(self, "read", prepare)

    def _wrap(self, line: Line, width: int) -> Iterator[Line]:
        return wrap(line, width)

    def on_reader_ready(self, ready: Ready) -> None:
        if ready.build is self._build:
            self._shown, self._lines = ready.build, ready.lines
            self.set_length(len(ready.lines), [ready.empty] if ready.build is not Document else [])
            self.scroll_to_line(ready.start if self._rewind else self.top)
            self._rewind = False

    def on_resize(self) -> None:
        if self._wrapped_at != self.line_width - 1:
            self.show(self._build, rewind=False)

    def line(self, index: int, width: int) -> Line:
        return [(" ", "plain"), *self._lines[index]]


class ReportReader(Reader):
    """For a report of ours, whose indented and marked items wrap under their own text."""

    def show_lines(self, lines: Iterable[Line]) -> None:
        document = Document()
        document.line(*lines)
        self.show(lambda: document)

    def _wrap(self, line: Line, width: int) -> Iterator[Line]:
        return wrap_hanging(line, width)
