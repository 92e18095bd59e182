import datetime as dt

import genai_prices
import pytest

from dshw.pricing.currency import Currency
from dshw.pricing.table import PriceTable
from dshw.pricing.usage import Request, Spend, Usage
from dshw.settings.loading import load_config
from dshw_tui.text import figures

MILLION_EACH = Usage(input=10**6, cache_read=10**6, output=10**6, reasoning=400_000)
OFF_PEAK, PEAK = 0.66 + 0.022 + 1.98, 1.32 + 0.044 + 3.96


def request(when, model="deepseek-v4-pro", provider="deepseek-official", usage=MILLION_EACH):
    return Request(provider, model, int(dt.datetime.fromisoformat(f"{when}Z").timestamp() * 1000), usage)


@pytest.mark.parametrize(
    ("when", "usd"),
    [
        ("2026-12-18T00:59:59", OFF_PEAK),
        ("2026-12-18T01:00:00", PEAK),
        ("2026-12-18T03:59:59", PEAK),
        ("2026-12-18T04:00:00", OFF_PEAK),
        ("2026-12-18T09:59:59", PEAK),
        ("2026-12-18T10:00:00", OFF_PEAK),
        ("2026-12-19T02:00:00", OFF_PEAK),  # a Saturday
        ("2027-01-01T02:00:00", OFF_PEAK),  # a holiday
    ],
)
def test_each_request_is_priced_at_its_own_time(when, usd):
    assert PriceTable().spend(request(when)).usd == pytest.approx(usd)


@pytest.mark.parametrize("model", ["deepseek-flash", "deepseek-v4-flash"])
def test_flash(model):
    assert PriceTable().spend(request("2026-12-18T02:00:00", model)).usd == pytest.approx(0.30 + 0.006 + 1.20)


def test_unknown_is_not_zero():
    table = PriceTable()
    priced = table.spend(request("2026-12-18T12:00:00"))
    resold = table.spend(request("2026-12-18T12:00:00", provider="a-reseller"))
    silent = table.spend(request("2026-12-18T12:00:00", usage=None))
    assert (resold.usd, silent.usd, (priced + resold).usd, Spend().usd) == (None, None, None, 0)
    assert ((priced + silent).usd, (priced + silent).unmetered) == (pytest.approx(OFF_PEAK), 1)


@pytest.mark.parametrize(
    ("when", "model", "usd", "cny"),
    [
        ("2026-08-14T02:00", "deepseek-v4-pro", 0.003625 + 0.435 + 0.87, 0.025 + 3 + 6),  # no peak yet
        ("2026-08-16T15:59", "deepseek-v4-flash", 0.0028 + 0.14 + 0.28, 0.02 + 1 + 2),
        ("2026-08-16T16:00", "deepseek-v4-flash", 0.007 + 0.22 + 0.66, 0.05 + 1.5 + 4.5),
        ("2026-08-22T02:00", "deepseek-v4-pro", PEAK, 2 * 18.15),  # the one Saturday that had a peak
        ("2026-08-23T02:00", "deepseek-v4-pro", OFF_PEAK, 18.15),
        ("2026-09-10T03:59", "deepseek-v4-flash", 2 * 0.887, 2 * 6.05),
        ("2026-09-10T04:00", "deepseek-v4-flash", 0.753, 5.02),
        ("2027-02-10T02:00", "deepseek-flash", 0.753, 5.02),  # a day that bridges the Spring Festival
        ("2027-10-06T02:00", "deepseek-flash", 0.753, 5.02),
        ("2026-12-18T12:00", "deepseek-chat", 0.753, 5.02),
        ("2026-12-18T12:00", "deepseek-reasoner", 0.753, 5.02),
        ("2026-12-18T12:00", "deepseek-v4-flash-vision-exp", 0.753, 5.02),
        ("2026-12-18T12:00", "DeepSeek-V4-Pro[1m]", OFF_PEAK, 18.15),
    ],
)
@pytest.mark.parametrize("provider", ["deepseek-official", "deepseek", "deepseek-account"])
def test_deepseeks_two_lists_by_date(when, model, provider, usd, cny):
    spend = PriceTable().spend(request(when, model, provider))
    assert (spend.usd, Currency("CNY").amount(spend)) == pytest.approx((usd, cny))
    assert spend.estimated == (provider == "deepseek-account")


@pytest.mark.parametrize(
    ("asked", "doubt"),
    [
        (request("2026-04-01T12:00"), "too_early"),
        (request("2028-01-03T12:00"), "too_late"),
        (request("2031-01-01T12:00", "gpt-4o", "openai"), "too_late"),
        (request("2026-12-18T12:00", "kimi-k2.5", "moonshotai-cn"), "list_price"),
        (request("2026-12-18T12:00", "openai/gpt-4o", "vercel-ai-gateway"), "list_price"),
        (request("2026-12-18T12:00", "gpt-4", "openai"), "no_cache_rate"),
    ],
)
def test_what_the_sources_cannot_vouch_for_is_an_estimate(asked, doubt):
    assert (PriceTable().tariff(asked).doubt, PriceTable().spend(asked).estimated) == (doubt, 1)


