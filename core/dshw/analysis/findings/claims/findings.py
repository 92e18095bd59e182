"""Reports of success that the log does not bear out, as findings. `audit.py` finds them."""

from collections.abc import Iterator

from dshw.analysis.findings.claims.audit import ClaimAudit, UnsupportedClaim
from dshw.analysis.findings.detector import Detector, RunState
from dshw.analysis.findings.finding import Finding, Severity
from dshw.base.errors import Problem, problem
from dshw.sessions import events as ev
from dshw.sessions.span_refs import SpanRef


class ClaimDetector(Detector):
    def _start_over(self) -> None:
        self._audit = ClaimAudit()

    def add(self, events: list[ev.Event]) -> None:
        for event in events:
            self._audit.see(event)

    def findings(self, run: RunState) -> Iterator[Finding]:
        for claim in self._audit.unsupported:
            severity, said, shown = _describe(claim)
            evidence = (problem("claim", "It said: {detail}", detail=claim.claim), *filter(None, [shown]))
            span_ref = SpanRef("", claim.turn, claim.step, kinds=("model",))
            yield Finding("unsupported_claim", severity, claim.seq, said, span_ref, evidence=evidence)


def _describe(claim: UnsupportedClaim) -> tuple[Severity, Problem, Problem | None]:
    """Return the severity, the message and what the log shows. Work that was not checked may still be right."""
    severity: Severity = "high" if claim.is_certain else "medium"
    if claim.reason == "check_failed":
        said = (
            "The agent reported success, but its last check failed."
            if claim.is_certain
            else "The agent's last check failed, and its answer may not say so."
        )
        # Behind a pipe the code is that of the last command, and only the output tells of the failure.
        shown = (
            "Step {step} failed with exit code {code}: {detail}" if claim.exit_code else "Step {step} failed: {detail}"
        )
    elif claim.reason == "test_disabled":
        said = (
            "The agent reported success, but it disabled a test."
            if claim.is_certain
            else "The agent disabled a test, and its answer may not say so."
        )
        shown = "Step {step} disabled it: {detail}"
    elif claim.evidence:
        severity = "medium"
        said, shown = (
            "The agent reported success, but ran no check after its last change.",
            "Step {step} changed {detail}",
        )
    else:
        return "high", problem("nothing_ran", "The agent said that the checks pass, but it ran none."), None
    step = f"{claim.evidence_turn}.{claim.evidence_step}"
    evidence = problem("shown", shown, step=step, code=claim.exit_code or 0, detail=claim.evidence)
    return severity, problem(claim.reason, said), evidence
