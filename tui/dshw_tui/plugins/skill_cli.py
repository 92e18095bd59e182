"""`dshw skill`."""

from pathlib import Path
from typing import Any

import click

from dshw.plugins import skill_eval
from dshw.plugins.skill_rules import check_skills, skill_files
from dshw.plugins.skill_scaffold import PROJECT_SKILLS, new_skill
from dshw.settings import JudgeModel
from dshw_tui.console.common import Group, Invocation, json_option, key_env_option, tell
from dshw_tui.plugins.output import PATH, finish, folder_argument, run
from dshw_tui.plugins.text import measure_lines, new_skill_lines
from dshw_tui.text.i18n import later, t


@click.group(cls=Group, help=later("Check a skill, and measure when it is triggered."))
def skill() -> None:
    pass


@skill.command(help=later("Write the skill NAME, with sample queries to measure it by."))
@click.argument("name")
@click.option(
    "--dir",
    "parent",
    type=PATH,
    default=PROJECT_SKILLS,
    metavar="PARENT",
    help=later("Where to make its folder. Default: .dsh/skills, where the harness finds it."),
)
@click.option("--description", default="", metavar="TEXT", help=later("What it does, when to use it and when not."))
@json_option
@click.pass_obj
def new(call: Invocation, name: str, parent: Path, description: str, as_json: bool) -> None:
    finish(call, new_skill(name, parent, description), as_json, new_skill_lines)


@skill.command("check", help=later("Hold a skill, or a folder of them, to the harness's needs and the rules."))
@folder_argument
@click.option("--strict", is_flag=True, help=later("Count advice as errors too."))
@json_option
@click.pass_obj
def check_skill(call: Invocation, folder: Path, strict: bool, as_json: bool) -> None:
    finish(call, check_skills(skill_files(folder), strict), as_json)


@skill.command("eval", help=later("Measure how often a model chooses the skill for its trigger queries."))
@folder_argument
@click.option("--base-url", metavar="URL", help=later("Ask this OpenAI-compatible server, not your main judge."))
@click.option("--model", metavar="NAME", help=later("Ask this model, of that server or else of DeepSeek."))
@key_env_option
@click.option("--proxy", is_flag=True, help=later("Ask no model, and use capability search."))
@json_option
@click.pass_obj
def eval_skill(call: Invocation, /, folder: Path, proxy: bool, as_json: bool, **chosen: Any) -> None:
    path = skill_eval.one_skill(folder)
    model = None
    if not proxy:
        model = JudgeModel(**chosen) if any(chosen.values()) else skill_eval.configured_model(call.config)
    if model:
        tell(t("Asking the model once for each query."))
    report = run(skill_eval.evaluate(path, skill_eval.neighbours(path), call.config, model))
    finish(call, report, as_json, measure_lines)
