"""The keys of the compare screen."""

# ruff: noqa: PLC0415 (panes and screens are imported when they are opened)

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from dshw_tui.action import Action
from dshw_tui.text.i18n import later

if TYPE_CHECKING:
    from dshw_tui.ui.interface import WorkbenchBase

ACTIONS = (
    Action("compare", "compare", later("Ask the judge which run was better"), later("judge")),
    Action("compare", "next", later("Next difference"), later("difference")),
    Action("compare", "previous", later("Previous difference")),
    Action("compare", "next_tab", later("Show the files, or the steps again"), later("files")),
    Action("compare", "previous_tab", later("Show the steps, or the files again")),
    Action("compare", "open", later("Read both sides in full"), later("read")),
    Action("compare", "trace_a", later("Go to this row in A's waterfall"), later("open A")),
    Action("compare", "trace_b", later("Go to this row in B's waterfall"), later("open B")),
    Action("compare", "export", later("Export run B, without its secrets"), later("export")),
    Action("compare", "read_on", later("Scroll both sides down")),
    Action("compare", "read_back", later("Scroll both sides up")),
)

FOOTERS = {"compare": "compare next next_tab open trace_a trace_b export"}


def compare_sessions(workbench: "WorkbenchBase", a: Path, b: Path, ask_judge: Callable[[], None]) -> None:
    from dshw_tui.compare.screen import CompareView

    workbench.push_screen(CompareView(a, b, ask_judge))
