"""Tool output that is large enough to matter, and what carrying it has cost."""

from collections.abc import Iterator

from dshw.base.errors import problem
from dshw.insight.findings import Finding
from dshw.insight.history import History
from dshw.insight.sent import Item
from dshw.pricing.table import PriceTable, Tariff
from dshw.sessions.spots import Spot
from dshw.sessions.tools import gist


class Oversized:
    """Keeps up with one history as it grows."""

    def __init__(self, history: History, prices: PriceTable) -> None:
        self._history, self._prices = history, prices
        self._tariffs: list[Tariff | None] = []  # by request
        self._cached_rates = [0.0]  # summed over the requests before each

    def findings(self, session: str) -> Iterator[Finding]:
        for item, call in self._history.oversized:
            template, tokens = "{tool} returned about {tokens:,} tokens: {detail}", round(item.tokens, -2)
            said = problem("oversized", template, tool=call.name, tokens=tokens, detail=gist(call.arguments))
            spot = Spot(session, item.turn, item.step, call.call_id, ("tool",))
            yield Finding("oversized_output", "low", call.seq, said, spot, self._cost(item), estimated=True)

    def _cost(self, item: Item) -> float | None:
        """Of sending it once, and then of reading it from the cache for as long as it stayed."""
        requests, rates = self._history.requests, self._cached_rates
        for sent in requests[len(self._tariffs) :]:
            self._tariffs.append(
                tariff := self._prices.tariff(sent.request) if sent.request and sent.reported else None
            )
            rates.append(rates[-1] + (tariff.cache_read if tariff else 0))
        end = min(item.until, len(requests))
        first = next((number for number in range(item.since, end) if requests[number].reported), None)
        if first is None or (tariff := self._tariffs[first]) is None:
            return None
        return item.tokens * (tariff.input + rates[end] - rates[first + 1]) / 1e6
