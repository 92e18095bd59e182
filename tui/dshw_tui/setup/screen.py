"""The list of all that can be set up, with how each thing stands."""

from functools import partial

from dshw.base.errors import DshwError
from dshw_tui.setup.menu import MenuView
from dshw_tui.setup.topics import TOPICS, Topic
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line
from dshw_tui.ui.interface import WorkbenchBase
from dshw_tui.ui.workers import in_thread, poll

_POLL_S = 1
_TOPICS = list(TOPICS.values())


class SetupView(MenuView):
    TITLE = later("Set-up")
    KEY_SCOPES = ("setup", "view")

    def __init__(self) -> None:
        super().__init__()
        self._states: list[Line] = [[] for _ in _TOPICS]

    def on_mount(self) -> None:
        self.redraw()

    def on_screen_resume(self) -> None:
        workbench = self.workbench

        def look() -> list[Line]:
            return [_state_of(topic, workbench) for topic in _TOPICS]

        in_thread(self, "look", partial(poll, look, partial(self.call_later, self._show_states), _POLL_S))

    def on_screen_suspend(self) -> None:
        self.workers.cancel_group(self, "look")

    def _show_states(self, states: list[Line]) -> None:
        self._states = states
        self.redraw()

    def redraw(self) -> None:
        self.set_title()
        labels: list[Line] = [[(t(topic.title), "strong")] for topic in _TOPICS]
        self.show(list(zip(labels, self._states, strict=True)), lambda row: [[(t(_TOPICS[row].help), "plain")]])

    def action_open(self) -> None:
        _TOPICS[self.list.cursor].open(self.workbench)


def _state_of(topic: Topic, workbench: WorkbenchBase) -> Line:
    try:
        return topic.state(workbench.config, workbench.home)
    except DshwError as error:
        return [(explain(error.problem), "bad")]
