"""Turns a key into a call on the right widget, and makes the footer's hints, both from the key table."""

import asyncio
import time
from collections.abc import Callable, Sequence
from functools import partial

from textual import events
from textual.binding import Binding
from textual.dom import DOMNode
from textual.screen import Screen
from textual.widgets import Input

from dshw_tui.action import Action
from dshw_tui.keys import ACTIONS, FOOTER_ENDS, FOOTERS
from dshw_tui.text.i18n import t
from dshw_tui.ui.bars import Button
from dshw_tui.ui.interface import WorkbenchBase
from dshw_tui.ui.keymap import shown
from dshw_tui.ui.layout import PaneLayout
from dshw_tui.ui.pane import Pane
from dshw_tui.ui.prompt import Prompt
from dshw_tui.ui.screen import View

# The keys that close a prompt, and whether each accepts its text.
_ACCEPTS_A_PROMPT = {"enter": True, "tab": True, "down": True, "up": True, "escape": False, "ctrl+c": False}
# The keys that edit a line or move its cursor, and the input's action for each.
_EDITS = {edit.key: edit.action for edit in Binding.make_bindings(Input.BINDINGS) if edit.key not in _ACCEPTS_A_PROMPT}

LOAD_WAIT_S = 1.0  # the longest that keys wait for one load
_LOAD_POLL_S = 0.005
_NEVER_WAIT = ("back", "quit", "pane_")  # how the verbs begin that leave a slow load


class Dispatcher:
    """Sends each key to the nearest widget around the focus that has an action for the key's verb."""

    def __init__(self, workbench: WorkbenchBase, layout: PaneLayout) -> None:
        self._workbench, self._layout = workbench, layout
        self._waits_until: float | None = None

    async def press_in_turn(self, event: events.Key) -> bool:
        """Like `press`, but so that the keys of a burst do what they would do one by one."""
        prompt, verb = self._prompt(), self._verb_of(event)
        if verb and not (prompt or verb.startswith(_NEVER_WAIT)):
            await self._wait_for_rows()
        is_handled = self.press(event)
        if prompt and is_handled:
            await prompt.caught_up()
        return is_handled

    async def _wait_for_rows(self) -> None:
        while any(isinstance(node, Pane | View) and node.is_loading for node in self.around_focus()):
            self._waits_until = self._waits_until or time.monotonic() + LOAD_WAIT_S
            if time.monotonic() >= self._waits_until:
                return
            await asyncio.sleep(_LOAD_POLL_S)
        self._waits_until = None

    def _verb_of(self, event: events.Key) -> str:
        key = event.character if event.is_printable and event.key != "space" and "+" not in event.key else event.key
        return self._workbench.keymap.verb_of(key or "") or ""

    def press(self, event: events.Key) -> bool:
        """Handle a key. Return False if it has no action here, so that the widget in focus gets it."""
        if isinstance(view := self._workbench.screen, View) and view.type_ahead.takes(event):
            return True
        if isinstance(field := self._workbench.focused, Input) and event.key in _EDITS:
            # Textual would run it only once it had bubbled up, which in a burst is after the letters that follow it.
            field.call_later(field.run_action, _EDITS[event.key])
            return True
        if prompt := self._prompt():
            accepts = _ACCEPTS_A_PROMPT.get(event.key)
            if accepts is not None and not (accepts and prompt.needs_enter and event.key != "enter"):
                prompt.close(accepts)
            return accepts is not None
        verb = self._verb_of(event)
        if action := next((action for action in self.in_reach() if action.verb == verb), None):
            self.perform(action)
        return action is not None

    def perform(self, action: Action) -> None:
        """Run an action. One picked in the palette may belong to another pane, which then gets the focus."""
        if action.scope not in self._scopes() and (panes := self.panes_with(action)):
            self._layout.show(panes[0])
        if node := self._scopes().get(action.scope):
            name = f"action_{action.verb}"
            getattr(node if hasattr(node, name) else self._workbench, name)()  # the app has the features' functions

    def in_reach(self) -> list[Action]:
        """Return each verb's action in the scope nearest to the focus, in the table's order."""
        scopes = list(self._scopes())
        offered = [action for action in ACTIONS if action.scope in scopes]
        nearest = {action.verb: action for action in sorted(offered, key=lambda action: -scopes.index(action.scope))}
        return [action for action in offered if nearest[action.verb] is action]

    def panes_with(self, action: Action) -> list[Pane]:
        """Return the panes in which an action works, the most recently used first."""

        def has_it(pane: Pane) -> bool:
            return any(action.scope in _scopes_of(node) for node in pane.walk_children(with_self=True))

        return list(filter(has_it, self._layout.by_recency))

    def hints(self, offered: Sequence[Action] = ()) -> tuple[list[Button], list[Button]]:
        """Return the footer's buttons: those for the widget in focus, and those that always stand at the right.

        Any of `offered` that work where the focus is come first.
        """
        if prompt := self._prompt():
            accept, cancel = partial(prompt.close, True), partial(prompt.close, False)
            return [], [_button("enter", t("accept"), accept), _button(shown("escape"), t("cancel"), cancel)]
        empty = any(isinstance(node, Pane | Screen) and node.is_empty for node in self.around_focus())
        in_reach = self.in_reach()
        verbs = [action.verb for action in offered if action in in_reach] + self._verbs_in(FOOTERS)
        return [] if empty else self._buttons(verbs), self._buttons(self._verbs_in(FOOTER_ENDS))

    def _verbs_in(self, footers: dict[str, str]) -> list[str]:
        return next((footers[scope].split() for scope in self._scopes() if scope in footers), [])

    def _buttons(self, verbs: list[str]) -> list[Button]:
        actions = {action.verb: action for action in self.in_reach()}
        return [
            _button(key, self._word_for(actions[verb]), partial(self.perform, actions[verb]))
            for verb in verbs
            if (key := self._workbench.keymap.key_for(verb)) and (verb != "zoom" or self._layout.can_zoom)
        ]

    def _word_for(self, action: Action) -> str:
        return t("unzoom") if action.verb == "zoom" and self._layout.zoomed else t(action.hint)

    def around_focus(self) -> list[DOMNode]:
        """Return the focused widget and its ancestors. Under a view or a dialog the app is left out, with its keys."""
        if len(self._workbench.screen_stack) > 1:
            return (self._workbench.focused or self._workbench.screen).ancestors_with_self[:-1]
        return (self._workbench.focused or self._layout.current).ancestors_with_self

    def _scopes(self) -> dict[str, DOMNode]:
        scopes: dict[str, DOMNode] = {}
        for node in self.around_focus():
            for scope in _scopes_of(node):
                scopes.setdefault(scope, node)
        return scopes

    def _prompt(self) -> Prompt | None:
        return next((node for node in self.around_focus() if isinstance(node, Prompt)), None)


def _scopes_of(node: DOMNode) -> tuple[str, ...]:
    return getattr(node, "KEY_SCOPES", ())


def _button(key: str, word: str, press: Callable[[], object]) -> Button:
    return [(f"{key} ", "key"), (word, "dim")], press
