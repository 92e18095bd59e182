"""The `dshw break` commands."""

import click

from dshw.base.text import clean
from dshw.live.store import Breakpoint
from dshw_tui.console.common import Group, Invocation, json_option, print_json, print_text, refuse_options, tell
from dshw_tui.console.completion import session_ids
from dshw_tui.live.lookup import controlling, session_named
from dshw_tui.text.i18n import later, t


@click.group("break", cls=Group, help=later("Hold attached runs at a tool call, a failure, a loop or a cost."))
def break_() -> None:
    pass


@break_.command(
    context_settings={"ignore_unknown_options": True},
    help=later(
        "Hold runs wherever FILTER matches, until you remove it.\n\n"
        "Before a call: tool:write, path:src/*.py, guard:ask, or any text in its arguments. "
        "After a call: is:failed, is:loop, slower:10s. Before a model call: kind:model, or cost:0.50 in US dollars. "
        "Every term must hold, -term negates one, and a comma means or."
    ),
)
@click.argument("filter", nargs=-1, required=True)
@click.option("--session", metavar="ID", shell_complete=session_ids, help=later("Only this session and its subagents."))
@json_option
@click.pass_obj
def add(call: Invocation, filter: tuple[str, ...], session: str | None, as_json: bool) -> None:
    refuse_options(filter)
    with controlling(call) as control:
        added = control.add_breakpoint(" ".join(filter), session and session_named(call, control, session))
    _show([added], as_json, one=True)
    if not as_json:
        tell(t("Attached runs now wait there, even with no workbench open. See dshw live list."))


@break_.command("list", help=later("List the breakpoints."))
@json_option
@click.pass_obj
def list_breakpoints(call: Invocation, as_json: bool) -> None:
    with controlling(call) as control:
        found = control.breakpoints()
    _show(found, as_json)
    if not (found or as_json):
        tell(t("There are no breakpoints."))


@break_.command(help=later("Remove a breakpoint. A run that it holds stays held until you continue it."))
@click.argument("id", type=int, required=False)
@click.option("--all", "every", is_flag=True, help=later("Remove every breakpoint."))
@json_option
@click.pass_obj
def remove(call: Invocation, id: int | None, every: bool, as_json: bool) -> None:
    if every == (id is not None):
        raise click.UsageError(t("Give a breakpoint's id, or --all."))
    with controlling(call) as control:
        ids = [each.id for each in control.breakpoints()] if id is None else [id]
        _show([control.remove_breakpoint(each) for each in ids], as_json, one=not every)


def _show(found: list[Breakpoint], as_json: bool, *, one: bool = False) -> None:
    if as_json:
        print_json(found[0] if one else found)
        return
    for each in found:
        notes = [each.session, t("until its workbench closes") if each.temporary else None]
        print_text(clean("  ".join([f"{each.id:>3}", each.filter, *filter(None, notes)])))
