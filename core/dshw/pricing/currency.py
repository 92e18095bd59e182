"""Reads a `Spend` as an amount of one currency."""

from __future__ import annotations

from msgspec import Struct

from dshw.base.language import system_is_chinese
from dshw.pricing.usage import Spend
from dshw.settings import Config
from dshw.settings.money import CurrencyCode


class Currency(Struct, frozen=True):
    """A currency to show costs in. A request with no price in it is converted at the user's rate, or else left out."""

    code: CurrencyCode = "USD"
    yuan_per_dollar: float | None = None

    @classmethod
    def from_config(cls, config: Config, code: CurrencyCode | None = None) -> Currency:
        """Choose `code`, else the `currency` setting, else the currency that goes with the language."""
        return cls(code or configured_code(config) or ("CNY" if system_is_chinese() else "USD"), config.yuan_per_dollar)

    @property
    def other(self) -> Currency:
        return Currency("CNY" if self.code == "USD" else "USD", self.yuan_per_dollar)

    def known(self, spend: Spend) -> float:
        """Return the cost of those requests that have a price."""
        if self.code == "USD":
            return spend.priced_usd
        return spend.priced_cny + (spend.priced_usd - spend.cny_requests_usd) * (self.yuan_per_dollar or 0)

    def unpriced(self, spend: Spend) -> int:
        """Count the requests that reported their usage and have no price."""
        if self.code == "USD":
            return spend.unpriced
        without_yuan = spend.metered - spend.cny_requests
        convertible = self.yuan_per_dollar or spend.priced_usd == spend.cny_requests_usd  # $0 is ¥0 at any rate
        return min(without_yuan, spend.unpriced) if convertible else without_yuan

    def amount(self, spend: Spend) -> float | None:
        """Like `known`, but None if no request has both usage and a price."""
        return self.known(spend) if spend.metered > self.unpriced(spend) or spend.is_free else None

    def dearest_first(self, spend: Spend) -> tuple[float, float]:
        """A sort key. What has a price only in the other currency comes after the rest, in its own order."""
        return -self.known(spend), -self.other.known(spend)

    def is_floor(self, spend: Spend) -> bool:
        """Whether the amount leaves out a request that may have been billed."""
        return not spend.is_free and bool(spend.unmetered or self.unpriced(spend))


def configured_code(config: Config) -> CurrencyCode | None:
    """The currency that the settings choose, or None if they leave it to the system's language."""
    if config.currency != "auto":
        return config.currency
    if config.language != "auto":
        return "CNY" if config.language == "zh" else "USD"
    return None
