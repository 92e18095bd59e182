"""The screen that replays a session. When the replay ends, the comparison with the recording opens over it."""

import asyncio
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path

import click
from textual.message import Message
from textual.widget import Widget

from dshw.base.drafts import lasting_folder
from dshw.base.errors import DshwError
from dshw.replay.batch import Progress
from dshw.replay.results import ReplayResult
from dshw.replay.runner import replay
from dshw.replay.setup import Setup
from dshw.sessions.session import Session
from dshw_tui.compare.screen import CompareView
from dshw_tui.judge.actions import judge_sessions
from dshw_tui.live.screen import RunView
from dshw_tui.replay import text
from dshw_tui.replay.options import parse_setup
from dshw_tui.sessions.pane import SessionsPane
from dshw_tui.text import glyphs
from dshw_tui.text.document import Document
from dshw_tui.text.i18n import later, t
from dshw_tui.text.lines import Line, fit, text_of
from dshw_tui.ui import text_actions
from dshw_tui.ui.bars import LineBar
from dshw_tui.ui.help_screen import guide_line
from dshw_tui.ui.reader import Reader
from dshw_tui.ui.screen import View
from dshw_tui.ui.workers import in_thread, sleep_or_cancel

_CANCEL_CHECK_S = 0.1


@cache
def _kept_replays() -> Path:
    """A replay can be opened in the waterfall, so its logs stay until the workbench ends."""
    return lasting_folder("dshw-replays-")


class ReplayComparison(CompareView):
    """The recording as A and its replay as B, under the replay's verdict."""

    TITLE = later("Recording (A) and replay (B)")

    def __init__(self, recording: Path, replayed: Path, verdict: Line) -> None:
        super().__init__(recording, replayed, self._judge)
        self._verdict = verdict

    def _judge(self) -> None:
        self.app.pop_screen()
        judge_sessions(self.workbench, list(self._folders), False, back_to=SessionsPane.NUMBER)

    def parts(self) -> Iterable[Widget]:
        return [LineBar(lambda width: fit([(" ", "plain"), *self._verdict], width)), *super().parts()]

    def guide(self) -> list[Line]:
        return [*super().guide(), guide_line("B", t("shows the recorded tokens and their cost, but spent nothing"))]


class ReplayView(View):
    TITLE = later("Replay")
    KEY_SCOPES = ("replay", "view")

    class Moved(Message, bubble=False):
        def __init__(self, attempt: object, progress: Progress, held: Session | None) -> None:
            super().__init__()
            self.attempt, self.progress, self.held = attempt, progress, held

    class Done(Message, bubble=False):
        def __init__(self, attempt: object, result: ReplayResult) -> None:
            super().__init__()
            self.attempt, self.result = attempt, result

    def __init__(self, source: Path) -> None:
        super().__init__()
        self._source, self._options, self._setup = source, "", Setup()
        self._reader = Reader()
        self._lines: list[Line] = []
        self._attempt: object = None  # stands for the replay under way
        self._held: Session | None = None
        self.result: ReplayResult | None = None

    def parts(self) -> Iterable[Widget]:
        return [self._reader]

    def guide(self) -> list[Line]:
        return [
            [(t("A replay asks no model and changes none of your files. Breakpoints hold it as any run."), "plain")]
        ]

    def on_mount(self) -> None:
        self.action_reload()

    def action_reload(self) -> None:
        self._attempt, self._held, self.result = object(), None, None
        self.set_title([(self._options, "dim")] if self._options else None)
        self._show_working(t("Starting the harness…"))
        in_thread(self, "replay", partial(self._replay, self._attempt, self._setup))

    def _replay(self, attempt: object, setup: Setup) -> None:
        home = self.workbench.open_home()

        def tell(progress: Progress) -> None:
            run = progress.held
            held = home.at(Path(run.home)).trace(run.session).session if run else None
            self.post_message(self.Moved(attempt, progress, held))

        async def watched() -> ReplayResult:
            keep = _kept_replays()
            job = asyncio.ensure_future(replay(home, [self._source], setup, keep=keep, on_progress=tell))
            while not (await asyncio.wait([job], timeout=_CANCEL_CHECK_S))[0]:
                sleep_or_cancel()  # on leaving, `asyncio.run` cancels the job, which stops the harness
            return job.result()[0]

        try:
            result = asyncio.run(watched())
        except DshwError as error:
            result = ReplayResult(reference=str(self._source), problem=error.problem)
        self.post_message(self.Done(attempt, result))

    def on_replay_view_moved(self, moved: Moved) -> None:
        if moved.attempt is not self._attempt:
            return
        self._held, state = moved.held, text.progress(moved.progress)
        if moved.held:
            key = self.workbench.keymap.key_for("open")
            self._show(
                [[(f"{glyphs.STATUS['waiting']} " + t("Held at {step}. {key} shows it.", step=state, key=key), "warn")]]
            )
            if self.is_active:
                self.action_open()
        elif moved.progress.steps:
            self._show_working(t("Replaying {step}…", step=state))

    def on_replay_view_done(self, done: Done) -> None:
        if done.attempt is not self._attempt:
            return
        self._attempt, self._held, self.result = None, None, done.result
        self._show([text.verdict(done.result), *text.details(done.result, whole=True)])
        if isinstance(self.app.screen, RunView) and self.app.screen_stack[-2] is self:
            self.app.pop_screen()
        if done.result.replayed and self.app.screen is self:
            self.action_compare()

    def _show_working(self, said: str) -> None:
        cancels = t("{key} stops it.", key=self.workbench.keymap.key_for("cancel"))
        self._show([[(said, "plain"), (f"  {cancels}", "dim")]])

    def _show(self, lines: list[Line]) -> None:
        self._lines = lines
        self._reader.show(partial(_document, lines))

    def action_open(self) -> None:
        if self._held:
            self.app.push_screen(RunView(self._held))
        else:
            self.action_compare()

    def action_compare(self) -> None:
        if self.result and self.result.replayed:
            self.app.push_screen(ReplayComparison(self._source, self.result.replayed, text.headline(self.result)))
        else:
            self.workbench.toast(t("There is no replay to compare."))

    def action_write(self) -> None:
        hint = "--plugin DIR  --patch FILE  --profile NAME  --tools live"
        self.prompt.ask(t("replay with"), self._options, hint=hint, accepted=self._replay_with)

    def _replay_with(self, typed: str) -> None:
        try:
            self._options, self._setup = typed, parse_setup(typed)
        except click.UsageError as error:
            self.workbench.toast(error.format_message(), "error")
        else:
            self.action_reload()

    def action_cancel(self) -> None:
        if self._attempt:
            self._attempt = self._held = None
            self.workers.cancel_group(self, "replay")
            self._show([[(t("The replay was stopped."), "dim")]])

    def action_copy(self) -> None:
        text_actions.copy(self.workbench, "\n".join(map(text_of, self._lines)))


def _document(lines: list[Line]) -> Document:
    document = Document()
    document.line(*lines)
    return document
