"""A transcript together with what dshw knows about it: the findings, and the guard's decisions."""

from collections.abc import Mapping, Sequence

from dshw.analysis.findings.finding import Finding
from dshw.analysis.transcript.passages import Passage, Transcript
from dshw.guard.session_decisions import SessionDecisions
from dshw.sessions.session import Session
from dshw_tui.findings.text import marks as finding_marks
from dshw_tui.findings.text.details import cost_of
from dshw_tui.guard.text import labels
from dshw_tui.text import glyphs
from dshw_tui.text.i18n import explain
from dshw_tui.text.lines import Line, Piece
from dshw_tui.transcript.text.passages import Subject

_SIGN_CELLS = 2
_TRUNK: Piece = (f"  {glyphs.TRUNK} ", "accent")
_DEEPEST_INDENT = 4


class Edition:
    """`findings` and `decisions` are by the name of a trace in the transcript."""

    def __init__(
        self,
        transcript: Transcript,
        findings: Mapping[str, Sequence[Finding]],
        decisions: Mapping[str, SessionDecisions],
    ) -> None:
        self.transcript, self.passages, self._decisions = transcript, transcript.passages, decisions
        self._findings = {source: finding_marks.by_row(found) for source, found in findings.items()}

    def session(self, passage: Passage) -> Session:
        return self.transcript.traces[passage.source].session

    def subject(self, passage: Passage) -> Subject:
        span, trace = self.transcript.span(passage), self.transcript.traces[passage.source]
        guard = self._decisions.get(passage.source)
        decisions = guard.on(span) if guard and span.kind == "tool" else ()
        return Subject(
            passage,
            span,
            waiting=span.status == "open" and trace.session.status == "waiting",
            marks=labels.marks(decisions),
            stopped=labels.stopped(decisions),
            notes=[_note(each) for each in self._findings_on(passage) if each.kind != "error"],  # its text tells that
            review=trace.cycles.get(span.cycle or ""),
            repeats_its_call=span.kind == "subagent"
            and bool(span.parent)
            and trace.span(span.parent or 0).detail == span.detail,
        )

    def _findings_on(self, passage: Passage) -> list[Finding]:
        span = self.transcript.span(passage)
        # Those of a turn that went wrong are about how it ended.
        is_told_later = span.kind == "turn" and passage.part == "body" and span.status not in ("ok", "open")
        return [] if is_told_later else finding_marks.of_span(self._findings.get(passage.source, {}), span)

    def sign(self, passage: Passage) -> Piece | None:
        """Return the sign that stands in the margin beside a passage where something went wrong."""
        span = self.transcript.span(passage)
        if span.is_trouble and (span.kind != "turn" or passage.part == "ending"):
            return (glyphs.FAILED, "bad") if span.status == "failed" else (glyphs.WARNING, "warn")
        if findings := self._findings_on(passage):
            return (glyphs.SERIOUS, "bad") if any(each.is_serious for each in findings) else (glyphs.WARNING, "warn")
        return None

    def next_problem(self, here: int, forward: bool) -> int | None:
        """Return the index of the next or previous passage that has a sign, wrapping round."""
        count = len(self.passages)
        indexes = ((here + (step if forward else -step)) % count for step in range(1, count + 1))
        return next((index for index in indexes if self.sign(self.passages[index])), None)

    def margin(self, passage: Passage, is_head: bool) -> Line:
        """Return what stands to the left of a row: any sign, and a line for each trace that it is inside."""
        sign, role = (self.sign(passage) if is_head else None) or ("", "plain")
        return [(sign.ljust(_SIGN_CELLS), role), *[_TRUNK] * self._indent(passage)]

    def room(self, passage: Passage, width: int) -> int:
        """Return the cells that the margin leaves."""
        return max(8, width - _SIGN_CELLS - len(_TRUNK[0]) * self._indent(passage))

    def _indent(self, passage: Passage) -> int:
        return min(_DEEPEST_INDENT, self.transcript.depths[passage.source])


def _note(finding: Finding) -> Line:
    role = finding_marks.SEVERITIES[finding.severity][1]
    cost = f" {glyphs.DOT} {amount}" if (amount := cost_of(finding)) else ""
    kind = f"{finding_marks.kind_name(finding.kind)}{cost}: "
    return [
        (f"{glyphs.SERIOUS if finding.is_serious else glyphs.WARNING} ", "label"),
        (kind + explain(finding.summary), role),
    ]
