"""A question for the judge, and the record of the calls made about it. `outcomes.py` says what they add up to."""

from typing import Literal

from msgspec import Struct

from dshw.base.errors import DshwError, Problem, problem
from dshw.judge.criteria import Rubric, Stage
from dshw.judge.scale import Scale, Score
from dshw.llm.chat import Image, Reply
from dshw.pricing.usage import Spend

Kind = Literal["compare", "select", "track", "session", "best_of_n", "probe"]
Status = Literal["planned", "running", "done", "failed", "cancelled"]


class Candidate(Struct, frozen=True, omit_defaults=True):
    """An answer or a run to be judged. The judge sees its text, never its label."""

    label: str
    text: str
    session: str | None = None
    omitted: int = 0  # characters that were cut
    twin: int | None = None  # an earlier candidate with the same text, which is judged in its place
    unfinished: bool = False  # a draft that ran into its token limit

    def cut_warning(self) -> Problem:
        said = "{count:,} characters were cut from {name}, and not judged."
        return problem("evidence_cut", said, name=self.label, count=self.omitted)


class Case(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Everything that is put to the judges, already redacted and cut. `cases.py` builds one."""

    kind: Kind
    task: str
    candidates: tuple[Candidate, ...]
    rubric: Rubric
    repeats: int
    stage: Stage = "artifact"
    context: str = ""
    images: tuple[Image, ...] = ()
    pivots: int = 2
    seed: int = 0
    checkpoints: tuple[str, ...] = ()  # the steps at which progress is scored
    drafts: int = 0
    pass_rubric: Rubric | None = None  # if set, the last candidate is the baseline of no work, to be beaten on these
    threshold: float = 0.0
    warnings: tuple[Problem, ...] = ()

    @property
    def scale(self) -> Scale:
        return "progress" if self.kind == "track" else "quality"

    @property
    def baseline(self) -> int | None:
        return len(self.candidates) - 1 if self.pass_rubric else None

    @property
    def entrants(self) -> list[int]:
        """The candidates that are judged in their own right."""
        return [at for at, candidate in enumerate(self.candidates) if candidate.twin is None and at != self.baseline]

    def rubric_for(self, slots: tuple[int, ...]) -> Rubric:
        return self.pass_rubric if self.pass_rubric and self.baseline in slots else self.rubric


class JudgeJob(Struct, frozen=True):
    """One prompt, which every judge answers."""

    slots: tuple[int, ...]  # the candidates shown as A and B
    criterion: str
    repeat: int


class JudgeRemark(Struct, frozen=True):
    candidate: int
    criterion: str
    text: str
    action: str = ""
    step: str | None = None  # as the evidence names it: `turn.step` in a session


class JudgeCall(Struct, omit_defaults=True):
    """One judge's answer to one job, or the writing of one draft. It has `scores` or a `problem`, never both."""

    judge: str
    job: JudgeJob | None
    prompt: str
    reply: Reply | None = None
    scores: tuple[Score, ...] = ()  # for each slot, or for each checkpoint
    findings: tuple[JudgeRemark, ...] = ()
    problem: Problem | None = None
    fallback: Problem | None = None  # the refusal after which it was sent again without logprobs
    cached: bool = False
    cache_key: str = ""
    spend: Spend = Spend()
    elapsed_ms: int = 0


class Origin(Struct, frozen=True):
    """Who asked for a verdict, and in which session."""

    caller: Literal["person", "agent", "loop", "eval", "demo"] = "person"
    home: str | None = None
    session: str | None = None
    call_id: str | None = None


class Verdict(Struct, frozen=True, kw_only=True):
    """A case, the plan for judging it, and the calls made so far."""

    id: str
    created_ms: int
    origin: Origin
    case: Case
    judges: tuple[str, ...]
    planned: int  # calls, at most
    estimate: Spend  # of those, with no help from any cache
    status: Status = "planned"
    calls: tuple[JudgeCall, ...] = ()
    problem: Problem | None = None
    elapsed_ms: int = 0

    @property
    def spend(self) -> Spend:
        return sum((call.spend for call in self.calls), Spend())


class NoVerdictError(DshwError):
    """Raised when judging began and gave no result. `verdict` has the replies, and `spend` the whole cost."""

    def __init__(self, verdict: Verdict, cause: Problem, spend: Spend | None = None) -> None:
        super().__init__(cause.code, cause.template, **cause.params)
        self.verdict, self.spend = verdict, spend or verdict.spend
