"""The keys in force: those of the table, with the user's `keys` setting applied."""

import re

from dshw.base.errors import DshwError
from dshw.settings import Config
from dshw.settings.loading import config_path, unknown_name
from dshw_tui.keys import VERBS

_NAMED_KEYS = [
    *("enter", "escape", "space", "tab", "backspace", "delete", "insert", "up", "down", "left", "right"),
    *("home", "end", "pageup", "pagedown", *(f"f{number}" for number in range(1, 13))),
]
_MODIFIERS = re.compile(r"^((ctrl|alt|shift)\+)+(?=.)")


class Keymap:
    """Maps keys to verbs. A key that the user gives to one verb is taken from the verb that had it."""

    def __init__(self, config: Config) -> None:
        given: dict[str, str] = {}
        for verb, written in config.keys.items():
            if verb not in VERBS:
                raise unknown_name(config_path(), "keys", verb, list(VERBS))
            for spelling in written if isinstance(written, tuple) else [written]:
                key = _key_name(verb, str(spelling))
                if given.setdefault(key, verb) != verb:
                    raise DshwError(
                        "bad_config",
                        "{path}: keys: {key!r} is given to both {first} and {second}.",
                        path=str(config_path()),
                        key=key,
                        first=given[key],
                        second=verb,
                    )
        defaults = {key: verb for verb, keys in VERBS.items() if verb not in config.keys for key in keys}
        self._verbs = defaults | given

    def verb_of(self, key: str) -> str | None:
        return self._verbs.get(key)

    def keys_of(self, verb: str) -> list[str]:
        return [key for key, meant in self._verbs.items() if meant == verb]

    def key_for(self, verb: str) -> str:
        """Return the verb's first key as it is shown to the user, or "" if it has none."""
        return next(map(shown, self.keys_of(verb)), "")

    def all_keys_for(self, verb: str) -> str:
        return " ".join(map(shown, self.keys_of(verb)))


def shown(key: str) -> str:
    """Return a key's short name, such as `^p` for `ctrl+p`."""
    return {"escape": "esc"}.get(key, key).replace("ctrl+", "^")


def _key_name(verb: str, written: str) -> str:
    """Return Textual's name for a key as the user wrote it in the settings."""
    if len(written) == 1:
        return "space" if written == " " else written
    key = re.sub(r"^\^", "ctrl+", written.lower().replace(" ", ""))  # as `shown` writes it
    key = "escape" if key == "esc" else key
    bare = _MODIFIERS.sub("", key)
    if len(bare) != 1 and bare not in _NAMED_KEYS:
        raise unknown_name(config_path(), f"keys.{verb}", bare, _NAMED_KEYS)
    return bare.upper() if key == f"shift+{bare}" and len(bare) == 1 else key
