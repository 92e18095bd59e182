"""Carries out `dshw_scaffold` and `dshw_profile`. Each path is checked, and the user is asked before code is run."""

from asyncio import to_thread
from pathlib import Path

from dshw.base.errors import DshwError
from dshw.extension.tools import ToolCall
from dshw.harness.profiles import dev_profile, export_profile_to
from dshw.plugins import check, profiles, scaffold, skill_eval, skill_rules
from dshw.plugins.findings import Report
from dshw.plugins.tools import Profiling, Scaffolding
from dshw.plugins.triggers import QUERIES_NAME
from dshw.plugins.verify import verify
from dshw.redaction import Redactor

_MOST_FINDINGS = 60
_WRITING = ("new", "export", "import", "dev")


async def answer(asked: Scaffolding | Profiling, call: ToolCall) -> object:
    if asked.op in _WRITING and call.ask_bridge and await call.ask_bridge("isReadOnly", {}):
        raise DshwError("read_only", "{op} writes files, and this session's sandbox is read-only.", op=asked.op)
    redactor = Redactor.from_config(call.config)
    if asked.op == "templates":
        return {"templates": list(scaffold.templates(call.config.plugins))}
    if asked.op == "list":
        return {"profiles": [each.to_json() for each in await to_thread(profiles.list_profiles, call.home, redactor)]}
    report = await (_scaffolding(asked, call) if isinstance(asked, Scaffolding) else _profiling(asked, call))
    findings = sorted(report.findings, key=lambda finding: finding.severity != "error")
    more = {"left_out": len(findings) - _MOST_FINDINGS} if len(findings) > _MOST_FINDINGS else {}
    return redactor.value(Report(findings[:_MOST_FINDINGS], report.facts | more).to_json())


async def _scaffolding(asked: Scaffolding, call: ToolCall) -> Report:
    path, settings = await call.path(asked.path), call.config.plugins
    match asked.op:
        case "new":
            return await _new(asked, path, call)
        case "load" | "release":
            await call.require("plugin_code", f"run the code of the plugin in {path}, outside the sandbox")
            return await check.check(path, settings, asked.op)
        case "upgrade":
            return await to_thread(check.upgrade, path)
        case "check_skill":
            return await to_thread(skill_rules.check_skills, await _readable(skill_rules.skill_files(path), call))
        case "eval_skill":
            (skill,) = await _readable([skill_eval.one_skill(path)], call)
            rivals = filter(call.is_in_workspace, skill_eval.neighbours(skill))
            return await skill_eval.evaluate(skill, rivals, call.config, skill_eval.configured_model(call.config))
        case _:
            return await check.check(path, settings)


async def _new(asked: Scaffolding, parent: Path, call: ToolCall) -> Report:
    template = await call.path(asked.template) if scaffold.is_a_path(asked.template) else asked.template
    planned = await to_thread(scaffold.plan, asked.name, template, parent, call.config.plugins)
    await to_thread(scaffold.write, planned)
    try:
        if not planned.is_bundled:  # ours holds nothing of the agent's but a checked name
            await call.require("plugin_code", f"run the code of the template {planned.template}, outside the sandbox")
    except DshwError as refusal:
        return scaffold.unproven(planned, str(refusal))
    return await scaffold.prove(planned, call.config.plugins)


async def _readable(skills: list[Path], call: ToolCall) -> list[Path]:
    """A skill's files may be links that lead out of a folder which was allowed."""
    for skill in skills:
        for path in (skill.parent, skill, skill.parent / QUERIES_NAME):
            if path.resolve() != path:
                await call.path(str(path))
    return skills


async def _profiling(asked: Profiling, call: ToolCall) -> Report:
    needed = {"export": ("name", "path"), "verify": ("name",)}.get(asked.op, ("path",))
    if lacking := [field for field in needed if not getattr(asked, field)]:
        raise DshwError("bad_arguments", "{op} needs {fields}.", op=asked.op, fields=", ".join(lacking))
    if asked.op == "verify":
        await call.require("plugin_code", f"start the profile {asked.name!r}, which runs the code of its plugins")
        return await verify(call.home, asked.name, call.config.plugins)
    path = await call.path(asked.path)
    if asked.op == "export":
        return await to_thread(export_profile_to, path, call.home, asked.name, call.config)
    await call.require(
        "outside_paths", f"create a profile in {call.home} from {path}, whose code runs when it is started"
    )
    if asked.op == "import":
        return await to_thread(profiles.import_profile, call.home, path, asked.name or None)
    return await to_thread(dev_profile, call.home, path, call.config, asked.name or None, asked.app)
