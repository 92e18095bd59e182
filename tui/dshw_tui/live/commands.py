"""What the keys do to a run as a whole, from a pane or from the run's own view."""

from collections.abc import Callable
from typing import Self

from dshw.base.errors import DshwError
from dshw.live.control import Control
from dshw.live.runs import Pending
from dshw.sessions.session import Session
from dshw_tui.live.text.runs import name_of
from dshw_tui.live.watch import LiveWatch
from dshw_tui.sessions.pane import SessionsPane
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.ui.interface import WorkbenchBase
from dshw_tui.ui.prompt import Prompt

_LONGEST_NAME = 60


class RunCommands:
    """Each command returns at once. A toast then says that the harness has carried it out, or why it has not."""

    def __init__(self, workbench: WorkbenchBase, session: Session) -> None:
        self._workbench, self._watch, self.session = workbench, workbench.pane(LiveWatch), session

    @classmethod
    def of_selected(cls, workbench: WorkbenchBase) -> Self | None:
        if session := workbench.pane(SessionsPane).subject:
            return cls(workbench, session)
        workbench.toast(t("Choose a session of this home first."))
        return None

    @property
    def pending(self) -> Pending | None:
        """What the run's row in the picker says that it waits for."""
        agent = self._watch.agent_of(self.session)
        return agent.pending if agent else None

    def pause(self) -> None:
        self._order(later("Pausing {name}."), lambda control: control.pause(self.session.id))

    def step(self, shown: Pending | None) -> None:
        self._watch.order(
            ("step", self.session.id, shown and shown.id), lambda control: control.step(self.session.id, shown)
        )

    def resume(self, shown: Pending | None) -> None:
        self._order(later("{name} goes on."), lambda control: control.resume(self.session.id, shown))

    def stop(self) -> None:
        self._order(later("Stopped {name}."), lambda control: control.stop(self.session.id))

    def send(self, prompt: Prompt) -> None:
        """Ask for a message. The prompt opens even if it cannot be sent, or the words would be taken for keys."""
        id, drafts = self.session.id, self._watch.drafts

        def deliver(control: Control, text: str) -> str:
            try:
                control.send(id, text)
            except DshwError:
                drafts[id] = text
                raise
            return t("Sent to {name}.", name=self._name)

        def accepted(text: str) -> None:
            drafts.pop(id, None)
            if text.strip():
                self._watch.order(("send", id, text), lambda control: deliver(control, text))

        def warn(control: Control) -> None:
            if why := control.why_not(id):
                self._workbench.toast(explain(why), "warning")

        prompt.ask(t("send"), drafts.get(id, ""), hint=self._name, accepted=accepted, needs_enter=True)
        self._watch.order(("why not", id), warn)

    @property
    def _name(self) -> str:
        return name_of(self.session)[:_LONGEST_NAME]

    def _order(self, done: str, give: Callable[[Control], object]) -> None:
        def work(control: Control) -> str:
            give(control)
            return t(done, name=self._name)

        self._watch.order((done, self.session.id), work)
