"""`dshw compare`."""

from collections.abc import Iterator

import click

from dshw.analysis.compare.comparison import Comparison, comparison_record
from dshw_tui.compare import text
from dshw_tui.console.common import Command, Invocation, json_option, print_json, terminal_width
from dshw_tui.console.completion import session_ids
from dshw_tui.console.garbage import without_collecting_garbage
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import Line


@click.command(
    cls=Command, help=later("Set two runs side by side: totals, steps, where they part, and the files they changed.")
)
@click.argument("a", metavar="ID", shell_complete=session_ids)
@click.argument("b", metavar="ID", shell_complete=session_ids)
@json_option
@click.pass_obj
@without_collecting_garbage()
def compare(call: Invocation, a: str, b: str, as_json: bool) -> None:
    comparison = call.home.compare(a, b)
    if as_json:
        print_json(comparison_record(comparison))
    else:
        call.print_lines(_lines(comparison, terminal_width(140)))


def _lines(comparison: Comparison, width: int) -> Iterator[Line]:
    first_difference = comparison.first_difference
    yield from text.overview(comparison, width)
    yield []
    yield [(t("Steps"), "strong")]
    yield text.sides_line(width)
    yield from (
        text.pair_line(comparison, pair, width, position == first_difference)
        for position, pair in enumerate(comparison.pairs)
    )
    yield []
    yield [(t("Files"), "strong")]
    yield from (text.file_line(file, width) for file in comparison.files)
    yield [(text.files_note(comparison), "dim")]
