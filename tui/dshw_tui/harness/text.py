"""The doctor's report and the trial runs, as text."""

from collections.abc import Iterator

from dshw.capabilities.doctor import InventoryHealth
from dshw.harness.doctor_report import DoctorReport
from dshw.harness.proof import TrialRun
from dshw_tui.capabilities.text import checkup_text
from dshw_tui.harness.settings_summary import settings_facts
from dshw_tui.text import glyphs
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import flush_left


def doctor_lines(report: DoctorReport) -> Iterator[str]:
    health = report.health
    if None in health.attached:
        attached = t("yes, for every profile")
    elif health.attached:
        attached = t("yes, for {profiles}", profiles=", ".join(map(str, health.attached)))
    else:
        attached = t("no")
    if health.loaded:
        loaded = t("yes: a harness has started with dshw's plugin, the bridge")
    elif health.attached:
        loaded = t("not yet: start or restart the harness to load dshw's plugin, the bridge")
    else:
        loaded = t("no: dshw attach adds dshw's plugin, the bridge, to the harness")
    yield f"{flush_left(t('Attached'), 10)}{attached}"
    yield f"{flush_left(t('Loaded'), 10)}{loaded}"
    for status in health.running:
        said = (
            later("yes: dshw is at work in harness {pid} (calls: {calls}; restarts: {restarts})")
            if status.worker
            else later("no: harness {pid} gets no answer from dshw (calls: {calls}; restarts: {restarts})")
        )
        yield flush_left(t("Alive"), 10) + t(said, pid=status.pid, calls=status.calls, restarts=status.restarts)
    if not health.running:
        yield flush_left(t("Alive"), 10) + t("no harness is running with dshw now, so no run is captured or guarded")
    for label, fact in [*proof_facts(report.proofs), *(settings_facts(report.config) if report.config else ())]:
        yield f"{flush_left(label, 10)}{fact}"
    if health.lost:
        yield f"{flush_left(t('Lost'), 10)}{t('calls not captured in the last day: {count}', count=health.lost)}"
    if isinstance(inventory := report.facts.get("capabilities"), InventoryHealth):
        yield f"{flush_left(t('Inventory'), 10)}{checkup_text(inventory)}"
    yield ""
    for problem in report.problems:
        yield f"{glyphs.WARNING} {explain(problem)}"
    if any(problem.code == "replaced_plugin" for problem in report.problems):
        yield t("Before you remove a plugin, dshw migrate carries over its settings and data.")
    for warning in report.warnings:
        yield t("Note: {why}", why=explain(warning))
    if not report.problems:
        yield t("No problems found.")


def proof_facts(proofs: list[TrialRun] | None) -> Iterator[tuple[str, str]]:
    """Yield a label and a text for each trial run. None means that no trial was asked for."""
    if proofs == []:
        yield t("Proof"), t("could not check: no dsh is on the PATH. Set plugins.harness, and run dshw doctor --prove")
    for proof in proofs or ():
        version = proof.version or proof.harness
        passed = t("harness {version} finished a trial run, guarded and captured", version=version)
        yield t("Proof"), t("harness {version} failed the trial run", version=version) if proof.problem else passed
