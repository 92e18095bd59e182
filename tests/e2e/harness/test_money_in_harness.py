"""Our figures against what the servers themselves counted, and a run that stops at its budget."""

from typing import get_args

import pytest

import dshw
from dshw.analysis.usage.scope import By
from dshw.budget.hooks import LiveBudget
from dshw.settings.loading import load_config
from tests.support.attached import attached, until
from tests.support.cli import dshw_json
from tests.support.judging import judge_server
from tests.support.scripted_model import Reply
from tests.support.steering import by_proof, untested_work, use, write

TOKEN_FIELDS = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens", "compaction_tokens")
# A dollar a token, so that the judge's cost is a count of its tokens.
JUDGE_PRICE = "prices: [{model: fake, input: 1000000, cache_read: 0, output: 1000000}]\n"


def judge_or_route(prompt):
    return by_proof(prompt) if "<score" in prompt else "No review is needed."


def test_our_tokens_equal_the_servers_ledger(tmp_path, write_config):
    with judge_server(answer=judge_or_route) as judge:
        write_config(judge.config("cache: false") + JUDGE_PRICE + "steering: {mode: smart}")
        with attached(tmp_path) as harness:
            model = harness.model
            model.on("Count the shelves.", Reply("There are nine."))
            helper = use("subagent", description="Count", prompt="Count the shelves.", run_in_background=False)
            refusals = Reply("busy", status=500), Reply("slow down", status=429)
            session = harness.start("Fix the shop.", *refusals, helper, *untested_work("a"), title="The shop")
            model.summary = "A summary that is longer than what it sums up. " * 400
            harness.control("command", id=session, line="/compact")
            model.summary = "Short."
            harness.control("command", id=session, line="/compact")
            harness.start("A chat whose title is refused.", Reply("Hello."))
            harness.captured()
            exchanges, asked = list(model.exchanges), len(judge.requests)
            home = ("--home", harness.home)
            tables = {by: dshw_json(*home, "usage", "--by", by) for by in get_args(By)}
            listed, trace = dshw.Home(harness.home).sessions(), dshw.Home(harness.home).trace(session)
            told = harness.ask("dshw_debugger", op="usage", session=session)["sum"]

    billed = [each for each in exchanges if each.usage]
    assert {each.purpose for each in billed} == {"step", "title", "compaction"}
    assert {each.status for each in exchanges} == {200, 400, 429, 500}
    assert [span.status for span in trace.spans if span.kind == "compaction"] == ["failed", "ok"]
    assert asked > 0
    assert "subagent" in {each.kind for each in listed}

    ledger = [sum(getattr(each.usage, kind) for each in billed) for kind in ("input", "cache_read", "output")]
    ours = sum((each.own for each in listed), dshw.Spend())
    assert [ours.usage.input, ours.usage.cache_read, ours.usage.output] == ledger
    assert (ours.requests, ours.unmetered) == (len(billed), 0)
    for rows in tables.values():
        assert sum(row[field] for row in rows for field in TOKEN_FIELDS) == sum(ledger)
        assert sum(row["cost"] or 0 for row in rows) == pytest.approx(ours.usd)
        assert sum(row["judge_requests"] for row in rows) == asked
        assert sum(row["judge_cost"] or 0 for row in rows) == pytest.approx(1100 * asked)
        assert not any(row["floor"] for row in rows)

    own = next(each for each in listed if each.id == session).own
    assert trace.session.own.usage == own.usage
    assert sum(told[field] for field in TOKEN_FIELDS) == own.usage.total
    drawn = [span.spend.usage.total for span in trace.spans if span.kind == "compaction"]
    assert sum(drawn) == trace.session.compaction.usage.total


def test_unattached_a_failed_compaction_marks_the_figure_and_a_title_does_not(tmp_path):
    with attached(tmp_path, attaching=False) as harness:
        titled = harness.start("Say hello.", Reply("Hello."), title="Greeting")
        failed = harness.start("Write it.", write("a.py"), Reply("Written."), title="Writing")
        harness.model.summary = "A summary that is longer than what it sums up. " * 400
        harness.control("command", id=failed, line="/compact")
    sessions = {each.id: each for each in dshw.Home(harness.home).sessions()}
    assert (sessions[titled].uncounted_titles, sessions[titled].own.unmetered) == (1, 0)
    assert (sessions[failed].compaction.requests, sessions[failed].own.unmetered) == (1, 1)


def test_a_budget_stops_nothing_unless_asked(home, write_config):
    write_config("budget: {day: 0.01}")
    assert list(LiveBudget(home).hooks(load_config())) == []


def test_a_run_stops_at_its_budget_and_goes_on_when_it_is_raised(tmp_path, write_config):
    def budget(text):
        # Each step writes at least one token, and a step with a tool call about ten.
        write_config(f"prices: [{{model: deepseek-v4-pro, input: 0, output: 1000}}]\nbudget: {{{text}}}")

    def steps(harness, session):
        return sum((each.session_id, each.purpose) == (session, "step") for each in harness.model.exchanges)

    work = [write(f"{number}.py") for number in range(12)]
    budget("session: 0.02, stop: true")
    with attached(tmp_path) as harness:
        session = harness.start("Write them again.", *work, Reply("Done."))
        trace = dshw.Home(harness.home).trace(session)
        costs = [span.spend.usd for span in trace.spans if span.kind == "model" and span.spend]
        assert sum(costs[:-1]) < 0.02 <= sum(costs), "no step too early, and none too late"
        assert steps(harness, session) == len(costs)
        assert (trace.session.status, trace.session.own.unmetered) == ("failed", 0)
        (why,) = [span for span in trace.spans if span.kind == "attempt"]
        assert (why.outcome, "budget.session is reached" in why.detail) == ("DSHW_BUDGET", True)
        assert len(harness.captured()) == len(harness.model.exchanges), "a request that was stopped is not a call"

        harness.say(session, "A prompt that is over the budget.")
        assert steps(harness, session) == len(costs)
        budget("session: 5, stop: true, currency: CNY")

        def goes_on():  # once the worker has read the settings
            harness.say(session, "Go on.", write("last.py"), Reply("Finished."))
            return steps(harness, session) > len(costs)

        until(goes_on)
        heard = str(harness.model.exchanges[-1].request)
        assert "A prompt that is over the budget." in heard
        assert "The budget cannot count" not in heard, "a price in dollars counts in yuan too"
        assert dshw.Home(harness.home).trace(session).session.status == "done"
