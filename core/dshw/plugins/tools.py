"""`dshw_scaffold` and `dshw_profile`: the plugin kit, for the agent.

Each path is checked, and the user is asked before code is run.

The worker imports this module at every start, to describe the tools.
So the kit itself is imported only when a tool runs.
"""

# ruff: noqa: PLC0415

from asyncio import to_thread
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from dshw.base.errors import DshwError
from dshw.extension.tools import Arguments, Tool, ToolContext
from dshw.plugins.findings import CheckReport
from dshw.redaction import Redactor
from dshw.settings import Config

Text = Annotated[str, Meta(max_length=4096)]

_STARTS_AND_TESTS = 13  # times plugins.timeout_s: a release check runs the tests, and may start the harness twice
_MAX_FINDINGS = 60
_WRITING = ("new", "export", "import", "dev")

_SCAFFOLD = """\
Make and check plugins and skills for DeepSeek Harness. Operations:
new: write the plugin dsh-<name> from `template` into the folder `path`, and smoke-test it in the real harness. \
templates: list them. check: read the plugin at `path` for what the harness would reject. \
load: also run its smoke steps in the real harness. release: also run its tests and compare version and changelog; \
nothing is published. load and release run its code, so the user is asked. upgrade: say what an older scaffold lacks. \
check_skill: hold the skill at `path` to the authoring rules. eval_skill: measure when it is triggered."""
_PROFILE = """\
Work with DeepSeek Harness profiles. Nothing is overwritten. Operations:
list. export: write the profile `name` to the file `path`, with secrets removed. \
import: create a profile from that file. \
dev: create a profile with the plugin at `path` linked in and capture on. \
verify: really start the profile `name`, and report each row that fails to load. \
import, dev and verify ask the user."""


class ScaffoldArguments(Arguments, frozen=True):
    op: Literal["new", "templates", "check", "load", "release", "upgrade", "check_skill", "eval_skill"]
    path: Annotated[Text, Meta(description="Default: the workspace.")] = "."
    name: Annotated[Text, Meta(description="With new: kebab-case.")] = ""
    template: Annotated[Text, Meta(description="tool, events, webui, llm-adapter, or one of the user's.")] = "tool"


class ProfileArguments(Arguments, frozen=True):
    op: Literal["list", "export", "import", "dev", "verify"]
    name: Annotated[Text, Meta(description="The profile. Optional with import and dev.")] = ""
    path: Text = ""
    app: Annotated[Literal["web", "headless", "sdk", "acp"], Meta(description="With dev: what to run it in.")] = "web"


def agent_tools(config: Config) -> list[Tool[Any]]:
    timeout_s = min(_STARTS_AND_TESTS * (config.plugins.timeout_s + 5), 86_400)
    return [
        Tool("dshw_scaffold", _SCAFFOLD, ScaffoldArguments, _run, timeout_s),
        Tool("dshw_profile", _PROFILE, ProfileArguments, _run, timeout_s),
    ]


async def _run(args: ScaffoldArguments | ProfileArguments, call: ToolContext) -> object:
    from dshw.plugins import profiles, scaffold

    if args.op in _WRITING and call.ask_bridge and await call.ask_bridge("isReadOnly", {}):
        raise DshwError("read_only", "{op} writes files, and this session's sandbox is read-only.", op=args.op)
    redactor = Redactor.from_config(call.config)
    if args.op == "templates":
        return {"templates": list(scaffold.templates(call.config.plugins))}
    if args.op == "list":
        return {"profiles": [each.to_json() for each in await to_thread(profiles.list_profiles, call.home, redactor)]}
    report = await (_run_scaffold(args, call) if isinstance(args, ScaffoldArguments) else _run_profile(args, call))
    findings = sorted(report.findings, key=lambda finding: finding.severity != "error")
    more = {"left_out": len(findings) - _MAX_FINDINGS} if len(findings) > _MAX_FINDINGS else {}
    return redactor.value(CheckReport(findings[:_MAX_FINDINGS], report.facts | more).to_json())


async def _run_scaffold(args: ScaffoldArguments, call: ToolContext) -> CheckReport:
    from dshw.plugins import check, skill_eval, skill_rules

    path, settings = await call.path(args.path), call.config.plugins
    match args.op:
        case "new":
            return await _new(args, path, call)
        case "load" | "release":
            await call.require("plugin_code", f"run the code of the plugin in {path}, outside the sandbox")
            return await check.check(path, settings, args.op)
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


async def _new(args: ScaffoldArguments, parent: Path, call: ToolContext) -> CheckReport:
    from dshw.plugins import scaffold

    template = await call.path(args.template) if scaffold.is_a_path(args.template) else args.template
    planned = await to_thread(scaffold.plan, args.name, template, parent, call.config.plugins)
    await to_thread(scaffold.write, planned)
    try:
        if not planned.is_bundled:  # a bundled template takes nothing from the agent but a checked name
            await call.require("plugin_code", f"run the code of the template {planned.template}, outside the sandbox")
    except DshwError as refusal:
        return scaffold.unproven(planned, str(refusal))
    return await scaffold.prove(planned, call.config.plugins)


async def _readable(skills: list[Path], call: ToolContext) -> list[Path]:
    """Check each skill's files, which may be links that lead out of the allowed folder."""
    from dshw.plugins.triggers import QUERIES_NAME

    for skill in skills:
        for path in (skill.parent, skill, skill.parent / QUERIES_NAME):
            if path.resolve() != path:
                await call.path(str(path))
    return skills


async def _run_profile(args: ProfileArguments, call: ToolContext) -> CheckReport:
    from dshw.plugins import profiles
    from dshw.plugins.verify import verify

    needed = {"export": ("name", "path"), "verify": ("name",)}.get(args.op, ("path",))
    if missing := [field for field in needed if not getattr(args, field)]:
        raise DshwError("bad_arguments", "{op} needs {fields}.", op=args.op, fields=", ".join(missing))
    if args.op == "verify":
        await call.require("plugin_code", f"start the profile {args.name!r}, which runs the code of its plugins")
        return await verify(call.home, args.name, call.config.plugins)
    path = await call.path(args.path)
    if args.op == "export":
        return await to_thread(profiles.export_profile_to, path, call.home, args.name, call.config)
    await call.require(
        "outside_paths", f"create a profile in {call.home} from {path}, whose code runs when it is started"
    )
    if args.op == "import":
        return await to_thread(profiles.import_profile, call.home, path, args.name or None)
    return await to_thread(profiles.dev_profile, call.home, path, call.config, args.name or None, args.app)
