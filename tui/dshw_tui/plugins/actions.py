"""The keys of the screen for building plugins, profiles and skills."""

# ruff: noqa: PLC0415 (panes and screens are imported when they are opened)

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from dshw_tui.action import Action
from dshw_tui.text.i18n import later, t

if TYPE_CHECKING:
    from dshw_tui.ui.interface import WorkbenchBase

ACTIONS = (
    Action("app", "plugins", later("Build: plugins, profiles and skills")),
    Action("kit", "open", later("Do the job"), later("run")),
    Action("kit", "cancel", later("Cancel the job"), later("cancel")),
    Action("kit", "copy", later("Copy the report"), later("copy")),
    Action("kit", "read_on", later("Scroll the report down"), later("read on")),
    Action("kit", "read_back", later("Scroll the report up")),
)

FOOTERS = {"kit": "open cancel copy read_on"}


def action_plugins(workbench: "WorkbenchBase", job: str | None = None) -> None:
    from dshw_tui.plugins.screen import KitView

    workbench.push_screen(KitView(job))


def palette_entries(workbench: "WorkbenchBase") -> dict[str, Callable[[], None]]:
    """Offer each of the screen's jobs in the palette."""
    from dshw_tui.plugins.jobs import JOBS

    return {f"{name}: {t(job.purpose)}": partial(action_plugins, workbench, name) for name, job in JOBS.items()}
