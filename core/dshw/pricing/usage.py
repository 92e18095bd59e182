"""Token counts and money, and the only place where they are added up."""

from __future__ import annotations

from msgspec import Struct


class Usage(Struct, frozen=True, gc=False):
    """Tokens as the harness counts them: `input` leaves cached tokens out, and `output` includes `reasoning`."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    reasoning: int | None = None  # None if never reported, which is not the same as zero

    @property
    def prompt(self) -> int:
        """Everything that the model was sent."""
        return self.input + self.cache_read + self.cache_write

    @property
    def total(self) -> int:
        return self.prompt + self.output

    @property
    def cached_share(self) -> float | None:
        return self.cache_read / self.prompt if self.prompt else None

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.input + other.input,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
            self.output + other.output,
            self.reasoning if other.reasoning is None else (self.reasoning or 0) + other.reasoning,
        )


class Request(Struct, frozen=True, gc=False):
    """One request to a model that may have been billed."""

    provider: str
    model: str
    sent_ms: int
    usage: Usage | None  # None if the provider reported none, as for a cancelled stream


class Spend(Struct, frozen=True, gc=False):
    """What some requests used and cost, and how many of them have no usage or no price."""

    usage: Usage = Usage()
    priced_usd: float = 0.0
    requests: int = 0
    unpriced: int = 0  # their model has no price in dollars
    unmetered: int = 0  # they reported no usage
    estimated: int = 0  # their price is not certain: see `Tariff.doubt`
    free: int = 0  # they cost nothing, whatever they used
    # Yuan prices are a list of their own. `Currency` turns these into a figure.
    cny_requests: int = 0  # they have a price in yuan
    priced_cny: float = 0.0
    cny_requests_usd: float = 0.0  # their part of `priced_usd`

    @property
    def metered(self) -> int:
        """How many requests reported their usage."""
        return self.requests - self.unmetered

    @property
    def is_free(self) -> bool:
        return 0 < self.requests == self.free

    @property
    def usd(self) -> float | None:
        """The cost, or None if a model is unpriced or no request reported its usage."""
        if self.is_free:
            return 0.0
        return None if self.unpriced or 0 < self.requests == self.unmetered else self.priced_usd

    @property
    def cny(self) -> float | None:
        """The cost at yuan prices, or None if a model has none or no request reported its usage."""
        if self.is_free:
            return 0.0
        return None if self.cny_requests < self.metered or 0 < self.requests == self.unmetered else self.priced_cny

    def __add__(self, other: Spend) -> Spend:
        if other == _NOTHING:  # as most parts of a session's spend are
            return self
        return Spend(
            self.usage + other.usage,
            self.priced_usd + other.priced_usd,
            self.requests + other.requests,
            self.unpriced + other.unpriced,
            self.unmetered + other.unmetered,
            self.estimated + other.estimated,
            self.free + other.free,
            self.cny_requests + other.cny_requests,
            self.priced_cny + other.priced_cny,
            self.cny_requests_usd + other.cny_requests_usd,
        )


_NOTHING = Spend()
UNMETERED = Spend(requests=1, unmetered=1)
