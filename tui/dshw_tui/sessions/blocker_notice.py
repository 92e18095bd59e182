"""The warning above the session list when a stray file stops the harness from using the home."""

from collections.abc import Sequence

from textual.widgets import Static

from dshw.base.errors import Problem
from dshw_tui.text import glyphs
from dshw_tui.text.i18n import t
from dshw_tui.text.lines import Line
from dshw_tui.ui.interface import WorkbenchBase


class BlockerNotice(Static):
    DEFAULT_CSS = "BlockerNotice { height: auto; max-height: 8; padding: 0 1 1 1; display: none; }"

    def show(self, blockers: Sequence[Problem], workbench: WorkbenchBase) -> None:
        """Show or hide the notice. The pane is narrow, so the paths and the reasons are left to that command."""
        self.display = bool(blockers)
        if not blockers:
            return
        if len(blockers) == 1:
            heading = t("A file blocks the harness in this home.")
        else:
            heading = t("{count} files block the harness in this home.", count=len(blockers))
        line: Line = [(f"{glyphs.WARNING} {heading} ", "bad"), (t("Run dshw repair --all."), "plain")]
        self.update(workbench.styled(line))
