"""A finding's cost says which turns paid it, in whichever currency the model is priced."""

import pytest

from dshw.analysis.findings.explain import FindingCollector
from dshw.analysis.findings.finding import finding_record
from dshw.pricing.table import PriceTable
from dshw.sessions.watch import TraceWatch
from dshw.settings.money import Price
from dshw_tui.demo.writer import Call
from tests.support.logs import NOW_MS, writer


def findings(path, currency="USD"):
    prices = PriceTable([Price(model="*", input=4, cache_read=1, output=8, currency=currency)])
    examiner = FindingCollector(prices, ())
    session = TraceWatch(path, prices, examiner, spans=False).read()
    return examiner.explanation(session, NOW_MS).findings


def test_a_model_priced_only_in_yuan_has_the_same_figures_in_yuan(home):
    log = writer(model="local")
    log.turn("Go.")
    log.step("", Call("read", {"file_path": "a"}, "word " * 20_000))
    log.step("", Call("read", {"file_path": "b"}, "b"))
    log.let_cache_expire()
    log.step("Read.")
    path = log.save(home)
    in_dollars = {each.kind: each.cost_usd for each in findings(path)}
    assert in_dollars.keys() == {"cache_miss", "oversized_output"}
    assert all(in_dollars.values())
    in_yuan = findings(path, "CNY")
    assert {each.kind: each.cost_cny for each in in_yuan} == pytest.approx(in_dollars)
    assert {each.cost_usd for each in in_yuan} == {None}


def test_a_loop_over_several_turns_names_them(home):
    log = writer()
    for turn in range(5):
        log.turn("Count.", source="goal")
        log.step("", Call("bash", {"command": "ls"}, "a"))
        log.step(f"Round {turn}.")
    (loop,) = map(finding_record, findings(log.save(home)))
    assert (loop["turn"], loop["last_turn"]) == (1, 5)
    assert loop["message"].startswith("In turns 1 to 5: bash was called 5 times")
