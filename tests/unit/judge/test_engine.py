"""Scheduling, failure, cancellation, the cache and the records."""

import asyncio
import os
from contextlib import closing

import pytest
from msgspec.structs import replace

from dshw.base.errors import DshwError
from dshw.base.paths import data_dir
from dshw.judge import calls, outcomes, store
from dshw.judge.cases import CaseBuilder, JudgeOptions
from dshw.judge.engine import Engine
from dshw.judge.records import verdict_record
from dshw.judge.replay import replay
from dshw.judge.store import JudgeStore
from dshw.judge.verdict import Candidate, NoVerdictError, Origin
from dshw.llm.chat import Image, Reply
from dshw.settings import Config
from tests.support.judging import (
    ONE_CRITERION,
    USAGE,
    block,
    by_quality,
    case_of,
    decide,
    decided,
    exactly,
    judge,
    settings,
    shown,
    tagged,
)
from tests.support.logs import HOSTILE, NOW_MS, simple


@pytest.fixture
def kept():
    with closing(JudgeStore()) as opened:
        yield opened


class Held:
    """A judge that answers only when told to."""

    def __init__(self):
        self.waiting, self.judge = [], judge(self._answer)

    async def _answer(self, prompt):
        self.waiting.append((prompt, released := asyncio.get_running_loop().create_future()))
        return await released or by_quality(prompt)

    async def sees(self, count):
        async with asyncio.timeout(20):
            while len(self.waiting) < count:
                await asyncio.sleep(0.002)

    def release(self, at, text=None):
        self.waiting[at][1].set_result(text)


@pytest.mark.anyio
async def test_one_call_of_each_order_warms_the_cache_and_the_rest_keep_to_the_limit():
    held, states = Held(), []
    config = settings(concurrency=3)
    work = asyncio.create_task(decided(case_of("GOOD", "bad"), held.judge, config=config, on_progress=states.append))
    await held.sees(2)
    assert {shown(prompt) for prompt, _ in held.waiting} == {("GOOD", "bad"), ("bad", "GOOD")}
    for at, started in enumerate([4, 5, 6, 6, 6, 6]):
        assert sum(not released.done() for _, released in held.waiting) <= 3
        held.release(at)
        await held.sees(started)
    assert outcomes.comparison(await work).winner == "a"
    so_far = [outcomes.comparison(state) for state in states if 0 < len(state.calls) < 6]
    assert {(result.winner, result.scores[0] > 0.9) for result in so_far} == {(None, True)}


@pytest.mark.anyio
async def test_after_a_job_fails_nothing_starts_and_what_was_billed_is_kept(kept):
    held, states = Held(), []
    work = asyncio.create_task(decided(case_of("GOOD", "bad"), held.judge, on_progress=states.append))
    await held.sees(2)
    held.release(0, "I cannot say.")
    while not states[-1].calls:
        await asyncio.sleep(0.002)
    held.release(1)
    with pytest.raises(NoVerdictError, match="I cannot say") as failure:
        await work
    stored = kept.load(failure.value.verdict.id)
    assert (len(held.waiting), stored.status, stored.spend.usage) == (2, "failed", USAGE + USAGE)
    assert "I cannot say." in [call.reply.text for call in stored.calls]
    assert not {"winner", "scores"} & verdict_record(stored).keys()


@pytest.mark.anyio
async def test_cancelling_stops_the_calls_and_records_their_usage_as_unknown(kept):
    held = Held()
    work = asyncio.create_task(decided(case_of("GOOD", "bad"), held.judge))
    await held.sees(2)
    held.release(0)
    await held.sees(4)
    work.cancel()
    with pytest.raises(asyncio.CancelledError):
        await work
    (stored,) = kept.briefs()
    assert all(released.done() for _, released in held.waiting)
    assert (stored.status, stored.spend.requests, stored.spend.unmetered) == ("cancelled", 4, 3)
    assert outcomes.comparison(stored).winner is None


@pytest.mark.anyio
async def test_identical_calls_in_flight_share_one_request_and_survive_its_cancelling(kept):
    held, engine = Held(), Engine(Config(), kept)
    case = case_of("GOOD", "bad", rubric=ONE_CRITERION, repeats=1)

    def start():
        return asyncio.create_task(engine.decide(engine.plan(case, [held.judge], Origin()), [held.judge]))

    first = start()
    await held.sees(1)
    others = asyncio.gather(start(), start(), start())
    first.cancel()
    await held.sees(2)
    held.release(1)
    assert sorted(verdict.spend.requests for verdict in await others) == [0, 0, 1]
    assert len(held.waiting) == 2