@pytest.mark.parametrize("prompt", [1_000, 200_000, 200_001])
@pytest.mark.parametrize("when", ["2025-05-01T12:00", "2026-12-18T12:00"])
@pytest.mark.parametrize(
    ("route", "known_as", "model"),
    [
        ("openai", "openai", "o3"),
        ("api.openai.com", "openai", "GPT-4o-2024-08-06"),
        ("anthropic", "anthropic", "claude-sonnet-4-5"),
        ("google-vertex", "google", "gemini-2.5-pro"),
        ("xai", "x-ai", "grok-3"),
        ("openrouter", "openrouter", "anthropic/claude-sonnet-4.5"),
    ],
)
def test_other_providers_cost_what_the_library_itself_works_out(route, known_as, model, when, prompt):
    theirs = genai_prices.calc_price(
        genai_prices.Usage(input_tokens=prompt, cache_read_tokens=600, cache_write_tokens=100, output_tokens=50),
        model,
        provider_id=known_as,
        genai_request_timestamp=dt.datetime.fromisoformat(f"{when}Z"),
    )
    ours = PriceTable().spend(request(when, model, route, Usage(prompt - 700, 600, 100, 50)))
    assert ours.usd == pytest.approx(float(theirs.total_price))
    assert ours.usd > 0


@pytest.mark.parametrize(
    ("provider", "model"),
    [("openai-codex", "gpt-4o"), ("openai-compatible", "gpt-4o"), ("ollama", "gpt-oss:120b-cloud"), ("openai", "new")],
)
def test_a_look_alike_gets_no_price(provider, model):
    assert PriceTable().spend(request("2026-12-18T12:00", model, provider)).unpriced == 1


@pytest.mark.parametrize("provider", ["ollama", "LM Studio", "llama.cpp", "koboldcpp", "local", "vllm-local"])
def test_a_local_server_is_free_with_or_without_usage(provider):
    counted = PriceTable().spend(request("2026-12-18T12:00", "deepseek-v4-pro", provider))
    silent = PriceTable().spend(request("2026-12-18T12:00", "qwen", provider, usage=None))
    assert (counted.usd, silent.usd, figures.cost(counted + silent)) == (0, 0, "free")


def test_usage_of_all_zeros_is_no_usage():
    spend = PriceTable().spend(request("2026-12-18T12:00", usage=Usage()))
    assert (spend.usd, spend.unmetered, figures.cost(spend)) == (None, 1, "no usage")


@pytest.mark.parametrize(
    "entry",
    [
        "model: DeepSeek-V4-PRO",
        "model: deepseek-v4-pro, provider: deepseek",
        "model: '*', provider: DeepSeek-Official",
    ],
)
def test_an_entry_applies_where_its_meaning_is_plain(write_config, entry):
    write_config(f"prices: [{{{entry}, input: 1, cache_read: 1, output: 1}}]")
    spend = PriceTable.from_config(load_config()).spend(request("2026-12-18T12:00"))
    assert (spend.usd, Currency("CNY").amount(spend)) == (3, None), "DeepSeek's yuan list is not the user's price"


def test_currencies_meet_only_at_the_users_rate(write_config):
    entry = "prices: [{model: qwen, currency: CNY, input: 7, cache_read: 0, output: 7}]\n"
    routes = [("deepseek-v4-pro", "deepseek"), ("gpt-4o", "openai"), ("qwen", "dashscope")]

    def shown(settings):
        write_config(entry + settings)
        figures.use_currency(None)
        parts = [PriceTable.from_config(load_config()).spend(request("2026-12-18T12:00", *each)) for each in routes]
        return [figures.cost(each) for each in (*parts, sum(parts, Spend()))]

    assert shown("") == ["$2.66", "$13.75", "¥14.00", "≥$16.41"]
    assert shown("language: zh") == ["¥18.15", "$13.75", "¥14.00", "≥¥32.15"]
    assert shown("currency: CNY\nyuan_per_dollar: 8") == ["¥18.15", "¥110.00", "¥14.00", "¥142.15"]
    assert shown("language: zh\ncurrency: USD\nyuan_per_dollar: 8") == ["$2.66", "$13.75", "$1.75", "$18.16"]


def test_the_users_dated_prices_win_from_their_day_on(write_config):
    write_config("""
prices:
  - {model: deepseek-v4-pro, since: 2026-12-01, input: 1, output: 2}
  - model: deepseek-v4-pro
    since: 2026-12-10
    input: 3
    output: 4
    cache_read: 0
    peak: {input: 30, output: 40, hours: [22:00-2:00], days: [thu]}
""")
    table = PriceTable(load_config().prices)
    days = ["2026-11-29T12:00", "2026-12-01T00:00", "2026-12-10T12:00", "2026-12-10T23:00", "2026-12-11T23:00"]
    assert [table.spend(request(day)).usd for day in days] == pytest.approx([OFF_PEAK, 4, 7, 100, 7])


def test_usage_adds_up_without_counting_anything_twice():
    assert (MILLION_EACH.prompt, MILLION_EACH.total) == (2 * 10**6, 3 * 10**6)
    assert ((Usage() + Usage()).reasoning, (Usage() + Usage(reasoning=0)).reasoning) == (None, 0)
