"""The judge in the loop, in the waterfall and in the costs."""

import asyncio
import json
from contextlib import closing
from typing import get_args

import pytest
from msgspec.structs import replace

from dshw.base.errors import problem
from dshw.judge.store import JudgeStore
from dshw.judge.verdict import Origin
from dshw.pricing.usage import Spend, Usage
from dshw.sessions.reviews import Action, Kind, Outcome, Review
from dshw.settings.steering import Steering
from dshw.steering.budget import CallEstimate
from dshw.steering.store import ReviewStore
from dshw_tui.demo.writer import Call
from tests.support import manual
from tests.support.cli import dshw, dshw_json
from tests.support.collector import attributes, collector
from tests.support.judging import case_of, decide, decided, judge
from tests.support.logs import HOSTILE, simple, spans, trace_of, writer
from tests.support.screen import running

SPENT = {"fake": Spend(Usage(6_000, output=600), 0.25, 6)}


def steered_run(home, verdict=None):
    log = writer()
    log.title("Fix the coupon")
    log.turn("Fix the coupon.")
    log.step("", Call("exit_plan_mode", {"plan": "# Plan"}, "Error: Revise the plan.", 2_000))
    log.step("", Call("edit", {"file_path": "pricing.py"}, "ok", 300))
    log.step("Done.")
    trace = trace_of(home, log)
    held, spent = spans(trace, "tool")[0], {"reserved": True, "reserved_calls": 6, "spent": SPENT, "elapsed_ms": 1_500}

    def cycle(id, kind, time_ms, **facts):
        return Review(id=id, kind=kind, time_ms=time_ms, session=log.id, task="t", turn=1, **{"step": 3} | facts)

    cycles = [
        cycle(
            "a",
            "plan",
            held.start_ms,
            step=1,
            call_id=held.call_id,
            outcome="rejected",
            action="deny",
            shadow=True,
            **spent,
        ),
        cycle(
            "b",
            "track",
            trace.end_ms - 2,
            outcome="skipped",
            reason=problem("todos_done", "All done. {why}", why=HOSTILE),
        ),
        cycle(
            "c",
            "acceptance",
            trace.end_ms - 1,
            outcome="rejected",
            action="steer",
            score=0.41,
            feedback="Failed criteria: output_match.",
            verdict=verdict,
            **spent,
        ),
    ]
    with closing(ReviewStore(home)) as ledger:
        for each in cycles:
            ledger.commit(Steering(), each)
    return log, cycle


@pytest.mark.anyio
async def test_a_cycle_is_a_row_that_opens_its_verdict(home):
    verdict = await decided(case_of("GOOD", "poor"), judge())
    steered_run(home, verdict.id)
    async with running(home, (170, 50)) as screen:
        await screen.sees("judge: acceptance 0.41 · 1 left", "judge: progress All done.", "judge $0.50")
        rows = screen.lines
        gate = next(at for at, row in enumerate(rows) if "judge: plan review" in row)
        assert "exit_plan_mode" in rows[gate - 1]
        assert "would deny" in rows[gate]

        await screen.press("2", "G")
        await screen.sees("rejected · steered", "acceptance 1, routing 1, best of N 0, calls 84", "Failed criteria")
        await screen.press("enter")
        await screen.until(lambda: screen.judge.view.verdict, "the verdict")
        assert screen.judge.view.verdict.id == verdict.id
        await screen.press("escape")
        await screen.sees("judge: acceptance")


@pytest.mark.anyio
async def test_a_cycle_shows_while_the_log_stands_still(home):
    _, cycle = steered_run(home)
    with closing(ReviewStore(home)) as ledger:
        held = ledger.reserve(Steering(), cycle("d", "acceptance", 2**41), CallEstimate(6), CallEstimate())
        async with running(home, (170, 50)) as screen:
            await screen.sees("judging")
            await asyncio.to_thread(ledger.commit, Steering(), replace(held, outcome="passed", score=0.93))
            await screen.sees("judge: acceptance 0.93 · 0 left")
            await screen.loses("judging")


