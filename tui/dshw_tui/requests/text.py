"""What the model saw: one request as a document, and all of them as a chart of the context."""

import json
from collections.abc import Sequence
from math import ceil

from rich.cells import cell_len

from dshw.analysis.requests.content import LargeItem, RequestContent
from dshw.analysis.requests.logged import LoggedRequest, Part
from dshw.capture.diff import readable, role_of
from dshw_tui.text import charts, figures, glyphs
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line, Piece, fit, flush_right, joined

_PARTS: dict[Part, tuple[str, Piece]] = {
    "system": (later("system"), (glyphs.COMPACTION, "compaction")),
    "tools": (later("tools"), (glyphs.APPROVAL, "approval")),
    "messages": (later("messages"), (glyphs.EIGHTHS[-1], "model")),
    "results": (later("tool results"), (glyphs.WAIT, "tool")),
}
_REWRITES: dict[str, tuple[str, Piece]] = {
    "compaction": (later("compacted"), (glyphs.UNFOLDED, "compaction")),
    "pruning": (later("pruned"), (glyphs.INSTANT, "compaction")),
}
_UNFOLDED_CHARACTERS = 300_000
_AXIS_CELLS = 12
_WIDEST_COLUMN = 4
_WINDOW_IN_VIEW = 0.4  # below this share, drawing the whole window would flatten the chart


def request_of(
    content: RequestContent, logged: LoggedRequest | None, largest: Sequence[LargeItem], whole: bool = False
) -> Document:
    """Build the document of a request. Unless `whole`, a long one shows only the first line of its oldest messages."""
    document = Document()
    if content.origin == "captured":
        origin = t("captured as call {id}, with secrets removed", id=content.call)
    else:
        origin = t("rebuilt from the log")
    document.line(joined([(_name(logged) if logged else t("compaction"), "strong"), (origin, "accent")]))
    for problem in content.problems:
        document.line([(f"{glyphs.WARNING} {explain(problem)}", "warn")])
    if logged:
        document.line(*usage_lines(logged))
    document.fact(t("Settings"), "  ".join(f"{name}={readable(value)}" for name, value in content.config.items()))
    document.fact(t("Tools"), ", ".join(str(tool.get("name")) for tool in content.tools))
    if largest:
        document.line([], *largest_lines(largest))
    texts = [readable(message) for message in content.messages]
    ahead = sum(map(len, texts))
    for index, (message, text) in enumerate(zip(content.messages, texts, strict=True)):
        source = message.get("source") if isinstance(message, dict) else None
        kind = str(source.get("plugin") or source.get("kind")) if isinstance(source, dict) else ""
        role = role_of(message)
        document.heading(f"{index} {role}" + (f" ({kind})" if role == "user" and kind not in ("", "user") else ""))
        ahead -= len(text)
        document.body(text, folded=not whole and ahead > _UNFOLDED_CHARACTERS)
    for tool in content.tools:
        document.heading(t("tool {name}", name=tool.get("name")))
        document.body(json.dumps(tool, ensure_ascii=False), role="dim")
    return document


def _name(logged: LoggedRequest) -> str:
    return t("step {step}, seq {seq}", step=figures.step(logged.turn, logged.step), seq=logged.seq)


def _size(logged: LoggedRequest) -> str:
    return f"{logged.tokens:,}" if logged.reported else f"~{logged.tokens:,}"


def usage_lines(logged: LoggedRequest) -> list[Line]:
    size = t("{count} tokens", count=_size(logged))
    if logged.window:
        template = later("{size}, {share} of a window of {window}")
        size = t(
            template, size=size, share=figures.share(logged.tokens / logged.window), window=figures.count(logged.window)
        )
    parts: Line = []
    for part, tokens in logged.parts.items():
        word, (glyph, role) = _PARTS[part]
        parts += [(glyph, role), (f" {t(word)} ~{figures.count(tokens)}  ", "plain")]
    return [joined([(size, "plain"), (t("~ marks an estimate"), "dim")]), parts]


def largest_lines(largest: Sequence[LargeItem]) -> list[Line]:
    lines: list[Line] = [[(t("Largest"), "strong")]]
    for item in largest:
        glyph, role = _PARTS[item.part][1]
        name = t("tool {name}", name=item.name) if item.part == "tools" else item.name
        place = fit([(f" {figures.step(item.turn, item.step)}", "dim")], 8)
        size = flush_right(f"~{figures.count(item.tokens)}", 6)
        detail = fit([(f"  {item.detail}", "dim")], min(48, cell_len(item.detail) + 2))
        lines.append([(f"{size} ", "plain"), (glyph, role), *place, (" ", "label"), (name, "plain"), *detail])
    return lines


