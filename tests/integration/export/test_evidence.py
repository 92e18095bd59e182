"""A finding's evidence is in each readable export, without its secrets."""

import pytest

from tests.support import cli
from tests.unit.analysis.test_findings import finished
from tests.unit.analysis.test_outcomes import FEEDBACK

KEY = "sk-" + "a1B2" * 8


@pytest.mark.parametrize("form", ["md", "html", "json"])
def test_the_evidence_is_exported(home, form):
    log = finished()
    log.turn("Well?")
    log.steer(f"{FEEDBACK}\n- (safe) It printed {KEY}")
    log.step("I disagree.")
    log.save(home)
    exported = cli.dshw("--home", home, "export", log.id, "--format", form).stdout
    finding = exported.partition("The judge rejected the work")[2][:400]
    assert "The last row is lost" in finding
    assert "a1B2" not in exported


@pytest.mark.parametrize("form", ["md", "html", "compare"])
def test_a_run_with_a_serious_finding_has_no_tick(home, form):
    log = finished()
    log.turn("Well?")
    log.step("Let me look again. " * 100)
    log.save(home)
    command = ("compare", log.id, log.id) if form == "compare" else ("export", log.id, "--format", form)
    shown = cli.dshw("--home", home, *command).stdout
    assert "▲ done" in shown
    assert "✓ done" not in shown
