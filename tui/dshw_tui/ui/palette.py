"""The command palette: everything that can be done, by name."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from textual.command import CommandPalette, DiscoveryHit, Hit, Hits, Provider
from textual.content import Content
from textual.widgets import Input
from textual.worker import WorkerCancelled

from dshw_tui.keys import ACTION_MODULES, ACTIONS
from dshw_tui.text.i18n import t
from dshw_tui.text.lines import flush_left
from dshw_tui.ui.compositor import BaseScreen
from dshw_tui.ui.dispatch import Dispatcher
from dshw_tui.ui.interface import WorkbenchBase

_KEY_CELLS = 11


class PaletteEntry(NamedTuple):
    """A row of the palette."""

    name: str
    key: str
    run: Callable[[], object]
    also: str = ""  # more words to find it by, such as its English name


class _Palette(CommandPalette, BaseScreen):
    """Textual's palette, styled like the panes."""

    DEFAULT_CSS = """
    _Palette > Vertical, _Palette > Vertical:dark { width: 90; max-width: 100%; background: $background; }
    _Palette SearchIcon { display: none; }
    _Palette #--input, _Palette #--input.--list-visible { border: round $primary; }
    _Palette CommandInput, _Palette CommandInput:focus { border: none; height: 1; padding: 0 1; }
    _Palette CommandList { border: round $primary; border-top: none; background: $background; }
    _Palette CommandList > .option-list--option { padding: 0 1; text-style: none; }
    """

    async def on_input_submitted(self, event: Input.Submitted) -> None:
        """Let the search end before Textual's own handler runs the first match, which may be an earlier text's."""
        for search in [worker for worker in self.workers if worker.node is self]:
            with suppress(WorkerCancelled):
                await search.wait()
        if not self.is_active:  # it was closed meanwhile
            event.prevent_default()


def all_entries(workbench: WorkbenchBase, dispatcher: Dispatcher) -> list[PaletteEntry]:
    """Return the actions of the panes and of the app, and then the entries that features add."""
    entries = []
    for action in ACTIONS:
        panes = dispatcher.panes_with(action)
        if panes or action.scope in ("app", "desk"):
            name = f"{t(panes[0].TITLE)}: {t(action.help)}" if len(panes) == 1 else t(action.help)
            key, english = workbench.keymap.key_for(action.verb), f"{action.hint} {action.help}"
            entries.append(PaletteEntry(name, key, partial(dispatcher.perform, action), english))
    for module in ACTION_MODULES:
        if hasattr(module, "palette_entries"):
            entries += [PaletteEntry(name, "", run) for name, run in module.palette_entries(workbench).items()]
    return entries


def matching(entries: Sequence[PaletteEntry], query: str) -> list[PaletteEntry]:
    """Return the entries that have every word of `query`, sorted by how early the first word comes."""
    words = query.lower().split()
    found = [entry for entry in entries if all(word in f"{entry.name} {entry.also}".lower() for word in words)]
    return sorted(found, key=lambda entry: f"{entry.name} {entry.also}".lower().find(words[0]) if words else 0)


def _drawn(entry: PaletteEntry, query: str = "") -> Content:
    name = Content(entry.name)
    for word in query.lower().split():
        if (start := entry.name.lower().find(word)) >= 0:
            name = name.stylize("bold underline", start, start + len(word))
    return Content.styled(flush_left(f"{entry.key} ", _KEY_CELLS), "bold $primary") + name


def palette(entries: Sequence[PaletteEntry]) -> CommandPalette:
    """Return a palette screen that offers `entries`."""

    class Entries(Provider):
        async def discover(self) -> Hits:
            for entry in entries:
                yield DiscoveryHit(_drawn(entry), entry.run, entry.name)

        async def search(self, query: str) -> Hits:
            for place, entry in enumerate(matching(entries, query), 1):
                yield Hit(1 / place, _drawn(entry, query), entry.run, entry.name)

    return _Palette([Entries], placeholder=t("Search commands"))
