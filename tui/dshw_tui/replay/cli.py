"""`dshw replay`."""

import os
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click

from dshw.analysis.export.target import checked_target
from dshw.base.errors import DshwError
from dshw.base.files import write_whole
from dshw.base.text import clean
from dshw.launcher.temporary_home import private_folder
from dshw.replay import runner
from dshw.replay.batch import Progress
from dshw.replay.results import ReplayResult
from dshw.replay.setup import Setup
from dshw.replay.steps import RecordedCall
from dshw_tui.console.asking import confirms, has_a_user
from dshw_tui.console.common import Command, Invocation, json_option, print_json, tell
from dshw_tui.console.completion import session_ids
from dshw_tui.console.stopping import run_stoppable
from dshw_tui.console.wildcards import expand_wildcards
from dshw_tui.replay import text
from dshw_tui.replay.options import setup_of, setup_options
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import text_of


@click.command(
    cls=Command,
    help=later(
        "Run sessions again from their recorded replies, and say where behaviour differs.\n\n"
        "It uses the real harness in a throwaway home, and needs no key. "
        "Give ids, bundles, or folders of bundles. Exits 1 unless all pass."
    ),
)
@click.argument(
    "references", nargs=-1, required=True, metavar="ID|FILE...", callback=expand_wildcards, shell_complete=session_ids
)
@setup_options
@click.option("--yes", is_flag=True, help=later("Run a file's calls live without asking."))
@click.option("--accept", "accepts", is_flag=True, help=later("Replace each bundle that differs with its replay."))
@click.option("--full", is_flag=True, help=later("Show every difference whole, those of the context too."))
@click.option(
    "--keep",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help=later("Keep each replay's logs in this folder, to open or compare."),
)
@click.option(
    "--junit",
    "junit_file",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help=later("Also write the results as JUnit XML."),
)
@json_option
@click.pass_obj
def replay(
    call: Invocation,
    /,
    references: tuple[str, ...],
    yes: bool,
    accepts: bool,
    full: bool,
    keep: Path | None,
    junit_file: Path | None,
    as_json: bool,
    **options: object,
) -> None:
    setup, listed = setup_of(options), [each for reference in references for each in runner.expanded(reference)]
    if junit_file:  # with its name left out, the first bundle would be taken for it
        checked_target(str(junit_file), call.home.path, overwrite=junit_file.suffix == ".xml")
    if keep:
        checked_target(str(keep / "replay"), call.home.path, overwrite=True)
    results = (_replay_and_accept if accepts else _replay)(call, listed, setup, keep, yes)
    if junit_file:
        from dshw_tui.replay.junit import junit  # noqa: PLC0415 (it loads the XML and the redaction)

        write_whole(junit_file, [junit(results, call.config)], overwrite=True)
    is_one = len(references) == 1 and listed == list(references)  # a folder gives a list, however few it holds
    if is_one and results[0].session is None and (fault := results[0].problem) and fault.code != "not_replayable":
        raise DshwError(fault.code, fault.template, **fault.params)
    if as_json:
        print_json(results[0].to_json() if is_one else [result.to_json() for result in results])
    else:
        _print(call, results, full)
    if not all(result.ok for result in results):
        raise click.exceptions.Exit(1)


def _replay(call: Invocation, references: list[str], setup: Setup, keep: Path | None, yes: bool) -> list[ReplayResult]:
    status = _Status()
    try:
        confirm = partial(_confirm, yes)
        show = status.show if sys.stderr.isatty() else None  # in a script, a breakpoint would hold it for ever
        return run_stoppable(runner.replay(call.home, references, setup, keep=keep, confirm=confirm, on_progress=show))
    finally:
        status.clear()


def _confirm(yes: bool, reference: str, calls: list[RecordedCall]) -> bool:
    tell(t("{name} did not come from this home. Live tools would run these calls, in the sandbox:", name=reference))
    for line in text.call_lines(calls):
        tell(f"  {text_of(line)}")
    if not (yes or has_a_user()):
        tell(t("To run them, add --yes."))
    return yes or confirms(t("Run them?"))


def _replay_and_accept(
    call: Invocation, references: list[str], setup: Setup, keep: Path | None, yes: bool
) -> list[ReplayResult]:
    from dshw.replay.accepting import accept, require_bundle  # noqa: PLC0415 (it loads the export)

    for reference in references:
        require_bundle(reference)
    with private_folder() as scratch:
        results = _replay(call, references, setup, keep or scratch, yes)
        for result in results:
            accept(call.home, result)
            result.replayed = result.replayed if keep else None
    return results


def _print(call: Invocation, results: Sequence[ReplayResult], full: bool) -> None:
    for result in results:
        call.print_lines(text.report(result, whole=full))
        if result.replayed:
            call.print_lines([[("  " + t("Kept in {path}", path=result.replayed), "dim")]])
    if len(results) > 1:
        call.print_lines([[], text.totals(results)])


class _Status:
    """Says on the terminal how far a replay has got, and when it is held."""

    def __init__(self) -> None:
        self._is_shown = False
        self._held: object = None

    def show(self, progress: Progress) -> None:
        self.clear()
        held, self._held = self._held, progress.held and progress.held.pending
        if progress.held and held != self._held:
            tell(t("The replay is held. Let it go on with: dshw live continue {id}", id=progress.held.session))
        elif not progress.held:
            name = os.path.basename(progress.reference)[:30]  # noqa: PTH119
            click.echo(clean(f"{name}: {text.progress(progress)}"), err=True, nl=False)
            self._is_shown = True

    def clear(self) -> None:
        if self._is_shown:
            click.echo("\r\x1b[K", err=True, nl=False)
            self._is_shown = False
