"""Made-up sessions whose cost is easy to work out."""

import datetime as dt

from tests.support.logs import NOW_MS, writer

MILLION = {"inputTokens": 1_000_000, "outputTokens": 0}


def ms(when):
    return int(dt.datetime.fromisoformat(f"{when}Z").timestamp() * 1000)


def billed(name, *times, provider="deepseek-official", model="deepseek-v4-pro", usage=MILLION, **options):
    """A session with one request at each UTC time. Off-peak on the default model, each costs $0.66 or ¥4.50."""
    log = writer(name, ago_ms=NOW_MS - ms(times[0]), model=model, **options)
    log._route["provider"] = provider
    log.title(f"Title of {name}")
    for when in times:
        add_request(log, when, usage)
    return log


def add_request(log, when, usage=MILLION):
    log.turn("A private prompt.", ms(when) - log.time_ms)
    log.step("A private answer.")
    next(each for each in reversed(log.records) if each["type"] == "assistant/message")["data"]["usage"] = usage
