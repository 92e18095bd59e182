"""`dshw guard`, with the commands for its rules."""

from typing import TYPE_CHECKING, Literal

import click
import msgspec

from dshw.base import clock
from dshw_tui.console.common import (
    Group,
    Invocation,
    answer_stdin,
    json_option,
    print_json,
    refuse_options,
    tell,
    width_up_to,
)
from dshw_tui.console.completion import filter_terms
from dshw_tui.guard import live_cli
from dshw_tui.text.i18n import explain, later, t

if TYPE_CHECKING:
    from dshw.guard.rules import Rulebook
    from dshw.shell.command import Shell

_WIDEST_TEXT = 100


class _Question(msgspec.Struct):
    """A line of `--jsonl`. What it leaves out comes from the options."""

    command: str
    shell: Literal["posix", "powershell", "cmd"] | None = None
    cwd: str | None = None
    home: str | None = None


@click.group(cls=Group, help=later("Stop accidents, break loops and keep the context lean."))
def guard() -> None:
    pass


guard.add_command(live_cli.stats)
guard.add_command(live_cli.drill)


@guard.command(
    help=later(
        "Say whether the rules allow, ask about or deny a command, and why. Nothing is run.\n\n"
        "Put COMMAND in single quotes, so that your own shell leaves it alone."
    )
)
@click.argument("command", required=False)
@click.option(
    "--shell",
    type=click.Choice(["posix", "powershell", "cmd"]),
    default="posix",
    help=later("The shell that it is written for. Default: posix."),
)
@click.option("--cwd", metavar="DIR", help=later("The project that it would run in. Default: this folder."))
@click.option("--jsonl", is_flag=True, help=later("Read a line with command, shell, cwd and home; answer with one."))
@json_option
@click.pass_context
def check(ctx: click.Context, command: str | None, shell: "Shell", cwd: str | None, jsonl: bool, as_json: bool) -> None:
    if (command is not None) == jsonl:
        raise click.UsageError(t("Give either a command, or --jsonl and lines on stdin."))
    book = _rulebook()

    def answer(asked: _Question) -> object:
        return book.check(asked.command, asked.shell or shell, asked.cwd or cwd, asked.home)

    if command is None:
        ctx.exit(0 if answer_stdin(_Question, answer) else 1)
    verdict = book.check(command, shell, cwd)
    if as_json:
        print_json(verdict)
    else:
        from dshw_tui.guard.text.rules import verdict_lines

        ctx.obj.print_lines(verdict_lines(verdict, width_up_to(_WIDEST_TEXT)))


@guard.command(
    help=later(
        "Run the rules over past sessions, and list the calls that they would have stopped.\n\n"
        "FILTER is as for `dshw sessions`, such as since:30d."
    ),
    context_settings={"ignore_unknown_options": True},  # `-is:done` is a filter
)
@click.argument("words", nargs=-1, metavar="[FILTER]...", shell_complete=filter_terms)
@json_option
@click.pass_obj
def replay(call: Invocation, words: tuple[str, ...], as_json: bool) -> None:
    from dshw.guard import replay as core

    refuse_options(words)
    book = _rulebook()
    replaying = (core.replay(session, book) for session in call.home.sessions(" ".join(words)))
    if as_json:
        print_json(core.replay_record(list(replaying)))
        return
    from dshw_tui.guard.text import rules as rule_rows

    width, now_ms, replayed = width_up_to(160), clock.now_ms(), []
    for each in replaying:
        call.print_lines(rule_rows.replayed_lines(each, width, now_ms))
        replayed.append(each)
    call.print_lines(rule_rows.replay_summary(replayed))


@guard.command(help=later("List the rules, and check your own rules file. Exits 1 if that has a fault."))
@json_option
@click.pass_context
def rules(ctx: click.Context, as_json: bool) -> None:
    from dshw.guard.rules import rules_path

    book = _rulebook()
    if as_json:
        faults = [fault.to_json() for fault in (*book.problems, *book.inert)]
        notes = [note.to_json() for note in book.unknown_tools]
        found = {"rules": book.rules, "exempt": book.exemptions, "problems": faults, "notes": notes}
        print_json({"path": str(rules_path()), **found})
    else:
        from dshw_tui.guard.text.rules import rulebook_lines

        ctx.obj.print_lines(rulebook_lines(book, width_up_to(160)))
        tell(t("Your own rules and exemptions go in {path}.", path=rules_path()))
    for note in book.unknown_tools:
        tell(f"dshw: {explain(note)}")
    ctx.exit(1 if book.problems or book.inert else 0)


def _rulebook() -> "Rulebook":
    from dshw.guard.rules.last_good import rules_in_force

    book = rules_in_force()
    for fault in book.problems:
        tell(f"dshw: {explain(fault)}")
    if book.problems:
        tell(t("Until that is fixed, every built-in rule is on and no exemption applies."))
    for fault in book.inert:
        tell(f"dshw: {explain(fault)}")
    return book
