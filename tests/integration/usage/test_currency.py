"""Costs follow the user's currency wherever they are ranked or compared."""

import json

import pytest

from dshw.analysis.usage.budgets import BudgetStatus
from dshw.pricing.currency import Currency
from dshw.pricing.usage import Spend
from dshw.settings.loading import load_config
from dshw_tui.usage.text.budgets import sentence
from tests.support import logs
from tests.support.cli import dshw, dshw_json

# Dearer in one currency is cheaper in the other.
PRICES = """prices:
  - {model: a, currency: CNY, input: 20, output: 20, cache_read: 20}
  - {model: b, currency: CNY, input: 40, output: 40, cache_read: 40}
  - {model: c, input: 1, output: 1, cache_read: 1}
  - {model: d, input: 90, output: 90, cache_read: 90}
"""


def save(home, model, name=None):
    log = logs.writer(name or model, model=model)
    log.turn("Go.")
    log.step("Done.")
    log.save(home)
    return log.id


def test_a_currency_may_be_written_in_any_case(write_config):
    write_config("currency: cny\nbudget: {currency: Usd}\nprices: [{model: a, input: 1, output: 1, currency: cny}]")
    config = load_config()
    assert (config.currency, config.budget.currency, config.prices[0].currency) == ("CNY", "USD", "CNY")


@pytest.mark.parametrize(("code", "order"), [("CNY", "badc"), ("USD", "dcba")])
def test_costs_rank_in_the_users_currency_and_then_in_the_other(home, write_config, code, order):
    write_config(f"currency: {code}\n{PRICES}")
    ids = {model: save(home, model) for model in "abcd"}
    listed = dshw_json("--home", home, "sessions", "--sort", "cost")
    assert [each["id"] for each in listed] == [ids[model] for model in order]
    assert [row["key"] for row in dshw_json("--home", home, "usage", "--by", "model")] == list(order)
    shown = dshw("--home", home, "sessions", "--sort", "cost").stdout
    assert sorted(ids, key=lambda model: shown.index(ids[model][8:16])) == list(order)


@pytest.mark.parametrize(("models", "change"), [("ab", "+100%"), ("cd", "×90"), ("ad", None)])
def test_compare_takes_the_difference_in_the_currency_that_it_shows(home, write_config, models, change):
    write_config(f"currency: CNY\n{PRICES}")
    shown = dshw("--home", home, "compare", *(save(home, model) for model in models)).stdout.splitlines()
    end = next(line for line in shown if " cost " in line).index("cost") + len("cost")
    cell = next(line for line in shown if "B against A" in line)[end - 8 : end]
    assert cell.strip() == (change or "")


def test_an_absurd_price_is_named_beside_json_too(home, write_config):
    write_config("prices: [{model: a, input: 5000, output: 1, cache_read: 1}]")
    save(home, "a")
    result = dshw("--home", home, "usage", "--json")
    assert json.loads(result.stdout)
    assert "prices[0].input" in result.stderr


def test_a_budget_marks_an_estimate_as_the_table_does():
    status = BudgetStatus("day", "2026-12-18", 10, Currency(), Spend(priced_usd=2, requests=1, estimated=1))
    assert sentence(status) == "Budget for 2026-12-18: ~$2.00 of $10.00."
