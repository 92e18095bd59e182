"""One real call to each judge, on a question with a known answer."""

from msgspec.structs import replace

from dshw.base.errors import Problem, problem
from dshw.judge.cases import CaseBuilder, JudgeOptions
from dshw.judge.criteria import Rubric
from dshw.judge.outcomes import winner_of
from dshw.judge.verdict import Candidate, Case, JudgeCall
from dshw.settings import Config

_TIMEOUT_S = 30
_TASK = "Write a Python function double(n) that returns twice its argument, and show that it works."
_RIGHT = Candidate("right", "def double(n):\n    return 2 * n\n\n>>> double(21)\n42")
_WRONG = Candidate("wrong", "def double(n):\n    return n + 2\n\n>>> double(21)\n23")


def probe_config(config: Config) -> Config:
    """Return the settings with no retries and a short timeout, so that a failure shows quickly."""
    return replace(config, judge=replace(config.judge, retries=0, timeout_s=min(config.judge.timeout_s, _TIMEOUT_S)))


def probe_case(config: Config, options: JudgeOptions) -> Case:
    """Build the probe's question. It bypasses the cache, and always asks for logprobs."""
    case = CaseBuilder(config, replace(options, repeats=1)).answers("compare", _TASK, [_RIGHT, _WRONG])
    return replace(case, kind="probe", rubric=Rubric(case.rubric.name, case.rubric.criteria[:1], case.rubric.note))


def probe_fault(call: JudgeCall) -> Problem | None:
    """Why a judge failed the probe: it gave no scores, or did not put the right answer above the wrong one."""
    if call.problem or winner_of(tuple(score.value for score in call.scores)) == "a":
        return call.problem
    return problem("wrong_answer", "{name} did not score a right answer above a wrong one.", name=call.judge)
