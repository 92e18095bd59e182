"""`dshw sessions`."""

import click

from dshw.base import clock
from dshw.pricing.currency import Currency
from dshw.sessions.filters import is_plain_problem
from dshw.sessions.grouping import Order, sort_key
from dshw.sessions.records import session_record
from dshw.sessions.session import Session
from dshw_tui.console.common import Command, Invocation, json_option, print_json, refuse_options, tell, width_up_to
from dshw_tui.console.completion import filter_terms
from dshw_tui.text.i18n import later, t

_WIDEST_LIST = 120


@click.command(
    cls=Command,
    context_settings={"ignore_unknown_options": True},  # `-is:done` is a filter
    help=later(
        "List sessions, newest first.\n\n"
        "FILTER takes free text, is:failed, cwd:shop, model:pro, tool:bash and since:2d. A leading - negates a term. "
        "is:problem finds those that failed, are refused by the harness, or have a serious finding."
    ),
)
@click.argument("words", nargs=-1, metavar="[FILTER]...", shell_complete=filter_terms)
@click.option("--sort", type=click.Choice(["recent", "cost", "tokens", "name"]), default="recent", help=later("Order."))
@json_option
@click.pass_obj
def sessions(call: Invocation, words: tuple[str, ...], sort: Order, as_json: bool) -> None:
    refuse_options(words)
    key = sort_key(sort, Currency.from_config(call.config))
    found = sorted(call.home.sessions(" ".join(words)), key=key)
    if as_json:
        print_json(list(map(session_record, found)))
    elif found:
        _print_list(call, found, sort)
    else:
        tell(t("No session matches.") if words else t("There are no sessions in {home}.", home=call.home.path))


def _print_list(call: Invocation, found: list[Session], order: Order) -> None:
    from dshw_tui.sessions.text import list_lines  # noqa: PLC0415 - loads Rich, which --json does not need

    marks = call.home.mark_finder().quick_marks(found)
    call.print_lines(list_lines(found, order, marks, width_up_to(_WIDEST_LIST), clock.now_ms()))
    if count := sum(session.log not in marks and not is_plain_problem(session) for session in found):
        tell(t("Not yet examined for findings: {count:,}. dshw sessions is:problem examines them all.", count=count))
