"""A repair in words, for the command and the screen alike."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from dshw.base.errors import Problem
from dshw.base.long_paths import plain
from dshw.base.text import one_line
from dshw.repair.outcome import Repair
from dshw.sessions.dsh.blockers import Stray
from dshw.sessions.dsh.layout import abbreviated
from dshw.sessions.dsh.rebuild.draft import Kept
from dshw.sessions.problems import cause
from dshw_tui.text import glyphs
from dshw_tui.text.i18n import explain, later, t, tn
from dshw_tui.text.lines import Line, Role

PHASES = {
    "reading": later("Reading the log…"),
    "checking": later("Having the harness load it…"),
    "writing": later("Writing the copy…"),
}
_FAULTS_SHOWN = 5
_DONE = glyphs.STATUS["done"]


def preview(repair: Repair) -> Iterator[Line]:
    """Yield what is wrong, and what a copy keeps, changes and loses."""
    faults = [explain(cause(each)) for each in repair.faults[:_FAULTS_SHOWN]]
    if (more := len(repair.faults) - _FAULTS_SHOWN) > 0:
        faults.append(t("And {count} more.", count=more))
    yield from _section(t("What is wrong"), faults, "bad")
    if repair.kept:
        yield from _section(t("Kept"), [_kept(repair.kept)], "good")
        yield from _section(t("Changed"), _said(repair, "changed") or [t("Nothing.")], "accent")
        lost = _said(repair, "lost")
        yield from _section(t("Lost"), lost or [t("Nothing.")], "warn" if lost else "good")


def outcome(repair: Repair) -> Iterator[Line]:
    """Yield what has come of it. A copy that is only planned has no outcome yet."""
    if repair.error:
        yield [(f"{glyphs.FAILED} {explain(repair.error)}", "bad")]
    elif repair.state == "exists":
        yield [(f"{_DONE} " + t("It has been repaired before, as {id}.", id=repair.copy_id), "good")]
    elif repair.state == "written" and repair.checked:
        yield [(f"{_DONE} " + t("Repaired as {id}. The harness loads it.", id=repair.copy_id), "good")]
    elif repair.state == "written":
        yield [(t("Wrote the copy {id}. No harness has checked it.", id=repair.copy_id), "warn")]
    elif repair.state == "sound" and repair.strays:
        yield [(t("The session needs no copy."), "plain")]
    elif repair.state == "sound" and repair.checked:
        yield [(f"{_DONE} " + t("There is nothing to repair. The harness loads this session."), "good")]
    elif repair.state == "sound":
        yield [(t("dshw knows of nothing to repair in this session."), "plain")]
    if repair.why_unchecked:
        yield why_unchecked(repair.why_unchecked)


def why_unchecked(why: Problem) -> Line:
    return [(explain(why), "dim")]


def heading(repair: Repair) -> Line:
    source = repair.source
    named: Line = [("  " + one_line(source.name, 80), "strong")] if source.name != source.id else []
    return [(abbreviated(source.id), "accent"), *named]


def summary(repair: Repair) -> Iterator[Line]:
    """Yield one session's part of a whole home's repair. Only what is lost is spelled out."""
    copy: Line = [(f"  {glyphs.ARROW} {abbreviated(repair.copy_id or '')}", "good")] if repair.copy_log else []
    yield [*heading(repair), *copy]
    if repair.error:
        yield [(f"  {glyphs.FAILED} {explain(repair.error)}", "bad")]
    elif repair.state != "exists":
        yield from _indented([explain(cause(fault)) for fault in repair.faults[:1]], "dim")
        yield from _indented([t("Lost: {what}", what=said) for said in _said(repair, "lost")], "warn")


def totals(repairs: Sequence[Repair]) -> Iterator[Line]:
    written = [each for each in repairs if each.state == "written"]
    counts: list[tuple[str, int, Role]] = [
        (t("Repaired, and loaded by the harness"), sum(each.checked for each in written), "good"),
        (t("Copied, but not checked by a harness"), sum(not each.checked for each in written), "warn"),
        (t("Can be repaired"), sum(each.state == "planned" for each in repairs), "plain"),
        (t("Repaired before"), sum(each.state == "exists" for each in repairs), "plain"),
        (t("Not repaired"), sum(each.state == "failed" for each in repairs), "bad"),
    ]
    yield from ([(f"{label}: {count:,}", role)] for label, count, role in counts if count)
    if why := next((each.why_unchecked for each in repairs if each.why_unchecked), None):
        yield why_unchecked(why)


def blocking(strays: Sequence[Stray], home: Path) -> Iterator[Line]:
    yield [(t("The harness cannot use this home until these are moved out of its sessions folder:"), "bad")]
    yield from _indented([str(Path(plain(stray.path)).relative_to(home)) for stray in strays], "plain")


def moved(count: int, folder: Path) -> Line:
    said = tn("Moved 1 item to {path}", "Moved {count} items to {path}", count, count=count, path=folder)
    return [(f"{_DONE} {said}", "good")]


def still_blocked() -> Line:
    return [(t("Other files still block this home. `dshw repair --all` deals with them."), "warn")]


def _section(title: str, items: Sequence[str], role: Role) -> Iterator[Line]:
    if items:
        yield [(title, role)]
        yield from _indented(items, "plain")
        yield []


def _indented(items: Sequence[str], role: Role) -> list[Line]:
    return [[(f"  {item}", role)] for item in items]


def _said(repair: Repair, effect: str) -> list[str]:
    return [explain(fix.what) for fix in repair.fixes if fix.effect == effect]


def _kept(kept: Kept) -> str:
    counts = (
        tn("1 turn", "{count} turns", kept.turns, count=kept.turns),
        tn("1 prompt", "{count} prompts", kept.prompts, count=kept.prompts),
        tn("1 answer", "{count} answers", kept.answers, count=kept.answers),
        tn("1 tool result", "{count} tool results", kept.results, count=kept.results),
    )
    return f" {glyphs.DOT} ".join(counts)
