"""`dshw attach` and `dshw detach`."""

from collections.abc import Iterator
from difflib import unified_diff
from pathlib import Path

import click

from dshw.base import clock
from dshw.base.errors import DshwError
from dshw.base.paths import harness_home
from dshw.base.text import clean
from dshw.cordis.patch import PATCH_NAME
from dshw.guard.fallback.policy import remember_policy
from dshw.harness.attach import Change, apply, plan_attach, plan_detach, wanted_files
from dshw.harness.bridge_files import FOLDER
from dshw.harness.doctor import left_running
from dshw.harness.doctor_report import safeguards_json
from dshw.harness.proof import proofs_json, prove
from dshw.harness.tool_table import ToolTable
from dshw.settings.last_good import remember_config
from dshw_tui.console.common import Command, Invocation, json_option, print_json, print_text, tell
from dshw_tui.harness.settings_summary import settings_facts
from dshw_tui.harness.text import proof_facts
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line, flush_left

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
    capturing, tools = config.capture.enabled, list(ToolTable(config).tools)
    changes = plan_attach(home, profile)
    proofs = None if dry_run or no_proof else prove(config.plugins)
    if failure := next((proof.problem for proof in proofs or () if proof.problem), None):
        said = "{why} Nothing was changed. To attach all the same, add --no-proof."
        raise DshwError(failure.code, said, why=failure)
    if not dry_run:
        apply(home, changes)
        remember_config(config)
        remember_policy(config.guard)
    skills = sorted(path.parent.name for path, data in wanted_files(home).items() if data and path.name == "SKILL.md")
    if as_json:
        turned_on = {"capture": capturing, **safeguards_json(config), "tools": tools, "skills": skills}
        print_json(_record(home, profile, changes, dry_run) | turned_on | {"proofs": proofs_json(proofs)})
        return
    if dry_run:
        call.print_lines(_preview(changes))
        return
    where = _scope(home, profile)
    done = t("Attached to {where}.", where=where) if changes else t("Already attached to {where}.", where=where)
    captured = t("every model call, redacted, kept on this machine only") if capturing else t("off in the settings")
    facts = [
        *proof_facts(proofs),
        (t("Capture"), captured),
        *settings_facts(config),
        (t("Tools"), ", ".join(tools) or t("none")),
        (t("Skills"), ", ".join(skills)),
        (t("Files"), t("{folder} and a marked block in the patch file", folder=home / FOLDER)),
    ]
    next_step = t("Restart a running harness, unless it is the web app. dshw doctor checks; dshw detach undoes.")
    call.print_lines([[(done, "good")]])
    call.print_lines([("  " + flush_left(label, 9), "dim"), (fact, "plain")] for label, fact in facts)
    call.print_lines([[(next_step, "plain")]])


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
        call.print_lines(_preview(changes))
    else:  # without reading the settings: a mistake there must not keep anyone from leaving
        where = _scope(home, profile)
        print_text(
            clean(t("Detached from {where}.", where=where) if changes else t("Not attached to {where}.", where=where))
        )
    if not dry_run:
        for problem in left_running(home, clock.now_ms()):
            tell(explain(problem))


def _scope(home: Path, profile: str | None) -> str:
    return t("the profile {profile} of {home}", profile=profile, home=home) if profile else str(home)


def _action(change: Change) -> str:
    return "create" if change.before is None else "delete" if change.after is None else "edit"


def _record(home: Path, profile: str | None, changes: list[Change], dry_run: bool) -> dict[str, object]:
    listed = [{"path": str(change.path), "action": _action(change)} for change in changes]
    return {"home": str(home), "profile": profile, "dry_run": dry_run, "changes": listed}


def _preview(changes: list[Change]) -> Iterator[Line]:
    verbs = {"create": t("Would create"), "delete": t("Would delete"), "edit": t("Would edit")}
    if not changes:
        yield [(t("Nothing would change."), "plain")]
    for change in changes:
        yield [(f"{verbs[_action(change)]} {change.path}", "strong")]
        if change.path.name == PATCH_NAME:  # with no context lines, which could hold the user's keys
            before, after = ((data or b"").decode().splitlines() for data in (change.before, change.after))
            for line in list(unified_diff(before, after, lineterm="", n=0))[2:]:
                yield [(line, "good" if line[0] == "+" else "bad" if line[0] == "-" else "faint")]
