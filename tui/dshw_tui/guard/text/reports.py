"""What `guard stats` and `guard drill` print."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from dshw.guard.stats import FeatureStats, GuardStats
from dshw_tui.guard.text.labels import ACTIONS, FEATURES, OUTCOMES, latency
from dshw_tui.text import figures, glyphs
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line, Role, fit, flush_right, joined

if TYPE_CHECKING:
    from dshw.harness.drill import DrillResult

_LABEL_CELLS, _FIGURE_CELLS = 11, 10
_HEADS = (later("decisions"), later("failures"), later("median"), later("slowest"), later("cost"))
_MOST_RULES = 10


def stats_lines(stats: GuardStats, narrowed: bool) -> Iterator[Line]:
    if not (stats.decisions or stats.unguarded):
        never = t("The guard has decided nothing yet. It is on after dshw attach; dshw guard drill tests it.")
        yield [(t("No decision of the guard matches.") if narrowed else never, "plain")]
        return
    counts: list[tuple[str, int, Role]] = [
        (later("{count:,} decisions"), stats.decisions, "strong"),
        (later("{count:,} denied"), stats.denied, "bad"),
        (later("{count:,} asked"), stats.asked, "warn"),
        (later("{count:,} unguarded"), stats.unguarded, "warn"),
        (later("{count:,} failed"), stats.failures, "warn"),
    ]
    yield joined((t(text, count=count), role if count else "dim") for text, count, role in counts)
    yield []
    yield [*_label(""), *((flush_right(t(head), _FIGURE_CELLS), "dim") for head in _HEADS)]
    for feature, tally in stats.features.items():
        cells = [f"{tally.decisions:,}", f"{tally.failures:,}", *map(latency, (tally.median_ms, tally.slowest_ms))]
        row: Line = [(flush_right(cell, _FIGURE_CELLS), "plain") for cell in (*cells, _cost(tally))]
        actions = joined(
            (f"{count:,} {t(ACTIONS[action][0])}", ACTIONS[action][1]) for action, count in tally.actions.items()
        )
        yield [*_label(t(FEATURES[feature]), "strong"), *row, ("   ", "plain"), *actions]
    notes = list(_notes(stats))
    yield from ([[], *notes] if notes else [])


def _notes(stats: GuardStats) -> Iterator[Line]:
    if stats.outcomes:
        yield [
            *_label(t("Asks")),
            *_counted({t(OUTCOMES[outcome]): count for outcome, count in stats.outcomes.items()}),
        ]
    if stats.rules:
        yield [*_label(t("Rules")), *_counted(dict(list(stats.rules.items())[:_MOST_RULES]))]
    for feature, tally in stats.features.items():
        facts = {
            t("requests"): tally.requests,
            t("tokens"): tally.tokens,
            t("cache hits"): tally.cache_hits,
            t("unusable answers"): tally.unknown_answers,
            t("characters removed"): tally.removed_chars,
        }
        if any(facts.values()):
            yield [*_label(t(FEATURES[feature])), *_counted(facts)]
        if tally.last_failure:
            yield [*_label(t(FEATURES[feature])), (t("Last failure: {why}", why=tally.last_failure), "warn")]


def _label(text: str, role: Role = "dim") -> Line:
    return fit([(text, role)], _LABEL_CELLS)


def _counted(counts: Mapping[str, int]) -> Line:
    return joined((f"{name}: {count:,}", "plain") for name, count in counts.items() if count)


def _cost(tally: FeatureStats) -> str:
    if not tally.requests:
        return figures.UNKNOWN
    return t("unknown") if tally.cost_usd is None else figures.dollars(tally.cost_usd)


def drill_lines(drill: "DrillResult") -> Iterator[Line]:
    if drill.harness is None:
        yield [(t("No harness is running the bridge, so only the installed worker was tried."), "warn")]
    else:
        yield [(t("Harness {pid}", pid=drill.harness), "strong")]
    if drill.problem:
        yield [(f"  {glyphs.FAILED} {explain(drill.problem)}", "bad")]
    for probe in drill.probes:
        mark: Line = [(f"  {glyphs.STATUS['done']} ", "good")] if probe.ok else [(f"  {glyphs.FAILED} ", "bad")]
        line: Line = [*mark, *_label(t("passed") if probe.passed else t("stopped"), "plain"), (probe.command, "plain")]
        expected = t("expected: {verdict}. {said}", verdict=t(ACTIONS[probe.expected][0]), said=probe.said)
        yield line if probe.ok else [*line, (f"   {expected}", "bad")]


def drill_conclusion(ok: bool, live: bool) -> Line:
    if not ok:
        return [(t("The guard is not working. dshw doctor may say why."), "bad")]
    if not live:
        return [(t("The guard is installed, but not live. Start or restart the harness, and drill again."), "warn")]
    return [(t("The guard is live."), "good")]
