"""The plugin kit's reports as lines, for its commands and its view."""

import json
from collections.abc import Iterator

from msgspec.structs import astuple

from dshw.plugins.findings import CheckFinding, CheckReport
from dshw.plugins.profiles import ProfileSummary
from dshw_tui.text import glyphs
from dshw_tui.text.i18n import explain, t
from dshw_tui.text.lines import Line, Piece, fit, paragraphs, width_of

_MARKS: dict[str, Piece] = {
    "error": (f"{glyphs.FAILED} ", "bad"),
    "advice": (f"{glyphs.WARNING} ", "warn"),
    "passed": (f"{glyphs.STATUS['done']} ", "good"),
    "note": (f"{glyphs.DOT} ", "dim"),
}


def finding_line(finding: CheckFinding) -> Line:
    place = f"{finding.at}: " if finding.at else ""
    return [_MARKS[finding.severity], (place, "accent"), (explain(finding.problem), "plain")]


def _with_evidence(finding: CheckFinding) -> Iterator[Line]:
    """Yield the finding's line, and under it the evidence that the line does not hold."""
    yield finding_line(finding)
    result, stack, console, recorded, replayed = astuple(finding.evidence)
    is_told = result in (str(each) for each in finding.problem.params.values()) or stack.startswith(f"{result}\n")
    yield from _block(t("Result"), "" if is_told else result)
    yield from _block(t("Stack"), stack)
    yield from _block(t("Console"), console)
    yield from _block(t("Recorded"), recorded)
    yield from _block(t("Replayed"), replayed)


def _all_lines(report: CheckReport) -> Iterator[Line]:
    return (line for finding in report.findings for line in _with_evidence(finding))


def _block(heading: str, text: str) -> Iterator[Line]:
    if text:
        yield [(f"  {heading}", "dim")]
        yield from ([("    ", "plain"), *line] for line in paragraphs(text))


def call_lines(report: CheckReport) -> list[Line]:
    """Return the lines of one call, with the value behind its result. That the plugin loaded goes without saying."""
    lines: list[Line] = []
    for finding in report.findings:
        if finding.problem.code != "loads" or finding.evidence.console:
            lines += _with_evidence(finding)
        if finding.problem.code == "step" and (value := report.facts["value"]) != finding.evidence.result:
            lines += _block(t("Value"), json.dumps(value, ensure_ascii=False, indent=2))
    return lines


def verdict(report: CheckReport) -> Line:
    errors, advice = (sum(each.severity == severity for each in report.findings) for severity in ("error", "advice"))
    if errors:
        return [(t("Errors: {errors}. Advice: {advice}.", errors=errors, advice=advice), "bad")]
    return [(t("No errors. Advice: {advice}.", advice=advice) if advice else t("No problems found."), "good")]


def check_lines(report: CheckReport) -> list[Line]:
    return [*_all_lines(report), verdict(report)]


def measure_lines(report: CheckReport) -> list[Line]:
    """Return the lines of a measurement. There is no verdict, since no score counts as a pass."""
    return list(map(finding_line, report.findings))


def creation_lines(report: CheckReport) -> list[Line]:
    """Return the lines for a new plugin, profile or export."""
    lines: list[Line] = [
        [(t("Created {path}", path=report.facts["path"]), "strong")],
        *_all_lines(report),
    ]
    if report.facts.get("smoke") == "failed":
        lines.append([(t("The smoke test failed. The folder is kept, so that you can mend it."), "bad")])
    elif "smoke" in report.facts:
        lines.append([(t("Next: edit its index.js. Its README.md says how to test and try it."), "dim")])
    elif "start" in report.facts:
        lines.append([(t("Start it with: {command}", command=report.facts["start"]), "plain")])
    return lines


def new_skill_lines(report: CheckReport) -> list[Line]:
    advice = t("Next: write its SKILL.md, and replace the sample queries with requests that you really make.")
    return [*creation_lines(report), [(advice, "dim")]]


def profile_lines(profiles: list[ProfileSummary]) -> list[Line]:
    names: list[Line] = [[(profile.name, "strong")] for profile in profiles]
    width = max(map(width_of, names), default=0) + 2
    return [fit(name, width) + _contents(profile) for name, profile in zip(names, profiles, strict=True)]


def _contents(profile: ProfileSummary) -> Line:
    if profile.problems:
        return [_MARKS["error"], (explain(profile.problems[0]), "plain")]
    bundles = ", ".join(bundle.removeprefix("@deepseek-ai/dsh-") for bundle in profile.bundles)
    others = ", ".join(name for name in profile.plugins if name not in profile.bundles)
    return [
        (bundles or t("no bundles"), "plain"),
        (f"  + {others}" if others else "", "dim"),
        (f"  {t('patched')}" if profile.patched else "", "accent"),
    ]
