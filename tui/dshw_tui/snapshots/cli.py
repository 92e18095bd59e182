"""`dshw patch`."""

import base64
import sys
from pathlib import Path

import click

from dshw.base.drafts import write_out
from dshw.base.files import check_target
from dshw.base.paths import expand_user
from dshw.base.text import clean
from dshw.snapshots.patch import Patch, folder_of, take_patch
from dshw_tui.console.common import Command, Invocation, json_option, print_json, print_text, tell
from dshw_tui.console.completion import session_ids
from dshw_tui.text.i18n import explain, later, t


@click.command(cls=Command, help=later("Take what a rerun did to its files as a patch for the original workspace."))
@click.argument("rerun", metavar="ID|FOLDER", shell_complete=session_ids)
@click.option("-o", "--output", metavar="FILE", help=later("Write the patch to this file. Default: stdout."))
@click.option("--force", is_flag=True, help=later("Replace the file if it exists."))
@json_option
@click.pass_obj
def patch(call: Invocation, rerun: str, output: str | None, force: bool, as_json: bool) -> None:
    target = expand_user(output).absolute() if output and output != "-" else None
    if target:
        check_target(target, force)
    taken = take_patch(_folder_of(call, rerun))
    if target:
        write_out(target, [taken.data], overwrite=force)
    if as_json:
        print_json(_record(taken, target))
        return
    if not target and sys.stdout.isatty():  # a file's control characters must not reach a terminal
        print_text(clean(taken.data.decode(errors="replace")))
    elif not target:
        click.echo(taken.data, nl=False)
    for note in taken.notes:
        tell(explain(note))
    if not taken.files:
        tell(t("The rerun changed nothing that the original lacks, so the patch is empty."))
    elif target:
        tell(t("Wrote {path}. Apply it with git apply in {workspace}.", path=target, workspace=taken.workspace))


def _folder_of(call: Invocation, rerun: str) -> Path:
    if (folder := expand_user(rerun)).is_dir() and not any(folder.glob("session*.jsonl*")):
        return folder
    return folder_of(call.home.trace(rerun).session)


def _record(taken: Patch, target: Path | None) -> dict[str, object]:
    return {
        "workspace": str(taken.workspace),
        "files": taken.files,
        "notes": [note.to_json() for note in taken.notes],
        "path": target and str(target),
        "patch_base64": None if target else base64.b64encode(taken.data).decode(),  # a patch need not be UTF-8
    }
