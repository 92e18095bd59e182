"""The demo's verdicts. They go through the real engine, but every reply is made up here."""

import asyncio
import math
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from itertools import permutations
from pathlib import Path

from msgspec.structs import replace

from dshw.judge.cases import CaseBuilder, JudgeOptions
from dshw.judge.criteria import preset
from dshw.judge.engine import Engine
from dshw.judge.evidence import Extent
from dshw.judge.judges import Judge
from dshw.judge.prompts import judging_prompt, score_tags
from dshw.judge.scale import LETTERS
from dshw.judge.store import JudgeStore
from dshw.judge.verdict import Candidate, Case, JudgeJob, NoVerdictError, Origin, Verdict
from dshw.llm.chat import Alternative, Bill, Chat, OnDelta, Reply, Token
from dshw.pricing.usage import Usage
from dshw.settings import Config, Judging
from dshw_tui.demo import stories

Remark = tuple[str | None, str, str]  # a finding's step, text and action

PRICED_AS = "deepseek-flash"

_CONFIG = Config(judge=Judging(cache=False))
_ODDS = {-1: 0.2, 0: 0.65, 1: 0.15}  # of the letter that is written, and of its neighbours
_LONGEST_PAUSE_S = 1.5
_APART_MS = 17 * 60_000
_DUE = "def due(borrowed: date) -> date:\n    {}\n"


@dataclass
class ScriptedScores:
    """A judge's made-up scores. `letters` has a word per candidate, with a letter per criterion or checkpoint."""

    case: Case
    letters: str
    findings: dict[int, Remark] = field(default_factory=dict)  # by candidate
    first_slot_bonus: int = 0
    judges: int = 1
    slow: bool = False

    @cached_property
    def jobs(self) -> dict[str, JudgeJob]:
        """The jobs that the engine may ask for, by their prompts."""
        case = self.case
        orders = [(0,)] if case.checkpoints else permutations(range(len(case.candidates)), 2)
        jobs = (JudgeJob(slots, criterion.id, 0) for slots in orders for criterion in case.rubric.criteria)
        return {judging_prompt(case, job): job for job in jobs}

    def panel(self) -> list[Judge]:
        return [
            Judge(name, _ScriptedJudge(self, logprobs), PRICED_AS, "deepseek-official", name, logprobs)
            for name, logprobs in (("scripted-one", True), ("scripted-two", False))[: self.judges]
        ]


