"""A finding's evidence is in each readable export, without its secrets."""

import pytest

from tests.insight.test_findings import finished
from tests.insight.test_outcomes import FEEDBACK
from tests.support import cli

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
