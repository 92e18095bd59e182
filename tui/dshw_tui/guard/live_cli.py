"""`dshw guard stats` and `dshw guard drill`."""

import datetime as dt
from contextlib import closing

import click

from dshw.base.errors import DshwError
from dshw.base.paths import harness_home
from dshw_tui.console.common import Command, Invocation, json_option, print_json, tell
from dshw_tui.text.i18n import explain, later, t


@click.command(cls=Command, help=later("Count what the guard has checked, stopped and spent."))
@click.option("--session", metavar="ID", help=later("Only this session."))
@click.option("--since", metavar="TIME", help=later("Only since then, such as 2h, 7d, today or 2026-12-01."))
@json_option
@click.pass_obj
def stats(call: Invocation, session: str | None, since: str | None, as_json: bool) -> None:
    from dshw.guard.stats import add_up
    from dshw.guard.store import DecisionStore
    from dshw.harness.status import bridge_statuses
    from dshw.sessions.filters import moment
    from dshw.sessions.logs import LogHome, require_home

    require_home(home := harness_home(call.home_path))
    _bear_bad_settings(call)
    since_ms = int(1000 * moment(since, dt.datetime.now().astimezone()).timestamp()) if since else 0
    session = session and LogHome(home, config=call.config).trace(session).session.id
    with closing(DecisionStore(home)) as store:
        decisions = store.decisions(session or None, since_ms)
    if call.demo:
        from dshw_tui.guard.text.labels import SCRIPTED

        tell(t(SCRIPTED))
    unrecorded = 0 if session else sum(each.unrecorded for each in bridge_statuses(home) if each.beat_ms >= since_ms)
    totals = add_up(decisions, unrecorded)
    if as_json:
        print_json(totals)
    else:
        from dshw_tui.guard.text.reports import stats_lines

        call.print_lines(stats_lines(totals, narrowed=bool(session or since)))


@click.command(cls=Command, help=later("Send harmless probes through the guard. Exits 1 unless it is live."))
@json_option
@click.pass_context
def drill(ctx: click.Context, as_json: bool) -> None:
    from dshw.harness import drill as core
    from dshw_tui.guard.text.reports import drill_conclusion, drill_lines

    call: Invocation = ctx.obj
    _bear_bad_settings(call)
    drills = core.drill(harness_home(call.home_path), call.config.guard)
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


def _bear_bad_settings(call: Invocation) -> None:
    """The guard goes on when the settings cannot be read, which is just when one asks what it is doing."""
    from dshw.guard.fallback.policy import remembered_settings
    from dshw.settings import Config
    from dshw.settings.last_good import remembered_config
    from dshw.settings.loading import load_config

    try:
        call.config = load_config()
    except DshwError as error:
        tell(explain(error.problem))
        tell(t("Until that is mended, the guard goes by its last good settings."))
        call.config = remembered_config() or Config(guard=remembered_settings())
