import datetime as dt
from typing import get_args

import pytest

import dshw
from dshw.analysis.usage.report import row_record, usage_of
from dshw.analysis.usage.scope import By, UsageScope, scope_of, zone_named
from tests.support.logs import NOW_MS, simple, writer

FIELDS = ("input_tokens", "cache_read_tokens", "output_tokens", "cost_usd")


def assert_sums_agree(sessions):
    expected = [sum(getattr(session, field) or 0 for session in sessions) for field in FIELDS]
    for by in get_args(By):
        for zone in (None, zone_named("+05:45")):
            report = usage_of(sessions, by, UsageScope(zone=zone))
            for rows in (report.rows, [report.total]):
                assert [sum(row_record(row)[field] or 0 for row in rows) for field in FIELDS] == pytest.approx(expected)
            assert report.total.spend.unmetered == sum(session.own.unmetered for session in sessions)


def test_sums_equal_the_sum_over_sessions_from_the_logs_and_from_the_index(demo):
    cold, warm = dshw.Home(demo).sessions(), dshw.Home(demo).sessions()
    assert cold == warm
    assert any(each.inherited.requests for each in warm)
    assert any(each.compaction.requests for each in warm)
    assert_sums_agree(warm)


@pytest.mark.parametrize("name", ["current", "v0", "v3", "upgraded", "damaged"])
def test_sums_over_the_recordings(corpus, name):
    assert_sums_agree(dshw.Home(corpus / "homes" / name).sessions())


def at(*times, model="deepseek-v4-pro"):
    """A session with one request at each of these UTC times."""
    moments = [int(dt.datetime.fromisoformat(f"{each}Z").timestamp() * 1000) for each in times]
    log = writer(times[0] + model, ago_ms=NOW_MS - moments[0], model=model)
    for moment in moments:
        log.turn("Go.", moment - log.time_ms)
        log.step("Gone.")
    return log


def days(home, scope):
    return {row.key: row.spend.requests for row in usage_of(dshw.Home(home).sessions(), "day", scope).rows}


def test_a_session_is_split_at_the_midnight_of_the_zone(home):
    at("2026-11-01T03:59", "2026-11-01T04:01", "2026-11-01T18:14", "2026-11-01T18:16", "2026-11-02T04:30").save(home)
    assert days(home, UsageScope()) == {"2026-11-01": 4, "2026-11-02": 1}
    assert days(home, UsageScope(zone=zone_named("Asia/Kathmandu"))) == {"2026-11-01": 3, "2026-11-02": 2}
    assert days(home, UsageScope(zone=zone_named("America/New_York"))) == {"2026-10-31": 1, "2026-11-01": 4}, "25 hours"
    assert days(home, scope_of("2026-11", "2026-11-01", zone_named("-4"), NOW_MS)) == {"2026-11-01": 3}


def test_unpriced_usage_stands_apart(home):
    for model in ("mine", "deepseek-v4-pro"):
        at("2026-12-01T10:00", model=model).save(home)
    sessions = dshw.Home(home).sessions()
    priced, unpriced = map(row_record, usage_of(sessions, "model").rows)
    assert (unpriced["cost_usd"], priced["unpriced_tokens"]) == (None, 0)
    (day,) = map(row_record, (report := usage_of(sessions, "day")).rows)
    assert (day["cost_usd"], report.unpriced_models) == (priced["cost_usd"], ["mine"])
    assert day["unpriced_tokens"] == unpriced["input_tokens"] + unpriced["output_tokens"]


def test_the_sessions_behind_a_figure_add_up_to_it(demo):
    sessions = dshw.Home(demo).sessions()
    for by in ("day", "model", "workspace"):
        for row in usage_of(sessions, by).rows:
            behind = usage_of(sessions, "session", UsageScope(within=((by, row.key),)))
            assert (behind.total.spend.usage, len(behind.rows)) == (row.spend.usage, len(row.sessions))


def test_damaged_logs_are_owned_up_to(home):
    torn = simple("torn").save(home)
    torn.write_bytes(torn.read_bytes() + b"junk" * 9)
    simple("empty").save(home).write_bytes(b"")
    report = usage_of(dshw.Home(home).sessions(), "day")
    assert (report.unreadable, [row.partial for row in report.rows]) == (1, [True])


@pytest.mark.parametrize(
    ("written", "first", "last"),
    [
        ("today", "2026-12-18", "2026-12-18"),
        ("Yesterday", "2026-12-17", "2026-12-17"),
        ("7d", "2026-12-12", "2026-12-12"),
        ("２ｗ", "2026-12-05", "2026-12-05"),
        ("2024-02", "2024-02-01", "2024-02-29"),
    ],
)
def test_the_ends_of_a_range(written, first, last):
    scope = scope_of(written, written, None, NOW_MS)
    assert (str(scope.since), str(scope.until)) == (first, last)


def test_a_model_may_have_a_price_at_one_provider_only(home):
    log = at("2026-12-01T10:00", "2026-12-01T10:01")
    relayed = next(each["data"] for each in reversed(log.records) if each["type"] == "assistant/message")
    relayed["message"]["source"]["provider"] = "relay"
    log.save(home)
    for _ in ("from the log", "from the index"):
        (record,) = map(row_record, usage_of(dshw.Home(home).sessions(), "model").rows)
        assert record["unpriced_tokens"] == sum(relayed["usage"].values())
        assert record["cost_usd"] > 0
