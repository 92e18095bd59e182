"""Attaching, the doctor and moving over: each looks at a home, says what it finds, and may propose a change."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from dshw.harness.attach import plan_attach
from dshw.harness.attaching import attach_home
from dshw.harness.bridge_files import FOLDER
from dshw.harness.doctor_report import run_doctor
from dshw.migrate.migration import Migration
from dshw.settings.loading import load_config
from dshw_tui.harness.attach_text import attached_lines, fact_lines
from dshw_tui.harness.settings_summary import settings_facts
from dshw_tui.harness.text import doctor_lines
from dshw_tui.migrate.text import plan_lines, result_lines
from dshw_tui.text import glyphs
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import Line


class Report(NamedTuple):
    lines: list[Line]
    go_ahead: Callable[[], Iterable[Line]] | None = None  # makes the change that `lines` propose, and says how it went


class Chore(NamedTuple):
    title: str
    look: Callable[[Path, bool], Report]  # gets the home, and whether it is the demo's


def _attach(home: Path, demo: bool) -> Report:
    config, changes = load_config(), plan_attach(home)
    if not changes:
        return Report(list(attached_lines(home, None, config, changes, None)))

    def go_ahead() -> Iterable[Line]:
        return attached_lines(home, None, config, *attach_home(home, config, trial_run=not demo))

    files = t("{folder} and a marked block in the patch file", folder=home / FOLDER)
    lines: list[Line] = [
        [(t("Attached, dshw captures the harness's model calls, guards its commands and gives it tools."), "plain")],
        [],
        *fact_lines([*settings_facts(config), (t("Files"), files)]),
        [],
        [(t("It first tries a run in a throwaway home, which asks no model. dshw detach undoes it."), "plain")],
    ]
    return Report(lines, go_ahead)


def _doctor(home: Path, demo: bool) -> Report:
    said = doctor_lines(run_doctor(home, demo=demo))
    return Report([[(line, "warn" if line.startswith(glyphs.WARNING) else "plain")] for line in said])


def _migrate(home: Path, demo: bool) -> Report:
    migration = Migration(home)

    def go_ahead() -> Iterable[Line]:
        migration.apply()
        return result_lines(migration)

    return Report(list(plan_lines(migration)), go_ahead if migration.has_work else None)


ATTACH = Chore(later("Attach"), _attach)
DOCTOR = Chore(later("Doctor"), _doctor)
MIGRATE = Chore(later("Move over"), _migrate)
