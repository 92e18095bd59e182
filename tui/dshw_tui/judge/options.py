"""The options that several `dshw judge` commands share, and the settings and evidence that they name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import click

from dshw.base.files import read_start, read_text
from dshw.base.limits import IMAGE_BYTES, PROMPT_BYTES
from dshw.judge.cases import CaseBuilder, JudgeOptions
from dshw.judge.criteria import Stage, load_rubric
from dshw.judge.judges import with_one_judge
from dshw.llm.chat import Image
from dshw.settings import Config
from dshw_tui.console.common import Invocation, json_option, key_env_option
from dshw_tui.text.i18n import later

_Function = TypeVar("_Function", bound=Callable[..., Any])
FILE = click.Path(path_type=Path, readable=False)  # reading it will name the cause


def _combine(*decorators: Callable[[Any], Any]) -> Callable[[_Function], _Function]:
    """Make one decorator that applies these as if they were stacked in this order."""
    return lambda function: reduce(lambda inner, decorate: decorate(inner), reversed(decorators), function)


judge_options = _combine(
    click.option("--base-url", metavar="URL", help=later("Ask this OpenAI-compatible server, not your judges.")),
    click.option("--model", metavar="NAME", help=later("Ask this model alone.")),
    key_env_option,
    click.option(
        "--criteria", metavar="NAME|FILE", help=later("coding, debug, research, ops, writing or a Markdown file.")
    ),
    click.option("--repeats", type=int, metavar="N", help=later("Every second one swaps the order. Default: 2.")),
    click.option("--dry-run", is_flag=True, help=later("State the planned requests and cost, and stop.")),
    json_option,
    click.pass_obj,
)
task_options = _combine(
    click.option("--task", required=True, metavar="TEXT", help=later("What was asked for.")),
    click.option("--context", type=FILE, metavar="FILE", help=later("Background that the judge should know.")),
    click.option("--image", "images", type=FILE, multiple=True, metavar="FILE", help=later("A picture for the task.")),
)
stage_option = click.option(
    "--stage", type=click.Choice(["artifact", "proposal"]), help=later("Finished work (the default), or plans for it.")
)


@dataclass(frozen=True)
class JudgeFlags:
    """The values of the shared options in one call of a command."""

    call: Invocation
    as_json: bool = False
    dry_run: bool = False
    base_url: str | None = None
    model: str | None = None
    key_env: str | None = None
    criteria: str | None = None
    repeats: int | None = None
    stage: Stage | None = None
    context: Path | None = None
    images: tuple[Path, ...] = ()
    pivots: int = 2
    seed: int = 0

    @property
    def config(self) -> Config:
        return with_one_judge(self.call.config, self.base_url, self.model, self.key_env)

    def case_builder(self) -> CaseBuilder:
        return CaseBuilder(self.config, self.case_options())

    def case_options(self) -> JudgeOptions:
        """Read the criteria, context and images that the options name."""
        return JudgeOptions(
            rubric=load_rubric(self.criteria, Path()) if self.criteria else None,
            stage=self.stage or "artifact",
            repeats=self.repeats,
            context=read_text(self.context, PROMPT_BYTES) if self.context else "",
            images=tuple(map(_read_image, self.images)),
            pivots=self.pivots,
            seed=self.seed,
        )


def _read_image(path: Path) -> Image:
    from dshw.llm.images import prepare  # noqa: PLC0415 - Pillow is slow to load

    return prepare(read_start(path, IMAGE_BYTES), str(path))
