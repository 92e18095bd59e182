"""A breakpoint's terms find the same calls in the waterfall."""

import pytest

import dshw
from dshw.base.errors import UsageError
from dshw.guard.session_decisions import SessionDecisions
from dshw.guard.store import Decision
from dshw.live.filters import filter_for
from dshw.live.rows import CallSearch
from dshw.sessions.outline import Outline, call_terms_in
from dshw_tui.demo.writer import Call
from tests.support.logs import writer


def spans_passing(trace, text, decisions=None):
    outline = Outline(trace)
    holders = {term: CallSearch(term).spans(trace, decisions) for term in call_terms_in(text)}
    return [outline.rows[position].span for position in outline.matching(text, holders=holders)]


@pytest.fixture
def traces(demo):
    home = dshw.Home(demo)
    return [home.trace(each.id) for each in home.sessions()]


def test_the_breakpoint_made_from_a_row_finds_that_row(traces):
    made = [(trace, span, filter_for(span) or "") for trace in traces for span in trace.spans]
    by_path = [(trace, span, text) for trace, span, text in made if "path:" in text]
    assert by_path
    for trace, span, text in by_path:
        assert span in spans_passing(trace, text)
        assert span not in spans_passing(trace, text.replace("path:", "-path:"))
        assert not spans_passing(trace, "path:no/such/*.file")


def test_the_guard_s_strictest_word_on_a_call_counts(traces):
    trace = max(traces, key=lambda each: each.session.tool_calls)
    asked, denied, *rest = spans_passing(trace, "kind:tool")
    said = (asked, "ask"), (denied, "ask"), (denied, "deny")
    decisions = SessionDecisions(
        [Decision(feature="rules", action=action, time_ms=0, call_id=span.call_id) for span, action in said]
    )
    found = [spans_passing(trace, f"guard:{word}", decisions) for word in ("ASK", "deny", "allow")]
    assert found == [[asked], [denied], rest]
    with pytest.raises(UsageError, match="takes one of"):
        call_terms_in("guard:maybe")


def test_a_loop_is_found_from_the_call_at_which_a_breakpoint_would_hold(home):
    log = writer("looping")
    for _ in range(2):  # a new prompt starts the count again
        log.turn("Poll it.")
        for _ in range(5):
            log.step("", Call("bash", {"command": "./poll"}, "no answer"))
        log.step("Nothing.")
    log.save(home)
    trace = dshw.Home(home).trace(log.id)
    assert [(span.turn, span.step) for span in spans_passing(trace, "is:loop")] == [(1, 4), (1, 5), (2, 4), (2, 5)]
    assert len(spans_passing(trace, "tool:bash -is:looping")) == 6


def test_a_cost_finds_the_calls_that_came_once_it_was_reached(traces):
    trace = max((each for each in traces if not each.session.subagents.requests), key=lambda each: each.session.steps)
    first, second, *later = spans_passing(trace, "kind:model")
    assert spans_passing(trace, f"kind:model cost:{first.spend.usd + second.spend.usd / 2:.9f}") == later
    assert spans_passing(trace, "cost:$1000") == []
    with pytest.raises(UsageError, match="as a cost"):
        call_terms_in("cost:much")
