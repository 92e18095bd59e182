"""`dshw migrate`."""

import click

from dshw.base.paths import harness_home
from dshw.migrate.migration import Migration
from dshw.sessions.logs import require_home
from dshw_tui.console.asking import confirms
from dshw_tui.console.common import Command, Invocation, json_option, print_json, tell
from dshw_tui.migrate.text import plan_lines, result_lines
from dshw_tui.text.i18n import later, t


@click.command(cls=Command, help=later("Carry over the settings, aliases and captures of a plugin that dshw replaces."))
@click.option("--profile", metavar="NAME", help=later("Take the settings from this profile."))
@click.option("--dry-run", is_flag=True, help=later("Show the change, and make none."))
@click.option("--yes", "-y", is_flag=True, help=later("Carry them over without asking."))
@json_option
@click.pass_obj
def migrate(call: Invocation, profile: str | None, dry_run: bool, yes: bool, as_json: bool) -> None:
    require_home(home := harness_home(call.home_path))
    migration = Migration(home, profile)
    if not as_json:
        call.print_lines(plan_lines(migration))
    if migration.has_work and not dry_run:
        if yes or (not as_json and confirms(t("Carry these over?"))):
            migration.apply()
            if not as_json:
                call.print_lines(result_lines(migration))
        else:
            tell(t("Nothing was changed. To carry them over without being asked, add --yes."))
    if as_json:
        print_json(migration.to_json())
