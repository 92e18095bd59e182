"""`dshw doctor`."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import click
from msgspec.structs import replace

from dshw.base import clock
from dshw.base.errors import DshwError
from dshw.base.paths import harness_home
from dshw.settings import Config
from dshw_tui.console.common import Command, Invocation, json_option, print_json, print_text
from dshw_tui.text import glyphs
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import flush_left

if TYPE_CHECKING:
    from dshw.harness.doctor import Health


@click.command(cls=Command, help=later("Check the bridge, the guard and the inventory. Exits 1 on a problem."))
@click.option("--prove", "proving", is_flag=True, help=later("Also try an attached run in a throwaway home."))
@json_option
@click.pass_context
def doctor(ctx: click.Context, proving: bool, as_json: bool) -> None:
    from dshw.base.text import clean
    from dshw.capabilities.doctor import check_up
    from dshw.capabilities.places import Places
    from dshw.capture.store import CaptureStore
    from dshw.harness.doctor import Doctor
    from dshw.harness.proof import prove
    from dshw.sessions.logs import LogHome
    from dshw_tui.capabilities.text import checkup_text
    from dshw_tui.harness.proof_text import proof_facts, proof_records
    from dshw_tui.harness.settings_summary import stance_facts, stance_records

    call: Invocation = ctx.obj
    home = harness_home(call.home_path)
    sessions = LogHome(home, config=Config()).sessions()  # bad settings are a finding, not a reason to stop
    with CaptureStore(home, wait_s=2) as store:
        health = Doctor(home, store).examine(sessions, clock.now_ms(), thorough=True)
    config, in_force = Config(), False
    with suppress(DshwError):  # among the problems already
        config, in_force = call.config, bool(health.attached)
    shelf = check_up(Places.here(home, call.demo), config)
    proofs = prove(config.plugins) if proving else None
    failures = [proof.problem for proof in proofs or () if proof.problem]
    health = replace(health, problems=[*health.problems, *failures, *shelf.problems])
    if as_json:
        capabilities = {"entries": shelf.entries, "warnings": shelf.warnings, "semantic": shelf.by_meaning}
        stances = {name: record if in_force else None for name, record in stance_records(config).items()}
        print_json(_record(health) | stances | {"capabilities": capabilities, "proofs": proof_records(proofs)})
    else:
        facts = [*proof_facts(proofs), *(stance_facts(config) if in_force else ())]
        for line in _lines(health, facts, checkup_text(shelf)):
            print_text(clean(line))
    ctx.exit(1 if health.problems else 0)


def _record(health: "Health") -> dict[str, object]:
    fields = ("pid", "worker", "restarts", "calls", "lost", "unguarded")
    return {
        "ok": not health.problems,
        "attached": bool(health.attached),
        "profiles": [profile for profile in health.attached if profile],
        "loaded": health.loaded,
        "alive": health.alive,
        "lost": health.lost,
        "harnesses": [{name: getattr(status, name) for name in fields} for status in health.running],
        "problems": [problem.to_json() for problem in health.problems],
        "warnings": [warning.to_json() for warning in health.warnings],
    }


def _lines(health: "Health", settings: Iterable[tuple[str, str]], inventory: str) -> Iterator[str]:
    if None in health.attached:
        attached = t("yes, for every profile")
    else:
        attached = (
            t("yes, for {profiles}", profiles=", ".join(map(str, health.attached))) if health.attached else t("no")
        )
    waiting = t("not yet: start or restart the harness") if health.attached else t("no")
    yield f"{flush_left(t('Attached'), 10)}{attached}"
    yield f"{flush_left(t('Loaded'), 10)}{t('yes') if health.loaded else waiting}"
    for status in health.running:
        facts = t(
            "harness {pid}; calls: {calls}; restarts: {restarts}",
            pid=status.pid,
            calls=status.calls,
            restarts=status.restarts,
        )
        yield f"{flush_left(t('Alive'), 10)}{t('yes') if status.worker else t('no')}: {facts}"
    if not health.running:
        yield f"{flush_left(t('Alive'), 10)}{t('no harness is running the bridge')}"
    for label, fact in settings:
        yield f"{flush_left(label, 10)}{fact}"
    if health.lost:
        yield f"{flush_left(t('Lost'), 10)}{t('calls not captured in the last day: {count}', count=health.lost)}"
    yield f"{flush_left(t('Inventory'), 10)}{inventory}"
    yield ""
    for problem in health.problems:
        yield f"{glyphs.WARNING} {explain(problem)}"
    for warning in health.warnings:
        yield t("Note: {why}", why=explain(warning))
    if not health.problems:
        yield t("No problems found.")
