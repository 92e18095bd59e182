"""What `dshw plugin`, `dshw profile` and `dshw skill` share."""

from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any, NoReturn

import click
from msgspec.structs import replace

from dshw.plugins.findings import CheckReport
from dshw.settings.plugins import Plugins
from dshw_tui.console.common import Invocation, Number, print_json
from dshw_tui.console.stopping import run_stoppable
from dshw_tui.plugins.text import check_lines
from dshw_tui.text.i18n import later
from dshw_tui.text.lines import Line

_Lines = Callable[[CheckReport], list[Line]]

PATH = click.Path(path_type=Path, readable=False)  # reading it gives a better error
folder_argument = click.argument("folder", type=PATH, metavar="DIR")
timeout_option = click.option(
    "--timeout",
    type=Number(0, 1e6, min_open=True),
    metavar="SECONDS",
    help=later("How long the harness may take. Default: plugins.timeout_s."),
)


def plugin_settings(call: Invocation, timeout: float | None) -> Plugins:
    return replace(call.config.plugins, timeout_s=timeout) if timeout else call.config.plugins


def run(work: Coroutine[Any, Any, CheckReport]) -> CheckReport:
    """Run the work, and stop it on SIGTERM as on Ctrl-C. The harness, in its own process group, gets neither."""
    return run_stoppable(work)


def show(call: Invocation, report: CheckReport, as_json: bool, lines: _Lines = check_lines) -> None:
    if as_json:
        print_json(report.to_json())
    else:
        call.print_lines(lines(report))


def finish(call: Invocation, report: CheckReport, as_json: bool, lines: _Lines = check_lines) -> NoReturn:
    show(call, report, as_json, lines)
    click.get_current_context().exit(0 if report.ok else 1)
