"""Tool output that is large enough to matter, and what carrying it has cost."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from typing import get_args

from dshw.analysis.findings.cost_shares import CostShares, PaidRequest, Waste
from dshw.analysis.findings.detector import Detector, RunState
from dshw.analysis.findings.finding import Finding
from dshw.analysis.requests.logged import ContextMessage
from dshw.base.errors import problem
from dshw.pricing.tariff import Tariff
from dshw.pricing.usage import Spend
from dshw.sessions.dsh.tools import gist
from dshw.sessions.span_refs import SpanRef
from dshw.settings.money import CurrencyCode


class OversizedDetector(Detector):
    def _start_over(self) -> None:
        self._priced: list[tuple[PaidRequest, Tariff] | None] = []  # by request number
        self._turn_spend: dict[int | None, Spend] = defaultdict(Spend)
        self._turn_ends: dict[int | None, int] = {}  # the number after the turn's last request
        self._rates: dict[CurrencyCode, list[float]] = {}  # as `_rates_before` last gave them
        self._rates_without: set[PaidRequest] = set()  # the requests that those leave out

    def findings(self, run: RunState) -> Iterator[Finding]:
        if not self._history.oversized:
            return
        self._price_new_requests()
        if (taken := run.costs.taken()) != self._rates_without:
            self._rates, self._rates_without = {}, taken
        rates_before = {currency: self._rates_before(currency, run.costs) for currency in get_args(CurrencyCode)}
        for item, call in self._history.oversized:
            template, tokens = "{tool} returned about {tokens:,} tokens: {detail}", round(item.tokens, -2)
            message = problem(
                "oversized", template, tool=call.name, tokens=tokens, detail=gist(call.arguments, call.name)
            )
            span_ref = SpanRef("", item.turn, item.step, call.call_id, ("tool",))
            waste = self._cost(item, run.costs, rates_before)
            yield Finding("oversized_output", "low", call.seq, message, span_ref).costing(waste)

    def _rates_before(self, currency: CurrencyCode, costs: CostShares) -> list[float]:
        """Return, for each request, what a cached token has cost in the requests before it."""
        totals = self._rates.setdefault(currency, [0.0])
        rates = (
            each[1].cache_read if each and each[1].currency == currency and not costs.is_taken(each[0]) else 0.0
            for each in self._priced[len(totals) - 1 :]
        )
        totals[-1:] = accumulate(rates, initial=totals[-1])
        return totals

    def _price_new_requests(self) -> None:
        for sent in self._history.requests[len(self._priced) :]:
            self._turn_ends[sent.turn] = sent.number + 1
            if sent.request and sent.reported and (tariff := self._prices.any_tariff(sent.request)):
                self._priced.append((PaidRequest(sent.seq, sent.turn, sent.request), tariff))
                self._turn_spend[sent.turn] += self._prices.spend(sent.request)
            else:
                self._priced.append(None)

    def _cost(self, item: ContextMessage, costs: CostShares, rates_before: dict[CurrencyCode, list[float]]) -> Waste:
        """Estimate the cost of sending it once, and of reading it from the cache for the rest of its turn.

        A request that another finding has counted in full adds nothing.
        """
        requests = self._history.requests
        end = min(item.until, self._turn_ends.get(item.turn, 0))
        first = next((number for number in range(item.since, end) if requests[number].reported), None)
        if first is None or (priced := self._priced[first]) is None:
            return Waste(estimated=True)
        paid, tariff = priced
        rates = rates_before[tariff.currency]
        rate = (0 if costs.is_taken(paid) else tariff.input) + rates[end] - rates[first + 1]
        return costs.take_estimate(item.turn, self._turn_spend[item.turn], item.tokens * rate / 1e6, tariff.currency)
