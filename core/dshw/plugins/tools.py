"""`dshw_scaffold` and `dshw_profile`: the plugin kit, for the agent.

Each path is checked, and the user is asked before code is run.

The worker imports this module at every start, to describe the tools.
So the kit itself is imported only when a tool runs.
"""

# ruff: noqa: PLC0415

from asyncio import to_thread
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from dshw.base.cutting import cut
from dshw.base.errors import DshwError
from dshw.extension.tools import Arguments, Tool, ToolContext
from dshw.plugins.findings import CheckReport
from dshw.redaction import Redactor
from dshw.settings import Config

Text = Annotated[str, Meta(max_length=4096)]

_STARTS_AND_TESTS = 16  # times plugins.timeout_s: a release check runs the tests, and starts the harness a few times
_MAX_FINDINGS = 60
_LONGEST_TEXT = 6000  # of each result, stack and output
_WRITING = ("new", "new_skill", "export", "import", "dev")

_SCAFFOLD = """\
Make and check plugins and skills for DeepSeek Harness. Operations:
new: write the plugin dsh-<name> from `template` into the folder `path`, and smoke-test it in the real harness. \
templates: list them. check: read the plugin at `path` for what the harness would reject. \
load: also run its smoke steps in the real harness. \
release: also run its unit and replay tests, and compare version and changelog; nothing is published. \
call: call the tool `name` with `arguments`, and give its result, stack and console output. \
load, release and call run its code, so the user is asked. upgrade: say what an older scaffold lacks. \
new_skill: write the skill `name` into the folder `path`. \
check_skill: hold the skill at `path` to the authoring rules. eval_skill: measure when it is triggered."""
_PROFILE = """\
Work with DeepSeek Harness profiles. Nothing is overwritten. Operations:
list. export: write the profile `name` to the file `path`, with secrets removed. \
import: create a profile from that file. \
dev: create a profile that reloads the plugin at `path` on save. \
verify: really start the profile `name`, and report each row that fails to load. \
import, dev and verify ask the user."""


class ScaffoldArguments(Arguments, frozen=True):
    op: Literal[
        "new", "templates", "check", "load", "release", "call", "upgrade", "new_skill", "check_skill", "eval_skill"
    ]
    path: Annotated[Text, Meta(description="Default: the workspace.")] = "."
    name: Annotated[Text, Meta(description="With new and new_skill: kebab-case. With call: the tool.")] = ""
    template: Annotated[Text, Meta(description="tool, events, webui, llm-adapter, or one of the user's.")] = "tool"
    arguments: Annotated[dict[str, Any], Meta(description="With call.")] = field(default_factory=dict)
    keep: Annotated[Text, Meta(description="With load and call: a folder in which to keep each session.")] = ""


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

    writes = args.op in _WRITING or (isinstance(args, ScaffoldArguments) and args.keep)
    if writes and call.ask_bridge and await call.ask_bridge("isReadOnly", {}):
        raise DshwError("read_only", "{op} writes files, and this session's sandbox is read-only.", op=args.op)
    redactor = Redactor.from_config(call.config)
    if args.op == "templates":
        return {"templates": list(scaffold.templates(call.config.plugins))}
    if args.op == "list":
        return {"profiles": [each.to_json() for each in await to_thread(profiles.list_profiles, call.home, redactor)]}
    report = await (_run_scaffold(args, call) if isinstance(args, ScaffoldArguments) else _run_profile(args, call))
    findings = sorted(report.findings, key=lambda finding: finding.severity != "error")
    more = {"left_out": len(findings) - _MAX_FINDINGS} if len(findings) > _MAX_FINDINGS else {}
    return _shortened(redactor.value(CheckReport(findings[:_MAX_FINDINGS], report.facts | more).to_json()))


def _shortened(value: object) -> object:
    """Cut the long texts in a report. It is redacted already, since half a secret could not be recognised."""
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_shortened, value))
    return cut(value, _LONGEST_TEXT, "ends").text if isinstance(value, str) else value


async def _run_scaffold(args: ScaffoldArguments, call: ToolContext) -> CheckReport:
    from dshw.plugins import check, skill_eval, skill_rules, skill_scaffold

    path, settings = await call.path(args.path), call.config.plugins
    match args.op:
        case "new":
            return await _new(args, path, call)
        case "new_skill":
            parent = await call.path(skill_scaffold.PROJECT_SKILLS) if args.path == "." else path
            return await to_thread(skill_scaffold.new_skill, args.name, parent)
        case "load" | "release" | "call":
            return await _run_code(args, path, call)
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


async def _run_code(args: ScaffoldArguments, folder: Path, call: ToolContext) -> CheckReport:
    from dshw.plugins.call import call_tool
    from dshw.plugins.check import check

    keep = await call.path(args.keep) if args.keep else None
    calling = f", and call {args.name!r} with {args.arguments}" if args.op == "call" else ""  # which may be any tool
    await call.require("plugin_code", f"run the code of the plugin in {folder}, outside the sandbox{calling}")
    if args.op != "call":
        return await check(folder, call.config.plugins, "release" if args.op == "release" else "load", keep)
    report = await call_tool(folder, args.name, args.arguments, call.config.plugins, keep)
    return CheckReport(report.findings, {"kept": report.facts["kept"]})  # the findings hold the result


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
    from dshw.plugins.dev_profile import dev_profile
    from dshw.plugins.verify import verify

    needed = {"export": ("name", "path"), "verify": ("name",)}.get(args.op, ("path",))
    if missing := [name for name in needed if not getattr(args, name)]:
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
    return await dev_profile(call.home, path, call.config, args.name or None, args.app)
