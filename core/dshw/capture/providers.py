"""Which providers the entries of `capture.providers` stand for."""

from collections.abc import Collection, Iterable

from dshw.base.errors import Problem, problem


def is_captured(provider: str, entries: Collection[str]) -> bool:
    """Whether one of the entries covers the provider. With no entries, every provider is captured."""
    return not entries or any(_covers(entry, provider) for entry in entries)


def unmatched_entries(entries: Iterable[str], providers: Collection[str]) -> list[Problem]:
    """Return a problem for each entry that covers none of the providers seen, if any have been seen."""
    said = "capture.providers names {entry!r}, which no log or captured call has. They have: {providers}."
    seen = sorted(set(filter(None, providers)))
    return [
        problem("unknown_provider", said, entry=entry, providers=", ".join(seen))
        for entry in entries
        if seen and not any(_covers(entry, provider) for provider in seen)
    ]


def _covers(entry: str, provider: str) -> bool:
    """Whether an entry names the provider. `deepseek` also covers `deepseek-official` and `deepseek-account`."""
    entry, provider = entry.strip().casefold(), provider.casefold()
    return provider == entry or (entry == "deepseek" and provider.startswith("deepseek-"))
