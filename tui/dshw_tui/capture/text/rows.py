"""A captured call as one line of a list, and the end of its answer while it is in flight."""

from dshw.base.text import one_line
from dshw.capture.calls import CapturedCall, Fate, Json, Response, State
from dshw_tui.text import figures, glyphs
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import Line, Piece, Role, fit, flush_left, flush_right, paragraphs, spread, wrap

_STATES: dict[State, tuple[str, str, Role]] = {
    "streaming": (glyphs.STATUS["running"], later("streaming"), "accent"),
    "ok": (glyphs.STATUS["done"], later("ok"), "good"),
    "failed": (glyphs.FAILED, later("failed"), "bad"),
    "cancelled": (glyphs.STATUS["cancelled"], later("cancelled"), "dim"),
    "interrupted": (glyphs.STATUS["stopped"], later("interrupted"), "warn"),
}
_FATES: dict[Fate, tuple[str, Role]] = {
    "chosen": (later("chosen"), "good"),
    "discarded": (later("discarded"), "dim"),
    "rewritten": (later("thinking rewritten"), "accent"),
}
_PURPOSES = {
    "step": later("step"),
    "alternative": later("alt"),
    "judge": later("judge"),
    "rewrite": later("rewrite"),
    "title": later("title"),
    "compaction": later("compaction"),
}
_ROOM_FOR_TOKENS = 80


def state(call: CapturedCall) -> Piece:
    glyph, word, role = _STATES[call.state]
    return f"{glyph} {t(word)}" + (f", {t(_FATES[call.fate][0])}" if call.fate else ""), role


def place(call: CapturedCall) -> str:
    purpose = t(_PURPOSES[call.purpose]) if call.purpose in _PURPOSES else call.purpose
    return purpose if call.step is None else f"{purpose} {call.turn}.{call.step}"


def tokens(call: CapturedCall) -> str:
    if call.usage is None:
        return ""
    return f"{figures.count(call.usage.prompt)} {glyphs.ARROW} {figures.count(call.usage.output)}"


def took(call: CapturedCall, now_ms: int) -> str:
    end_ms = now_ms if call.state == "streaming" else call.ended_ms
    return figures.UNKNOWN if end_ms is None else figures.duration(max(0, end_ms - call.started_ms))


def call_line(call: CapturedCall, width: int, now_ms: int, *, session: str | None = None, subagent: str = "") -> Line:
    """Return a call as one line. A list of many sessions passes `session`, and a list of one passes `subagent`."""
    glyph, word, role = _STATES[call.state]
    day, time, _ = figures.clock(call.started_ms).split()
    line: Line = [(time if figures.clock(now_ms).startswith(day) else f"{day[5:]:8}", "dim"), (f" {glyph} ", role)]
    roomy = width >= _ROOM_FOR_TOKENS
    where = place(call) if roomy or call.purpose != "step" or call.step is None else f"{call.turn}.{call.step}"
    line += [(flush_left(f"{one_line(where, 20)} ", 11 if roomy else 5), "plain" if call.step else "dim")]
    if session is not None:
        line += [*fit([(session, "dim")], min(24, width // 5)), (" ", "plain")]
    if subagent:
        line.append((f"{glyphs.FORK} {one_line(subagent, 24)}: " if roomy else f"{glyphs.FORK} ", "accent"))
    if call.state not in ("ok", "failed"):
        line.append((t(word) + (glyphs.ELLIPSIS if call.state == "streaming" else " "), role))
    if call.fate:
        line.append((f"{t(_FATES[call.fate][0])}: ", _FATES[call.fate][1]))
    line.append((call.gist, "bad" if call.state == "failed" else "plain"))
    used = flush_right(tokens(call), 12) if call.usage and roomy else ""
    return spread(line, [(used, "dim"), (flush_right(took(call, now_ms), 7), "dim")], width)


def block_text(block: Json) -> Piece:
    if block.get("type") == "tool-call":
        return f"{block.get('name')} {block.get('arguments', '')}", "tool"
    return str(block.get("text", "")), "dim" if block.get("type") == "reasoning" else "plain"


def latest_words(response: Response, width: int, height: int) -> list[Line]:
    """Return the last lines of the block that is growing, under one line for the block before it."""
    blocks = [block for block in response.blocks if block_text(block)[0].strip()][-2:]
    shown: list[Line] = []
    for block in blocks:
        text, role = block_text(block)
        label = f"{t('thinking')} " if block.get("type") == "reasoning" else ""
        if block is blocks[-1]:
            # Cut at a multiple of a large step, so that lines do not wrap anew with every word.
            ending = paragraphs(text[max(0, len(text) // 2000 - 1) * 2000 :], role)
            lines = [row for line in ending if line[0][0] for row in wrap(line, max(1, width - len(label)))]
        else:
            lines = [[(one_line(text), role)]]
        shown += [[(label, "faint"), *line] for line in lines[len(shown) - height :]]
    return shown
