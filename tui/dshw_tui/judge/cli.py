"""`dshw judge`: the commands and their options. `judging.py` does their work, and is imported only to run one."""

import sys
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from dshw_tui.console.common import Group, Invocation, Number, json_option, key_env_option
from dshw_tui.console.completion import session_ids
from dshw_tui.text.i18n import later, t

if TYPE_CHECKING:
    from dshw_tui.judge.commands import Judging

_Function = TypeVar("_Function", bound=Callable[..., Any])
_FILE = click.Path(path_type=Path, readable=False)  # reading it will name the cause


def _all(*decorators: Callable[[Any], Any]) -> Callable[[_Function], _Function]:
    return lambda function: reduce(lambda inner, decorate: decorate(inner), reversed(decorators), function)


_asks_a_judge = _all(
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
_has_a_task = _all(
    click.option("--task", required=True, metavar="TEXT", help=later("What was asked for.")),
    click.option("--context", type=_FILE, metavar="FILE", help=later("Background that the judge should know.")),
    click.option("--image", "images", type=_FILE, multiple=True, metavar="FILE", help=later("A picture for the task.")),
)
_stage_option = click.option(
    "--stage", type=click.Choice(["artifact", "proposal"]), help=later("Finished work (the default), or plans for it.")
)


def _judging(call: Invocation, **flags: Any) -> "Judging":
    from dshw_tui.judge.commands import Flags, Judging

    return Judging(call, Flags(**flags))


@click.group(cls=Group, help=later("Have a second model score answers and sessions."))
def judge() -> None:
    pass


@judge.command(help=later("Say which of two files answers the task better."))
@click.argument("files", nargs=2, type=_FILE, metavar="FILE FILE")
@_has_a_task
@_stage_option
@_asks_a_judge
def compare(call: Invocation, files: tuple[Path, ...], task: str, **flags: Any) -> None:
    judging = _judging(call, **flags)
    judging.decide(judging.cases.answers("compare", task, judging.read(files)))


@judge.command(help=later("Rank up to 16 files, best first."))
@click.argument("files", nargs=-1, required=True, type=_FILE, metavar="FILE...")
@_has_a_task
@_stage_option
@click.option("--pivots", default=2, metavar="N", help=later("How many leaders everyone meets. Default: 2."))
@click.option("--seed", default=0, metavar="N", help=later("Shuffles the first round."))
@_asks_a_judge
def select(call: Invocation, files: tuple[Path, ...], task: str, **flags: Any) -> None:
    judging = _judging(call, **flags)
    judging.decide(judging.cases.answers("select", task, judging.read(files)))


@judge.command(help=later("Score how near to done the task was after each step. Each file is one step."))
@click.argument("files", nargs=-1, required=True, type=_FILE, metavar="FILE...")
@_has_a_task
@click.option("--at", type=int, multiple=True, metavar="STEP", help=later("Score only these steps, counted from 1."))
@_asks_a_judge
def track(call: Invocation, files: tuple[Path, ...], task: str, at: tuple[int, ...], **flags: Any) -> None:
    judging = _judging(call, **flags)
    judging.decide(judging.cases.steps(task, judging.read(files), at))


@judge.command(help=later("Accept or reject one session, compare two, or rank more."))
@click.argument("ids", nargs=-1, required=True, metavar="ID...", shell_complete=session_ids)
@click.option("--progress", is_flag=True, help=later("Score one session's progress from step to step instead."))
@_asks_a_judge
def session(call: Invocation, ids: tuple[str, ...], progress: bool, **flags: Any) -> None:
    from dshw.sessions.logs import locate

    if progress and len(ids) > 1:
        raise click.UsageError(t("--progress takes one session."))
    judging, sources = _judging(call, **flags), [locate(call.home, id) for id in ids]
    judging.decide(judging.cases.session_progress(sources[0]) if progress else judging.cases.sessions(sources))


@judge.command("best-of", help=later("Have the main judge's model write N drafts, 2 to 4, and print the best."))
@click.argument("drafts", type=int, metavar="N")
@_has_a_task
@_asks_a_judge
def best_of(call: Invocation, drafts: int, task: str, **flags: Any) -> None:
    judging = _judging(call, **flags)
    judging.decide(judging.cases.best_of(task, drafts))


@judge.command(help=later("Make one real call to each judge: its channel, parse result, latency and price."))
@_asks_a_judge
def probe(call: Invocation, **flags: Any) -> None:
    _judging(call, **flags).probe()


@judge.command("eval", help=later("Measure the judge on labelled pairs: JSON lines of task, a, b and label."))
@click.argument("file", type=_FILE, metavar="FILE")
@click.option(
    "--limit",
    type=click.IntRange(1, sys.maxsize),
    metavar="N",
    help=later("Take N pairs, spread evenly over the file."),
)
@_asks_a_judge
def evaluate(call: Invocation, file: Path, limit: int | None, **flags: Any) -> None:
    _judging(call, **flags).evaluate(file, limit)


@judge.command(help=later("Decide stored verdicts again at other pass marks, and add up what was steered."))
@click.option(
    "--threshold",
    "marks",
    type=Number(0, 1),
    multiple=True,
    metavar="SCORE",
    help=later("A pass mark to try."),
)
@click.option("--model", metavar="NAME", help=later("Only the verdicts of this judge."))
@click.option("--criteria", metavar="NAME|FILE", help=later("Only those on these criteria."))
@click.option("--repeats", type=int, metavar="N", help=later("Only those with this many repeats."))
@click.option("--labels", type=_FILE, metavar="FILE", help=later("Measure the triggers on these labelled sessions."))
@click.option("--base-url", hidden=True)  # so that a script can pass every judge command the same options
@json_option
@click.pass_obj
def replay(call: Invocation, /, marks: tuple[float, ...], labels: Path | None, **flags: Any) -> None:
    _judging(call, **flags).replay(marks, labels)


@judge.command("list", help=later("List past verdicts, newest first."))
@click.option("--limit", type=click.IntRange(1, sys.maxsize), default=30, metavar="N", help=later("Default: 30."))
@json_option
@click.pass_obj
def list_verdicts(call: Invocation, /, limit: int, **flags: Any) -> None:
    _judging(call, **flags).list_verdicts(limit)


@judge.command(help=later("Show a past verdict."))
@click.argument("verdict", metavar="ID")
@click.option("--raw", is_flag=True, help=later("With every call's reply and prompt."))
@json_option
@click.pass_obj
def show(call: Invocation, /, verdict: str, raw: bool, **flags: Any) -> None:
    _judging(call, **flags).show(verdict, raw)
