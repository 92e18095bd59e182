"""Esc and then a key, which a terminal sends as the same bytes as Alt with that key.

Textual drops such an Esc, so what was typed for the screen behind would act on the one that the user meant to leave.
"""

from collections.abc import MutableMapping
from typing import NamedTuple, cast

from textual._ansi_sequences import ANSI_SEQUENCES_KEYS
from textual._xterm_parser import XTermParser
from textual.events import Key

from dshw_tui.ui.keymap import Keymap

_PAIR = "escape+"
_OF_OTHER_KEYS = "\x1b[O\t"  # after Esc, these begin an arrow, a function key or shift+tab
_WORD_EDITS = {"b": "ctrl+left", "f": "ctrl+right", "\x7f": "ctrl+w"}


class _ParsedKey(NamedTuple):
    value: str


def parse_pairs() -> None:
    """Have Textual report Esc with the next character as one key, for `keys_meant` to take apart."""
    sequences = cast(MutableMapping[str, object], ANSI_SEQUENCES_KEYS)
    for character in set(map(chr, range(1, 128))).difference(_OF_OTHER_KEYS):
        sequences[f"\x1b{character}"] = (_ParsedKey(_PAIR + character),)


def keys_meant(event: Key, keymap: Keymap, is_typing: bool) -> list[Key]:
    """Return the two keys of a pair, or one if Alt with that key has a use. A key that is no pair gives none."""
    if not event.key.startswith(_PAIR):
        return []
    character = event.key.removeprefix(_PAIR)
    if is_typing and character in _WORD_EDITS:
        return [Key(_WORD_EDITS[character], None)]
    keys = [key for key in XTermParser().feed(character) if isinstance(key, Key)]
    alt = f"alt+shift+{character.lower()}" if character.isupper() else f"alt+{character}"
    return [Key(alt, None)] if keymap.verb_of(alt) else [Key("escape", "\x1b"), *keys]
