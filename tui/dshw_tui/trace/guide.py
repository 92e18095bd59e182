"""What the help screen says about the trace."""

from dshw_tui.text import glyphs
from dshw_tui.text.i18n import t
from dshw_tui.text.lines import Line
from dshw_tui.ui.help_screen import guide_line


def trace_guide() -> list[Line]:
    return [
        [(t("Bars"), "strong")],
        guide_line(glyphs.WAIT * 3 + glyphs.OUTPUT * 3, t("the model: waiting for its first token, then writing")),
        guide_line(glyphs.WORK * 6, t("a tool at work")),
        guide_line(glyphs.APPROVAL * 6, t("waiting for approval")),
        guide_line(glyphs.HELD * 6, t("held at a pause or a breakpoint")),
        guide_line(glyphs.RETRY * 6, t("waiting to retry")),
        guide_line(glyphs.COMPACTION * 6, t("compaction")),
        guide_line(glyphs.WORK * 5 + glyphs.UNENDED, t("still running, or unfinished")),
        guide_line(f"{glyphs.GAP}3m", t("idle time, folded out of the axis")),
        guide_line(f"5.8k {glyphs.ARROW} 61", t("tokens sent and received")),
        [],
        [(t("Filter and find: every term must hold, and - before a term negates it"), "strong")],
        guide_line(t("any words"), t("anywhere in the row: its prompt, reasoning, answer, arguments or output")),
        guide_line("is:problem", t("or ok, failed, cancelled, interrupted, open, unfinished")),
        guide_line("kind:model", t("or turn, tool, approval, retry, compaction, subagent")),
        guide_line("tool:bash,mcp*", t("a call to one of these tools")),
        guide_line("path:src/*.py", t("a call that names such a path")),
        guide_line("guard:ask", t("or deny, allow: what the guard said of a call")),
        guide_line("is:loop", t("a call that repeats a loop")),
        guide_line("cost:0.50", t("a call made once the run had cost that many US dollars")),
        guide_line("slower:5s", t("took longer than that")),
    ]
