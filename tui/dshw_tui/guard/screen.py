"""What the guard decided in the session: first what changed the run, then what passed."""

from collections.abc import Callable
from functools import partial

from dshw.guard.store import Decision
from dshw.sessions.span_refs import SpanRef
from dshw_tui.guard.text import details as decision_texts
from dshw_tui.guard.text.labels import SCRIPTED
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import Line, joined
from dshw_tui.trace.list_screen import TraceListView


class DecisionsView(TraceListView):
    TITLE = later("Decisions")
    DEFAULT_CSS = "DecisionsView > Reader.box { height: 8; }"
    _decisions: list[Decision]
    _calls: dict[tuple[str | None, int | None], str]  # what each was about, by its id and step

    def catch_up(self) -> None:
        decided, outline = self.trace.waterfall.decisions, self.trace.waterfall.outline
        if not (decided and outline):
            self.show_waiting()
            return
        self._decisions = decision_texts.notable_first(decided.decisions)
        self._calls = {
            (row.span.call_id, row.span.step): row.span.detail for row in outline.rows if row.span.kind == "tool"
        }
        title = joined([(outline.trace.session.name[:80], "plain"), *decision_texts.totals(self._decisions)])
        self.set_title(title, [(t(SCRIPTED), "warn")] if self.workbench.demo else None)
        self.show_rows(len(self._decisions), [decision_texts.empty_notice(decided)])

    def line(self, index: int, width: int) -> Line:
        decision = self._decisions[index]
        return decision_texts.decision_line(decision, self._calls.get((decision.call_id, decision.step), ""), width)

    def span_ref(self, index: int) -> SpanRef:
        """Return the decision's tool call, or its turn if it has no call."""
        decision = self._decisions[index]
        step = decision.step if decision.call_id else None
        return SpanRef(decision.session or "", decision.turn, step, decision.call_id, tab="decisions")

    def details(self, index: int) -> Callable[[], Document]:
        return partial(decision_texts.decision_document, self._decisions[index])
