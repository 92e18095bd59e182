"""The results of the plugin kit's checks."""

from collections.abc import Iterable
from typing import Literal, Self

from msgspec import Struct
from msgspec.structs import asdict, replace

from dshw.base.errors import DshwError, Param, Problem

_PROBLEMS = ("error", "advice")


class FindingEvidence(Struct, frozen=True):
    """The texts behind a finding, each in full."""

    result: str = ""  # as the model was sent it
    stack: str = ""
    console: str = ""  # what the plugin, or its tests, printed
    recorded: str = ""  # the two values where a replay differs
    replayed: str = ""

    def to_json(self) -> dict[str, str]:
        return {name: text for name, text in asdict(self).items() if text}


class CheckFinding(Struct, frozen=True):
    """One result. Only an `error` fails the check; `passed` was seen to work, and a `note` is neutral."""

    severity: Literal["error", "advice", "passed", "note"]
    problem: Problem
    at: str = ""  # a file, with its line if that is known
    evidence: FindingEvidence = FindingEvidence()

    @property
    def message(self) -> str:
        return f"{self.at}: {self.problem.message}" if self.at else self.problem.message

    def showing(self, **texts: str) -> Self:
        """Return a copy with these parts of its evidence."""
        return replace(self, evidence=replace(self.evidence, **texts))


def error(code: str, template: str, /, at: str = "", **params: Param) -> CheckFinding:
    return CheckFinding("error", Problem(code, template, params), at)


def advice(code: str, template: str, /, at: str = "", **params: Param) -> CheckFinding:
    return CheckFinding("advice", Problem(code, template, params), at)


def passed(code: str, template: str, /, **params: Param) -> CheckFinding:
    return CheckFinding("passed", Problem(code, template, params))


def note(code: str, template: str, /, **params: Param) -> CheckFinding:
    return CheckFinding("note", Problem(code, template, params))


def failure(raised: DshwError) -> CheckFinding:
    return CheckFinding("error", raised.problem)


def has_no_errors(findings: Iterable[CheckFinding]) -> bool:
    return all(finding.severity != "error" for finding in findings)


class CheckReport(Struct, frozen=True):
    findings: list[CheckFinding]
    facts: dict[str, object] = {}  # further fields of its JSON

    @property
    def ok(self) -> bool:
        return has_no_errors(self.findings)

    def to_json(self) -> dict[str, object]:
        problems = [
            {"code": each.problem.code, "message": each.message, "severity": each.severity, **each.evidence.to_json()}
            for each in self.findings
            if each.severity in _PROBLEMS
        ]
        notes = [
            {**each.problem.to_json(), **each.evidence.to_json()}
            for each in self.findings
            if each.severity not in _PROBLEMS
        ]
        return {"ok": self.ok, **self.facts, "problems": problems, "notes": notes}
