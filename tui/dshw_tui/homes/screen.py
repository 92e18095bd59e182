"""The list of homes. Choosing another opens the workbench there."""

from pathlib import Path

from dshw.base.errors import DshwError
from dshw.sessions.homes import KnownHome, choose_home, known_homes
from dshw_tui.homes import text
from dshw_tui.setup.menu import MenuView
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line
from dshw_tui.ui.workers import in_thread


class HomesView(MenuView):
    TITLE = later("Which home?")
    KEY_SCOPES = ("homes", "view")

    def __init__(self) -> None:
        super().__init__()
        self._homes: list[KnownHome] | None = None

    def on_mount(self) -> None:
        self.redraw()
        in_thread(self, "look", self._look)

    def _look(self) -> None:
        self.call_later(self._show_homes, known_homes())

    def _show_homes(self, homes: list[KnownHome]) -> None:
        self._homes = homes
        self.redraw()

    def redraw(self) -> None:
        if self._homes:
            now_ms = self.workbench.now_ms
            self.show([(text.label(home), text.contents(home, now_ms)) for home in self._homes], self._about)
        else:
            said = t("Reading sessions…") if self._homes is None else t("No home was found.")
            self.show([([(said, "dim")], [])], lambda _: [[(t("To name another: dshw homes --use DIR"), "dim")]])

    def _about(self, row: int) -> list[Line]:
        assert self._homes
        said = t("Each home has its own sessions. The workbench and every command will use the one that you choose.")
        return [[(self._homes[row].path, "accent")], [], [(said, "plain")], *text.variable_note()]

    def action_open(self) -> None:
        if not self._homes:
            return
        path = Path(self._homes[self.list.cursor].path)
        try:
            choose_home(path)
        except DshwError as error:
            self.workbench.toast(explain(error.problem), "error")
            return
        if path == self.workbench.home:
            self.app.pop_screen()
        else:
            self.workbench.exit(str(path))
