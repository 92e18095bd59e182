"""The screen that shows what a rerun did to its files, and saves that as a patch."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from textual.widget import Widget

from dshw.base.drafts import write_out
from dshw.base.errors import DshwError
from dshw.base.paths import expand_user
from dshw.snapshots.patch import Patch, folder_of, take_patch
from dshw_tui.fork.text import note_lines
from dshw_tui.sessions.text import short_id
from dshw_tui.text.document import Document, diff_lines
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line
from dshw_tui.ui.reader import Reader
from dshw_tui.ui.screen import View
from dshw_tui.ui.workers import in_thread, sleep_or_cancel

_LINES_SHOWN = 20_000


class PatchView(View):
    TITLE = later("Patch")
    KEY_SCOPES = ("patch", "view")

    def __init__(self, source: Path) -> None:
        super().__init__()
        self._source, self._file_name = source, ""
        self._patch: Patch | None = None
        self.reader = Reader()

    def parts(self) -> Iterable[Widget]:
        return [self.reader]

    def on_mount(self) -> None:
        if self.workbench.demo:
            self._say([(t("The demo plays a script: no file is copied, and no model is asked."), "dim")])
        else:
            self._say([(t("Comparing the files…"), "dim")])
            in_thread(self, "patch", self._take)

    def _take(self) -> None:
        try:
            session = self.workbench.open_home().watch(self._source, spans=False).read(lambda _: sleep_or_cancel())
            self.call_later(self._show, f"rerun-{short_id(session)}.patch", take_patch(folder_of(session)))
        except DshwError as error:
            self.call_later(self._say, [(explain(error.problem), "bad")])

    def _say(self, line: Line) -> None:
        document = Document()
        document.line(line)
        self.reader.show(lambda: document)

    def _show(self, file_name: str, patch: Patch) -> None:
        self._file_name, self._patch = file_name, patch
        self.set_title([(str(patch.workspace), "plain")])
        self.reader.show(partial(_document, patch))

    def action_save(self) -> None:
        if self._patch and self._patch.files:
            self.prompt.ask(t("Save the patch as"), self._file_name, accepted=partial(self._save, self._patch))

    def _save(self, patch: Patch, name: str) -> None:
        workbench, target = self.workbench, expand_user(name).absolute()

        def write() -> None:
            try:
                write_out(target, [patch.data], overwrite=False)
            except DshwError as error:
                workbench.toast(explain(error.problem), "error")
            else:
                said = t(
                    "Wrote {path}. Apply it with git apply in {workspace}.", path=target, workspace=patch.workspace
                )
                workbench.toast(said)

        if name.strip():
            in_thread(workbench, "save patch", write)


def _document(patch: Patch) -> Document:
    document = Document()
    document.line(*note_lines(patch.notes))
    if patch.files:
        lines = patch.data.decode(errors="replace").removesuffix("\n").split("\n")
        document.line(*diff_lines(lines[:_LINES_SHOWN]))
        if len(lines) > _LINES_SHOWN:
            document.line([(t("The rest is not shown, but is saved too."), "warn")])
    else:
        document.line([(t("The rerun changed nothing that the original lacks, so the patch is empty."), "dim")])
    return document
