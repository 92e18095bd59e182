"""`dshw search`."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING

import click

from dshw.base import clock
from dshw_tui.console.common import Command, Invocation, json_option, print_json, tell, terminal_width
from dshw_tui.console.completion import filter_terms
from dshw_tui.text.i18n import later, t

if TYPE_CHECKING:
    from dshw.analysis.search.scanner import Found


@click.command(
    cls=Command,
    help=later(
        "Find a text in the prompts, answers, reasoning, arguments and output of every session.\n\n"
        "TEXT is literal, and case does not matter. Put -- before a text that starts with a dash."
    ),
)
@click.argument("words", nargs=-1, required=True, metavar="TEXT")
@click.option(
    "--filter",
    "terms",
    default="",
    metavar="FILTER",
    shell_complete=filter_terms,
    help=later("Search only these sessions, such as 'is:failed since:2d'."),
)
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help=later("Stop after this many hits."))
@json_option
@click.pass_obj
def search(call: Invocation, words: tuple[str, ...], terms: str, limit: int | None, as_json: bool) -> None:
    from dshw.analysis.search import scanner as core

    gc.disable()  # events are a great many small objects with no cycles
    home = call.home
    logs = core.logs_to_search(home, terms)
    with closing(core.search(logs, " ".join(words), home.prices, terms=terms, processes=home.processes)) as searching:
        found = _with_hits(searching, limit)
        if as_json:
            print_json([core.hit_record(hit) for each in found for hit in each.hits])
        else:
            _print(call, found, len(logs))


def _with_hits(searching: Iterable["Found"], limit: int | None) -> Iterator["Found"]:
    for found in searching:
        if found.session.partial:
            from dshw_tui.search.text import partly_searched

            tell(partly_searched(found))
        if limit is not None:
            del found.hits[limit:]
            limit -= len(found.hits)
        if found.hits:
            yield found
        if limit == 0:
            return


def _print(call: Invocation, found: Iterable["Found"], searched: int) -> None:
    from dshw_tui.search.text import hit_line, session_heading, tally

    width, now_ms = terminal_width(160), clock.now_ms()
    counts = []
    for each in found:
        call.print_lines([session_heading(each, width, now_ms), *(hit_line(hit, width) for hit in each.hits)])
        counts.append(len(each.hits))
    tell(tally(sum(counts), len(counts)) if counts else t("No hits. Sessions searched: {count:,}.", count=searched))
