"""Keys that are typed before a view can act on them."""

from textual.events import Key
from textual.screen import Screen

_NEVER_HELD = ("escape", "ctrl+c")  # so that a view that is slow to load can be left


class TypeAhead:
    """Holds a view's keys for a while. Letters meant for a prompt that is not open yet would act as commands."""

    def __init__(self, view: Screen[None]) -> None:
        self._view = view
        self._holds = 0
        self._keys: list[Key] = []

    def hold(self) -> None:
        """Hold the keys from now on, until each hold has had its `release` or `drop`."""
        self._holds += 1

    def takes(self, key: Key) -> bool:
        """Keep `key` for later and return True, if keys are being held."""
        if not self._holds or key.key in _NEVER_HELD:
            return False
        self._keys.append(key)
        return True

    def release(self) -> None:
        """End a hold, and press the keys. The app does that in its turn, so that no newer key overtakes them."""
        self._view.app.call_later(self._press_all)

    def drop(self) -> None:
        """End a hold, and forget the keys."""
        self._holds -= 1
        self._keys = []

    async def _press_all(self) -> None:
        self._holds -= 1
        app, keys, self._keys = self._view.app, self._keys, []
        if self._view.is_active:
            for key in keys:
                # As from the app's queue: a screen that the key opens is mounted before the next key.
                await app._dispatch_message(key)
