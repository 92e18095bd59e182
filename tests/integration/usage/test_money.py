"""`dshw usage`: currencies, what-ifs, budgets, and the prices that it names as unlikely."""

import asyncio
import csv
import datetime as dt
import os
import subprocess
import sys
from contextlib import closing
from unittest.mock import AsyncMock

import pytest

import dshw as library
from dshw.analysis.usage.budgets import budget_statuses
from dshw.analysis.usage.report import usage_of
from dshw.analysis.usage.scope import UsageScope, zone_named
from dshw.budget.hooks import BeforeRequest, LiveBudget
from dshw.guard.store import Decision, DecisionStore
from dshw.home import FullHome
from dshw.pricing.charges import Charge
from dshw.pricing.checks import price_warnings, unused_prices
from dshw.pricing.usage import Spend, Usage
from dshw.settings.loading import load_config
from dshw_tui.usage.text.budgets import sentence
from tests.support.cli import dshw, dshw_json
from tests.support.money import billed, ms

NOON, PEAK = "2026-12-01T12:00", "2026-12-01T02:00"


@pytest.fixture
def mixed(home):
    billed("official", PEAK).save(home)
    billed("signed-in", NOON, provider="deepseek-account").save(home)
    billed("openai", "2026-11-30T12:00", provider="openai", model="gpt-4o").save(home)
    billed("local", NOON, provider="ollama", model="qwen").save(home)
    return home


def column(rows, field):
    return {row["key"]: row[field] for row in rows}


def test_yuan_is_deepseeks_own_list_and_dollars_join_it_only_at_a_rate(mixed, write_config):
    ask = ("--home", mixed, "usage", "--by", "provider", "--currency", "cny")
    rows = dshw_json(*ask)
    assert column(rows, "cost") == {"deepseek-official": 9, "deepseek-account": 4.5, "ollama": 0, "openai": None}
    assert column(rows, "cost_usd") == {"deepseek-official": 1.32, "deepseek-account": 0.66, "ollama": 0, "openai": 2.5}
    assert [row["key"] for row in rows if row["estimated"]] == ["deepseek-account"]
    assert [row["key"] for row in rows if row["floor"]] == ["openai"]
    table = dshw(*ask)
    assert all(text in table.stdout for text in ("¥9.00", "~¥4.50", "free", "$2.50", "≥¥13.50"))
    assert "$2.50 is not in the CNY total: gpt-4o" in table.stderr

    write_config("yuan_per_dollar: 7")
    rows = list(csv.DictReader(dshw(*ask[:3], "--by", "month", "--currency", "CNY", "--csv").stdout.splitlines()))
    assert [(row["key"], row["cost"], row["currency"], row["estimated"]) for row in rows] == [
        ("2026-11", "17.5", "CNY", "False"),
        ("2026-12", "13.5", "CNY", "True"),
    ]


def test_the_currency_follows_the_language_also_where_the_output_is_gbk(home):
    billed("one", NOON).save(home)
    chinese = os.environ | {"LC_ALL": "zh_CN.UTF-8", "PYTHONIOENCODING": "utf-8"}
    assert dshw_json("--home", home, "usage", env=chinese)[0]["currency"] == "CNY"
    command = [sys.executable, "-m", "dshw_tui", "--home", home, "sessions"]
    piped = subprocess.run(command, env=chinese | {"PYTHONIOENCODING": "gbk"}, capture_output=True, timeout=120)
    assert "￥4.50" in piped.stdout.decode("gbk")


@pytest.mark.parametrize(
    ("what_if", "usd"), [("off-peak", 3.82), ("deepseek-flash", 0.75), ("gpt-4o", 10), ("openai/GPT-4o", 10)]
)
def test_what_the_same_tokens_would_have_cost(mixed, what_if, usd):
    rows = dshw_json("--home", mixed, "usage", "--what-if", what_if)
    assert [sum(row[field] for row in rows) for field in ("what_if_cost", "cost")] == pytest.approx([usd, 4.48])


