"""`dshw homes`."""

from collections.abc import Iterator
from pathlib import Path

import click

from dshw.base import clock
from dshw.base.paths import expand_user, harness_home, used_homes
from dshw.sessions.homes import KnownHome, choose_home, forget_choice, is_undecided, known_homes
from dshw_tui.console.common import Command, Invocation, json_option, print_json
from dshw_tui.homes import text
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import Line, fit, width_of


@click.command(cls=Command, help=later("List the harness's homes, and choose the one to use."))
@click.option("--use", metavar="WHICH", help=later("Use this one from now on: command, desktop, or a folder."))
@click.option("--forget", is_flag=True, help=later("Forget that choice."))
@json_option
@click.pass_obj
def homes(call: Invocation, use: str | None, forget: bool, as_json: bool) -> None:
    if forget and use is not None:
        raise click.UsageError(t("--use and --forget cannot be used together."))
    if forget:
        forget_choice()
    elif use is not None:
        choose_home(_named(use))
    if as_json:
        print_json(known_homes())
    else:
        call.print_lines(_lines(known_homes()))


def _named(which: str) -> Path:
    if which not in ("command", "desktop", ""):
        return expand_user(which).resolve()
    if found := next((path for keeper, path in used_homes().items() if keeper == which), None):
        return found
    raise click.UsageError(t("No home was found for {name!r}. Name its folder.", name=which))


def _lines(known: list[KnownHome]) -> Iterator[Line]:
    if not known:
        yield [(t("No harness has run here yet. dshw looks in {path}.", path=harness_home()), "plain")]
    cells = max((width_of(text.label(home)) for home in known), default=0) + 3
    for home in known:
        yield [*fit(text.label(home), cells), *text.contents(home, clock.now_ms())]
        yield [(f"  {home.path}", "dim")]
    yield from text.variable_note()
    if is_undecided():
        yield [(t("To choose, run `dshw homes --use command` or `dshw homes --use desktop`."), "accent")]
