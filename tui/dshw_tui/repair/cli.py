"""`dshw repair`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click
import msgspec

from dshw.base.errors import DshwError
from dshw.repair.outcome import Repair
from dshw.repair.repairer import Phase, Repairer
from dshw.repair.strays import aside_folder, move_aside
from dshw.sessions.dsh.blockers import find_strays
from dshw_tui.console.asking import confirms
from dshw_tui.console.common import Command, Invocation, json_option, print_json, tell
from dshw_tui.console.completion import session_ids
from dshw_tui.console.resume import resume_lines
from dshw_tui.console.stopping import stoppable
from dshw_tui.repair import text
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import text_of


@click.command(
    cls=Command, help=later("Copy a session that the harness refuses into one that it loads. The original stays.")
)
@click.argument("session", metavar="[ID]", required=False, shell_complete=session_ids)
@click.option("--all", "whole_home", is_flag=True, help=later("Repair every session in the home that needs it."))
@click.option("--dry-run", is_flag=True, help=later("Show what would be kept, changed and lost, and write nothing."))
@click.option(
    "--dir",
    "folder",
    metavar="FOLDER",
    type=click.Path(path_type=Path),
    help=later("Have the copy work in this folder. Without it, a missing workspace gives way to an empty one."),
)
@click.option("--yes", is_flag=True, help=later("Move aside the files that block the home, without asking."))
@click.option("--no-check", is_flag=True, help=later("Do not start the harness to load the copy first."))
@json_option
@click.pass_obj
def repair(
    call: Invocation,
    session: str | None,
    whole_home: bool,
    dry_run: bool,
    folder: Path | None,
    yes: bool,
    no_check: bool,
    as_json: bool,
) -> None:
    if whole_home == (session is not None):
        raise click.UsageError(t("Give either a session's id or --all."))
    if whole_home and folder:
        raise click.UsageError(t("--dir is for one session, and does not go with --all."))
    repairer = Repairer(call.home, dry_run=dry_run, check=not no_check, progress=_Narrator())
    with stoppable():
        repairs = repairer.all() if session is None else [repairer.one(session, folder)]
    if not as_json:
        _print_home(call, repairs) if whole_home else _print_one(call, repairs[0])
    moved = _clear_home(call, repairs, ask=not yes, dry_run=dry_run)
    failures = [each.error for each in repairs if each.error and not (whole_home and each.has_nothing_to_save)]
    if failures and not whole_home:
        raise DshwError(failures[0].code, failures[0].template, **failures[0].params)
    if as_json:
        results = [_to_json(each, moved) for each in repairs]
        print_json(results if whole_home else results[0])
    elif dry_run and any(each.state == "planned" for each in repairs):
        tell(t("Nothing was written. Run it again without --dry-run."))
    elif whole_home and any(each.copy_log for each in repairs):
        tell(t("`dshw resume ID` says how to open a copy."))
    elif commands := repairs and not whole_home and repairer.resume_commands(repairs[0]):
        call.print_lines([[], *resume_lines(commands)])
    if failures:
        raise click.exceptions.Exit(1)


class _Narrator:
    """Says on a terminal when each phase begins."""

    def __init__(self) -> None:
        self._phase = ""

    def __call__(self, phase: Phase, _share: float) -> None:
        if phase != self._phase and sys.stderr.isatty():
            tell(t(text.PHASES[phase]))
        self._phase = phase


def _print_one(call: Invocation, repair: Repair) -> None:
    call.print_lines([text.heading(repair), [], *text.preview(repair), *(() if repair.error else text.outcome(repair))])


def _print_home(call: Invocation, repairs: Sequence[Repair]) -> None:
    listed = [line for each in repairs if each.state not in ("exists", "sound") for line in text.summary(each)]
    call.print_lines([*listed, *([[]] if listed else []), *text.totals(repairs)])
    if not repairs:
        call.print_lines([[(t("No session in this home needs repair."), "plain")]])


def _clear_home(call: Invocation, repairs: Sequence[Repair], *, ask: bool, dry_run: bool) -> dict[Path, Path]:
    """Offer to move aside those of the sessions' files that block the home. Return where each has gone."""
    home, strays = call.home.path, [stray for each in repairs for stray in each.movable]
    moved: dict[Path, Path] = {}
    if strays:
        folder = aside_folder(home)
        for line in text.blocking(strays, home):
            tell(text_of(line))
        if dry_run or (ask and not confirms(t("Move them to {path}?", path=folder))):
            tell(t("With --yes, they are moved to {path}", path=folder.parent))
            return moved
        for stray in strays:
            try:
                moved[stray.path] = move_aside(home, stray, folder)
            except DshwError as error:
                tell(explain(error.problem))
        if moved:
            tell(text_of(text.moved(len(moved), folder)))
    if find_strays(home):
        tell(text_of(text.still_blocked()))
    return moved


def _to_json(repair: Repair, moved: dict[Path, Path]) -> dict[str, object]:
    return {
        "session": repair.copy_id if repair.state == "written" else None,
        "source": repair.source.id,
        "fixes": [fix.what.to_json() | {"effect": fix.effect} for fix in repair.fixes],
        "state": repair.state,
        "copy": repair.copy_id if repair.copy_log else None,
        "faults": [fault.to_json() for fault in repair.faults],
        "kept": msgspec.to_builtins(repair.kept),
        "checked": repair.checked,
        "blockers": [
            {"path": str(stray.path), "moved_to": str(moved[stray.path]) if stray.path in moved else None}
            for stray in repair.strays
        ],
        "error": repair.error and repair.error.to_json(),
    }
