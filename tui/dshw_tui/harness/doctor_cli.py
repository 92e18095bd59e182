"""`dshw doctor`."""

import click

from dshw.base.paths import harness_home
from dshw.base.text import clean
from dshw.harness.doctor_report import run_doctor
from dshw_tui.console.common import Command, Invocation, json_option, print_json, print_text
from dshw_tui.harness.text import doctor_lines
from dshw_tui.text.i18n import later


@click.command(cls=Command, help=later("Check the bridge, the guard and the inventory. Exits 1 on a problem."))
@click.option("--prove", "proving", is_flag=True, help=later("Also try an attached run in a throwaway home."))
@json_option
@click.pass_context
def doctor(ctx: click.Context, proving: bool, as_json: bool) -> None:
    call: Invocation = ctx.obj
    report = run_doctor(harness_home(call.home_path), demo=call.demo, trial_run=proving)
    if as_json:
        print_json(report.to_json())
    else:
        for line in doctor_lines(report):
            print_text(clean(line))
    ctx.exit(1 if report.problems else 0)