def test_a_month_is_projected_only_from_all_of_its_days(home):
    billed("one", "2026-11-30T12:00", "2026-12-05T12:00").save(home)
    sessions, now_ms = library.Home(home).sessions(), ms("2026-12-11T00:00")
    rows = usage_of(sessions, "month", now_ms=now_ms).rows
    assert [row.projected for row in rows] == [None, pytest.approx(0.66 / 10 * 31)]
    assert usage_of(sessions, "month", UsageScope(since=dt.date(2026, 12, 2)), now_ms=now_ms).month is None


def test_a_budget_covers_subagents_and_the_days_of_the_zone(home, write_config):
    write_config("budget: {session: 10, day: 10, month: 100, currency: CNY}")
    parent = billed("parent", "2026-11-30T15:00", "2026-11-30T17:00")
    child = billed("child", "2026-11-30T17:00", origin="subagent", parentSession=parent.id)
    for log in (parent, child, billed("old and dear", *["2026-11-01T12:00"] * 5)):
        log.save(home)
    sessions, now_ms = library.Home(home).sessions(), ms(NOON)
    statuses = budget_statuses(sessions, load_config(), now_ms, zone_named("+08:00"))
    assert [(each.key, each.spent, each.level) for each in statuses] == [
        (parent.id, 13.5, "reached"),
        ("2026-12-01", 9, "near"),
        ("2026-12", 9, "within"),
    ]
    assert budget_statuses(sessions, load_config(), now_ms, session=child.id)[0].spent == 13.5


@pytest.mark.parametrize(
    ("settings", "spent", "said"),
    [
        ("budget: {session: 35, currency: CNY}", 4.5 + 2.5 * 7 + 14, "assumes 7 yuan"),
        ("budget: {session: 5, currency: USD}", 0.66 + 2.5 + 14 / 7, "assumes 7 yuan"),
        ("budget: {session: 35, currency: CNY}\nyuan_per_dollar: 8", 4.5 + 2.5 * 8 + 14, "¥38.50"),
        ("budget: {session: 4.9, currency: USD}\nyuan_per_dollar: 8", 0.66 + 2.5 + 14 / 8, "$4.91"),
    ],
)
def test_a_budget_counts_a_price_in_the_other_currency(home, write_config, settings, spent, said):
    write_config(f"prices: [{{model: house, currency: CNY, input: 14, cache_read: 0, output: 0}}]\n{settings}")
    (parent := billed("parent", NOON)).save(home)
    for provider, model in (("openai", "gpt-4o"), ("mine", "house")):
        billed(model, NOON, provider=provider, model=model, origin="subagent", parentSession=parent.id).save(home)
    (status,) = budget_statuses(FullHome(home).spending().sessions, load_config(), ms(NOON))
    assert (status.spent, status.level, status.unpriced) == (pytest.approx(spent), "reached", 0)
    assert said in sentence(status)
    assert ("assumes" in sentence(status)) == ("assumes" in status.problem.message) == ("assumes" in said)


def test_a_run_and_cron_are_told_of_requests_that_no_budget_can_count(home, write_config):
    write_config("budget: {session: 1, stop: true}")
    (log := billed("today", dt.datetime.now(dt.UTC).strftime("%Y-%m-%dT%H:%M"), model="house")).save(home)
    (hook,) = LiveBudget(home).hooks(load_config())
    assert "cannot count" in asyncio.run(hook.run(BeforeRequest(session=log.id), AsyncMock())).remark
    assert "cannot count" in dshw("--home", home, "usage", "--check-budget", "--json").stderr


def test_cron_gets_exit_1_past_a_budget_whatever_the_filter(home, write_config):
    now = dt.datetime.now(dt.UTC)
    log = billed("today", now.strftime("%Y-%m-%dT%H:%M"), model="house")
    log.save(home)
    paid = Spend(Usage(9), priced_usd=0.5, requests=1)
    with closing(DecisionStore(home)) as store:
        store.add([Decision(feature="safety", action="allow", time_ms=log.time_ms, session=log.id, spend=paid)])
    ask, price = ("--home", home, "usage"), "prices: [{model: house, input: 2, cache_read: 0, output: 2}]\n"
    assert dshw_json(*ask, "--check-budget", code=2)["error"]["code"] == "no_budget"
    write_config(price + "budget: {session: 2.6}")
    assert dshw_json(*ask, "--check-budget")[0]["guard_cost"] == 0.5
    write_config(price + "budget: {session: 2.4}")
    over = dshw(*ask, "--check-budget", "--json", "model:other")
    assert (over.returncode, over.stdout.strip(), "is reached: $2.50 of $2.40" in over.stderr) == (1, "[]", True)
    assert dshw(*ask).returncode == 0


