"""The `dshw guard` commands."""

import datetime as dt
from contextlib import closing
from typing import Literal

import click
import msgspec

from dshw.base import clock
from dshw.base.errors import DshwError
from dshw.base.paths import harness_home
from dshw.guard import replay as guard_replay
from dshw.guard.fallback.policy import last_good_config
from dshw.guard.rules import Rulebook, rules_path
from dshw.guard.rules.last_good import rules_in_force
from dshw.guard.stats import add_up
from dshw.guard.store import DecisionStore
from dshw.harness.status import bridge_statuses
from dshw.home import FullHome
from dshw.sessions.dsh.tools.table import SHELL_TOOL
from dshw.sessions.filters import parse_time
from dshw.sessions.logs import require_home
from dshw.settings.loading import load_config
from dshw.shell.command import Shell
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
from dshw_tui.guard.text.labels import SCRIPTED
from dshw_tui.guard.text.reports import drill_conclusion, drill_lines, stats_lines
from dshw_tui.guard.text.rules import replay_summary, replayed_lines, rulebook_lines, verdict_lines
from dshw_tui.text.i18n import explain, later, t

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
    default="powershell" if SHELL_TOOL == "pwsh" else "posix",
    help=later("The shell that it is written for. Default: powershell on Windows, and posix elsewhere."),
)
@click.option("--cwd", metavar="DIR", help=later("The project that it would run in. Default: this folder."))
@click.option("--jsonl", is_flag=True, help=later("Read a line with command, shell, cwd and home; answer with one."))
@json_option
@click.pass_context
def check(ctx: click.Context, command: str | None, shell: Shell, cwd: str | None, jsonl: bool, as_json: bool) -> None:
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
    refuse_options(words)
    book = _rulebook()
    replaying = (guard_replay.replay(session, book) for session in call.home.sessions(" ".join(words)))
    if as_json:
        print_json(guard_replay.replay_record(list(replaying)))
        return
    width, now_ms, replayed = width_up_to(160), clock.now_ms(), []
    for each in replaying:
        call.print_lines(replayed_lines(each, width, now_ms))
        replayed.append(each)
    call.print_lines(replay_summary(replayed))


@guard.command(help=later("List the rules, and check your own rules file. Exits 1 if that has a fault."))
@json_option
@click.pass_context
def rules(ctx: click.Context, as_json: bool) -> None:
    book = _rulebook()
    if as_json:
        faults = [fault.to_json() for fault in (*book.problems, *book.inert)]
        notes = [note.to_json() for note in book.unknown_tools]
        found = {"rules": book.rules, "exempt": book.exemptions, "problems": faults, "notes": notes}
        print_json({"path": str(rules_path()), **found})
    else:
        ctx.obj.print_lines(rulebook_lines(book, width_up_to(160)))
        tell(t("Your own rules and exemptions go in {path}.", path=rules_path()))
    for note in book.unknown_tools:
        tell(f"dshw: {explain(note)}")
    ctx.exit(1 if book.problems or book.inert else 0)


@guard.command(help=later("Count what the guard has checked, stopped and spent."))
@click.option("--session", metavar="ID", help=later("Only this session."))
@click.option("--since", metavar="TIME", help=later("Only since then, such as 2h, 7d, today or 2026-12-01."))
@json_option
@click.pass_obj
def stats(call: Invocation, session: str | None, since: str | None, as_json: bool) -> None:
    require_home(home := harness_home(call.home_path))
    _load_settings_or_last_good(call)
    since_ms = int(1000 * parse_time(since, dt.datetime.now().astimezone()).timestamp()) if since else 0
    session = session and FullHome(home, config=call.config).trace(session).session.id
    with closing(DecisionStore(home)) as store:
        decisions = store.decisions(session or None, since_ms)
    if call.demo:
        tell(t(SCRIPTED))
    unrecorded = 0 if session else sum(each.unrecorded for each in bridge_statuses(home) if each.beat_ms >= since_ms)
    totals = add_up(decisions, unrecorded)
    if as_json:
        print_json(totals)
    else:
        call.print_lines(stats_lines(totals, narrowed=bool(session or since)))


@guard.command(help=later("Send harmless probes through the guard. Exits 1 unless it is live."))
@json_option
@click.pass_context
def drill(ctx: click.Context, as_json: bool) -> None:
    from dshw.harness.drill import drill as run_drills  # noqa: PLC0415 - asyncio would slow down `guard check`

    call: Invocation = ctx.obj
    _load_settings_or_last_good(call)
    drills = run_drills(harness_home(call.home_path), call.config.guard)
    ok = all(each.ok for each in drills)
    live = ok and all(each.harness for each in drills)
    if as_json:
        records = [
            {"pid": each.harness, "probes": each.probes, "problem": each.problem and each.problem.to_json()}
            for each in drills
        ]
        print_json({"ok": ok, "live": live, "harnesses": records})
    else:
        call.print_lines(line for each in drills for line in drill_lines(each))
        call.print_lines([drill_conclusion(ok, live)])
    ctx.exit(0 if live else 1)


def _rulebook() -> Rulebook:
    book = rules_in_force()
    for fault in book.problems:
        tell(f"dshw: {explain(fault)}")
    if book.problems:
        tell(t("Until that is fixed, every built-in rule is on and no exemption applies."))
    for fault in book.inert:
        tell(f"dshw: {explain(fault)}")
    return book


def _load_settings_or_last_good(call: Invocation) -> None:
    """Load the settings, or else the last good ones, as the guard itself does."""
    try:
        call.config = load_config()
    except DshwError as error:
        tell(explain(error.problem))
        tell(t("Until that is mended, the guard goes by its last good settings."))
        call.config = last_good_config()
