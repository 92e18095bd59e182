"""A line to type into, which appears when asked for."""

import asyncio
from collections.abc import Callable
from functools import cached_property

from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Input, Static

from dshw.base.text import one_line
from dshw_tui.ui.interface import workbench_of

Handler = Callable[[str], None]

_LONGEST_WAIT_S = 5  # an input that has crashed never gets through its queue


class Prompt(Horizontal):
    """A one-line input with a label. Enter accepts, and escape puts back the text that it opened with."""

    DEFAULT_CSS = """
    Prompt { height: 1; display: none; background: $surface; }
    Prompt > Static { width: auto; padding: 0 1; }
    Prompt > Input { width: 1fr; }
    """

    def __init__(self) -> None:
        super().__init__()
        self._owner: Widget | None = None  # gets the focus back
        self._label, self._before = Static(), ""
        self.needs_enter = False
        self._changed: Handler | None = None
        self._accepted: Handler | None = None

    @cached_property
    def _input(self) -> Input:
        """Mounted at its first use, since most prompts are never opened and an input is slow to make."""
        field = Input(select_on_focus=False, compact=True)
        field.cursor_blink = False
        self.mount(self._label, field)
        return field

    def ask(
        self,
        label: str,
        text: str = "",
        *,
        hint: str = "",
        changed: Handler | None = None,
        accepted: Handler | None = None,
        needs_enter: bool = False,
        secret: bool = False,
    ) -> None:
        """Open the prompt on `text`. `changed` gets the text after every edit, and `accepted` the final text.

        Tab and the arrows accept it too, unless it `needs_enter` because what it does cannot be undone.
        A `secret` is shown as dots.
        """
        self._before, self._changed, self._accepted, self.needs_enter = text, changed, accepted, needs_enter
        self._label.update(workbench_of(self).styled([(label, "key")]))
        self._owner, self.display = self.screen.focused, True
        self.screen.set_focus(self._input)

        def begin() -> None:
            with self._input.prevent(Input.Changed):
                self._input.value, self._input.placeholder = text, one_line(hint)
            self._input.cursor_position, self._input.password = len(text), secret

        self._after_typing(begin)

    def _after_typing(self, work: Callable[[], None]) -> None:
        """Run `work` after the keys typed so far, which in a burst are still in the input's queue."""
        self._input.call_later(work)

    def close(self, accept: bool) -> None:
        """Give the focus back to its owner. The handlers run after the typing."""
        changed, accepted, before = self._changed, self._accepted, self._before
        self.display = False
        self.screen.set_focus(self._owner)

        def finish() -> None:
            if changed:
                changed(self._input.value if accept else before)
            if accepted and accept:
                accepted(self._input.value)

        self._after_typing(finish)

    async def caught_up(self) -> None:
        """Wait until the keys so far are typed, and the handlers that `close` left for after them have run."""
        done = asyncio.get_running_loop().create_future()
        if self._input.call_later(done.set_result, None):
            await asyncio.wait([done], timeout=_LONGEST_WAIT_S)

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        if self._changed and self.display:
            self._changed(self._input.value)

    def on_descendant_blur(self) -> None:
        if self.screen.focused is not self._input:
            self.display = False
