"""The screen that lists the commands which open a session in the harness."""

from collections.abc import Iterable
from pathlib import Path

from textual.widget import Widget

from dshw.base.errors import DshwError
from dshw.launcher.resume import ResumeCommand, resume_commands
from dshw.sessions.logs import with_copy
from dshw_tui.console.resume import resume_lines, shell_line
from dshw_tui.fork.rows import ForkRows
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line
from dshw_tui.ui import text_actions
from dshw_tui.ui.reader import Reader
from dshw_tui.ui.screen import View
from dshw_tui.ui.workers import in_thread, sleep_or_cancel


class ResumeView(View):
    TITLE = later("Resume")
    KEY_SCOPES = ("resume", "view")
    DEFAULT_CSS = "ResumeView > Vertical.box { height: 6; }"

    def __init__(self, source: Path, remarks: list[Line]) -> None:
        super().__init__()
        self._source, self._remarks = source, remarks
        self._commands: list[ResumeCommand] = []
        self.list, self.detail = ForkRows(self._line), Reader()
        self.detail.add_class("box")

    def parts(self) -> Iterable[Widget]:
        return [self.list]

    def parts_below(self) -> Iterable[Widget]:
        return [self.detail]

    def on_mount(self) -> None:
        self.list.set_length(0, [[(t("Reading the log…"), "dim")]])
        in_thread(self, "resume", self._read)

    def _read(self) -> None:
        try:
            home = self.workbench.open_home()
            session = with_copy(home, home.watch(self._source, spans=False).read(lambda _: sleep_or_cancel()))
            self.call_later(self._show, session.name, resume_commands(session, home.config.plugins.harness))
        except DshwError as error:
            self.call_later(self.list.set_length, 0, [[(explain(error.problem), "bad")]])

    def _show(self, name: str, commands: list[ResumeCommand]) -> None:
        self._commands = commands
        self.set_title([(name[:80], "plain")])
        self.list.set_length(len(commands))
        self.cursor_moved()

    def _line(self, index: int, width: int) -> Line:
        command = self._commands[index]
        return [(f"{command.front_end:10}", "strong"), (shell_line(command), "plain")]

    def cursor_moved(self) -> None:
        document = Document()
        document.line(*resume_lines([self._commands[self.list.cursor]]), [], *self._remarks)
        self.detail.show(lambda: document)

    def action_copy(self) -> None:
        if self._commands:
            text_actions.copy(self.workbench, shell_line(self._commands[self.list.cursor]))
