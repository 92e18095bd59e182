"""`dshw compare`."""

import gc
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from dshw_tui.console.common import Command, Invocation, json_option, print_json, terminal_width
from dshw_tui.console.completion import session_ids
from dshw_tui.text.i18n import later, t

if TYPE_CHECKING:
    from dshw.analysis.compare.comparison import Comparison
    from dshw_tui.text.lines import Line


@click.command(
    cls=Command, help=later("Set two runs side by side: totals, steps, where they part, and the files they changed.")
)
@click.argument("a", metavar="ID", shell_complete=session_ids)
@click.argument("b", metavar="ID", shell_complete=session_ids)
@json_option
@click.pass_obj
def compare(call: Invocation, a: str, b: str, as_json: bool) -> None:
    from dshw.analysis.compare import comparison
    from dshw.steering.timeline import judge_in

    gc.disable()  # a trace is a great many small objects with no cycles, and the process is about to end
    found = comparison.compare(call.home, a, b, weave=judge_in(call.home.path))
    if as_json:
        print_json(comparison.comparison_record(found))
    else:
        call.print_lines(_lines(found, terminal_width(140)))


def _lines(found: "Comparison", width: int) -> Iterator["Line"]:
    from dshw_tui.compare import text as rows

    parting = found.parting
    yield from rows.overview(found, width)
    yield []
    yield [(t("Steps"), "strong")]
    yield rows.sides_line(width)
    yield from (rows.pair_line(pair, width, position == parting) for position, pair in enumerate(found.pairs))
    yield []
    yield [(t("Files"), "strong")]
    yield from (rows.file_line(file, width) for file in found.files)
    yield [(rows.files_note(found), "dim")]