def test_the_judges_spend_stands_beside_the_agents(home):
    def asked(*args):
        return dshw_json("--home", home, *args)

    log, _ = steered_run(home)
    verdict = decide(case_of("GOOD", "poor"), judge())
    with closing(JudgeStore()) as store:
        store.save(replace(verdict, origin=Origin("agent", str(home), log.id)))
        store.save(replace(verdict, id="elsewhere", origin=Origin("agent", "/another/home", log.id)))
        store.save(replace(verdict, id="counted", origin=Origin("loop", str(home), log.id)))  # in its cycle
    spent, (session,) = pytest.approx(0.5 + verdict.spend.usd), asked("sessions")
    assert session["cost"]["judge_usd"] == spent
    for by in ("day", "model", "workspace", "session"):
        rows = asked("usage", "--by", by)
        assert sum(row["judge_usd"] for row in rows) == spent
        assert sum(row["cost_usd"] or 0 for row in rows) == pytest.approx(session["cost_usd"])
    head, *_, total = dshw("--home", home, "usage").stdout.splitlines()
    assert (head.split()[-1], total.split()[-1]) == ("judge", "$0.500")
    judges_row = dshw("--home", home, "usage", "--by", "model", "--until", "2026-12-18").stdout.splitlines()[2]
    assert judges_row.split() == ["fake", "1", "$0.500"]

    found = {span["id"]: span for span in asked("trace", log.id)["spans"]}
    rows = [
        (span["name"], span["outcome"], found[span["parent"]]["kind"])
        for span in found.values()
        if span["kind"] == "judge"
    ]
    assert rows == [("plan", "rejected", "tool"), ("track", "skipped", "turn"), ("acceptance", "rejected", "turn")]
    assert "steered" in dshw("--home", home, "trace", log.id).stdout


def test_exports_and_comparisons_have_the_judges_part(home):
    log, cycle = steered_run(home)
    secret = "sk-" + "a1B2" * 8
    with closing(ReviewStore(home)) as ledger:
        ledger.commit(Steering(), cycle("d", "team", log.time_ms, outcome="rejected", feedback=f"It has {secret}."))
    formats = ("html", "md", "json", "perfetto")
    exported = {name: dshw("--home", home, "export", log.id, "--format", name, "-o", "-").stdout for name in formats}
    for text in exported.values():
        assert ("Failed criteria: output_match." in text, secret in text) == (True, False)
    assert all("would deny" in exported[name] and "$0.500" in exported[name] for name in ("md", "html"))

    (other := simple("other")).save(home)
    traced, compared = (
        dshw_json("--home", home, "trace", log.id),
        dshw_json("--home", home, "compare", log.id, other.id),
    )
    record = json.loads(exported["json"])
    assert record["cycles"][:3] == traced["cycles"][:3] == compared["a"]["cycles"][:3]
    assert [span["cycle"] for span in record["spans"] if span["kind"] == "judge"] == list("abcd")
    assert [(each["action"], each["shadow"]) for each in record["cycles"][:3:2]] == [("deny", True), ("steer", False)]
    assert (record["session"]["cost"]["judge_usd"], compared["b"]["cycles"]) == (0.5, [])
    said = "A $0.500, 1 would deny, 1 skipped, 1 steered, 1 rejected  B not asked"
    assert said in dshw("--home", home, "compare", log.id, other.id).stdout

    for flags in ((), ("--with-text",)):
        with collector() as server:
            dshw_json("--home", home, "export", log.id, "-o", server.url, *flags)
        sent = {span.name: attributes(span) for span in server.spans if span.name.startswith("judge")}
        steer = sent["judge acceptance"]
        assert (len(sent), steer["dshw.judge.action"], steer["dshw.judge.cost_usd"]) == (4, "steer", 0.25)
        assert ("dshw.cost_usd" in steer, "dshw.judge.feedback" in steer) == (False, bool(flags))
        assert ("All done" in str(server.spans), secret in str(server.spans)) == (False, False)


def test_the_manual_names_every_field_and_word_of_a_cycle(home):
    log, _ = steered_run(home)
    page = manual.read("docs/reference/json.md") + manual.read("docs/guide/steering.md")
    cycle, totals = (
        dshw_json("--home", home, *command)[key][0]
        for key, *command in (("cycles", "trace", log.id), ("routing", "judge", "replay"))
    )
    names = [*cycle, *totals, *get_args(Kind), *get_args(Outcome), *get_args(Action)]
    assert [name for name in names if f"`{name}`" not in page] == []