def test_a_warm_listing_imports_no_price_library(mixed):
    def imported(command):
        line = [sys.executable, "-X", "importtime", "-m", "dshw_tui", "--home", mixed, command]
        said = subprocess.run(line, capture_output=True, text=True, timeout=120, check=True).stderr
        return {name for name in ("genai_prices", "holidays") if f" {name}\n" in said}

    assert imported("sessions") == {"genai_prices", "holidays"}
    assert imported("usage") | imported("sessions") == set()


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ("prices: [{model: m, input: -1, output: 1}]", "prices[0].input must be at least 0"),
        ("prices: [{model: m, input: 1, output: .nan}]", "prices[0].output must be"),
        ("prices: [{model: m, input: 1, output: 1, currency: EUR}]", "prices[0].currency: unknown 'EUR'"),
        ("currency: RMB", "currency: unknown 'RMB'"),
        ("yuan_per_dollar: 0.14", "yuan_per_dollar must be at least 1"),
        ("budget: {day: 0}", "budget.day must be more than 0"),
    ],
)
def test_a_setting_that_cannot_be_meant_is_refused(write_config, settings, said):
    write_config(settings)
    with pytest.raises(library.DshwError) as error:
        load_config()
    assert said in str(error.value)


@pytest.mark.parametrize(
    ("rates", "said"),
    [
        ("input: 1, output: 2", "prices[0]: m has no cache_read rate"),
        ("input: 1, output: 66000, cache_read: 0", "prices[0].output: 66000 is not a likely price"),
        ("input: 0.00000066, output: 1, cache_read: 0", "prices[0].input: 6.6e-07 is not a likely price"),
        ("input: 0.1, output: 2, cache_read: 1", "wrong way round"),
    ],
)
def test_an_unlikely_price_is_named(write_config, rates, said):
    write_config(f"prices: [{{model: m, {rates}}}, {{model: free, input: 0, output: 0}}]")
    (warning,) = price_warnings(load_config())
    assert said in warning.message


def test_commands_name_bad_input(mixed, write_config):
    assert "'XYZ'" in dshw_json("--home", mixed, "usage", "--currency", "XYZ", code=2)["error"]["message"]
    assert dshw_json("--home", mixed, "usage", "--what-if", "nobody", code=2)["error"]["code"] == "no_price"
    write_config("prices: [{model: m, input: 1, output: 2}]")
    assert "no cache_read rate" in dshw("config").stderr


def test_a_price_that_no_log_can_use_is_named(write_config):
    entries = ["model: HOUSE", "model: house, provider: relai", "model: hous", "model: x", "model: my-judge"]
    prices = ", ".join(f"{{{entry}, input: 0, output: 0}}" for entry in entries)
    write_config(f"prices: [{prices}]\njudge: {{models: [{{model: my-judge}}]}}")
    assert [
        each.message for each in unused_prices(load_config(), [Charge(0, "house", "answers", Spend(), "relay")])
    ] == [
        "prices[1]: no log has house at the provider relai. The logs have it at: relay.",
        "prices[2]: no log has the model hous. Did you mean house?",
        "prices[3]: no log has the model x.",
    ]


def test_the_price_list_has_one_current_price_for_each_model():
    listed = dshw_json("config", "prices")
    assert [(each["model"], each["input"]) for each in listed["prices"]] == [
        ("deepseek-v4-pro", 0.66),
        ("deepseek-flash", 0.15),
        ("deepseek-v4-flash", 0.15),
    ]
    assert "2027-02-10" in listed["prices"][0]["peak"]["holidays"]
