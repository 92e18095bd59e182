"""A form: it changes a few settings, tries them, and saves them."""

import asyncio
import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from textual.worker import Worker

from dshw.base.errors import DshwError
from dshw.settings.loading import config_path
from dshw.setup.draft import Draft
from dshw.setup.names import setting_named
from dshw_tui.settings.text import refusal
from dshw_tui.setup.answers import Answers
from dshw_tui.setup.forms import KEY, Field, Form, Trial
from dshw_tui.setup.menu import MenuView
from dshw_tui.text import glyphs
from dshw_tui.text.i18n import later, t, translated
from dshw_tui.text.lines import Line
from dshw_tui.ui.interface import ConfigChanged
from dshw_tui.ui.keymap import Keymap

_SWITCH = {True: later("on"), False: later("off")}


class FormView(MenuView):
    """Its last row is the button that saves."""

    TITLE = later("Settings")
    KEY_SCOPES = ("form", "view")

    def __init__(self, form: Form) -> None:
        super().__init__()
        self._form, self._answers = form, Answers(form, self.workbench.config)
        self._outcome: list[Line] = []  # of the last thing that the user did
        self._job: Worker[None] | None = None
        self._has_failed = False  # the trial of these very answers, so that saving again saves them untried
        self._has_warned = False  # that going back loses them

    def on_mount(self) -> None:
        self.redraw()

    @property
    def _is_busy(self) -> bool:
        return self._job is not None

    def _key(self, verb: str) -> str:
        return self.workbench.keymap.key_for(verb)

    def _field_at(self, row: int) -> Field | None:
        fields = self._answers.fields
        return fields[row] if row < len(fields) else None

    # Drawing

    def redraw(self) -> None:
        unsaved: Line = [(t("not saved yet"), "warn")] if self._answers.changes else []
        self.set_title([(t(self._form.title), "plain")], unsaved)
        rows: list[tuple[Line, Line]] = [
            ([(t(each.label), "label")], self._value(each)) for each in self._answers.fields
        ]
        button = t("Save anyway") if self._has_failed else t("Try and save") if self._form.trial else t("Save")
        self.show([*rows, ([(f"[ {button} ]", "key")], [])], self._about)

    def _value(self, field: Field) -> Line:
        if field.name == KEY:
            return self._key_state()
        value = self._answers.value(field.name)
        mark: Line = [("  " + t("changed"), "warn")] if field.name in self._answers.entered else []
        if value is None:
            return [(translated(field.blank), "dim"), *mark]
        return [(_shown(field, value), "plain"), *mark]

    def _key_state(self) -> Line:
        if not (name := self._answers.key_variable):
            return [(t("none is sent"), "dim")]
        if os.environ.get(name, "").strip():
            return [(t("found in ${name}", name=name), "good")]
        return [(t("${name} is not set: paste the key here", name=name), "warn")]

    def _about(self, row: int) -> Iterator[Line]:
        if self._outcome:
            yield from (*self._outcome, [])
        if field := self._field_at(row):
            yield [(t(field.help), "plain")]
            if field.name != KEY:
                yield [(field.name, "dim")]
        else:
            yield [(t(self._form.trial_help), "plain")]

    def _report(self, *lines: Line) -> None:
        self._outcome = list(lines)
        self.redraw()

    # Changing

    def action_open(self) -> None:
        if self._is_busy:
            return
        if not (field := self._field_at(self.list.cursor)):
            self.action_save()
        elif field.name != KEY and setting_named(field.name).choices:
            self._change(partial(self._answers.choose_next, field))
        else:
            value = None if field.name == KEY else self._answers.value(field.name)
            self.prompt.ask(
                t(field.label),
                "" if value is None else _shown(field, value),
                accepted=partial(self._typed, field),
                secret=field.name == KEY,
            )

    def _typed(self, field: Field, text: str) -> None:
        if field.name != KEY:
            self._change(partial(self._answers.type, field.name, text))
        elif text.strip():
            self._change(partial(self._answers.lend_key, text.strip()))

    def action_cancel(self) -> None:
        if self._job:
            self._job.cancel()
            self._job = None
            self._report([(t("Stopped. Nothing was saved."), "plain")])
        elif field := self._field_at(self.list.cursor):
            self._typed(field, "")

    def _change(self, change: Callable[[], None]) -> None:
        self._has_failed = self._has_warned = False
        try:
            change()
        except DshwError as error:
            self._report(_failure(error))
        else:
            self._report()

    def action_back(self) -> None:
        if self._answers.entered and not self._has_warned:
            self._has_warned = True
            said = t(
                "Not saved yet. {save} saves, and {back} again leaves without.",
                save=self._key("save"),
                back=self._key("back"),
            )
            self._report([(said, "warn")])
        else:
            super().action_back()

    # Trying and saving

    def action_start(self) -> None:
        self._begin(saves=False)

    def action_save(self) -> None:
        self._begin(saves=True)

    def _begin(self, saves: bool) -> None:
        if not self._is_busy:
            self._job = self.run_worker(partial(self._run, saves), group="form")
            self._report([(t("Trying… {key} stops.", key=self._key("cancel")), "dim")])

    async def _run(self, saves: bool) -> None:
        changes = self._answers.changes
        try:
            draft = await asyncio.to_thread(Draft, changes)
            Keymap(draft.config)
            passed, lines = Trial(True, []) if saves and self._has_failed else await self._try(draft)
            self._has_failed = not passed
            if saves and passed:
                await self._save(changes)
                lines.insert(0, [(t("Saved in {path}.", path=config_path()), "good")])
            elif saves:
                said = t("Not saved, because the trial failed. {key} again saves anyway.", key=self._key("save"))
                lines.insert(0, [(said, "warn")])
        except DshwError as error:
            lines = [_failure(error)]
        self._job = None
        self._report(*lines)

    async def _try(self, draft: Draft) -> Trial:
        if self.workbench.demo:
            return Trial(True, [[(t("The demo tries nothing, and forgets its settings when it ends."), "dim")]])
        try:
            return await self._form.trial(draft.config, self.workbench.home) if self._form.trial else Trial(True, [])
        except DshwError as error:
            return Trial(False, [_failure(error)])

    async def _save(self, changes: dict[str, Any]) -> None:
        draft = await asyncio.to_thread(Draft, changes)  # anew, since a trial can take minutes
        await asyncio.to_thread(draft.save)
        self._answers = Answers(self._form, draft.config)
        self.workbench.post_message(ConfigChanged(draft.config))
        self.workbench.call_later((applied := asyncio.Event()).set)
        await applied.wait()  # what is said next may be in another language


def _shown(field: Field, value: Any) -> str:
    if isinstance(value, bool) or field.words:
        return translated((field.words or _SWITCH)[value])
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _failure(error: DshwError) -> Line:
    return [(f"{glyphs.FAILED} {refusal(error.problem)}", "bad")]
