"""Runs the `dshw judge` commands: states the plan, shows progress, and prints the result."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import click
from msgspec.structs import asdict, replace

from dshw.base import clock
from dshw.base.files import read_start, read_text
from dshw.base.limits import IMAGE_BYTES, PROMPT_BYTES
from dshw.judge import evaluation, outcomes, records
from dshw.judge.cases import CaseBuilder, Options
from dshw.judge.criteria import Stage, load_rubric
from dshw.judge.engine import Engine
from dshw.judge.judges import open_judges
from dshw.judge.probe import impatient, probe_case, probe_fault
from dshw.judge.replay import USUAL_THRESHOLDS, replay
from dshw.judge.store import JudgeStore
from dshw.judge.verdict import Candidate, Case, NoVerdictError, Origin, Verdict
from dshw.llm.chat import Image
from dshw.pricing.usage import Spend
from dshw.settings import Config, JudgeModel
from dshw.steering.replay import accuracy, read_labels, totals
from dshw.steering.store import ReviewStore
from dshw_tui.console.common import Invocation, print_json, tell, terminal_width
from dshw_tui.console.stopping import run_stoppable
from dshw_tui.judge.text import checks
from dshw_tui.judge.text import details as verdict_texts
from dshw_tui.judge.text import labels as words
from dshw_tui.judge.text.report import report
from dshw_tui.steering.text import details
from dshw_tui.text.i18n import t
from dshw_tui.text.lines import joined, paragraphs, text_of


@dataclass(frozen=True)
class Flags:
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


class Judging:
    def __init__(self, call: Invocation, flags: Flags) -> None:
        self._call, self._flags = call, flags
        self._width = terminal_width(100)

    @cached_property
    def cases(self) -> CaseBuilder:
        return CaseBuilder(self._config, self._options)

    @cached_property
    def _config(self) -> Config:
        config, flags = self._call.config, self._flags
        if not (flags.base_url or flags.model or flags.key_env):
            return config
        # Another server gets nothing of the main judge's, least of all its key.
        usual = [each for each in config.judge.models if each.via == "api" and flags.base_url in (None, each.base_url)]
        named = [each for each in usual if each.model == flags.model]
        chosen = next(iter(named + usual), JudgeModel(base_url=flags.base_url))
        chosen = replace(chosen, model=flags.model or chosen.model, key_env=flags.key_env or chosen.key_env)
        return replace(config, judge=replace(config.judge, models=(chosen,)))

    @cached_property
    def _options(self) -> Options:
        flags = self._flags
        return Options(
            rubric=load_rubric(flags.criteria, Path()) if flags.criteria else None,
            stage=flags.stage or "artifact",
            repeats=flags.repeats,
            context=read_text(flags.context, PROMPT_BYTES) if flags.context else "",
            images=tuple(map(_read_image, flags.images)),
            pivots=flags.pivots,
            seed=flags.seed,
        )

    @cached_property
    def _store(self) -> JudgeStore:
        return click.get_current_context().with_resource(closing(JudgeStore()))

    def read(self, files: Sequence[Path]) -> list[Candidate]:
        return [Candidate(str(file), read_text(file, PROMPT_BYTES)) for file in files]

    # Asking

    def decide(self, case: Case) -> None:
        with _accounting():
            self._print(self._hear(case, self._config))

    def probe(self) -> None:
        try:
            verdict = self._hear(probe_case(self._config, self._options), impatient(self._config))
        except NoVerdictError as error:
            verdict = error.verdict
        fault = next(filter(None, map(probe_fault, verdict.calls)), None)
        if self._flags.as_json:
            print_json(records.probe_record(verdict) | ({"error": fault.to_json()} if fault else {}))
        else:
            self._call.print_lines(checks.probe_lines(verdict))
        click.get_current_context().exit(1 if fault else 0)

    def _hear(self, case: Case, config: Config) -> Verdict:
        engine = Engine(config, self._store)

        async def hear() -> Verdict:
            async with open_judges(config) as judges:
                plan = engine.plan(case, judges, Origin("person", str(self._call.home.path)))
                self._announce(plan.estimate, plan.judges)
                with _counting(plan.planned) as count:
                    return await engine.decide(plan, judges, lambda verdict: count(len(verdict.calls)))

        return run_stoppable(hear())

    def evaluate(self, file: Path, limit: int | None) -> None:
        every = evaluation.read_pairs(file, self.cases)
        taken = min(limit or len(every), len(every))
        pairs, engine = [every[at * len(every) // taken] for at in range(taken)], Engine(self._config, self._store)

        async def measure() -> evaluation.Evaluation:
            async with open_judges(self._config) as judges:
                plans = evaluation.plans(pairs, engine, judges)
                self._announce(sum((plan.estimate for plan in plans), Spend()), plans[0].judges)
                with _counting(len(pairs)) as count:
                    return await evaluation.evaluate(pairs, engine, judges, count)

        with _accounting():
            measured = run_stoppable(measure())
        if self._flags.as_json:
            print_json(records.evaluation_record(measured))
        else:
            self._call.print_lines(checks.evaluation_lines(measured))

    def _announce(self, estimate: Spend, judges: tuple[str, ...]) -> None:
        tell(words.plan_sentence(estimate, judges))
        if self._flags.dry_run:
            if self._flags.as_json:
                print_json(records.plan_record(estimate))
            raise click.exceptions.Exit

    # Looking back

    def replay(self, thresholds: Sequence[float], labels: Path | None) -> None:
        flags, usual = self._flags, sorted({*USUAL_THRESHOLDS, self._call.config.judge.threshold})
        rubric = self._options.rubric

        def chosen(verdict: Verdict) -> bool:
            return (
                flags.model in (None, *verdict.judges)
                and flags.repeats in (None, verdict.case.repeats)
                and (rubric is None or rubric.name == (verdict.case.pass_rubric or verdict.case.rubric).name)
            )

        replayed = replay(self._store, thresholds or usual, chosen)
        with closing(ReviewStore(self._call.home.path)) as ledger:
            routing = totals(ledger.cycles())
        triggers = accuracy(self._call.home, read_labels(labels)) if labels else []
        if flags.as_json:
            print_json(asdict(replayed) | {"routing": routing, "triggers": triggers})
        else:
            in_the_loop = (*details.totals_lines(routing), *details.accuracy_lines(triggers))
            self._call.print_lines((*checks.replay_lines(replayed), *in_the_loop))

    def list_verdicts(self, limit: int) -> None:
        found, now_ms = self._store.briefs(limit), clock.now_ms()
        if self._flags.as_json:
            print_json(list(map(records.verdict_record, found)))
        elif not found:
            tell(t("There are no verdicts yet."))
        else:
            self._call.print_lines(
                [(f"{each.id}  ", "dim"), *words.list_line(each, words.result(each), self._width - 14, now_ms)]
                for each in found
            )

    def show(self, id: str, raw: bool) -> None:
        verdict = self._store.load(id)
        if raw and self._flags.as_json:
            print_json(records.verdict_record(verdict) | {"calls": list(map(records.call_record, verdict.calls))})
            return
        self._print(verdict, calls=True)
        for call in verdict.calls if raw else ():
            reply, prompt = verdict_texts.reply_of(verdict, call), verdict_texts.prompt_of(call)
            self._call.print_lines([[], *reply.lines, [], *prompt.lines])

    def _print(self, verdict: Verdict, calls: bool = False) -> None:
        if self._flags.as_json:
            print_json(records.verdict_record(verdict))
            return
        self._call.print_lines(row.line for row in report(verdict, self._width, calls=calls))
        if best := outcomes.best_draft(verdict):
            self._call.print_lines([[], [(t("The best draft"), "strong")], *paragraphs(best)])


def _read_image(path: Path) -> Image:
    from dshw.llm.images import prepare

    return prepare(read_start(path, IMAGE_BYTES), str(path))


@contextmanager
def _accounting() -> Iterator[None]:
    """Says what a failure cost, and where its replies are."""
    try:
        yield
    except NoVerdictError as error:
        spent = text_of(joined(words.spending(error.spend)))
        tell(t("No score. Spent: {spent}. The replies: dshw judge show {id} --raw", spent=spent, id=error.verdict.id))
        raise


@contextmanager
def _counting(total: int) -> Iterator[Callable[[int], None]]:
    with click.progressbar(
        length=total, file=sys.stderr, show_pos=True, hidden=not (total and sys.stderr.isatty())
    ) as bar:
        yield lambda done: bar.update(done - bar.pos)
