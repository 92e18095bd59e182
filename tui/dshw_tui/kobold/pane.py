"""The local model's server: its state, its jobs and its log, and the keys that manage it."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Literal

from textual.app import ComposeResult
from textual.message import Message

from dshw.base.errors import DshwError
from dshw.sessions.span_refs import SpanRef
from dshw_tui.kobold import text as present
from dshw_tui.kobold.views import Facts, JobRows, Text
from dshw_tui.text import glyphs
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line, fit, paragraphs
from dshw_tui.ui import text_actions
from dshw_tui.ui.bars import ButtonBar
from dshw_tui.ui.help_screen import guide_line
from dshw_tui.ui.pane import Pane
from dshw_tui.ui.prompt import Prompt
from dshw_tui.ui.workers import in_thread

if TYPE_CHECKING:
    from dshw.kobold.status import Status
    from dshw.kobold.store import ServerJob
    from dshw.llm.chat import Delta
    from dshw.settings.kobold import Kobold
    from dshw_tui.kobold.remote import Remote

Tab = Literal["jobs", "log", "answer", "models"]
_TABS: dict[Tab, str] = {"jobs": later("Jobs"), "log": later("Log"), "answer": later("Try"), "models": later("Models")}
_REDRAW_S = 0.05
_ROOMY_LINES = 20  # with fewer, a warning gets one line; zooming shows it whole


class _Trial:
    """A prompt that the user tries. A thread adds to it, and the pane draws it."""

    def __init__(self, prompt: str) -> None:
        self.prompt, self.reasoning, self.text = prompt, "", ""
        self.ending: list[Line] = []

    def lines(self) -> list[Line]:
        body = paragraphs(self.reasoning.strip(), "dim") if self.reasoning else []
        body += paragraphs(self.text.strip()) if self.text else []
        return [[(f"> {self.prompt}", "accent")], *body, *(self.ending or [[(glyphs.ELLIPSIS, "dim")]])]


class KoboldPane(Pane):
    NUMBER, TITLE, COLUMN = 4, later("KoboldCpp"), "side"
    KEY_SCOPES = ("kobold",)
    DEFAULT_CSS = "KoboldPane { height: 0.5fr; }"

    class Looked(Message, bubble=False):
        def __init__(self, settings: "Kobold", status: "Status", log: list[str]) -> None:
            super().__init__()
            self.settings, self.status, self.log = settings, status, log

    class Changed(Message, bubble=False):
        """A thread has done something that the server's state may show."""

    def __init__(self) -> None:
        super().__init__(classes="box")
        self.status: Status | None = None
        self._facts, self._tabs, self._rows, self._text = Facts(), ButtonBar(), JobRows(), Text(follow=True)
        self._prompt = Prompt()
        self._tab: Tab = "jobs"
        self._log_lines: list[str] = []
        self._jobs: list[ServerJob] = []
        self._choices: list[str] = []
        self._trial: _Trial | None = None
        self._redraw_due = False
        self._config = self.workbench.config

    def compose(self) -> ComposeResult:
        yield from (self._facts, self._tabs, self._rows, self._text, self._prompt)

    @property
    def _configured(self) -> bool:
        return self.workbench.demo or self.workbench.config.kobold.configured

    @property
    def is_empty(self) -> bool:
        return not self._configured

    def vacancy(self) -> Line:
        return [] if self._configured else self._hint(t("{key} sets up a local model.", key=self._key("setup")))

    def on_mount(self) -> None:
        self._turn_to("jobs")

    def on_show(self) -> None:
        self.watch_server()

    def on_resize(self) -> None:
        self.redraw()

    def on_hide(self) -> None:
        self.workers.cancel_group(self, "watch")

    def take_focus(self) -> None:
        self.screen.set_focus(self._rows if self._rows.display else self._text)

    # Work in threads

    def _remote(self) -> "Remote":
        if self.workbench.demo:
            from dshw_tui.kobold.scripted import ScriptedRemote  # noqa: PLC0415 (loads httpx)

            return ScriptedRemote(self.workbench.config)
        from dshw_tui.kobold.remote import Remote  # noqa: PLC0415 (loads httpx)

        return Remote(self.workbench.config)

    def watch_server(self) -> None:
        """Look now, and from then on at intervals."""
        settings = self.workbench.config.kobold

        def report(status: "Status", log: list[str]) -> None:
            self.post_message(self.Looked(settings, status, log))

        def watch() -> None:
            try:
                self._remote().watch(report, lambda: self._tab == "log")
            except DshwError as error:
                from dshw.kobold.status import Status  # noqa: PLC0415 (loads httpx)

                report(Status(state="failed", problem=error.problem), [])

        if self._configured and self.display:
            in_thread(self, "watch", watch)

    def _follow_settings(self) -> None:
        """Label the tabs again. If the settings name another server, forget the old one and watch the new."""
        before, self._config = self._config, self.workbench.config
        if self._config.kobold != before.kobold:
            self.status = None
            self.workers.cancel_group(self, "watch")
            self.watch_server()
        if self._config is not before:
            self._turn_to(self._tab)

    def _do(self, group: str, work: Callable[["Remote"], object]) -> None:
        def run() -> None:
            try:
                work(self._remote())
            except DshwError as error:
                self.workbench.toast(explain(error.problem), "error")
            self.post_message(self.Changed())

        in_thread(self, group, run)
        self.set_timer(0.2, self.watch_server)  # by when a launch or a job has been noted

    def on_kobold_pane_changed(self) -> None:
        self.redraw()
        self.watch_server()

    def on_kobold_pane_looked(self, message: Looked) -> None:
        if message.settings != self.workbench.config.kobold:  # a cancelled thread takes a moment to end
            return
        if (message.status, message.log) != (self.status, self._log_lines) or message.status.state == "busy":
            self.status, self._log_lines = message.status, message.log
            self.redraw()

    # Drawing

    def redraw(self) -> None:
        self._redraw_due = False
        self._follow_settings()
        state = present.headline(self.status) if self.status else []
        title = self.workbench.styled([*self.heading(), ("  " if state else "", "plain"), *state])
        if title.markup != self.border_title:
            self.border_title = title
        if not self._configured:
            self._text.show(present.setup_notice(self._key("setup")))
            return
        width, brief = max(20, self.size.width - 2), self.size.height < _ROOMY_LINES
        self._facts.show(
            present.facts(self.status, width, brief) if self.status else [self._hint(t("Looking for it…"))]
        )
        if self._tab == "jobs":
            self._draw_jobs()
        elif self._tab == "models":
            rows = [partial(fit, [(choice, "plain")]) for choice in self._choices]
            self._rows.show(
                rows, self._hint(t("{key} asks the server for its models.", key=self._key("model"))), self._rows.cursor
            )
        elif self._tab == "log":
            self._text.show(self._log())
        else:
            self._text.show(self._trial.lines() if self._trial else [self._hint(self._try_hint())])

    def _draw_jobs(self) -> None:
        jobs, selected = self.status.jobs if self.status else [], self._selected_job()
        stopped = self.status and self.status.can_launch and self.status.state in ("stopped", "failed")
        empty = (
            t("{key} starts it, and so does the first call.", key=self._key("start")) if stopped else self._try_hint()
        )
        # At the top the cursor stays on the newest job, and anywhere else on its own.
        kept = (index for index, job in enumerate(jobs) if self._rows.cursor and selected and job.key == selected.key)
        cursor, self._jobs = next(kept, 0), jobs
        rows = [partial(present.job_line, job, self.workbench.now_ms) for job in jobs]
        self._rows.show(rows, self._hint(empty), cursor)

    def _log(self) -> list[Line]:
        if self.status and self.status.info and not self.status.owned:
            return [self._hint(t("An external server keeps its own log."))]
        return [[(line, "plain")] for line in self._log_lines] or [self._hint(t("Nothing is logged yet."))]

    def _try_hint(self) -> str:
        return t("{key} tries a prompt.", key=self._key("write"))

    def _hint(self, text: str) -> Line:
        return [(text, "dim")]

    def _key(self, verb: str) -> str:
        return self.workbench.keymap.key_for(verb)

    def _turn_to(self, tab: Tab) -> None:
        had_focus, self._tab = self.screen.focused in (self._rows, self._text), tab
        self._facts.display = self._tabs.display = self._configured
        self._rows.display = self._configured and tab in ("jobs", "models")
        self._text.display = not self._rows.display
        self._rows.place_cursor(0)
        self._text.show([], rewind=True)
        self._tabs.set_buttons(
            [
                ([(f"[{t(name)}]", "key") if each == tab else (t(name), "dim")], partial(self._turn_to, each))
                for each, name in _TABS.items()
            ]
        )
        if had_focus:
            self.take_focus()
        if tab == "log":
            self.watch_server()
        self.redraw()

    def guide(self) -> list[Line]:
        return [
            guide_line(t("ours"), t("dshw started it, and stops it as kobold.stop_behavior says")),
            guide_line(t("external"), t("someone else started it; dshw uses it and never stops it")),
            guide_line("~120 tok", t("an estimate, until the job ends")),
        ]

    # Actions

    def action_start(self) -> None:
        self._do("life", lambda remote: remote.start())

    def action_stop(self) -> None:
        self._unless_busy(lambda remote: remote.stop())

    def action_reload(self) -> None:
        self._unless_busy(lambda remote: remote.restart())

    def _unless_busy(self, work: Callable[["Remote"], object]) -> None:
        def confirmed(answer: str) -> None:
            if answer.strip().lower() in ("y", "yes"):
                self._do("life", work)

        if self.status and self.status.state == "busy":
            self._prompt.ask(t("A job is running. End it? y/n"), accepted=confirmed)
        else:
            self._do("life", work)

    def _selected_job(self) -> "ServerJob | None":
        return self._jobs[self._rows.cursor] if self._tab == "jobs" and self._rows.cursor < len(self._jobs) else None

    def action_cancel(self) -> None:
        if self._tab == "answer" and self._trial and not self._trial.ending:
            self._trial.ending = [self._hint(t("Cancelled."))]
            self.workers.cancel_group(self, "ask")
            self.redraw()
        elif (job := self._selected_job()) and job.running:
            self._do("cancel", lambda remote: remote.cancel(job.key))
        else:
            self.workbench.toast(t("Choose a running job under Jobs. Other programs' jobs cannot be cancelled."))

    def action_write(self) -> None:
        self._prompt.ask(">", hint=t("a prompt for the local model"), accepted=self._ask)

    def _ask(self, prompt: str) -> None:
        if not prompt.strip():
            return
        self._trial = trial = _Trial(prompt)

        def grow(delta: "Delta") -> None:
            trial.reasoning += delta.reasoning
            trial.text += delta.text
            if not self._redraw_due:
                self._redraw_due = True
                self.call_later(self.set_timer, _REDRAW_S, self.redraw)

        def ask(remote: "Remote") -> None:
            try:
                answer = remote.ask(prompt, grow)
            except DshwError as error:
                trial.ending = [present.problem_line(error.problem)]
            else:
                trial.reasoning, trial.text = answer.reasoning, answer.text
                notes = [note for note in answer.warnings if not (self.status and note in self.status.warnings)]
                trial.ending = [present.footer(answer), *map(present.warning, notes)]

        self._turn_to("answer")
        self._do("ask", ask)

    def action_model(self) -> None:
        def fetch(remote: "Remote") -> None:
            self._choices = remote.swap_choices()

        self._turn_to("models")
        self._do("choices", fetch)

    def action_open(self) -> None:
        if self._tab == "models" and self._rows.cursor < len(self._choices):
            choice = self._choices[self._rows.cursor]

            def swap(remote: "Remote") -> None:
                model = remote.swap(choice)
                self.workbench.toast(t("Now serving {model}.", model=model) if model else t("The model is unloaded."))

            self._unless_busy(swap)
        elif job := self._selected_job():
            self.workbench.toast(
                explain(job.problem) if job.problem else job.label, "error" if job.problem else "information"
            )

    def on_virtual_list_chosen(self) -> None:
        self.action_open()

    def action_trace(self) -> None:
        if (job := self._selected_job()) and job.session:
            at_ms = round(1000 * (job.ended_at or job.began_at))
            self.workbench.go_to(SpanRef(job.session, call_id=job.call_id, at_ms=at_ms))
        else:
            self.workbench.toast(t("Choose a job that an agent's tool call asked for."))

    def action_copy(self) -> None:
        answer = self._trial.text if self._trial else ""
        text = "\n".join(self._log_lines) if self._tab == "log" else answer
        if text:
            text_actions.copy(self.workbench, text)

    def action_next_tab(self, by: int = 1) -> None:
        tabs = list(_TABS)
        self._turn_to(tabs[(tabs.index(self._tab) + by) % len(tabs)])

    def action_previous_tab(self) -> None:
        self.action_next_tab(-1)