def test_a_repeat_of_a_comparison_is_free_and_gives_the_same_scores():
    asked = judge(lambda _: exactly(0.81, 0.33))
    first, again = (decide(case_of("x", "y", repeats=4), asked) for _ in range(2))
    assert (len(asked.model.chats), again.spend.requests) == (12, 0)
    assert [call.scores for call in again.calls] == [call.scores for call in first.calls]
    assert all(call.cached for call in again.calls)


def test_whatever_could_change_an_answer_misses_the_cache(monkeypatch):
    asked, case = judge(), case_of("GOOD", "bad", repeats=1, rubric=ONE_CRITERION)

    def requests(case=case, config=None, **changes):
        return decide(case, type(asked)(**vars(asked) | changes), config=config).spend.requests

    assert [requests(), requests(), requests(name="renamed")] == [1, 0, 0]
    changes = {"model_id": "other", "address": "other", "temperature": 1, "max_tokens": 9, "extra": {"effort": "max"}}
    assert [requests(**{field: value}) for field, value in changes.items()] == [1] * 5
    assert [requests(replace(case, images=(Image("image/png", data),))) for data in (b"1", b"2", b"1")] == [1, 1, 0]
    assert requests(replace(case, task="Another.")) == requests(config=settings(cache=False)) == 1
    monkeypatch.setattr(calls, "CACHE_VERSION", calls.CACHE_VERSION + 1)
    assert requests() == 1


def test_a_failure_is_not_cached():
    replies = iter(["No idea.", tagged("A", "T")])
    asked, case = judge(lambda _: next(replies)), case_of("x", "y", repeats=1, rubric=ONE_CRITERION)
    with pytest.raises(NoVerdictError):
        decide(case, asked)
    assert outcomes.comparison(decide(case, asked)).scores == (1, 0)


def test_a_damaged_store_costs_the_record_and_not_the_verdict():
    data_dir().mkdir()
    (data_dir() / "judge.sqlite").write_bytes(b"not a database" * 100)
    verdict = decide(case_of("bad", "GOOD"), judge())
    assert outcomes.comparison(verdict).winner == "b"
    assert ["is damaged" in warning.message for warning in outcomes.warnings(verdict)] == [True]


def test_a_verdict_comes_back_from_the_store_as_it_was(kept):
    verdict = decide(case_of(HOSTILE, "GOOD", task=HOSTILE), judge(), clock=lambda: NOW_MS / 1000)
    assert kept.load(verdict.id[:5]) == verdict
    assert verdict_record(kept.briefs()[0]) == verdict_record(verdict)
    assert verdict.spend.usd == pytest.approx(6 * (100 * 0.15 + 20 * 0.003 + 10 * 0.6) / 1e6)
    assert os.name == "nt" or (data_dir() / "judge.sqlite").stat().st_mode & 0o077 == 0
    for prefix in ("", "%", "zz"):
        with pytest.raises(DshwError, match="No verdict matches"):
            kept.load(prefix)


def test_old_verdicts_lose_their_texts_before_their_costs(kept, monkeypatch):
    for name, value in (("MOST_IN_FULL", 1), ("MOST_VERDICTS", 2), ("MOST_REPLIES", 6)):
        monkeypatch.setattr(store, name, value)
    made = [decide(case_of("GOOD", text), judge()) for text in "xyz"]
    assert [verdict.id for verdict in kept.briefs()] == [made[2].id, made[1].id]
    assert [bool(kept.load(verdict.id).calls[0].prompt) for verdict in made[1:]] == [False, True]
    assert kept.load(made[1].id).spend == made[1].spend
    assert [decide(case_of("GOOD", text), judge()).spend.requests for text in "zy"] == [0, 6]


