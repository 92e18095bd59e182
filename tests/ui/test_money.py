"""Prices, currency and budgets in the open workbench."""

import shutil

import pytest
from msgspec.structs import replace

import dshw
from tests.support.money import add_request, billed
from tests.support.screen import running

pytestmark = pytest.mark.anyio
TODAY = "2026-12-18T11:00"


async def test_a_price_and_a_currency_apply_at_once(home, write_config):
    billed("one", TODAY, provider="relay", model="house").save(home)
    async with running(home) as screen:
        await screen.sees("house at relay: unpriced")
        write_config("prices: [{model: house, input: 3, cache_read: 0, output: 3}]")
        await screen.sees("house, flat rate: $3.000000")
        await screen.loses("unpriced")
        write_config("prices: [{model: house, input: 3, cache_read: 0, output: 3}]\ncurrency: CNY\nyuan_per_dollar: 7")
        await screen.sees("house, flat rate: ¥21.000000")
        await screen.loses("$3.00")
        write_config("prices: [{model: house, input: -3, output: 3}]")
        await screen.until(lambda: any("prices[0].input" in toast for toast in screen.toasts))
        assert "¥21.00" in screen.text


async def test_the_footer_shows_each_budget_and_each_warning_comes_once(home, write_config):
    write_config("budget: {day: 0.8, month: 10}")
    log = billed("one", TODAY)
    log.save(home)
    async with running(home) as screen:
        told = []
        screen.app.toast = lambda message, severity="": told.append(message)
        await screen.sees("budget !day 82% · month 6%")
        for requests in (2, 3):
            add_request(log, f"2026-12-18T11:0{requests}")
            log.save(home)
            await screen.sees(f"month {int(6.6 * requests)}%")
        assert [each for each in told if "reached" in each and "nearly" not in each] == [
            "Budget for 2026-12-18 is reached: $1.32 of $0.800."
        ]


async def test_the_inspector_lists_what_is_missing(home):
    log = billed("one", TODAY, provider="deepseek-account")
    log.emit("session/title-llm-request", {"messageSeqs": []})
    log.emit("web/deepseek-search-llm-request", {"body": {"model": "deepseek-flash"}})
    log.save(home)
    async with running(home, size=(160, 130)) as screen:
        await screen.settled()
        await screen.press("2", "g")
        await screen.sees("Not counted", "log no usage: 1", "only if captured: 1", "this is the list price")


async def test_usage_marks_deleted_sessions_and_works_out_a_what_if(home):
    billed("kept", TODAY).save(home)
    folder = billed("gone", TODAY).save(home).parent
    dshw.Home(home).sessions()
    shutil.rmtree(folder)
    async with running(home) as screen:
        await screen.settled()
        await screen.press("u", "[")
        await screen.sees("[Month]", "deleted", "2026-12 is at $1.32, which at this pace makes $2.34")
        await screen.press("c", *"deepseek-flash", "enter")
        await screen.sees("On deepseek-flash, the same tokens come to $0.300")


async def test_usage_stays_on_its_row_while_the_logs_are_read_for_a_new_price(home, write_config):
    for day in range(1, 29):
        billed(f"day{day}", f"2026-11-{day:02}T12:00", provider="relay", model="house").save(home)
    async with running(home, size=(120, 28)) as screen:
        await screen.settled()
        await screen.press("u")
        await screen.sees("▌2026-11-28")
        view, asked = screen.app.screen, screen.app.screen._asked
        picker = view._picker
        picker.listing = replace(picker.listing, sessions=picker.listing.sessions[-2:], unread=26)
        view._count()
        await screen.until(lambda: view._asked is asked or len(view._report.rows) == 2)
        write_config("prices: [{model: house, input: 3, cache_read: 0, output: 3}]")
        await screen.sees("$84.00")
        assert "▌2026-11-28" in screen.text
