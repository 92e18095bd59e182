"""`dshw attach` and `dshw detach`."""

from pathlib import Path

import click

from dshw.base import clock
from dshw.base.paths import harness_home
from dshw.base.text import clean
from dshw.harness.attach import Change, apply, plan_attach, plan_detach
from dshw.harness.attaching import attach_home, offered
from dshw.harness.doctor import left_running
from dshw.harness.doctor_report import reported_settings
from dshw.harness.proof import proofs_json
from dshw_tui.console.common import Command, Invocation, json_option, print_json, print_text, tell
from dshw_tui.harness.attach_text import action_of, attached_lines, preview_lines, scope_of
from dshw_tui.text.i18n import explain, later, t

_profile_option = click.option("--profile", metavar="NAME", help=later("Only this profile, not the whole home."))
_dry_run_option = click.option("--dry-run", is_flag=True, help=later("Show the change, and make none."))


@click.command(
    cls=Command, help=later("Plug into the harness: capture its model calls, guard its commands and give it our tools.")
)
@_profile_option
@_dry_run_option
@click.option("--no-proof", is_flag=True, help=later("Attach without first trying a run in a throwaway home."))
@json_option
@click.pass_obj
def attach(call: Invocation, profile: str | None, dry_run: bool, no_proof: bool, as_json: bool) -> None:
    home, config = harness_home(call.home_path), call.config
    if dry_run:
        changes, proofs = plan_attach(home, profile), None
    else:
        changes, proofs = attach_home(home, config, profile, trial_run=not no_proof)
    if as_json:
        turned_on = {"capture": config.capture.enabled, **reported_settings(config), **offered(home, config)}
        print_json(_record(home, profile, changes, dry_run) | turned_on | {"proofs": proofs_json(proofs)})
    elif dry_run:
        call.print_lines(preview_lines(changes))
    else:
        call.print_lines(attached_lines(home, profile, config, changes, proofs))


@click.command(cls=Command, help=later("Take dshw out of the harness. What has been captured stays."))
@_profile_option
@_dry_run_option
@json_option
@click.pass_obj
def detach(call: Invocation, profile: str | None, dry_run: bool, as_json: bool) -> None:
    home = harness_home(call.home_path)
    changes = plan_detach(home, profile)
    if not dry_run:
        apply(home, changes)
    if as_json:
        print_json(_record(home, profile, changes, dry_run))
    elif dry_run:
        call.print_lines(preview_lines(changes))
    else:  # without reading the settings: a mistake there must not keep anyone from leaving
        where = scope_of(home, profile)
        print_text(
            clean(t("Detached from {where}.", where=where) if changes else t("Not attached to {where}.", where=where))
        )
    if not dry_run:
        for problem in left_running(home, clock.now_ms()):
            tell(explain(problem))


def _record(home: Path, profile: str | None, changes: list[Change], dry_run: bool) -> dict[str, object]:
    listed = [{"path": str(change.path), "action": action_of(change)} for change in changes]
    return {"home": str(home), "profile": profile, "dry_run": dry_run, "changes": listed}