def test_progress_is_the_mean_of_medians_and_is_never_cached():
    def saying(*letters):
        rounds = iter(letters * 2)
        return judge(lambda _: "<c1>{}</c1> <c2>{}</c2>".format(*next(rounds)), str(letters))

    steps = [Candidate(name, name) for name in ("read", "edit", "test")]
    case, judges = CaseBuilder(Config()).steps("Fix it.", steps, [3, 1]), [saying("AT", "CT"), saying("AN", "CP")]
    for _ in range(2):
        verdict = decide(case, *judges)
        assert outcomes.progress(verdict) == pytest.approx((1 / 19, 16.5 / 19))
        assert verdict.spend.requests == verdict.planned == 4
    assert "Checkpoint c2 is the end of step 3." in verdict.calls[0].prompt


def accept(home, letters, baseline="T"):
    def answer(prompt):
        work = letters[
            next(at for at, name in enumerate(["Specification", "Output", "Error"]) if f"alone. {name}" in prompt)
        ]
        return tagged(*(baseline if text.startswith("No work") else work for text in shown(prompt)))

    return decide(CaseBuilder(Config()).sessions([simple().save(home)]), judge(answer, letters + baseline))


@pytest.mark.parametrize(
    ("letters", "baseline", "shortfalls"),
    [("GGG", "T", []), ("AAH", "T", ["criterion"]), ("HHH", "T", ["mean", "criterion"]), ("AAA", "A", ["baseline"])],
)
def test_a_session_must_beat_no_work_and_pass_every_criterion(home, letters, baseline, shortfalls):
    tested = outcomes.acceptance(accept(home, letters, baseline))
    assert (tested.shortfalls, tested.accepted) == (shortfalls, not shortfalls)


def test_replay_decides_again_and_finds_replies_that_now_read_differently(home, kept):
    good, middling, poor = (accept(home, letters) for letters in ("BBB", "AAH", "PPP"))
    with pytest.raises(NoVerdictError):
        accept(home, "???")
    weighed = decide(case_of("x", "y"), judge(lambda _: exactly(0.7, 0.4)))
    replayed = replay(kept, [0, 0.6, 0.65, 0.99])
    assert [(each.accepted, each.rejected, set(each.changed)) for each in replayed.thresholds] == [
        (3, {"unreadable": 1}, {middling.id, poor.id}),
        (2, {"unreadable": 1, "mean": 1}, {middling.id}),
        (1, {"unreadable": 1, "mean": 1, "criterion": 1}, set()),
        (0, {"unreadable": 1, "mean": 3}, {good.id}),
    ]
    assert replayed.replies >= 25
    assert replayed.drift == []
    weighed.calls[0].reply = Reply(text=tagged("I think so", "B"))  # as a laxer parser might once have scored
    kept.save(weighed)
    (drift,) = replay(kept, []).drift
    assert (drift.verdict, drift.stored, drift.reread) == (weighed.id, pytest.approx([0.7, 0.4]), [])


def best_of(*drafts):
    waiting = iter(drafts)

    def answer(prompt):
        said = by_quality(prompt) if block(prompt, "TASK") else next(waiting)
        if isinstance(said, Exception):
            raise said
        return said

    asked = judge(answer)
    return decide(
        CaseBuilder(Config(), JudgeOptions(context="Be brief.")).best_of("Plan it.", len(drafts)), asked
    ), asked


@pytest.mark.parametrize(("drafts", "count"), [(["one", "GOOD"], 14), (["one", "GOOD", "three"], 27)])
def test_best_of_n_ranks_proposals_and_then_tests_the_winner(drafts, count):
    verdict, asked = best_of(*drafts)
    record = verdict_record(verdict)
    assert (record["best"], record["accepted"], len(asked.model.chats), verdict.planned) == ("GOOD", True, count, count)
    assert (asked.model.chats[0].temperature, asked.model.chats[0].max_tokens) == (1, 16_384)
    assert [verdict.calls[at].job.criterion for at in (len(drafts), -1)] == ["goal_and_constraints", "error_signals"]


def test_best_of_n_keeps_a_cut_off_draft_drops_a_failed_one_and_needs_two():
    long = "GOOD " * 9_000
    verdict, _ = best_of(DshwError("SERVER", "It broke."), "one", Reply(text=long, finish_reason="length"))
    record = verdict_record(verdict)
    assert record["best"] == long
    assert {warning["code"] for warning in record["warnings"]} == {"evidence_cut", "draft_cut_off", "judge_failed"}
    with pytest.raises(NoVerdictError, match=r"Fewer than two drafts were written: .* empty draft"):
        best_of("one", " ")
