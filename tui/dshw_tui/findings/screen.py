"""The screen that lists a session's findings, the most severe first."""

from collections.abc import Callable

from dshw.analysis.findings.explain import Explanation
from dshw.sessions.span_refs import SpanRef, position_of
from dshw_tui.findings.text import details as finding_texts
from dshw_tui.sessions.text import status
from dshw_tui.text import figures
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import Line, joined
from dshw_tui.trace.list_screen import TraceListView
from dshw_tui.trace.text import details as span_texts


class FindingsView(TraceListView):
    TITLE = later("Findings")
    DEFAULT_CSS = "FindingsView > Reader.box { height: 2fr; }"
    _explanation: Explanation

    def catch_up(self) -> None:
        if not (explanation := self.trace.explanation):
            self.show_waiting()
            return
        self._explanation, session = explanation, explanation.session
        cost = figures.cost(session.own, session.partial)
        caveats = finding_texts.notices(explanation)
        state = status(session.shown_status, explanation.is_serious)
        self.set_title(joined([(session.name[:80], "plain"), state, (cost, "plain")]), *caveats[-1:])
        keys = {verb: self.workbench.keymap.key_for(verb) for verb in ("back", "pane_1", "next")}
        nothing: list[Line] = [
            [(finding_texts.all_clear(session), "plain")],
            [(t("To find one that waits for you or has a problem, press {back}, {pane_1}, {next}.", **keys), "dim")],
        ]
        self.show_rows(len(explanation.findings), nothing if explanation.is_all_clear else caveats)

    def line(self, index: int, width: int) -> Line:
        return finding_texts.finding_line(self._explanation.findings[index])

    def span_ref(self, index: int) -> SpanRef:
        return self._explanation.findings[index].span_ref

    def details(self, index: int) -> Callable[[], Document]:
        finding, session = self._explanation.findings[index], self._explanation.session
        outline = self.trace.waterfall.outline

        def build() -> Document:
            document = Document()
            finding_texts.describe(document, finding, session)
            if outline and not finding.miss and (position := position_of(finding.span_ref, outline)):
                document.line([])
                document.extend(span_texts.output_of(outline.trace, outline.rows[position].span))
            return document

        return build

    def guide(self) -> list[Line]:
        return [[(t("A cost is what the finding wasted, and ~ marks an estimate."), "plain")]]
