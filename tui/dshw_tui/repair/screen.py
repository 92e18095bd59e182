"""Shows what a repair would keep, change and lose, does it on a key, and then says how to resume."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Static

from dshw.base.errors import DshwError, Problem
from dshw.base.paths import expand_user
from dshw.launcher.resume import ResumeCommand
from dshw.repair.outcome import Repair
from dshw.repair.repairer import Phase, Repairer
from dshw.repair.strays import aside_folder, move_aside
from dshw.sessions.dsh.blockers import find_strays
from dshw.sessions.span_refs import SpanRef
from dshw_tui.console.resume import resume_lines, shell_line
from dshw_tui.repair import text
from dshw_tui.sessions.pane import SessionsPane
from dshw_tui.text import glyphs
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line
from dshw_tui.trace.pane import TracePane
from dshw_tui.ui import text_actions
from dshw_tui.ui.reader import ReportReader
from dshw_tui.ui.screen import View
from dshw_tui.ui.workers import in_thread, sleep_or_cancel


class _Report(Struct, frozen=True):
    repair: Repair
    commands: list[ResumeCommand]
    aside: Path  # where its strays would go
    is_home_blocked: bool  # by other sessions' files
    folder: Path | None  # that the user has chosen for the copy
    moved: int = 0


class RepairView(View):
    TITLE = later("Repair")
    KEY_SCOPES = ("repair", "view")
    DEFAULT_CSS = """
    RepairView Reader { height: 1fr; }
    RepairView #offer { height: auto; padding: 0 1; background: $surface; }
    """

    class Progressed(Message):
        def __init__(self, phase: Phase, percent: int) -> None:
            super().__init__()
            self.phase, self.percent = phase, percent

    class Finished(Message):
        def __init__(self, result: _Report | Problem) -> None:
            super().__init__()
            self.result = result

    def __init__(self, source: Path) -> None:
        super().__init__()
        self._source = source
        self._reader, self._offer = ReportReader(), Static(id="offer")
        self.report: _Report | None = None
        self.is_busy = False

    def parts(self) -> Iterable[Widget]:
        return self._reader, self._offer

    def on_mount(self) -> None:
        self._repair(None, dry_run=True)

    def action_open(self) -> None:
        if self.is_busy or not (report := self.report):
            return
        if report.repair.state == "planned":
            self._repair(report.folder, dry_run=False)
        elif report.repair.movable and not report.moved:
            self._work(lambda: self._move(report))
        else:
            self.action_back()
            if (log := report.repair.copy_log) and (id := report.repair.copy_id):
                # By its folder, since the list of sessions may not have the copy yet.
                self.workbench.pane(TracePane).open_at(Path(log).parent, SpanRef(id), SessionsPane.NUMBER)

    def action_write(self) -> None:
        def chosen(written: str) -> None:
            self._repair(expand_user(written.strip()).absolute() if written.strip() else None, dry_run=True)

        if self.report and not self.is_busy:
            self.prompt.ask(t("Work in"), str(self.report.folder or ""), accepted=chosen)

    def action_copy(self) -> None:
        if self.report and self.report.commands:
            text_actions.copy(self.workbench, shell_line(self.report.commands[0]))
        else:
            self.workbench.toast(t("There is no copy to resume yet."))

    def on_repair_view_progressed(self, message: Progressed) -> None:
        share = f" {message.percent}%" if message.percent else ""
        self._offer.update(self.workbench.styled([(t(text.PHASES[message.phase]) + share, "dim")]))

    def on_repair_view_finished(self, message: Finished) -> None:
        self.is_busy = False
        if isinstance(result := message.result, Problem):
            if self.report is None:
                self._offer.update(self.workbench.styled([(f"{glyphs.FAILED} {explain(result)}", "bad")]))
                return
            self.workbench.toast(explain(result), "error")
            result = self.report
        self.report = result
        self.set_title(text.heading(result.repair))
        self._reader.show_lines(self._lines(result))
        offer: Line = [(self.workbench.keymap.key_for("open") + " ", "key"), (self._next_step(result), "strong")]
        self._offer.update(self.workbench.styled(offer))

    def _lines(self, report: _Report) -> Iterator[Line]:
        """Once there is an outcome it comes first, since that is what the user is waiting for."""
        repair = report.repair
        top = [*text.outcome(repair)]
        if report.moved:
            top.append(text.moved(report.moved, report.aside))
        elif repair.strays:
            top += text.blocking(repair.strays, self.workbench.home)
        if report.is_home_blocked:
            top.append(text.still_blocked())
        for part in (top, [*resume_lines(report.commands)]):
            yield from (*part, []) if part else ()
        yield from text.preview(repair)

    def _next_step(self, report: _Report) -> str:
        if report.repair.state == "planned":
            return t("Write the copy. The original stays as it is.")
        if report.repair.movable and not report.moved:
            return t("Move what blocks the home to {path}", path=report.aside)
        return t("Go to the copy.") if report.repair.copy_log else t("Go back.")

    def _repair(self, folder: Path | None, *, dry_run: bool) -> None:
        told: object = None

        def progress(phase: Phase, share: float) -> None:
            nonlocal told
            sleep_or_cancel()
            if told != (told := (phase, int(100 * share))):
                self.post_message(self.Progressed(*told))

        def repair() -> _Report:
            repairer = Repairer(home := self.workbench.open_home(), dry_run=dry_run, progress=progress)
            done = repairer.one(self._source, folder)
            is_blocked = any(stray not in done.strays for stray in find_strays(home.path))
            return _Report(done, repairer.resume_commands(done), aside_folder(home.path), is_blocked, folder)

        self._work(repair)

    def _move(self, report: _Report) -> _Report:
        for stray in report.repair.movable:
            move_aside(self.workbench.home, stray, report.aside)
        return replace(report, moved=len(report.repair.movable))

    def _work(self, work: Callable[[], _Report]) -> None:
        def run() -> None:
            try:
                self.post_message(self.Finished(work()))
            except DshwError as error:
                self.post_message(self.Finished(error.problem))

        self.is_busy = True
        self.post_message(self.Progressed("reading", 0))
        in_thread(self, "repair", run)
