"""Shows what a chore finds. If it proposes a change, one key makes it."""

from collections.abc import Callable, Iterable
from functools import partial

from textual.widget import Widget

from dshw.base.errors import DshwError
from dshw_tui.setup.chores import Chore, Report
from dshw_tui.text import glyphs
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line
from dshw_tui.ui.reader import ReportReader
from dshw_tui.ui.screen import View
from dshw_tui.ui.workers import LatestJob


class ChoreView(View):
    TITLE = later("Set-up")
    KEY_SCOPES = ("chore", "view")

    def __init__(self, chore: Chore) -> None:
        super().__init__()
        self._chore, self._reader, self._job = chore, ReportReader(), LatestJob(self, "chore")
        self._report = Report([])

    @property
    def is_empty(self) -> bool:
        """With nothing proposed, the footer offers no key to go ahead."""
        return self._report.go_ahead is None

    def parts(self) -> Iterable[Widget]:
        return [self._reader]

    def on_mount(self) -> None:
        self.action_reload()

    def action_reload(self) -> None:
        self._run(t("Looking…"), partial(self._chore.look, self.workbench.home, self.workbench.demo))

    def action_start(self) -> None:
        if go_ahead := self._report.go_ahead:
            workbench = self.workbench

            def work() -> Report:
                report = _or_failure(lambda: Report(list(go_ahead())))
                if not self.is_attached:  # the user has gone back meanwhile, and must still learn how it went
                    workbench.toast(report.lines[0][0][0])
                return report

            self._run(t("Working… If you go back, it carries on."), work)

    def _run(self, meanwhile: str, work: Callable[[], Report]) -> None:
        if not self._job.is_busy:
            self._show(Report([[(meanwhile, "dim")]]))
            self._job.run(partial(_or_failure, work), self._show)

    def _show(self, report: Report) -> None:
        self._report = report
        asking = t("Nothing has changed yet. {key} goes ahead.", key=self.workbench.keymap.key_for("start"))
        question: list[Line] = [[(asking, "key")], []] if report.go_ahead else []
        self.set_title([(t(self._chore.title), "plain")])
        self._reader.show_lines([*question, *report.lines])
        self.workbench.draw_hints()


def _or_failure(work: Callable[[], Report]) -> Report:
    try:
        return work()
    except DshwError as error:
        return Report([[(f"{glyphs.FAILED} {explain(error.problem)}", "bad")]])
