"""The things that can be set up: how each stands, and how it is opened."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from dshw.base.errors import DshwError
from dshw.harness.bridge_files import FOLDER, LOADER, is_installed
from dshw.judge.judges import DEEPSEEK
from dshw.kobold.server import find_server_program
from dshw.migrate.installs import find_installs
from dshw.settings import Config
from dshw.settings.loading import config_path
from dshw.setup.trials import is_attached, key_variable
from dshw.snapshots.git import find_git
from dshw_tui.capture.pane import CapturePane
from dshw_tui.settings.example import create_from_example
from dshw_tui.setup import chores, forms
from dshw_tui.setup.chore_screen import ChoreView
from dshw_tui.setup.form_screen import FormView
from dshw_tui.text import glyphs
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line
from dshw_tui.ui import text_actions
from dshw_tui.ui.interface import WorkbenchBase


class Topic(NamedTuple):
    title: str
    help: str
    open: Callable[[WorkbenchBase], object]
    state: Callable[[Config, Path], Line] = lambda config, home: []  # it may read files


def _form(form: forms.Form) -> Callable[[WorkbenchBase], object]:
    return lambda workbench: workbench.push_screen(FormView(form))


def _chore(chore: chores.Chore) -> Callable[[WorkbenchBase], object]:
    return lambda workbench: workbench.push_screen(ChoreView(chore))


def _open_gates(workbench: WorkbenchBase) -> None:
    if not workbench.config.judge.models:
        workbench.toast(t("The gates need a judge, so set that up first."))
    workbench.push_screen(FormView(forms.GATES_FORM if workbench.config.judge.models else forms.JUDGE_FORM))


def _edit_file(workbench: WorkbenchBase) -> None:
    try:
        text_actions.edit_file(workbench, str(create_from_example()))
    except DshwError as error:
        workbench.toast(explain(error.problem), "error")


def _state(on: object, otherwise: str) -> Line:
    return [(f"{glyphs.STATUS['done']} ", "good"), (str(on), "plain")] if on else [(otherwise, "dim")]


def _warning(text: str) -> Line:
    return [(f"{glyphs.WARNING} {text}", "warn")]


def _state_if_attached(on: object, home: Path) -> Line:
    if on and not (is_attached(home) and is_installed(home)):
        return _warning(t("{state}, but not attached", state=on))
    return _state(on, t("off"))


def _untried(named: str | None) -> Line:
    """A model gets no tick, since only a call shows that it works, and this list makes none."""
    return [(t("set to {place}", place=named), "plain") if named else (t("not set up"), "dim")]


def _attached(config: Config, home: Path) -> Line:
    attached = is_attached(home)
    if attached and not is_installed(home):
        return _warning(t("{path} is gone. Run dshw attach again.", path=f"{FOLDER}/{LOADER}"))
    return _state(attached and t("attached"), t("not attached"))


def _judges(config: Config, home: Path) -> Line:
    words = {"local": t("the local model"), "session": t("the agent's own model")}
    judges = config.judge.models
    names = ", ".join(words.get(each.via) or each.model or each.base_url or DEEPSEEK.model for each in judges)
    for variable in (key_variable(each) for each in judges if each.via == "api"):
        if variable and not os.environ.get(variable, "").strip():
            return _warning(t("{judges}: ${name} is not set", judges=names, name=variable))
    return _untried(names)


def _local(config: Config, home: Path) -> Line:
    settings = config.kobold
    if settings.exe_path and not find_server_program(settings.exe_path):
        return _warning(t("not found: {path}", path=settings.exe_path))
    return _untried(settings.exe_path or settings.base_url)


def _gates(config: Config, home: Path) -> Line:
    mode = config.steering.mode
    return _state_if_attached(
        mode != "manual" and (t("{mode}, in shadow mode", mode=mode) if config.steering.shadow else mode), home
    )


def _snapshots(config: Config, home: Path) -> Line:
    if config.snapshots.enabled:
        find_git()  # whose error is shown in place of a tick
    return _state_if_attached(config.snapshots.enabled and t("on"), home)


def _plugins(config: Config, home: Path) -> Line:
    names = ", ".join(install.plugin.name for install in find_installs(home)[0])
    return [(t("found: {names}", names=names), "accent")] if names else [(t("no plugin found"), "dim")]


TOPICS = {
    "attach": Topic(
        chores.ATTACH.title,
        later("Plug into the harness: capture its model calls, guard its commands and give it our tools."),
        _chore(chores.ATTACH),
        _attached,
    ),
    "migrate": Topic(
        chores.MIGRATE.title,
        later("Carry over the settings, aliases and captures of a plugin that dshw replaces."),
        _chore(chores.MIGRATE),
        _plugins,
    ),
    "judge": Topic(
        forms.JUDGE_FORM.title,
        later("Have a second model score answers and sessions."),
        _form(forms.JUDGE_FORM),
        _judges,
    ),
    "gates": Topic(
        forms.GATES_FORM.title,
        later("Have the judge review the agent's work as it runs. In shadow mode it only records what it would do."),
        _open_gates,
        _gates,
    ),
    "local": Topic(
        forms.LOCAL_FORM.title, later("Let the agent hand work to a local model."), _form(forms.LOCAL_FORM), _local
    ),
    "snapshots": Topic(
        forms.SNAPSHOTS_FORM.title,
        later("Keep the files of each step, so that a rerun starts from them."),
        _form(forms.SNAPSHOTS_FORM),
        _snapshots,
    ),
    "look": Topic(
        forms.LOOK_FORM.title, later("The language, the currency, the theme and the symbols."), _form(forms.LOOK_FORM)
    ),
    "file": Topic(
        later("All settings"),
        later("Open config.yaml in your editor. What you save there applies at once."),
        _edit_file,
        lambda config, home: [(str(config_path()), "dim")],
    ),
    "doctor": Topic(
        chores.DOCTOR.title,
        later("Check that dshw works in the harness, and check the guard and the inventory."),
        _chore(chores.DOCTOR),
    ),
}


def topic_for(workbench: WorkbenchBase, scopes: set[str]) -> str | None:
    """Return the topic that the widgets with these key scopes are waiting for, if any."""
    config = workbench.config
    lacking = {
        "fork": "snapshots",
        "judge": None if config.judge.models else "judge",
        "kobold": None if config.kobold.configured else "local",
        "capture": "attach" if workbench.pane(CapturePane).is_empty else None,
    }
    return next((topic for scope, topic in lacking.items() if scope in scopes), None)
