"""What the model saw: one request as a document, and all of them as a chart of the context."""

import json
from collections.abc import Sequence
from math import ceil

from rich.cells import cell_len

from dshw.analysis.requests.content import Large, RequestContent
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
    seen: RequestContent, sent: LoggedRequest | None, large: Sequence[Large], whole: bool = False
) -> Document:
    """Unless it is to be `whole`, the oldest messages of a long request show only their first line."""
    document = Document()
    if seen.origin == "captured":
        origin = t("captured as call {id}, with secrets removed", id=seen.call)
    else:
        origin = t("rebuilt from the log")
    document.line(joined([(_name(sent) if sent else t("compaction"), "strong"), (origin, "accent")]))
    for problem in seen.problems:
        document.line([(f"{glyphs.WARNING} {explain(problem)}", "warn")])
    if sent:
        document.line(*usage_lines(sent))
    document.fact(t("Settings"), "  ".join(f"{name}={readable(value)}" for name, value in seen.config.items()))
    document.fact(t("Tools"), ", ".join(str(tool.get("name")) for tool in seen.tools))
    if large:
        document.line([], *largest_lines(large))
    texts = [readable(message) for message in seen.messages]
    ahead = sum(map(len, texts))
    for index, (message, text) in enumerate(zip(seen.messages, texts, strict=True)):
        source = message.get("source") if isinstance(message, dict) else None
        kind = str(source.get("plugin") or source.get("kind")) if isinstance(source, dict) else ""
        role = role_of(message)
        document.heading(f"{index} {role}" + (f" ({kind})" if role == "user" and kind not in ("", "user") else ""))
        ahead -= len(text)
        document.body(text, folded=not whole and ahead > _UNFOLDED_CHARACTERS)
    for tool in seen.tools:
        document.heading(t("tool {name}", name=tool.get("name")))
        document.body(json.dumps(tool, ensure_ascii=False), role="dim")
    return document


def _name(sent: LoggedRequest) -> str:
    return t("step {step}, seq {seq}", step=figures.step(sent.turn, sent.step), seq=sent.seq)


def _size(sent: LoggedRequest) -> str:
    return f"{sent.tokens:,}" if sent.reported else f"~{sent.tokens:,}"


def usage_lines(sent: LoggedRequest) -> list[Line]:
    size = t("{count} tokens", count=_size(sent))
    if sent.window:
        template = later("{size}, {share} of a window of {window}")
        size = t(template, size=size, share=figures.share(sent.tokens / sent.window), window=figures.count(sent.window))
    parts: Line = []
    for part, tokens in sent.parts.items():
        word, (glyph, role) = _PARTS[part]
        parts += [(glyph, role), (f" {t(word)} ~{figures.count(tokens)}  ", "plain")]
    return [joined([(size, "plain"), (t("~ marks an estimate"), "dim")]), parts]


def largest_lines(large: Sequence[Large]) -> list[Line]:
    lines: list[Line] = [[(t("Largest"), "strong")]]
    for item in large:
        glyph, role = _PARTS[item.part][1]
        name = t("tool {name}", name=item.name) if item.part == "tools" else item.name
        place = fit([(f" {figures.step(item.turn, item.step)}", "dim")], 8)
        size = flush_right(f"~{figures.count(item.tokens)}", 6)
        detail = fit([(f"  {item.detail}", "dim")], min(48, cell_len(item.detail) + 2))
        lines.append([(f"{size} ", "plain"), (glyph, role), *place, (" ", "label"), (name, "plain"), *detail])
    return lines


def _stack(sent: LoggedRequest) -> charts.Stack:
    return [(tokens, _PARTS[part][1]) for part, tokens in sent.parts.items()]


def _rewrite(sents: Sequence[LoggedRequest]) -> tuple[str, Piece] | None:
    hows = {rewrite.how for sent in sents for rewrite in sent.rewrites}
    return next((look for how, look in _REWRITES.items() if how in hows), None)


def full_scale(requests: Sequence[LoggedRequest]) -> int:
    peak = max(requests, key=lambda sent: sent.tokens)
    return max(peak.tokens, peak.window) if peak.window and peak.tokens > _WINDOW_IN_VIEW * peak.window else peak.tokens


def request_line(sent: LoggedRequest, full: int, width: int) -> Line:
    usage = sent.request.usage if sent.request else None
    cached = t("{share} cached", share=figures.share(usage.cached_share or 0)) if usage else ""
    rewrite = _rewrite([sent])
    note: Piece = (t(rewrite[0]), "compaction") if rewrite else ("", "plain")
    if not sent.answered:
        note = (t("no answer"), "warn") if sent.pending else (t("failed"), "bad")
    line: Line = [
        *fit([(figures.step(sent.turn, sent.step), "plain")], 8),
        *fit([(t("seq {seq}", seq=sent.seq), "dim")], 11),
        (flush_right(_size(sent), 9), "plain"),
        (flush_right(figures.share(sent.tokens / sent.window) if sent.window else figures.UNKNOWN, 5), "dim"),
        (flush_right(cached, 13) + "  ", "dim"),
        *fit([note], 11),
    ]
    return line + charts.bar(_stack(sent), full, max(0, width - 60))


class ContextChart:
    """A column for each request or, where they are too many, for the largest of each few."""

    def __init__(self, requests: Sequence[LoggedRequest], width: int, height: int) -> None:
        room, full = max(1, width - _AXIS_CELLS), full_scale(requests)
        self._each = ceil(len(requests) / room)
        groups = [requests[start : start + self._each] for start in range(0, len(requests), self._each)]
        self._cells = min(_WIDEST_COLUMN, room // len(groups))
        peaks = [max(group, key=lambda sent: sent.tokens) for group in groups]
        window = max(peaks, key=lambda sent: sent.tokens).window
        self._marks: Line = [(rewrite[1] if (rewrite := _rewrite(group)) else ("─", "faint")) for group in groups]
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
            here = cursor is not None and column == cursor // self._each
            axis += [(glyphs.UP, "key") if here else (glyph, role), ("─" * (self._cells - 1), "faint")]
        return [*self._lines, axis, self._legend]

    def request_at(self, x: int) -> int:
        return max(0, x - _AXIS_CELLS) // self._cells * self._each
