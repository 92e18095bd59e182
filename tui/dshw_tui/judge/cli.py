"""The `dshw judge` commands."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import click
from msgspec.structs import asdict

from dshw.base import clock
from dshw.base.files import read_text
from dshw.base.limits import PROMPT_BYTES
from dshw.judge import evaluation, outcomes, records
from dshw.judge.engine import Engine
from dshw.judge.judges import open_judges
from dshw.judge.probe import probe_case, probe_config, probe_fault
from dshw.judge.replay import USUAL_THRESHOLDS, VerdictFilter
from dshw.judge.replay import replay as replay_verdicts
from dshw.judge.store import JudgeStore
from dshw.judge.verdict import Candidate, Case, NoVerdictError, Origin, Verdict
from dshw.pricing.usage import Spend
from dshw.sessions.logs import locate
from dshw.settings import Config
from dshw.steering.replay import accuracy, read_labels, totals
from dshw.steering.store import ReviewStore
from dshw_tui.console.common import Group, Invocation, Number, json_option, print_json, tell, terminal_width
from dshw_tui.console.completion import session_ids
from dshw_tui.console.stopping import run_stoppable
from dshw_tui.console.wildcards import expand_wildcards
from dshw_tui.judge.options import FILE, JudgeFlags, judge_options, stage_option, task_options
from dshw_tui.judge.text import checks
from dshw_tui.judge.text.details import prompt_of, reply_of
from dshw_tui.judge.text.labels import list_line, plan_sentence, result, spending
from dshw_tui.judge.text.report import report
from dshw_tui.steering.text.details import accuracy_lines, totals_lines
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import joined, paragraphs, text_of

_DEFAULT_WIDTH = 100
_ID_CELLS = 14


@click.group(cls=Group, help=later("Have a second model score answers and sessions."))
def judge() -> None:
    pass


@judge.command(help=later("Say which of two files answers the task better."))
@click.argument("files", nargs=2, type=FILE, metavar="FILE FILE")
@task_options
@stage_option
@judge_options
def compare(call: Invocation, files: tuple[Path, ...], task: str, **options: Any) -> None:
    flags = JudgeFlags(call, **options)
    _judge(flags, flags.case_builder().answers("compare", task, _read_candidates(files)))


@judge.command(help=later("Rank up to 16 files, best first."))
@click.argument("files", nargs=-1, required=True, type=FILE, metavar="FILE...", callback=expand_wildcards)
@task_options
@stage_option
@click.option("--pivots", default=2, metavar="N", help=later("How many leaders everyone meets. Default: 2."))
@click.option("--seed", default=0, metavar="N", help=later("Shuffles the first round."))
@judge_options
def select(call: Invocation, files: tuple[Path, ...], task: str, **options: Any) -> None:
    flags = JudgeFlags(call, **options)
    _judge(flags, flags.case_builder().answers("select", task, _read_candidates(files)))


@judge.command(help=later("Score how near to done the task was after each step. Each file is one step."))
@click.argument("files", nargs=-1, required=True, type=FILE, metavar="FILE...", callback=expand_wildcards)
@task_options
@click.option("--at", type=int, multiple=True, metavar="STEP", help=later("Score only these steps, counted from 1."))
@judge_options
def track(call: Invocation, files: tuple[Path, ...], task: str, at: tuple[int, ...], **options: Any) -> None:
    flags = JudgeFlags(call, **options)
    _judge(flags, flags.case_builder().steps(task, _read_candidates(files), at))


@judge.command(help=later("Accept or reject one session, compare two, or rank more."))
@click.argument("ids", nargs=-1, required=True, metavar="ID...", shell_complete=session_ids)
@click.option("--progress", is_flag=True, help=later("Score one session's progress from step to step instead."))
@judge_options
def session(call: Invocation, ids: tuple[str, ...], progress: bool, **options: Any) -> None:
    if progress and len(ids) > 1:
        raise click.UsageError(t("--progress takes one session."))
    flags, sources = JudgeFlags(call, **options), [locate(call.home, id) for id in ids]
    cases = flags.case_builder()
    _judge(flags, cases.session_progress(sources[0]) if progress else cases.sessions(sources))


@judge.command("best-of", help=later("Have the main judge's model write N drafts, 2 to 4, and print the best."))
@click.argument("drafts", type=int, metavar="N")
@task_options
@judge_options
def best_of(call: Invocation, drafts: int, task: str, **options: Any) -> None:
    flags = JudgeFlags(call, **options)
    _judge(flags, flags.case_builder().best_of(task, drafts))


@judge.command(help=later("Try each judge on a question with a known answer, and show its scores, time and cost."))
@judge_options
def probe(call: Invocation, **options: Any) -> None:
    flags = JudgeFlags(call, **options)
    try:
        verdict = _decide(flags, probe_case(flags.config, flags.case_options()), probe_config(flags.config))
    except NoVerdictError as error:
        verdict = error.verdict
    failure = next(filter(None, map(probe_fault, verdict.calls)), None)
    if flags.as_json:
        print_json(records.probe_record(verdict) | ({"error": failure.to_json()} if failure else {}))
    else:
        call.print_lines(checks.probe_lines(verdict))
    click.get_current_context().exit(1 if failure else 0)


@judge.command("eval", help=later("Measure the judge on labelled pairs: JSON lines of task, a, b and label."))
@click.argument("file", type=FILE, metavar="FILE")
@click.option(
    "--limit",
    type=click.IntRange(1, sys.maxsize),
    metavar="N",
    help=later("Take N pairs, spread evenly over the file."),
)
@judge_options
def evaluate(call: Invocation, file: Path, limit: int | None, **options: Any) -> None:
    flags = JudgeFlags(call, **options)
    pairs = evaluation.sample(evaluation.read_pairs(file, flags.case_builder()), limit)
    engine = Engine(flags.config, _open_store())

    async def measure() -> evaluation.Evaluation:
        async with open_judges(engine.config) as judges:
            plans = evaluation.plans(pairs, engine, judges)
            _announce(flags, sum((plan.estimate for plan in plans), Spend()), plans[0].judges)
            with _progress_bar(len(pairs)) as show_progress:
                return await evaluation.evaluate(pairs, engine, judges, show_progress)

    with _reporting_failure_cost():
        measured = run_stoppable(measure())
    if flags.as_json:
        print_json(records.evaluation_record(measured))
    else:
        call.print_lines(checks.evaluation_lines(measured))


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
@click.option("--labels", type=FILE, metavar="FILE", help=later("Measure the triggers on these labelled sessions."))
@click.option("--base-url", hidden=True)  # so that a script can pass every judge command the same options
@json_option
@click.pass_obj
def replay(call: Invocation, /, marks: tuple[float, ...], labels: Path | None, **options: Any) -> None:
    flags = JudgeFlags(call, **options)
    thresholds = marks or sorted({*USUAL_THRESHOLDS, call.config.judge.threshold})
    rubric = flags.case_options().rubric
    only = VerdictFilter(flags.model, rubric.name if rubric else None, flags.repeats)
    replayed = replay_verdicts(_open_store(), thresholds, only)
    with closing(ReviewStore(call.home.path)) as store:
        routing = totals(store.reviews())
    triggers = accuracy(call.home, read_labels(labels)) if labels else []
    if flags.as_json:
        print_json(asdict(replayed) | {"routing": routing, "triggers": triggers})
    else:
        call.print_lines((*checks.replay_lines(replayed), *totals_lines(routing), *accuracy_lines(triggers)))


@judge.command("list", help=later("List past verdicts, newest first."))
@click.option("--limit", type=click.IntRange(1, sys.maxsize), default=30, metavar="N", help=later("Default: 30."))
@json_option
@click.pass_obj
def list_verdicts(call: Invocation, /, limit: int, as_json: bool) -> None:
    verdicts = _open_store().briefs(limit)
    if as_json:
        print_json(list(map(records.verdict_record, verdicts)))
    elif not verdicts:
        tell(t("There are no verdicts yet."))
    else:
        width, now_ms = terminal_width(_DEFAULT_WIDTH) - _ID_CELLS, clock.now_ms()
        call.print_lines([(f"{each.id}  ", "dim"), *list_line(each, result(each), width, now_ms)] for each in verdicts)


@judge.command(help=later("Show a past verdict."))
@click.argument("verdict_id", metavar="ID")
@click.option("--raw", is_flag=True, help=later("With every call's reply and prompt."))
@json_option
@click.pass_obj
def show(call: Invocation, /, verdict_id: str, raw: bool, as_json: bool) -> None:
    verdict = _open_store().load(verdict_id)
    if raw and as_json:
        print_json(records.verdict_record(verdict) | {"calls": list(map(records.call_record, verdict.calls))})
        return
    _print_verdict(call, verdict, as_json=as_json, with_calls=True)
    if raw:
        for each in verdict.calls:
            call.print_lines([[], *reply_of(verdict, each).lines, [], *prompt_of(each).lines])


def _open_store() -> JudgeStore:
    """Open the judge's store until the command ends."""
    return click.get_current_context().with_resource(closing(JudgeStore()))


