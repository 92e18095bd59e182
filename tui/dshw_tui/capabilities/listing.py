"""The rows for each of the pane's three lists, with what to say when there are none."""

from functools import partial

from dshw.capabilities.entry import Capability
from dshw.capabilities.use import Visit
from dshw.sessions.span_refs import SpanRef
from dshw_tui.capabilities import text as present
from dshw_tui.capabilities.inventory_loader import InventoryLoader
from dshw_tui.capabilities.rows import Row
from dshw_tui.text.i18n import t
from dshw_tui.text.lines import Line

Listing = tuple[list[Row | Line], str]


def entries(loader: InventoryLoader, type: str, unused: bool, now_ms: int) -> Listing:
    usage, found = loader.usage, loader.found
    types = [type] if type and not unused else []
    listed = (entry for entry in loader.entries or () if entry.is_listed(types))
    shown = [match.entry for match in found.answer.matches] if found else list(listed)
    if unused:
        shown = list(filter(usage.never_used, shown)) if usage else []
    elif type:
        shown = [entry for entry in shown if entry.type == type]

    def draw(entry: Capability, width: int) -> Line:
        return present.entry_row(entry, usage.of(entry) if usage else None, width, now_ms)

    rows: list[Row | Line] = [Row(entry.id, entry, partial(draw, entry)) for entry in shown]
    if not found:
        empty = t("Everything has been used.") if usage else t("Reading the logs…")
        return rows, empty if unused else t("Nothing was found. Skills go in the home's skills folder.")
    verdict, advice = present.verdict_line(found.answer), present.advice_lines(found.answer)
    # Under a weak verdict the candidates matter more than the advice.
    return [verdict, *advice, *rows] if found.answer.verdict == "missing" else [verdict, *rows, *advice], ""


def sessions(loader: InventoryLoader, entry: Capability | None, names: dict[str, str], now_ms: int) -> Listing:
    use = loader.usage.of(entry) if loader.usage and entry else None
    rows: list[Row | Line] = [
        Row(
            visit.session,
            span_of(visit),
            partial(present.visit_row, visit, names.get(visit.session, visit.session), now_ms=now_ms),
        )
        for visit in (use.visits if use else ())
    ]
    return rows, why_no_visits(loader, entry)


def span_of(visit: Visit) -> SpanRef:
    return SpanRef(visit.session, call_id=visit.call_id, at_ms=visit.last_ms)


def why_no_visits(loader: InventoryLoader, entry: Capability | None) -> str:
    if not (loader.usage and entry):
        return t("Reading the logs…")
    return t("No session has used it.") if loader.usage.of(entry) else t("The logs cannot show whether this was used.")


def changes(loader: InventoryLoader, now_ms: int) -> Listing:
    problems = [*loader.problems, *(loader.found.answer.problems if loader.found else ())]
    rows: list[Row | Line] = list(map(present.warning_line, problems))
    rows += [Row(repr(each), each, partial(present.change_row, each, now_ms=now_ms)) for each in loader.changes]
    return rows, t("Nothing has changed since the first scan.")
