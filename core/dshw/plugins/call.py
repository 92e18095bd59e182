"""`plugin call`: has a scripted model call one tool in the real harness, with the plugin loaded."""

import asyncio
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dshw.base.errors import DshwError, UsageError
from dshw.base.jsonfile import parse_json, read_json
from dshw.base.paths import expand_user
from dshw.plugins.check import with_install_advice
from dshw.plugins.findings import CheckFinding, CheckReport, error, has_no_errors, passed
from dshw.plugins.package import Package
from dshw.plugins.probe import StepResult
from dshw.plugins.smoke import SmokeStep, own_tools, play
from dshw.settings.plugins import Plugins


async def call_tool(
    folder: Path, tool: str, arguments: dict[str, Any], settings: Plugins, keep: Path | None = None
) -> CheckReport:
    """Run the plugin's code. The tool may also be one of the harness's own, to try a listener on it."""
    if not tool.strip():
        raise UsageError("bad_arguments", "Name the tool to call.")
    package = await asyncio.to_thread(Package, folder)
    if not has_no_errors(package.findings):
        return CheckReport(package.findings, {"result": None, "value": None, "kept": None})
    played = await play(package, [SmokeStep(call=tool, arguments=arguments)], settings, keep)

    def verdict(step: SmokeStep, outcome: StepResult) -> CheckFinding:
        if not outcome.failed:
            return passed("step", "{tool} succeeded.", tool=tool)
        if tool in played.seen.tools or "unknown tool" not in outcome.text:
            return error("step_failed", "{tool} failed.", tool=tool)
        said = "There is no tool {tool}. The plugin adds: {tools}."
        return error("no_tool", said, tool=tool, tools=", ".join(own_tools(played.seen)) or "-")

    findings = [with_install_advice(each, package) for each in played.findings(verdict)]
    outcome = next(iter(played.seen.outcomes), None)
    facts = {
        "result": outcome.text if outcome else None,
        "value": json.loads(outcome.value) if outcome and outcome.value else None,
        "kept": next(map(str, played.kept), None),
    }
    return CheckReport([*findings, *played.notes_of_kept()], facts)


def parse_arguments(words: Sequence[str]) -> dict[str, Any]:
    """Join words that are each a JSON object, `@FILE` that holds one, `name=text` or `name:=JSON`."""
    arguments: dict[str, Any] = {}
    for word in words:
        try:
            arguments |= _fields_in(word)
        except DshwError as raised:
            raise UsageError(raised.code, raised.problem.template, **raised.problem.params) from raised
    return arguments


def _fields_in(word: str) -> dict[str, Any]:
    name, equals, text = word.partition("=")
    if word.startswith("@"):
        fields = read_json(expand_user(word[1:]))
    elif word.lstrip().startswith("{"):
        fields = parse_json(word, Path("ARGUMENTS"))
    elif name.rstrip(":") and equals:
        fields = {name[:-1]: parse_json(text, Path(name[:-1]))} if name.endswith(":") else {name: text}
    else:
        fields = None
    if not isinstance(fields, dict):
        said = "{word!r} is not a JSON object, @FILE with one in it, name=text or name:=JSON."
        raise DshwError("bad_arguments", said, word=word[:80])
    try:
        json.dumps(fields, allow_nan=False)
    except ValueError as raised:
        raise DshwError("bad_arguments", "{word!r} has NaN or infinity, which JSON lacks.", word=word[:80]) from raised
    return fields
