"""The box around the waterfall, with the split of time, the ruler and the notes in its border."""

from textual.containers import Vertical

from dshw.base.errors import Problem
from dshw.sessions.trace import time_so_far
from dshw_tui.text import glyphs
from dshw_tui.text.i18n import explain, t, tn
from dshw_tui.text.lines import Line, Piece, joined
from dshw_tui.trace.text import rows as span_rows
from dshw_tui.trace.waterfall import Waterfall
from dshw_tui.ui.bars import LineBar
from dshw_tui.ui.interface import workbench_of
from dshw_tui.ui.ticking import keep_time


class WaterfallFrame(Vertical):
    def __init__(self, waterfall: Waterfall) -> None:
        self._strip, self._ruler = LineBar(self._time_strip), LineBar(self._ruler_line)
        super().__init__(self._strip, self._ruler, waterfall, id="waterfall", classes="box")
        self._waterfall = waterfall
        self._title: object = None
        self._note: str | None = None

    def on_mount(self) -> None:
        keep_time(self, self._last_event_ms, self._tick)

    def _last_event_ms(self) -> int | None:
        outline = self._waterfall.outline
        return outline.trace.end_ms if outline and outline.open_spans else None

    def _tick(self) -> None:
        self._waterfall.tick()
        self._strip.refresh()
        self._ruler.refresh()

    def set_title(self, title: Line) -> None:
        if (look := (title, self.app.theme)) != self._title:  # setting a title repaints the whole box
            self._title, self._note, self.border_title = look, None, workbench_of(self).styled(title)
        self._strip.refresh()

    def follow_cursor(self, problem: Problem | None, findings: int) -> None:
        self._ruler.refresh()
        notes: list[Piece] = (
            [(explain(problem), "bad")] if problem and self._waterfall.outline else self._notes(findings)
        )
        note = workbench_of(self).styled(joined(notes))
        if note.plain != self._note:
            self._note, self.border_subtitle = note.plain, note

    def _notes(self, findings: int) -> list[Piece]:
        waterfall, keys = self._waterfall, workbench_of(self).keymap
        if not waterfall.outline:
            return []
        notes: list[Piece] = []
        matches = waterfall.matches
        if waterfall.state.filter:
            nothing = "  " + t("no row matches") if waterfall.length == 1 and matches.is_whole else ""
            notes.append((f"/ {waterfall.state.filter}{nothing}", "accent"))
        if waterfall.find_text:
            notes.append((t("{text}: {count} found", text=waterfall.find_text, count=len(matches.found)), "accent"))
        if matches.problem:
            notes.append((explain(matches.problem), "bad"))
        elif not matches.is_whole:
            notes.append((t("searching…"), "warn"))
        if count := len(waterfall.outline.troubles):
            problems = tn("1 problem", "{count} problems", count, count=count)
            notes.append((f"{glyphs.FAILED} {problems}", "bad"))
        if findings:
            found = tn("1 finding", "{count} findings", findings, count=findings)
            notes.append((f"{keys.key_for('findings')} {found}", "warn"))
        if waterfall.outline.trace.session.is_live:
            paused = t("not following, {key} follows", key=keys.key_for("follow"))
            notes.append((t("following"), "accent") if waterfall.state.following else (paused, "warn"))
        return notes

    def _time_strip(self, width: int) -> Line:
        if not (outline := self._waterfall.outline):
            return []
        time = time_so_far(outline.trace, outline.open_spans, workbench_of(self).now_ms)
        return [(" ", "plain"), *span_rows.time_strip(time, width - 2)]

    def _ruler_line(self, width: int) -> Line:
        waterfall = self._waterfall
        if waterfall.outline is None or len(waterfall.outline.rows) == 1:
            return []
        state, key = waterfall.state, workbench_of(self).keymap.key_for("fit")
        note = t("zoomed, {key} fits", key=key) if state.window else t("whole session") if state.whole else ""
        return [(" ", "plain"), *span_rows.ruler_line(waterfall.axis, waterfall.line_width - 1, [(note, "warn")])]
