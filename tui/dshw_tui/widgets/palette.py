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


class _Palette(CommandPalette):
    """Drawn like the panes."""

    DEFAULT_CSS = """
    _Palette > Vertical, _Palette > Vertical:dark { width: 90; max-width: 100%; background: $background; }
    _Palette SearchIcon { display: none; }
    _Palette #--input, _Palette #--input.--list-visible { border: round $primary; }
    _Palette CommandInput, _Palette CommandInput:focus { border: none; height: 1; padding: 0 1; }
    _Palette CommandList { border: round $primary; border-top: none; background: $background; }
    _Palette CommandList > .option-list--option { padding: 0 1; text-style: none; }
    """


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

    return _Palette([Entries], placeholder=t("Search commands"))