def _read_candidates(files: Sequence[Path]) -> list[Candidate]:
    return [Candidate(str(file), read_text(file, PROMPT_BYTES)) for file in files]


def _judge(flags: JudgeFlags, case: Case) -> None:
    """Have the case judged, and print the verdict."""
    with _reporting_failure_cost():
        _print_verdict(flags.call, _decide(flags, case, flags.config), as_json=flags.as_json)


def _decide(flags: JudgeFlags, case: Case, config: Config) -> Verdict:
    """Print the plan, then make its calls under a progress bar."""
    engine = Engine(config, _open_store())

    async def decide() -> Verdict:
        async with open_judges(config) as judges:
            plan = engine.plan(case, judges, Origin("person", str(flags.call.home.path)))
            _announce(flags, plan.estimate, plan.judges)
            with _progress_bar(plan.planned) as show_progress:
                return await engine.decide(plan, judges, lambda verdict: show_progress(len(verdict.calls)))

    return run_stoppable(decide())


def _announce(flags: JudgeFlags, estimate: Spend, judges: tuple[str, ...]) -> None:
    """Print the planned requests and cost. With `--dry-run`, end the command there."""
    tell(plan_sentence(estimate, judges))
    if flags.dry_run:
        if flags.as_json:
            print_json(records.plan_record(estimate))
        raise click.exceptions.Exit


def _print_verdict(call: Invocation, verdict: Verdict, *, as_json: bool, with_calls: bool = False) -> None:
    if as_json:
        print_json(records.verdict_record(verdict))
        return
    call.print_lines(row.line for row in report(verdict, terminal_width(_DEFAULT_WIDTH), calls=with_calls))
    if best := outcomes.best_draft(verdict):
        call.print_lines([[], [(t("The best draft"), "strong")], *paragraphs(best)])


@contextmanager
def _reporting_failure_cost() -> Iterator[None]:
    """If judging fails, say what it cost and how to see the replies."""
    try:
        yield
    except NoVerdictError as error:
        spent = text_of(joined(spending(error.spend)))
        tell(t("No score. Spent: {spent}. The replies: dshw judge show {id} --raw", spent=spent, id=error.verdict.id))
        raise


@contextmanager
def _progress_bar(total: int) -> Iterator[Callable[[int], None]]:
    with click.progressbar(
        length=total, file=sys.stderr, show_pos=True, hidden=not (total and sys.stderr.isatty())
    ) as bar:
        yield lambda done: bar.update(done - bar.pos)
