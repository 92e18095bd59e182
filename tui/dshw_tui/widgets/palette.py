"""The command palette: everything that can be done, by name."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from textual.command import CommandPalette, DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from dshw_tui.present.i18n import t


class Entry(NamedTuple):
    name: str
    keys: str
    run: Callable[[], object]


def palette(entries: Sequence[Entry]) -> CommandPalette:
    class Entries(Provider):
        async def discover(self) -> Hits:
            for name, keys, run in entries:
                yield DiscoveryHit(Content(name) + Content.styled(f"  {keys}", "dim"), run, name)

        async def search(self, query: str) -> Hits:
            matcher = self.matcher(query)
            for name, keys, run in entries:
                if score := matcher.match(name):
                    yield Hit(score, matcher.highlight(name) + Content.styled(f"  {keys}", "dim"), run, name)

    return CommandPalette([Entries], placeholder=t("Search commands"))
