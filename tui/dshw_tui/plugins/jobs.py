"""What the plugin kit's view can do, and what it asks first. A job is named after the command that does the same."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from dshw.base.paths import expand_user
from dshw.cordis.profiles import profile_folders
from dshw.plugins import check, profiles, scaffold, skill_eval, skill_rules
from dshw.plugins.profiles import dev_profile, export_profile_to
from dshw.plugins.verify import verify
from dshw.redaction import Redactor
from dshw.settings import Config
from dshw_tui.plugins.text import check_lines, creation_lines, measure_lines, profile_lines
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import Line

CARRIED_OVER = ("plugin", "profile", "skill")  # the answers that the next job starts from


class Context(NamedTuple):
    home: Path
    config: Config
    answers: dict[str, str]  # by the question's key

    def path(self, key: str) -> Path:
        return expand_user(self.answers[key])


class Question(NamedTuple):
    key: str
    label: str
    default: str = ""  # which may name earlier answers
    choices: Callable[[Context], list[str]] | None = None


class Job(NamedTuple):
    purpose: str
    questions: tuple[Question, ...]
    run: Callable[[Context], Awaitable[list[Line]]]


async def _new(asked: Context) -> list[Line]:
    name, template, settings = asked.answers["name"], asked.answers["template"], asked.config.plugins
    source = asked.path("template") if scaffold.is_a_path(template) else template
    scaffold.write(planned := scaffold.plan(name, source, asked.path("parent"), settings))
    asked.answers["plugin"] = str(planned.target)
    return creation_lines(await scaffold.prove(planned, settings))


async def _check(depth: check.Depth, asked: Context) -> list[Line]:
    return check_lines(await check.check(asked.path("plugin"), asked.config.plugins, depth))


async def _upgrade(asked: Context) -> list[Line]:
    return check_lines(check.upgrade(asked.path("plugin")))


async def _list(asked: Context) -> list[Line]:
    listed = profiles.list_profiles(asked.home, Redactor.from_config(asked.config))
    none = t("{home} has no profiles yet. The harness creates its own at their first start.", home=asked.home)
    return profile_lines(listed) or [[(none, "dim")]]


async def _export(asked: Context) -> list[Line]:
    return creation_lines(export_profile_to(asked.path("target"), asked.home, asked.answers["profile"], asked.config))


async def _import(asked: Context) -> list[Line]:
    report = profiles.import_profile(asked.home, asked.path("file"), asked.answers["new name"] or None)
    asked.answers["profile"] = str(report.facts["name"])
    return creation_lines(report)


async def _dev(asked: Context) -> list[Line]:
    report = dev_profile(asked.home, asked.path("plugin"), asked.config, app=asked.answers["app"])
    asked.answers["profile"] = str(report.facts["name"])
    return creation_lines(report)


async def _verify(asked: Context) -> list[Line]:
    return check_lines(await verify(asked.home, asked.answers["profile"], asked.config.plugins))


async def _check_skill(asked: Context) -> list[Line]:
    return check_lines(skill_rules.check_skills(skill_rules.skill_files(asked.path("skill"))))


async def _eval_skill(asked: Context) -> list[Line]:
    skill, model = skill_eval.one_skill(asked.path("skill")), skill_eval.configured_model(asked.config)
    return measure_lines(await skill_eval.evaluate(skill, skill_eval.neighbours(skill), asked.config, model))


_PLUGIN = Question("plugin", later("plugin's folder"), ".")
_RUN_PLUGIN = _PLUGIN._replace(label=later("run the code in"))
_PROFILE = Question("profile", later("profile"), choices=lambda asked: list(profile_folders(asked.home)))
_SKILL = Question("skill", later("skill's folder"), ".")

JOBS = {
    "plugin new": Job(
        later("Write a plugin, and smoke-test it in the real harness"),
        (
            Question("name", later("kebab-case name")),
            Question(
                "template", later("template"), "tool", lambda asked: list(scaffold.templates(asked.config.plugins))
            ),
            Question("parent", later("in the folder"), "."),
        ),
        _new,
    ),
    "plugin check": Job(later("Read it for what the harness would reject"), (_PLUGIN,), partial(_check, "read")),
    "plugin check --load": Job(later("Also run it in the real harness"), (_RUN_PLUGIN,), partial(_check, "load")),
    "plugin check --release": Job(
        later("Also run its tests, and check its changelog"), (_RUN_PLUGIN,), partial(_check, "release")
    ),
    "plugin upgrade": Job(later("Say what an older scaffold needs"), (_PLUGIN,), _upgrade),
    "profile list": Job(later("List the profiles"), (), _list),
    "profile export": Job(
        later("Write one to a file, with its secrets removed"),
        (_PROFILE, Question("target", later("save as"), "{profile}.dshp")),
        _export,
    ),
    "profile import": Job(
        later("Create one from such a file"),
        (Question("file", later("file")), Question("new name", later("name, if not its own"))),
        _import,
    ),
    "profile dev": Job(
        later("Create one with a plugin linked in, and capture on"),
        (_PLUGIN, Question("app", later("app"), "web", lambda _: ["web", "headless", "sdk", "acp"])),
        _dev,
    ),
    "profile verify": Job(
        later("Really start one, and report the rows that fail"),
        (_PROFILE._replace(label=later("run the plugins of")),),
        _verify,
    ),
    "skill check": Job(later("Hold a skill to the harness's needs and the rules"), (_SKILL,), _check_skill),
    "skill eval": Job(later("Measure its triggering, with your judge if you have one"), (_SKILL,), _eval_skill),
}
