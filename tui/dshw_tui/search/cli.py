"""`dshw search`."""

from collections.abc import Iterable, Iterator
from contextlib import closing

import click

from dshw.analysis.search.scanner import SessionHits, hit_record
from dshw.base import clock
from dshw_tui.console.common import Command, Invocation, json_option, print_json, tell, terminal_width
from dshw_tui.console.completion import filter_terms
from dshw_tui.console.garbage import without_collecting_garbage
from dshw_tui.search.text import hit_count, hit_line, partly_searched, session_heading
from dshw_tui.text.i18n import later, t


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
@without_collecting_garbage()
def search(call: Invocation, words: tuple[str, ...], terms: str, limit: int | None, as_json: bool) -> None:
    logs = call.home.logs_to_search(terms)
    with closing(call.home.search_logs(logs, " ".join(words), terms)) as searching:
        found = _with_hits(searching, limit)
        if as_json:
            print_json([hit_record(hit) for each in found for hit in each.hits])
        else:
            _print(call, found, len(logs))


def _with_hits(searching: Iterable[SessionHits], limit: int | None) -> Iterator[SessionHits]:
    """Yield the sessions that have hits, up to `limit` hits in all. Warn of any that was only partly searched."""
    for found in searching:
        if found.session.partial:
            tell(partly_searched(found))
        if limit is not None:
            del found.hits[limit:]
            limit -= len(found.hits)
        if found.hits:
            yield found
        if limit == 0:
            return


def _print(call: Invocation, found: Iterable[SessionHits], searched: int) -> None:
    width, now_ms = terminal_width(160), clock.now_ms()
    counts = []
    for each in found:
        call.print_lines([session_heading(each, width, now_ms), *(hit_line(hit, width) for hit in each.hits)])
        counts.append(len(each.hits))
    tell(hit_count(sum(counts), len(counts)) if counts else t("No hits. Sessions searched: {count:,}.", count=searched))