def _stack(logged: LoggedRequest) -> charts.Stack:
    return [(tokens, _PARTS[part][1]) for part, tokens in logged.parts.items()]


def _rewrite_look(requests: Sequence[LoggedRequest]) -> tuple[str, Piece] | None:
    """Return the word and the mark for a compaction or pruning before any of these requests."""
    hows = {rewrite.how for logged in requests for rewrite in logged.rewrites}
    return next((look for how, look in _REWRITES.items() if how in hows), None)


def full_scale(requests: Sequence[LoggedRequest]) -> int:
    """Return the number of tokens that fills a bar or the chart."""
    peak = max(requests, key=lambda logged: logged.tokens)
    return max(peak.tokens, peak.window) if peak.window and peak.tokens > _WINDOW_IN_VIEW * peak.window else peak.tokens


def request_line(logged: LoggedRequest, full: int, width: int) -> Line:
    usage = logged.request.usage if logged.request else None
    cached = t("{share} cached", share=figures.share(usage.cached_share or 0)) if usage else ""
    rewrite = _rewrite_look([logged])
    note: Piece = (t(rewrite[0]), "compaction") if rewrite else ("", "plain")
    if not logged.answered:
        note = (t("no answer"), "warn") if logged.pending else (t("failed"), "bad")
    line: Line = [
        *fit([(figures.step(logged.turn, logged.step), "plain")], 8),
        *fit([(t("seq {seq}", seq=logged.seq), "dim")], 11),
        (flush_right(_size(logged), 9), "plain"),
        (flush_right(figures.share(logged.tokens / logged.window) if logged.window else figures.UNKNOWN, 5), "dim"),
        (flush_right(cached, 13) + "  ", "dim"),
        *fit([note], 11),
    ]
    return line + charts.bar(_stack(logged), full, max(0, width - 60))


class ContextChart:
    """A chart with a column for each request. If they are too many, a column shows the largest of a group."""

    def __init__(self, requests: Sequence[LoggedRequest], width: int, height: int) -> None:
        room, full = max(1, width - _AXIS_CELLS), full_scale(requests)
        self._requests_per_column = ceil(len(requests) / room)
        groups = [
            requests[start : start + self._requests_per_column]
            for start in range(0, len(requests), self._requests_per_column)
        ]
        self._cells = min(_WIDEST_COLUMN, room // len(groups))
        peaks = [max(group, key=lambda logged: logged.tokens) for group in groups]
        window = max(peaks, key=lambda logged: logged.tokens).window
        self._marks: Line = [(rewrite[1] if (rewrite := _rewrite_look(group)) else ("─", "faint")) for group in groups]
        rows = charts.stacked_columns(list(map(_stack, peaks)), full, max(1, height - 2))
        self._lines: list[Line] = []
        for y, row in enumerate(rows):
            tokens, label = round(full * (1 - y / len(rows))), ""
            if y in (0, len(rows) // 2):
                label = f"{figures.count(tokens)} {flush_right(figures.share(tokens / window), 4) if window else ''}"
            self._lines.append([(flush_right(label, _AXIS_CELLS - 2) + " │", "dim"), *charts.widened(row, self._cells)])
        self._legend: Line = [(" " * _AXIS_CELLS, "plain")]
        for word, piece in [*_PARTS.values(), *(look for look in _REWRITES.values() if look[1] in self._marks)]:
            self._legend += [piece, (f" {t(word)}  ", "dim")]

    def lines(self, cursor: int | None = None) -> list[Line]:
        axis: Line = [(" " * (_AXIS_CELLS - 1) + "└", "dim")]
        for column, (glyph, role) in enumerate(self._marks):
            here = cursor is not None and column == cursor // self._requests_per_column
            axis += [(glyphs.UP, "key") if here else (glyph, role), ("─" * (self._cells - 1), "faint")]
        return [*self._lines, axis, self._legend]

    def request_at(self, x: int) -> int:
        """Return the index of the first request in the column at `x`."""
        return max(0, x - _AXIS_CELLS) // self._cells * self._requests_per_column
