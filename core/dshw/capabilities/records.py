"""Entries, answers and scans as JSON, for scripts."""

from collections import Counter
from typing import Any

from dshw.capabilities.advice import call_of, how_to_call
from dshw.capabilities.entry import Capability, ServerTool
from dshw.capabilities.inventory import CapabilityAnswer, Scan
from dshw.capabilities.use import CapabilityUsage, Use

Json = dict[str, Any]


def entry_record(entry: Capability, part: ServerTool | None = None) -> Json:
    return {
        "name": entry.name,
        "type": entry.type,
        "description": entry.description,
        "source": entry.source or None,
        "version": entry.version or None,
        "call": call_of(entry, part),
        "how": how_to_call(entry, part).message,
        "loadable": entry.loadable if entry.type == "skill" else None,
        "warnings": [warning.to_json() for warning in entry.warnings],
        "aliases": entry.marks.aliases,
        "note": entry.marks.note or None,
        "priority": entry.marks.priority,
        "hidden": entry.marks.hidden,
    }


def used_entry_record(entry: Capability, usage: CapabilityUsage) -> Json:
    tools = [
        {"name": part.call, "description": part.description, "use": _use_record(usage.of_tool(part.call))}
        for part in entry.parts
    ]
    use = usage.of(entry)
    return entry_record(entry) | {"use": use and _use_record(use), "tools": tools}


def answer_record(answer: CapabilityAnswer) -> Json:
    results = [
        entry_record(match.entry, match.part) | {"score": match.score, "why": [why._asdict() for why in match.reasons]}
        for match in answer.matches
    ]
    advice = [tip.to_json() for tip in answer.advice]
    return {"verdict": answer.verdict, "ambiguous": answer.ambiguous, "results": results, "advice": advice}


def scan_record(scan: Scan) -> Json:
    return {
        "counts": Counter(entry.type for entry in scan.entries),
        "changes": scan.changes,
        "problems": [problem.to_json() for problem in scan.problems],
    }


def _use_record(use: Use) -> Json:
    sessions = [visit.session for visit in use.visits]
    return {"calls": use.calls, "failures": use.failures, "last_ms": use.last_ms, "sessions": sessions}
