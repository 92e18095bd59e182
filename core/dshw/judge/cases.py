"""Validates a question for the judge and prepares its evidence, which is redacted and then cut."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import indent
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dshw.base.cutting import cut
from dshw.base.errors import DshwError, Problem, UsageError, problem
from dshw.base.paths import config_dir
from dshw.base.text import encodable
from dshw.judge.criteria import Rubric, Stage, load_rubric, preset
from dshw.judge.evidence import Extent, read_evidence
from dshw.judge.presets import Criterion
from dshw.judge.prompts import NO_WORK, step_heading, steps_in
from dshw.judge.verdict import Candidate, Case, Kind
from dshw.llm.chat import Image
from dshw.redaction import Memory, Redactor
from dshw.secrets.context import catch_up, for_session
from dshw.secrets.family import memory_of_logs
from dshw.sessions.dsh.layout import abbreviated
from dshw.settings import Config

MOST_CANDIDATES, MOST_REPEATS, MOST_STEPS, MOST_IMAGES = 16, 8, 32, 8
DRAFTS = range(2, 5)
_MOST_CHARS = 240_000
_SESSION_CHECKPOINTS = 8
_BASELINE = Candidate("no work", NO_WORK)
_PROGRESS = Rubric(
    "progress",
    (Criterion("progress", "Progress", "By each checkpoint, how surely does the output show that the task was done?"),),
)


class JudgeOptions(Struct, frozen=True, kw_only=True):
    """What the caller chose. None leaves the choice to the settings."""

    rubric: Rubric | None = None
    stage: Stage = "artifact"
    repeats: int | None = None
    context: str = ""
    images: tuple[Image, ...] = ()
    pivots: int = 2
    seed: int = 0


class CaseBuilder:
    """Builds each kind of `Case`. It makes no request."""

    def __init__(self, config: Config, options: JudgeOptions | None = None) -> None:
        self._settings, self._options = config.judge, options or JudgeOptions()
        self._redactor = for_session(Redactor.from_config(config).remembering(Memory()))

    def answers(self, kind: Literal["compare", "select"], task: str, answers: Sequence[Candidate]) -> Case:
        """Build a comparison or a ranking. Evidence that is too large is refused."""
        within("candidates", len(answers), 1, MOST_CANDIDATES)
        self._refuse_oversize(task, *(answer.text for answer in answers))
        return self.rivals(kind, task, answers)

    def rivals(self, kind: Literal["compare", "select"], task: str, answers: Sequence[Candidate]) -> Case:
        """Build a case as `answers` does, but cut evidence that is too large."""
        self._redactor.learn(task)
        return self._case(kind, task, self.entered(answers))

    def steps(self, task: str, steps: Sequence[Candidate], checkpoints: Sequence[int] = ()) -> Case:
        """Build a case that scores progress. `checkpoints` count from 1, and default to every step."""
        within("steps", len(steps), 1, MOST_STEPS)
        for checkpoint in checkpoints:
            within("a checkpoint", checkpoint, 1, len(steps))
        self._refuse_oversize(task, *(step.text for step in steps))
        return self.stages(task, steps, checkpoints)

    def stages(self, task: str, steps: Sequence[Candidate], checkpoints: Sequence[int] = ()) -> Case:
        """Build a case as `steps` does, but cut evidence that is too large."""
        self._redactor.learn([task, self._options.context, *(step.text for step in steps)])
        fitted = [self._fitted(step, len(steps)) for step in steps]
        text = "\n".join(f"{step_heading(str(at))}\n{indent(step.text, '  ')}" for at, step in enumerate(fitted, 1))
        run = Candidate("steps", text, omitted=sum(step.omitted for step in fitted))
        chosen = sorted(set(checkpoints)) or range(1, len(steps) + 1)
        return replace(self._case("track", task, [run]), checkpoints=tuple(map(str, chosen)))

    def sessions(self, sources: Sequence[Path], extent: Extent | None = None) -> Case:
        """One session is tested against no work, two are compared, and more are ranked."""
        within("candidates", len(sources), 1, MOST_CANDIDATES)
        budget = self._settings.session_chars // min(2, len(sources))  # a prompt never holds more than two
        self._redactor = self._redactor.remembering(memory_of_logs(sources))
        found = [read_evidence(source, self._redactor, budget, extent or Extent()) for source in sources]
        runs = _with_distinct_labels([_not_blank(evidence.run) for evidence in found])
        warnings = [warning for evidence in found for warning in evidence.warnings]
        if len({evidence.task.strip() for evidence in found}) > 1:
            said = "The sessions were given different tasks. All are judged by that of {name}."
            warnings.append(problem("different_tasks", said, name=runs[0].label))
        if len(runs) == 1:
            return self.against_no_work("session", found[0].task, runs[0], warnings)
        # Runs whose ends read alike may differ in what was cut, so those are not twins.
        twinned = _mark_duplicates(runs, [run.text + (run.session or "") * bool(run.omitted) for run in runs])
        return self._case("compare" if len(runs) == 2 else "select", found[0].task, twinned, warnings)

    def against_no_work(self, kind: Kind, task: str, work: Candidate, warnings: Sequence[Problem] = ()) -> Case:
        """Build a case that tests `work`, already redacted and cut, against doing nothing."""
        return self._with_baseline(self._case(kind, task, [_not_blank(work)], warnings))

    def session_progress(self, source: Path) -> Case:
        """Checkpoints are spread evenly over the steps that fit, and end with the last."""
        self._redactor = self._redactor.remembering(memory_of_logs([source]))
        evidence = read_evidence(source, self._redactor, self._settings.session_chars, Extent())
        steps = steps_in(_not_blank(evidence.run).text)
        count = min(len(steps), _SESSION_CHECKPOINTS)
        within("steps", count, 1, MOST_STEPS)
        checkpoints = tuple(steps[len(steps) * number // count - 1] for number in range(1, count + 1))
        return replace(self._case("track", evidence.task, [evidence.run], evidence.warnings), checkpoints=checkpoints)

    def best_of(self, task: str, drafts: int) -> Case:
        """The drafts, still to be written, are ranked as proposals. The winner must then pass the usual criteria."""
        within("drafts", drafts, DRAFTS[0], DRAFTS[-1])
        self._refuse_oversize(task)
        case = self._with_baseline(self._case("best_of_n", task, []))
        return replace(case, rubric=preset("proposal"), stage="proposal", drafts=drafts)

    def entered(self, answers: Sequence[Candidate]) -> list[Candidate]:
        """Return the answers as the judge will see them: redacted, cut, and with duplicates marked."""
        catch_up()
        self._redactor.learn([self._options.context, *(answer.text for answer in answers)])
        return _mark_duplicates(
            [self._fitted(answer, len(answers)) for answer in answers], [each.text for each in answers]
        )

    def _case(self, kind: Kind, task: str, candidates: Sequence[Candidate], warnings: Sequence[Problem] = ()) -> Case:
        options = self._options
        repeats = self._settings.repeats if options.repeats is None else options.repeats
        within("repeats", repeats, 1, MOST_REPEATS)
        within("pivots", options.pivots, 1, MOST_CANDIDATES)
        within("images", len(options.images), 0, MOST_IMAGES)
        brief = self._fitted(Candidate("the task", task), 1)
        context = self._fitted(Candidate("the context", options.context), 1) if options.context.strip() else None
        cuts = [part.cut_warning() for part in (brief, context) if part and part.omitted]
        return Case(
            kind=kind,
            task=brief.text,
            candidates=tuple(candidates),
            rubric=_PROGRESS if kind == "track" else self._rubric(),
            repeats=repeats,
            stage=options.stage,
            context=context.text if context else "",
            images=options.images,
            pivots=options.pivots,
            seed=options.seed,
            warnings=(*warnings, *cuts),
        )

    def _rubric(self) -> Rubric:
        usual = "proposal" if self._options.stage == "proposal" else self._settings.criteria
        rubric, masked = self._options.rubric or load_rubric(usual, config_dir()), self._masked
        criteria = (Criterion(each.id, masked(each.name), masked(each.description)) for each in rubric.criteria)
        return Rubric(rubric.name, tuple(criteria), masked(rubric.note))

    def _with_baseline(self, case: Case) -> Case:
        candidates = (*case.candidates, _BASELINE)
        return replace(case, candidates=candidates, pass_rubric=case.rubric, threshold=self._settings.threshold)

    def _masked(self, text: str) -> str:
        return encodable(self._redactor.text(text))

    def _fitted(self, item: Candidate, sharing: int) -> Candidate:
        fitted = cut(
            self._masked(_not_blank(item).text.rstrip()), self._settings.evidence_chars // max(3, sharing), "head"
        )
        return replace(item, label=self._masked(item.label), text=fitted.text, omitted=fitted.omitted)

    def _refuse_oversize(self, *texts: str) -> None:
        size = sum(map(len, texts)) + len(self._options.context)
        if size > (limit := min(2 * self._settings.evidence_chars, _MOST_CHARS)):
            said = "The evidence has {size:,} characters, and the limit is {limit:,}. Give the judge less."
            raise DshwError("too_large", said, size=size, limit=limit)


def within(what: str, given: int, least: int, most: int) -> None:
    """Raise a usage error unless `given` is in the range."""
    if not least <= given <= most:
        said = "The judge takes {least} to {most} for {what}, not {given}."
        raise UsageError("out_of_range", said, what=what, given=given, least=least, most=most)


def _not_blank(item: Candidate) -> Candidate:
    if not item.text.strip():
        raise DshwError("blank", "There is nothing to judge: {name} is blank.", name=item.label)
    return item


def _with_distinct_labels(runs: Sequence[Candidate]) -> list[Candidate]:
    """If runs share a title, put their ids in front, where a narrow column does not cut them."""
    if len({run.label for run in runs}) == len(runs):
        return list(runs)
    return [replace(run, label=f"{abbreviated(run.session or '')} {run.label}") for run in runs]


def _mark_duplicates(shown: Sequence[Candidate], originals: Sequence[str]) -> list[Candidate]:
    """Mark identical candidates. Refuse two that differ only in what was cut or redacted."""
    texts, marked = [candidate.text.strip() for candidate in shown], []
    for at, candidate in enumerate(shown):
        first = texts.index(texts[at])
        if originals[first].strip() != originals[at].strip():
            said = "{one} and {other} differ only in what is redacted or cut, so no judge could tell them apart."
            raise DshwError("difference_hidden", said, one=shown[first].label, other=candidate.label)
        marked.append(candidate if first == at else replace(candidate, twin=first))
    return marked
