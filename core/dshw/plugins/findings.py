"""What a check has to say."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from dshw.base.errors import DshwError, Param, Problem

_PROBLEMS = ("error", "advice")


class Finding(Struct, frozen=True):
    """Only an error fails the check. What `passed` was seen to work, and a note is neither good nor bad."""

    severity: Literal["error", "advice", "passed", "note"]
    problem: Problem
    at: str = ""  # a file, with its line if that is known

    @property
    def message(self) -> str:
        return f"{self.at}: {self.problem.message}" if self.at else self.problem.message


def error(code: str, template: str, /, at: str = "", **params: Param) -> Finding:
    return Finding("error", Problem(code, template, params), at)


def advice(code: str, template: str, /, at: str = "", **params: Param) -> Finding:
    return Finding("advice", Problem(code, template, params), at)


def passed(code: str, template: str, /, **params: Param) -> Finding:
    return Finding("passed", Problem(code, template, params))


def note(code: str, template: str, /, **params: Param) -> Finding:
    return Finding("note", Problem(code, template, params))


def failure(raised: DshwError) -> Finding:
    return Finding("error", raised.problem)


def all_well(findings: Iterable[Finding]) -> bool:
    return all(finding.severity != "error" for finding in findings)


class Report(Struct, frozen=True):
    findings: list[Finding]
    facts: dict[str, object] = {}  # further fields of its JSON

    @property
    def ok(self) -> bool:
        return all_well(self.findings)

    def to_json(self) -> dict[str, object]:
        problems = [
            {"code": each.problem.code, "message": each.message, "severity": each.severity}
            for each in self.findings
            if each.severity in _PROBLEMS
        ]
        notes = [each.problem.to_json() for each in self.findings if each.severity not in _PROBLEMS]
        return {"ok": self.ok, **self.facts, "problems": problems, "notes": notes}
