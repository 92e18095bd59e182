"""What the plugin kit's view can do, and what it asks first. A job is named after the command that does the same."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from dshw.base.paths import expand_user
from dshw.cordis.profiles import profile_folders
from dshw.plugins import check, profiles, scaffold, skill_eval, skill_rules
from dshw.plugins.call import call_tool, parse_arguments
from dshw.plugins.dev_profile import dev_profile
from dshw.plugins.profiles import export_profile_to
from dshw.plugins.skill_scaffold import PROJECT_SKILLS, new_skill
from dshw.plugins.verify import verify
from dshw.redaction import Redactor
from dshw.settings import Config
from dshw_tui.plugins.text import call_lines, check_lines, creation_lines, measure_lines, new_skill_lines, profile_lines
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import Line

CARRIED_OVER = ("plugin", "profile", "skill", "tool", "arguments")  # the answers that the next job starts from


class JobContext(NamedTuple):
    home: Path
    config: Config
    answers: dict[str, str]  # by the question's key

    def path(self, key: str) -> Path:
        return expand_user(self.answers[key])


class JobQuestion(NamedTuple):
    key: str
    label: str
    default: str = ""  # which may name earlier answers
    choices: Callable[[JobContext], list[str]] | None = None


class KitJob(NamedTuple):
    purpose: str
    questions: tuple[JobQuestion, ...]
    run: Callable[[JobContext], Awaitable[list[Line]]]


async def _new(context: JobContext) -> list[Line]:
    name, template, settings = context.answers["name"], context.answers["template"], context.config.plugins
    source = context.path("template") if scaffold.is_a_path(template) else template
    scaffold.write(planned := scaffold.plan(name, source, context.path("parent"), settings))
    context.answers["plugin"] = str(planned.target)
    return creation_lines(await scaffold.prove(planned, settings))


async def _check(depth: check.Depth, context: JobContext) -> list[Line]:
    return check_lines(await check.check(context.path("plugin"), context.config.plugins, depth))


async def _call(context: JobContext) -> list[Line]:
    answers = context.answers
    arguments, keep = parse_arguments([answers["arguments"]]), context.path("keep") if answers["keep"] else None
    return call_lines(await call_tool(context.path("plugin"), answers["tool"], arguments, context.config.plugins, keep))


async def _upgrade(context: JobContext) -> list[Line]:
    return check_lines(check.upgrade(context.path("plugin")))


async def _list(context: JobContext) -> list[Line]:
    listed = profiles.list_profiles(context.home, Redactor.from_config(context.config))
    none = t("{home} has no profiles yet. The harness creates its own at their first start.", home=context.home)
    return profile_lines(listed) or [[(none, "dim")]]


async def _export(context: JobContext) -> list[Line]:
    return creation_lines(
        export_profile_to(context.path("target"), context.home, context.answers["profile"], context.config)
    )


async def _import(context: JobContext) -> list[Line]:
    report = profiles.import_profile(context.home, context.path("file"), context.answers["new name"] or None)
    context.answers["profile"] = str(report.facts["name"])
    return creation_lines(report)


async def _dev(context: JobContext) -> list[Line]:
    app, recording = context.answers["app"], context.answers["recording"] and str(context.path("recording"))
    report = await dev_profile(context.home, context.path("plugin"), context.config, app=app, recording=recording)
    context.answers["profile"] = str(report.facts["name"])
    return creation_lines(report)


async def _verify(context: JobContext) -> list[Line]:
    return check_lines(await verify(context.home, context.answers["profile"], context.config.plugins))


async def _new_skill(context: JobContext) -> list[Line]:
    report = new_skill(context.answers["name"], context.path("parent"))
    context.answers["skill"] = str(report.facts["path"])
    return new_skill_lines(report)


async def _check_skill(context: JobContext) -> list[Line]:
    return check_lines(skill_rules.check_skills(skill_rules.skill_files(context.path("skill"))))


async def _eval_skill(context: JobContext) -> list[Line]:
    skill, model = skill_eval.one_skill(context.path("skill")), skill_eval.configured_model(context.config)
    return measure_lines(await skill_eval.evaluate(skill, skill_eval.neighbours(skill), context.config, model))


_PLUGIN = JobQuestion("plugin", later("plugin's folder"), ".")
_RUN_PLUGIN = _PLUGIN._replace(label=later("run the code in"))
_PROFILE = JobQuestion("profile", later("profile"), choices=lambda context: list(profile_folders(context.home)))
_SKILL = JobQuestion("skill", later("skill's folder"), ".")

JOBS = {
    "plugin new": KitJob(
        later("Write a plugin, and smoke-test it in the real harness"),
        (
            JobQuestion("name", later("kebab-case name")),
            JobQuestion(
                "template", later("template"), "tool", lambda context: list(scaffold.templates(context.config.plugins))
            ),
            JobQuestion("parent", later("in the folder"), "."),
        ),
        _new,
    ),
    "plugin check": KitJob(later("Read it for what the harness would reject"), (_PLUGIN,), partial(_check, "read")),
    "plugin check --load": KitJob(later("Also run it in the real harness"), (_RUN_PLUGIN,), partial(_check, "load")),
    "plugin check --release": KitJob(
        later("Also run its tests, and check its changelog"), (_RUN_PLUGIN,), partial(_check, "release")
    ),
    "plugin call": KitJob(
        later("Call one tool, and see its result, stack and output"),
        (
            _RUN_PLUGIN,
            JobQuestion("tool", later("tool")),
            JobQuestion("arguments", later("arguments, as JSON"), "{{}}"),
            JobQuestion("keep", later("folder to keep the session in, if any")),
        ),
        _call,
    ),
    "plugin upgrade": KitJob(later("Say what an older scaffold needs"), (_PLUGIN,), _upgrade),
    "profile list": KitJob(later("List the profiles"), (), _list),
    "profile export": KitJob(
        later("Write one to a file, with its secrets removed"),
        (_PROFILE, JobQuestion("target", later("save as"), "{profile}.dshp")),
        _export,
    ),
    "profile import": KitJob(
        later("Create one from such a file"),
        (JobQuestion("file", later("file")), JobQuestion("new name", later("name, if not its own"))),
        _import,
    ),
    "profile dev": KitJob(
        later("Create one that reloads a plugin at each save"),
        (
            _PLUGIN,
            JobQuestion("app", later("app"), "web", lambda _: ["web", "headless", "sdk", "acp"]),
            JobQuestion("recording", later("session or bundle to answer from, if any")),
        ),
        _dev,
    ),
    "profile verify": KitJob(
        later("Really start one, and report the rows that fail"),
        (_PROFILE._replace(label=later("run the plugins of")),),
        _verify,
    ),
    "skill new": KitJob(
        later("Write a skill, with sample queries"),
        (JobQuestion("name", later("kebab-case name")), JobQuestion("parent", later("in the folder"), PROJECT_SKILLS)),
        _new_skill,
    ),
    "skill check": KitJob(later("Hold a skill to the harness's needs and the rules"), (_SKILL,), _check_skill),
    "skill eval": KitJob(later("Measure its triggering, with your judge if you have one"), (_SKILL,), _eval_skill),
}
