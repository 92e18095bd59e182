"""The breakdown of a cost into tokens and prices, and the list of what it leaves out."""

from collections import Counter
from collections.abc import Iterable

from dshw.pricing.charges import Purpose
from dshw.pricing.table import PriceTable
from dshw.pricing.tariff import Doubt, Period, Tariff, TokenKind
from dshw.pricing.usage import Request, Usage
from dshw.sessions.trace import Trace
from dshw_tui.text import figures
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import fit, flush_right

_TOKEN_KINDS: dict[TokenKind, str] = {
    "input": later("input"),
    "cache_read": later("cache read"),
    "cache_write": later("cache write"),
    "output": later("output"),
}
_PERIODS: dict[Period, str] = {
    "flat": later("flat rate"),
    "peak": later("peak rate"),
    "off-peak": later("off-peak rate"),
}
_DOUBTS: dict[Doubt, str] = {
    "too_early": later("An estimate: the table has no price before {date}."),
    "too_late": later("An estimate: the bundled prices are too old for this date. Upgrade dshw."),
    "list_price": later("An estimate: this is the list price, and this provider may bill another."),
    "no_cache_rate": later("An estimate: the price has no cache rate, so cached tokens are priced as input."),
}
_NO_USAGE = later("Requests that reported no usage, and so are not counted: {count}")
_MISSING: dict[Purpose, str] = {
    "search": later("Web searches, which are billed but log no usage: {count}"),
    "compaction": later("Compactions whose usage is not in the log, and was not captured: {count}"),
}


def add_breakdown(document: Document, requests: Iterable[Request | None], prices: PriceTable) -> None:
    """Add the breakdown of the cost of some rows of a trace."""
    made = list(filter(None, requests))
    _add_sums(document, made, prices)
    if unmetered := sum(request.usage is None for request in made):
        document.line([(t(_NO_USAGE, count=unmetered), "warn")])


def add_session_breakdown(document: Document, trace: Trace, prices: PriceTable) -> None:
    """Add the breakdown of a whole session's cost, including the requests that have no row."""
    session = trace.session
    missing: Counter[str] = Counter()
    for charge in session.charges:
        missing[_MISSING.get(charge.purpose, _NO_USAGE)] += charge.spend.unmetered
    if missing.total() or session.uncounted_titles:
        document.heading(t("Not counted"))
    for template, count in missing.items():
        if count:
            document.line([(t(template, count=count), "warn")])
    if titles := session.uncounted_titles:
        note = t("Requests for a title, which are small and are counted only if captured: {count}", count=titles)
        document.line([(note, "dim")])
    steps = [span.request for span in trace.spans if span.request and span.kind != "compaction"]
    _add_sums(document, [*steps, *(each.request for each in session.side_requests)], prices)


def _add_sums(document: Document, requests: Iterable[Request], prices: PriceTable) -> None:
    """Add one sum for each model and tariff."""
    groups: dict[tuple[str, str, Tariff | None], Usage] = {}
    for request in requests:
        if request.usage and request.usage.total:
            key = (request.provider, request.model, _tariff(request, prices))
            groups[key] = groups.get(key, Usage()) + request.usage
    for (provider, model, tariff), usage in groups.items():
        if tariff is None:
            document.heading(t("{model} at {provider}: unpriced", model=model or "?", provider=provider or "?"))
            document.line(
                [(t("{tokens:,} tokens. Give it a price with: dshw config edit", tokens=usage.total), "warn")]
            )
        elif tariff.source == "local":
            document.heading(t("{model} at {provider}: free", model=model, provider=provider))
            document.line([(t("{tokens:,} tokens, on a local server.", tokens=usage.total), "dim")])
        else:
            _add_sum(document, model, tariff, usage)


def _tariff(request: Request, prices: PriceTable) -> Tariff | None:
    """Return the request's tariff in the user's currency, or else in the other currency."""
    currency = figures.currency()
    if own := prices.tariff(request, currency.code):
        return own
    other = prices.tariff(request, currency.other.code)
    if other and currency.code == "CNY" and currency.yuan_per_dollar:
        return other.converted("CNY", currency.yuan_per_dollar)
    return other


def _add_sum(document: Document, model: str, tariff: Tariff, usage: Usage) -> None:
    sign, shown = figures.symbol(tariff.currency), figures.currency()
    document.heading(f"{model}, {t(_PERIODS[tariff.period])}: {sign}{tariff.cost(usage):.6f}")
    if tariff.since and tariff.doubt != "too_early":
        document.line([(t("At the prices in force since {date}.", date=tariff.since), "dim")])
    if tariff.doubt:
        document.line([(t(_DOUBTS[tariff.doubt], date=tariff.since or ""), "warn")])
    if tariff.currency != shown.code and not tariff.is_free:
        document.line([(t("It has no price in {code}. To convert it, set yuan_per_dollar.", code=shown.code), "warn")])
    for kind, count, rate in tariff.terms(usage):
        if count:
            line = fit([(f"  {t(_TOKEN_KINDS[kind])}", "dim")], 14)
            per_million = f"{sign}{rate:g}/M"
            line.append(
                (f"{flush_right(f'{count:,}', 11)} × {per_million:9} = {sign}{count * rate / 1e6:.6f}", "plain")
            )
            if kind == "output" and usage.reasoning:
                line.append(("  " + t("({count:,} of them reasoning)", count=usage.reasoning), "dim"))
            document.line(line)