@dataclass
class _ScriptedJudge:
    script: ScriptedScores
    logprobs: bool

    async def chat(self, chat: Chat, on_delta: OnDelta | None = None, bill: Bill | None = None) -> Reply:
        case, prompt = self.script.case, chat.messages[0].text
        job = self.script.jobs[prompt]
        if self.script.slow:
            await asyncio.sleep(_LONGEST_PAUSE_S * (zlib.crc32(repr(job).encode()) % 10 + 1) / 10)
        tokens = [Token("This reply is scripted.\n" + "".join(self._findings(job)), 0)]
        for tag, letter in zip(score_tags(case), self._letters(job), strict=True):
            tokens += [Token(f"\n<{tag}>", 0), _token(letter), Token(f" </{tag}>", 0)]
        text = "".join(token.token for token in tokens)
        usage = Usage(len(prompt) // 4, output=len(text) // 4)
        if bill:
            bill(usage)
        return Reply(text=text, usage=usage, tokens=tuple(tokens) if self.logprobs else ())

    def _letters(self, job: JudgeJob) -> list[str]:
        case, words = self.script.case, self.script.letters.split()
        if case.checkpoints:
            return list(words[0])
        column = [criterion.id for criterion in case.rubric.criteria].index(job.criterion)
        first, second = (words[at][column] for at in job.slots)
        if "?" in (first, second):
            return ["I would say it mostly works", "B"]
        return [_moved(first, -self.script.first_slot_bonus), _moved(second, not self.logprobs)]

    def _findings(self, job: JudgeJob) -> Iterator[str]:
        for slot, at in zip("AB", job.slots, strict=False):
            if at in self.script.findings:
                step, text, action = self.script.findings[at]
                where = f"{slot} step {step}" if step else slot
                yield f'<finding evidence="{where}" action="{action}">{text}</finding>\n'


def _moved(letter: str, by: int) -> str:
    return LETTERS[max(0, min(LETTERS.index(letter) + by, len(LETTERS) - 1))]


def _token(said: str) -> Token:
    near = _ODDS.items() if len(said) == 1 else ()
    others = tuple(Alternative(f" {_moved(said, by)}", math.log(chance)) for by, chance in near)
    return Token(f" {said}", math.log(_ODDS[0]), others)


def _scripts(home: Path, now_ms: int) -> Iterator[ScriptedScores]:
    def answers(*texts: tuple[str, str]) -> list[Candidate]:
        return [Candidate(label, text) for label, text in texts]

    def builder(criteria: str) -> CaseBuilder:
        return CaseBuilder(_CONFIG, JudgeOptions(rubric=preset(criteria)))

    review, *_, fork = (log.folder(home) for log in stories.review_with_subagents(now_ms))
    fines, loop = (story(now_ms).folder(home) for story in (stories.fix_a_test, stories.loop))
    yield ScriptedScores(
        builder("research").sessions([review, fork]),
        "FEK BFG",
        {
            0: ("3.1", "It names two faults and offers no way forward.", "Say what would make the branch safe."),
            1: ("4.1", "The unique index is asserted, and never tried.", "Run two reservations at once against it."),
        },
        judges=2,
    )
    due_dates = answers(
        ("plain.py", _DUE.format("return borrowed + timedelta(days=21)")),
        (
            "sundays.py",
            _DUE.format("day = borrowed + timedelta(days=21)\n    return day + timedelta(day.weekday() == 6)"),
        ),
        ("calendar.py", _DUE.format("return next_open_day(borrowed + timedelta(days=21))")),
        ("month.py", _DUE.format("return borrowed.replace(day=borrowed.day + 21)")),
    )
    yield ScriptedScores(
        builder("coding").answers(
            "select", "A loan is due in 21 days, or on the next day that we are open.", due_dates
        ),
        "LKF FGD BCB SRT",
        {3: (None, "It raises ValueError for most days of the month.", "Add a timedelta.")},
    )
    notices = answers(
        ("warm.md", "Hello Ada,\n\nYour book is three days late.\nPlease bring it back this week, or renew it online."),
        ("brief.md", "Hello Ada,\n\nYour book is three days overdue.\nPlease return it this week, or renew it online."),
    )
    task = "Write a short, friendly notice about an overdue book."
    yield ScriptedScores(builder("writing").answers("compare", task, notices), "EDE EDE", first_slot_bonus=2)
    yield ScriptedScores(
        builder("debug").sessions([loop]),
        "FRT TTT",
        {0: ("1.8", "The same command fails an eighth time, unchanged.", "Check that the port exists.")},
    )
    yield ScriptedScores(
        builder("debug").session_progress(fines), "BDCQSSS", {0: ("1.3", "A second test now fails.", "")}
    )
    yield ScriptedScores(builder("coding").answers("compare", "Return a loan's due date.", due_dates[:2]), "??? BBB")


def past_verdicts(home: Path, now_ms: int) -> Iterator[Verdict]:
    for number, script in enumerate(_scripts(home, now_ms), 1):
        yield decided(script, f"demo{number}", now_ms - number * _APART_MS, Origin("demo", str(home)))


def acceptance(log: Path, from_seq: int, letters: str, finding: Remark | None) -> ScriptedScores:
    return ScriptedScores(
        CaseBuilder(_CONFIG).sessions([log], Extent(from_seq)), f"{letters} TTT", {0: finding} if finding else {}
    )


def improvised(case: Case) -> ScriptedScores:
    """Return a script for a case that the user has made in the demo. Its scores mean nothing."""

    def letters(at: int) -> str:
        seeds = (f"{case.candidates[at].text} {column}" for column in case.checkpoints or case.rubric.criteria)
        return "".join("T" if at == case.baseline else LETTERS[zlib.crc32(seed.encode()) % 9] for seed in seeds)

    return ScriptedScores(case, " ".join(map(letters, range(len(case.candidates)))), slow=True)


def decided(script: ScriptedScores, id: str, time_ms: int, origin: Origin) -> Verdict:
    """Run a script through the engine. The verdict is not stored, since its time may be in the future."""
    judges = script.panel()
    engine = Engine(_CONFIG, _NoStore(), lambda: time_ms / 1000)
    deciding = engine.decide(replace(engine.plan(script.case, judges, origin), id=id), judges)
    with ThreadPoolExecutor(1) as executor:  # the caller's thread may have an event loop already
        try:
            return executor.submit(asyncio.run, deciding).result()
        except NoVerdictError as error:
            return error.verdict


class _NoStore(JudgeStore):
    def save(self, verdict: Verdict) -> None:
        pass

    def note_logprobs(self, route: str, now_ms: int, *, given: bool) -> None:
        pass
